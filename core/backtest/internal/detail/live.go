package detail

import (
	"math"

	"fxt/core/backtest/internal/livelog"
	"fxt/core/backtest/internal/table"
	"fxt/core/sim/engine"
)

var liveHorizons = [...]struct {
	name  string
	delay int64
}{{"100ms", 1e8}, {"1s", 1e9}, {"10s", 1e10}}

// executed sums one order's fills, live or simulated.
type executed struct {
	first, lots  int64
	ticks, money float64
	markouts     [len(liveHorizons)]markout
}

type comparedOrder struct {
	livelog.Order
	part       *Part
	queueAhead float64
	live, sim  executed
}

// AddLive adds each order of a live log, with what it really got beside what the simulator gave it.
func (r Row) AddLive(t *table.Builder) {
	var orders []comparedOrder
	for k := range r.Parts {
		orders = append(orders, r.Parts[k].compare()...)
	}
	t.Rows = len(orders)
	r.addNames(t, func(i int) *Part { return orders[i].part })
	r.addOrderIDs(t, func(i int) (*Part, int64) { return orders[i].part, orders[i].Order.Order })
	t.Times("ts_sent", func(i int) int64 { return orders[i].Sent - orders[i].part.ClockShift })
	t.Ints("latency_ns", func(i int) int64 {
		if orders[i].Arrival == engine.AfterLatency {
			return table.Null
		}
		return orders[i].Arrival - orders[i].Sent
	})
	t.Texts("side", func(i int) string { return sideNames[orders[i].Side] })
	t.Ints("qty", func(i int) int64 { return orders[i].Lots })
	t.Floats("price", func(i int) float64 { return orders[i].part.limit(orders[i].Request) })
	t.Floats("queue_ahead", func(i int) float64 { return orders[i].queueAhead })
	addExecuted(t, "live_", func(i int) (*Part, *executed) { return orders[i].part, &orders[i].live })
	addExecuted(t, "sim_", func(i int) (*Part, *executed) { return orders[i].part, &orders[i].sim })
}

func addExecuted(t *table.Builder, prefix string, of func(i int) (*Part, *executed)) {
	t.Ints(prefix+"filled", func(i int) int64 {
		_, e := of(i)
		return e.lots
	})
	t.Times(prefix+"ts", func(i int) int64 {
		if _, e := of(i); e.lots > 0 {
			return e.first
		}
		return table.Null
	})
	floats := func(name string, cell func(*Part, *executed) float64) {
		t.Floats(prefix+name, func(i int) float64 { return cell(of(i)) })
	}
	floats("price", func(p *Part, e *executed) float64 { return p.price(e.ticks / float64(e.lots)) }) // NaN without lots
	floats("pnl_usd", func(_ *Part, e *executed) float64 { return e.money / engine.MoneyScale })
	for h, horizon := range liveHorizons {
		floats("markout_"+horizon.name, func(_ *Part, e *executed) float64 {
			return e.markouts[h].ticks / float64(e.markouts[h].lots)
		})
	}
}

func (p *Part) compare() []comparedOrder {
	orders, byNumber := make([]comparedOrder, len(p.Live.Orders)), map[int64]*comparedOrder{}
	for k, order := range p.Live.Orders {
		orders[k], byNumber[order.Order] = comparedOrder{Order: order, part: p, queueAhead: math.NaN()}, &orders[k]
	}
	for _, record := range p.Trace.Orders {
		if o := byNumber[record.Order]; o != nil && record.Action == engine.New {
			o.queueAhead = record.QueueAhead
		}
	}
	for k := range p.Live.Fills {
		o := byNumber[p.Live.Fills[k].Order]
		o.live.add(o, &p.Live.Fills[k])
	}
	for k := range p.Trace.Fills {
		if o := byNumber[p.Trace.Fills[k].Order]; o != nil {
			o.sim.add(o, &p.Trace.Fills[k])
		}
	}
	return orders
}

// add values a fill at the mid when the day's log ends, or when it comes if that is later.
func (e *executed) add(o *comparedOrder, fill *engine.Fill) {
	if e.lots == 0 {
		e.first = fill.Time
	}
	_, money := o.part.gain(fill, max(o.LastEvent, fill.Event))
	e.lots, e.ticks, e.money = e.lots+fill.Lots, e.ticks+float64(fill.Lots)*float64(fill.Price), e.money+money
	for h, horizon := range liveHorizons {
		e.markouts[h].part, e.markouts[h].horizon = o.part, horizon.delay
		e.markouts[h].addFill(fill, o.DayEnd)
	}
}
