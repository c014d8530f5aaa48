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
	fillNames  = []string{"lots", "price", "is_maker"}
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
	if m.lookback != now {
		return c.Load(program.VarPast, program.PastIndex(m.lookback, program.Variable{Kind: kind, Index: uint16(index)}))
	} else if kind == program.VarBid || kind == program.VarAsk {
		return c.rules.Best(int(kind - program.VarBid))
	}
	return c.Load(kind, index)
}

func (c *compiler) marketNumber(m market, name string) node {
	bid, ask := c.marketVariable(m, program.VarBid, 0), c.marketVariable(m, program.VarAsk, 0)
	switch name {
	case "bid":
		return c.rules.Points(bid)
	case "ask":
		return c.rules.Points(ask)
	case "mid":
		return c.rules.Points(bid.Add(ask).Mul(c.Number(0.5)))
	case "spread":
		return c.rules.Points(ask.Sub(bid))
	case "multiplier":
		return c.Load(program.VarMultiplier, 0)
	case "lot_size":
		return c.Load(program.VarLotSize, 0)
	case "trade_price":
		return c.marketVariable(m, program.VarTradePrice, 0).FromNano()
	case "trade_size":
		return c.marketVariable(m, program.VarTradeSize, 0)
	case "volume", "signed_volume", "turnover":
		return c.marketVariable(m, program.VarTotal, slices.Index([]string{"volume", "signed_volume", "turnover"}, name))
	case "entry_price":
		return c.rules.Points(c.rules.Input(bytecode.InputEntryPrice))
	case "last_trade_pnl_usd":
		return c.Load(program.VarLastTripPnl, 0).FromNano()
	case "trades_today":
		return c.Load(program.VarTrips, 0)
	}
	return c.rules.Input(inputs[name])
}

func (c *compiler) level(m market, name string, k int) node {
	which := slices.Index(levelNames, name)
	index := which%2*tape.MaxDepth + k
	if which >= 2 {
		return c.marketVariable(m, program.VarLevelSize, index)
	}
	return c.rules.Points(c.marketVariable(m, program.VarLevelPrice, index))
}

// shown notes an input's name, for an explanation.
func (c *compiler) shown(name string, x node) node {
	if own, _, _ := strings.Cut(strings.TrimPrefix(name, "ago()."), "["); slices.Contains(priceNames, own) {
		c.prices[x] = true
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

func (c *compiler) shownList(name string, length int, item func(k int) node) value {
	list := &sequence{kind: aTuple}
	for k := range length {
		list.items = append(list.items, c.shown(fmt.Sprintf("%s[%d]", name, k), item(k)))
	}
	return list
}

func (c *compiler) marketAttribute(m market, name string) value {
	label := name
	if m.lookback != now {
		label = "ago()." + name
	}
	switch {
	case slices.Contains(bookNames, name):
		return c.shown(label, c.marketNumber(m, name))
	case slices.Contains(levelNames, name):
		return c.shownList(label, tape.MaxDepth, func(k int) node { return c.level(m, name, k) })
	case m.lookback != now:
		c.fail("m.ago() has only the book and the trades, and no %.60s%s; keep what else you need in self", name,
			spelling.Hint(name, slices.Concat(bookNames, levelNames)))
	case name == clockName:
		return c.marketNumber(m, name)
	case slices.Contains(presentNames, name):
		c.readsHours = c.readsHours || name == "seconds_since_open" || name == "seconds_to_close"
		return c.shown(name, c.marketNumber(m, name))
	case slices.Contains(methodNames, name):
		return builtin{name, m}
	case name == "alpha" && c.scope.Horizons == 0:
		c.fail("m.alpha is read, but there are no alphas; pass alphas=")
	case name == "alpha":
		return c.shownList(name, c.scope.Horizons, c.rules.Alpha)
	}
	c.fail("m has no %.60s%s", name, marketHint(name))
	return nil
}

func (c *compiler) fillNumber(name string) node {
	x := c.Load(program.VarFill, slices.Index(fillNames, name))
	if name == "price" {
		return c.rules.Points(x)
	}
	return x
}

// IsOfFill reports whether one of Program.Shown means anything only in on_fill.
func IsOfFill(name string) bool { return strings.HasPrefix(name, "fill.") }

func (c *compiler) fillAttribute(name string) value {
	if name == "instrument" {
		return none{}
	} else if !slices.Contains(fillNames, name) {
		c.fail("a fill has lots, price, is_maker and instrument, but no %.60s", name)
	}
	return c.shown("fill."+name, c.fillNumber(name))
}

var parameters = map[string][]string{
	"ago": {"seconds"}, "column": {"name"}, "working": {"price"}, "queue_ahead": {"price"}, "target": {"lots", "limit"},
	"quote_bid": {"price", "lots"}, "quote_ask": {"price", "lots"}, "stop_sell": {"trigger", "lots"},
	"stop_buy": {"trigger", "lots"}, "wake_at": {"seconds_since_open"},
}

var groups = map[string]int{
	"quote_bid": program.Bids, "quote_ask": program.Asks, "stop_sell": program.SellStops, "stop_buy": program.BuyStops,
}

func (c *compiler) marketMethod(name string, arguments []value, named map[string]value) value {
	names, defaults := parameters[name], make([]value, 2)
	if name == "target" {
		defaults[1] = none{}
	}
	bound := c.bind("m."+name, names, defaults, arguments, named)
	first := bound[names[0]]
	switch name {
	case "ago":
		return c.ago(c.number(first))
	case "column":
		return c.either(first, c.column)
	case "working", "queue_ahead":
		c.readsOrders = true
		lots, ahead := c.rules.Working(c.orders, c.number(first))
		return c.shown(name+"()", map[string]node{"working": lots, "queue_ahead": ahead}[name])
	case "target":
		c.either(bound["limit"], func(limit value) value { return c.target(c.number(first), limit) })
	case "wake_at":
		seconds := c.number(first)
		c.now.wake, c.wakes = c.rules.WakeTime(seconds), true
	default:
		c.rest(name, c.number(first), c.number(bound["lots"]))
	}
	return none{}
}

func (c *compiler) ago(seconds node) market {
	if c.analysis.ReadsThePast(seconds) {
		c.fail("the seconds of m.ago cannot come from m.ago in the same decision; keep them in self for the next")
	}
	c.faultUnless(c.Number(0).LessEqual(seconds), "m.ago needs 0 seconds or more, as it cannot see the future")
	c.checkSeconds(seconds)
	lookback := c.rules.Lookback(seconds)
	if !slices.Contains(c.lookbacks, lookback) {
		if c.lookbacks = append(c.lookbacks, lookback); len(c.lookbacks) > program.MaxLookbacks {
			c.fail("m.ago is asked for more than %d different times; compute some beforehand, and pass them in columns=",
				program.MaxLookbacks)
		}
	}
	return market{slices.Index(c.lookbacks, lookback)}
}

func (c *compiler) column(v value) value {
	name, isText := v.(text)
	index := slices.Index(c.scope.Columns, string(name))
	if !isText {
		c.fail(`m.column takes a name, as in m.column("flow"), not %s`, c.describe(v))
	} else if index < 0 {
		c.fail("there is no column %.60q%s; give it in columns= of fxt.backtest or fxt.walk_forward",
			name, spelling.Hint(string(name), c.scope.Columns))
	}
	return c.shown(fmt.Sprintf("column(%q)", name), c.Load(program.VarColumn, index))
}

func (c *compiler) target(lots node, limit value) value {
	var worst node
	if limit != (none{}) {
		worst = c.number(limit)
	}
	c.now.take, c.now.limit = c.rules.Target(lots, worst)
	c.now.line = c.Number(float64(c.line))
	return nil
}

// MaxOrders is the most resting orders that a decision asks for.
const MaxOrders = 64

func (c *compiler) rest(name string, price, lots node) {
	if c.method != onEvent {
		c.fail("m.%s belongs in on_event, since a resting order lasts only while each decision asks for it; "+
			"note what you want in self, and call m.wake_at to decide at once", name)
	}
	c.checkLots(name, lots)
	order, group := c.rules.Order(groups[name], price, lots), groups[name]
	order.Line = c.Number(float64(c.line))
	c.now.orders[group] = append(slices.Clip(c.now.orders[group]), order)
	if len(slices.Concat(c.now.orders[:]...)) > MaxOrders {
		c.fail("a decision may ask for more than %d resting orders here; ask for fewer", MaxOrders)
	}
}
