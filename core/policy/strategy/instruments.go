package strategy

import (
	"slices"

	"fxt/core/internal/spelling"
	"fxt/core/policy/bytecode"
	"fxt/core/policy/lower"
	"fxt/core/policy/program"
)

// unnamed is the instrument of m itself.
const unnamed = -1

// anotherInstrument stops the compiler at a name that it did not know to be used. It is that one's place in the scope.
type anotherInstrument int

func (anotherInstrument) Error() string { return "another instrument is named" }

// hostedInstruments returns those that a host may be asked for, as the compiler cannot see its code.
func (s *Strategy) hostedInstruments(scope Scope) (named []int) {
	for place, name := range scope.Instruments {
		if s.Host != 0 && slices.Contains(s.Names, name) {
			named = append(named, place)
		}
	}
	return named
}

func rulesIn(g *program.Graph, instruments int) (rules []*lower.Rules) {
	if instruments < 2 {
		return []*lower.Rules{lower.NewRules(g)}
	}
	for k := range instruments {
		rules = append(rules, lower.NewRules(g.For(k)))
	}
	return rules
}

func (c *compiler) nameOf(instrument int) string { return c.scope.Instruments[c.named[instrument]] }

// instrumentOf is m[name].
func (c *compiler) instrumentOf(of, key value) market {
	m, isMarket := of.(market)
	name, isText := key.(text)
	place := slices.Index(c.scope.Instruments, string(name))
	switch {
	case !isMarket:
		c.fail("this is the market at one time and %s at another; keep it one kind", c.describe(of))
	case m.instrument != unnamed:
		c.fail("m[%.60q] is one instrument already; name another on m itself", c.nameOf(m.instrument))
	case key == none{} && c.named == nil:
		c.fail(`fill.instrument is None until the strategy names an instrument, as in m["spot"]; write m for its own`)
	case !isText:
		c.fail(`m[...] takes an instrument's name, as in m["spot"], not %s`, c.describe(key))
	case c.scope.Instruments == nil:
		c.fail("m[%.60q] needs datasets by name; pass a dict of them, as in {%.60[1]q: data} (--dataset)", name)
	case place < 0:
		c.fail("there is no instrument %.60q%s; the names are the keys of the dict of datasets",
			name, spelling.Hint(string(name), c.scope.Instruments))
	case !slices.Contains(c.named, place):
		panic(mistake{anotherInstrument(place)})
	}
	return market{m.lookback, slices.Index(c.named, place)}
}

// placeOf returns the instrument that m stands for.
func (c *compiler) placeOf(m market) int {
	if m.instrument == unnamed && c.named != nil && len(c.scope.Instruments) > 1 {
		c.fail("this strategy names its instruments, so say whose this is, as in m[%.60q]; m itself has only "+
			"day_pnl_usd, open_pnl_usd, seconds_since_open, seconds_to_close and wake_at", c.nameOf(0))
	}
	return max(0, m.instrument)
}

func (c *compiler) rulesOf(m market) *lower.Rules { return c.rules[c.placeOf(m)] }

// needHours notes whose hours are read. Those of m itself come from every instrument's.
func (c *compiler) needHours(m market) {
	for k := range c.rules {
		c.readsHours[k] = c.readsHours[k] || m.instrument == unnamed || m.instrument == k
	}
}

// jointNames are the numbers that m has of its own when instruments are named.
var jointNames = []string{"day_pnl_usd", "open_pnl_usd", "seconds_since_open", "seconds_to_close", clockName}

// jointNumber returns one of those, of m or of one instrument, or nil if that is as for a single one.
func (c *compiler) jointNumber(m market, name string) node {
	isPnl := name == "day_pnl_usd" || name == "open_pnl_usd"
	switch {
	case !slices.Contains(jointNames, name):
		return nil
	case len(c.named) < 2, name == clockName, m.instrument == unnamed && !isPnl:
		return c.rules[0].Input(inputs[name])
	case m.instrument == unnamed:
		sum := c.marketNumber(market{now, 0}, name)
		for k := 1; k < len(c.named); k++ {
			sum = sum.Add(c.marketNumber(market{now, k}, name))
		}
		return sum
	}
	switch rules := c.rulesOf(m); name {
	case "day_pnl_usd":
		return rules.Input(bytecode.InputBid).IsNumber().Select(rules.Input(bytecode.InputDayPnl), c.Number(0))
	case "seconds_since_open":
		return rules.Clock().Sub(rules.Load(program.VarHours, 0)).FromNano()
	case "seconds_to_close":
		return rules.Load(program.VarHours, 1).Sub(rules.Clock()).FromNano()
	}
	return nil
}

// byFill chooses a value by the instrument of the fill.
func (c *compiler) byFill(of func(instrument int) value) value {
	chosen := of(0)
	for k := 1; k < len(c.rules); k++ {
		chosen = c.choose(c.fillNumber("instrument").Equal(c.Number(float64(k))), of(k), chosen)
	}
	return chosen
}

// checkFillName refuses to compare fill.instrument with a name that it can never have.
func (c *compiler) checkFillName(a, b value) {
	if name, isText := b.(text); isText && a == c.fillInstrument && !slices.Contains(c.scope.Instruments, string(name)) {
		c.fail("fill.instrument is never %.60q%s; the names are the keys of the dict of datasets",
			name, spelling.Hint(string(name), c.scope.Instruments))
	}
}

// sameText compares two values, of which one at least is text.
func (c *compiler) sameText(a, b value) node {
	_, isA := a.(text)
	_, isB := b.(text)
	if !isA || !isB {
		c.fail("%s is compared with %s; fill.instrument is a name only in a strategy that uses m[name]",
			c.describe(a), c.describe(b))
	}
	return c.Truth(a == b)
}

func (c *compiler) namesOfInputs() map[program.Variable]string {
	names := map[program.Variable]string{}
	for name, x := range c.inputs {
		if program.InputBit(x.Variable()) != 0 {
			names[x.Variable()] = name
		}
	}
	return names
}
