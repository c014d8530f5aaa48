package strategy

import (
	"fmt"
	"slices"
	"strings"

	"fxt/core/internal/spelling"
	"fxt/core/market/tape"
	"fxt/core/policy/bytecode"
	"fxt/core/policy/program"
)

// now is the lookback of m itself.
const now = -1

// The attributes of m. The past has only the first two lists'.
var (
	bookNames = []string{
		"bid", "ask", "mid", "spread", "tick_size", "multiplier", "lot_size",
		"trade_price", "trade_size", "volume", "signed_volume", "turnover",
	}
	levelNames   = []string{"bid_px", "ask_px", "bid_sz", "ask_sz"}
	presentNames = []string{
		"seconds_since_open", "seconds_to_close", "position", "entry_price", "open_pnl_usd", "day_pnl_usd",
		"seconds_in_position", "seconds_flat", "last_trade_pnl_usd", "trades_today", clockName,
	}
	methodNames = []string{
		"ago", "column", "working", "queue_ahead", "target", "quote_bid", "quote_ask", "stop_sell", "stop_buy", "wake_at",
	}
	fillNames  = []string{"lots", "price", "is_maker", "instrument"}
	priceNames = []string{"bid", "ask", "mid", "trade_price", "entry_price", "bid_px", "ask_px"}
)

// clockName is seconds_since_open for fxt.Ema, which takes only differences, and so needs no known open.
const clockName = "_seconds"

var inputs = map[string]bytecode.Input{
	"tick_size": bytecode.InputTickSize, clockName: bytecode.InputSecondsSinceOpen,
	"seconds_since_open": bytecode.InputSecondsSinceOpen, "seconds_to_close": bytecode.InputSecondsToClose,
	"position": bytecode.InputPosition, "open_pnl_usd": bytecode.InputOpenPnl, "day_pnl_usd": bytecode.InputDayPnl,
	"seconds_in_position": bytecode.InputSecondsInPosition, "seconds_flat": bytecode.InputSecondsFlat,
}

func (c *compiler) marketVariable(m market, kind program.Kind, index int) node {
	rules := c.rulesOf(m)
	if m.lookback != now {
		return rules.Load(program.VarPast, program.PastIndex(m.lookback, program.Variable{Kind: kind, Index: uint16(index)}))
	} else if kind == program.VarBid || kind == program.VarAsk {
		return rules.Best(int(kind - program.VarBid))
	}
	return rules.Load(kind, index)
}

func (c *compiler) marketNumber(m market, name string) node {
	if x := c.jointNumber(m, name); x != nil {
		return x
	}
	rules, bid, ask := c.rulesOf(m), c.marketVariable(m, program.VarBid, 0), c.marketVariable(m, program.VarAsk, 0)
	switch name {
	case "bid":
		return rules.Points(bid)
	case "ask":
		return rules.Points(ask)
	case "mid":
		return rules.Points(bid.Add(ask).Mul(c.Number(0.5)))
	case "spread":
		return rules.Points(ask.Sub(bid))
	case "multiplier":
		return rules.Load(program.VarMultiplier, 0)
	case "lot_size":
		return rules.Load(program.VarLotSize, 0)
	case "trade_price":
		return c.marketVariable(m, program.VarTradePrice, 0).FromNano()
	case "trade_size":
		return c.marketVariable(m, program.VarTradeSize, 0)
	case "volume", "signed_volume", "turnover":
		return c.marketVariable(m, program.VarTotal, slices.Index([]string{"volume", "signed_volume", "turnover"}, name))
	case "entry_price":
		return rules.Points(rules.Input(bytecode.InputEntryPrice))
	case "last_trade_pnl_usd":
		return rules.Load(program.VarLastTripPnl, 0).FromNano()
	case "trades_today":
		return rules.Load(program.VarTrips, 0)
	}
	return rules.Input(inputs[name])
}

func (c *compiler) level(m market, name string, k int) node {
	which := slices.Index(levelNames, name)
	index := which%2*tape.MaxDepth + k
	if which >= 2 {
		return c.marketVariable(m, program.VarLevelSize, index)
	}
	return c.rulesOf(m).Points(c.marketVariable(m, program.VarLevelPrice, index))
}

// shown notes an input of m by its name, for an explanation.
func (c *compiler) shown(m market, name string, x node) node {
	if own, _, _ := strings.Cut(name, "["); slices.Contains(priceNames, own) {
		c.prices[x] = true
	}
	if m.lookback != now {
		name = "ago()." + name
	}
	if m.instrument != unnamed {
		name = c.nameOf(m.instrument) + "." + name
	}
	for copies, own := 1, name; c.inputs[own] != x; own = fmt.Sprintf("%s #%d", name, copies) {
		if copies++; c.inputs[own] == nil {
			c.inputs[own], c.inputNames = x, append(c.inputNames, own)
			break
		}
		c.spend(1)
	}
	return x
}

func (c *compiler) shownList(m market, name string, length int, item func(k int) node) value {
	list := &sequence{kind: aTuple}
	for k := range length {
		list.items = append(list.items, c.shown(m, fmt.Sprintf("%s[%d]", name, k), item(k)))
	}
	return list
}

func (c *compiler) marketAttribute(m market, name string) value {
	switch {
	case slices.Contains(bookNames, name):
		return c.shown(m, name, c.marketNumber(m, name))
	case slices.Contains(levelNames, name):
		return c.shownList(m, name, tape.MaxDepth, func(k int) node { return c.level(m, name, k) })
	case m.lookback != now:
		c.fail("m.ago() has only the book and the trades, and no %.60s%s; keep what else you need in self", name,
			spelling.Hint(name, slices.Concat(bookNames, levelNames)))
	case name == clockName:
		return c.marketNumber(m, name)
	case slices.Contains(presentNames, name):
		if name == "seconds_since_open" || name == "seconds_to_close" {
			c.needHours(m)
		}
		return c.shown(m, name, c.marketNumber(m, name))
	case slices.Contains(methodNames, name):
		return builtin{name, m}
	case name == "features" || stepAnswers[name] != 0:
		return c.agentAttribute(m, name)
	case name == "alpha" && c.scope.Horizons == 0:
		c.fail("m.alpha is read, but there are no alphas; pass alphas=")
	case name == "alpha":
		return c.shownList(m, name, c.scope.Horizons, c.rulesOf(m).Alpha)
	}
	c.fail("m has no %.60s%s", name, marketHint(name))
	return nil
}

func (c *compiler) fillNumber(name string) node {
	x := c.Load(program.VarFill, slices.Index(fillNames, name))
	if name == "price" {
		return c.number(c.byFill(func(k int) value { return c.rules[k].Points(x) }))
	}
	return x
}

// IsOfFill reports whether one of Program.Shown means anything only in on_fill.
func IsOfFill(name string) bool { return strings.HasPrefix(name, "fill.") }

func (c *compiler) fillAttribute(name string) value {
	switch {
	case name == "instrument" && c.named == nil:
		return none{}
	case name == "instrument":
		if c.fillInstrument == nil {
			whose := c.byFill(func(k int) value { return text(c.nameOf(k)) })
			c.fillInstrument = &choice{c.Truth(true), whose, whose}
		}
		return c.fillInstrument
	case !slices.Contains(fillNames, name):
		c.fail("a fill has lots, price, is_maker and instrument, but no %.60s", name)
	}
	return c.shown(market{now, unnamed}, "fill."+name, c.fillNumber(name))
}

var parameters = map[string][]string{
	"ago": {"seconds"}, "column": {"name"}, "working": {"price"}, "queue_ahead": {"price"}, "target": {"lots", "limit"},
	"quote_bid": {"price", "lots"}, "quote_ask": {"price", "lots"}, "stop_sell": {"trigger", "lots"},
	"stop_buy": {"trigger", "lots"}, "wake_at": {"seconds_since_open"},
}

var groups = map[string]int{
	"quote_bid": program.Bids, "quote_ask": program.Asks, "stop_sell": program.SellStops, "stop_buy": program.BuyStops,
}

func (c *compiler) marketMethod(m market, name string, arguments []value, named map[string]value) value {
	names, defaults := parameters[name], make([]value, 2)
	if name == "target" {
		defaults[1] = none{}
	}
	bound := c.bind("m."+name, names, defaults, arguments, named)
	first := bound[names[0]]
	switch name {
	case "ago":
		return market{c.ago(c.number(first)), m.instrument}
	case "column":
		return c.either(first, func(name value) value { return c.column(m, name) })
	case "working", "queue_ahead":
		k := c.placeOf(m)
		c.readsOrders[k] = true
		lots, ahead := c.rules[k].Working(c.orders[k], c.number(first))
		return c.shown(m, name+"()", map[string]node{"working": lots, "queue_ahead": ahead}[name])
	case "target":
		c.either(bound["limit"], func(limit value) value { return c.target(c.placeOf(m), c.number(first), limit) })
	case "wake_at":
		c.wakeAt(m, c.number(first))
	default:
		c.rest(m, name, c.number(first), c.number(bound["lots"]))
	}
	return none{}
}

func (c *compiler) wakeAt(m market, seconds node) {
	if c.now.wake, c.wakes = c.rules[0].WakeTime(seconds), true; len(c.named) > 1 && m.instrument != unnamed {
		c.now.wake = c.now.wake.Add(c.rulesOf(m).Load(program.VarHours, 0))
	}
}

// ago returns a lookback.
func (c *compiler) ago(seconds node) int {
	if c.analysis.ReadsThePast(seconds) {
		c.fail("the seconds of m.ago cannot come from m.ago in the same decision; keep them in self for the next")
	}
	c.faultUnless(c.Number(0).LessEqual(seconds), "m.ago needs 0 seconds or more, as it cannot see the future")
	c.checkSeconds(seconds)
	lookback := c.rules[0].Lookback(seconds)
	if !slices.Contains(c.lookbacks, lookback) {
		if c.lookbacks = append(c.lookbacks, lookback); len(c.lookbacks) > program.MaxLookbacks {
			c.fail("m.ago is asked for more than %d different times; compute some beforehand, and pass them in columns=",
				program.MaxLookbacks)
		}
	}
	return slices.Index(c.lookbacks, lookback)
}

func (c *compiler) column(m market, v value) value {
	name, isText := v.(text)
	index := slices.Index(c.scope.Columns, string(name))
	if !isText {
		c.fail(`m.column takes a name, as in m.column("flow"), not %s`, c.describe(v))
	} else if index < 0 {
		c.fail("there is no column %.60q%s; give it in columns= of fxt.backtest or fxt.walk_forward",
			name, spelling.Hint(string(name), c.scope.Columns))
	}
	return c.shown(m, fmt.Sprintf("column(%q)", name), c.rulesOf(m).Load(program.VarColumn, index))
}

func (c *compiler) target(instrument int, lots node, limit value) value {
	var worst node
	if limit != (none{}) {
		worst = c.number(limit)
	}
	own := &c.now.of[instrument]
	own.take, own.limit = c.rules[instrument].Target(lots, worst)
	own.line = c.Number(float64(c.line))
	return nil
}

// MaxOrders is the most resting orders that a decision asks for.
const MaxOrders = 64

func (c *compiler) rest(m market, name string, price, lots node) {
	switch {
	case c.Actions != nil && c.method != onEvent && c.method != act:
		c.fail("m.%s belongs in act, whose orders rest until the next step", name)
	case c.method != onEvent && c.method != act:
		c.fail("m.%s belongs in on_event, since a resting order lasts only while each decision asks for it; "+
			"note what you want in self, and call m.wake_at to decide at once", name)
	case c.restsIn == onEvent && c.method == act:
		c.fail("on_event rests orders too, and each would cancel the other's; keep the action in self, for on_event to read")
	}
	c.restsIn = c.method
	c.checkLots(m, name, lots)
	order, resting := c.rulesOf(m).Order(groups[name], price, lots), &c.now.of[c.placeOf(m)].resting[groups[name]]
	order.Line = c.Number(float64(c.line))
	*resting = append(slices.Clip(*resting), order)
	count := 0
	for _, own := range c.now.of[:len(c.rules)] {
		count += len(slices.Concat(own.resting[:]...))
	}
	if count > MaxOrders {
		c.fail("a decision may ask for more than %d resting orders here; ask for fewer", MaxOrders)
	}
}
