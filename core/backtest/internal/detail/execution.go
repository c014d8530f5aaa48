package detail

import (
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/backtest/internal/table"
	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/sim/engine"
	"fxt/core/stats"
)

// execution is the fills of one side on one day, but for the close's. Prices are in ticks.
type execution struct {
	*Part
	day  market.Day
	side int
	// began is the local time at which the work is taken to begin, and ended the exchange time of its last fill.
	began, ended, lots, fees, marketLots int64
	price, arrival, vwap                 float64
}

// AddExecution adds a row for each instrument, day and side that has fills.
func (r Row) AddExecution(t *table.Builder) {
	var all []execution
	for k := range r.Parts {
		all = append(all, r.Parts[k].executions(r.IsAgent)...)
	}
	t.Rows = len(all)
	r.addNames(t, func(i int) *Part { return all[i].Part })
	t.Cells("date", arrow.FixedWidthTypes.Date32, func(b array.Builder, i int) {
		b.(*array.Date32Builder).Append(arrow.Date32(all[i].day.Date))
	})
	t.Texts("side", func(i int) string { return sideNames[all[i].side] })
	t.Times("ts_start", func(i int) int64 { return all[i].began - all[i].ClockShift })
	t.Times("ts_filled", func(i int) int64 { return all[i].ended })
	t.Ints("lots", func(i int) int64 { return all[i].lots })
	t.Ints("market_lots", func(i int) int64 { return all[i].marketLots })
	t.Floats("volume_share", func(i int) float64 {
		if all[i].marketLots == 0 {
			return math.NaN()
		}
		return float64(all[i].lots) / float64(all[i].marketLots)
	})
	t.Floats("price", func(i int) float64 { return all[i].Part.price(all[i].price) })
	t.Floats("fees_usd", func(i int) float64 { return stats.Currency(all[i].fees) })
	addCosts(t, all, "arrival", "arrival_mid", func(e *execution) float64 { return e.arrival })
	addCosts(t, all, "vwap", "market_vwap", func(e *execution) float64 { return e.vwap })
}

// addCosts adds a benchmark, and how much worse than that the fills were.
func addCosts(t *table.Builder, all []execution, name, column string, benchmark func(*execution) float64) {
	ticks := func(i int) float64 { return float64(tape.Direction(all[i].side)) * (all[i].price - benchmark(&all[i])) }
	t.Floats(column, func(i int) float64 { return all[i].Part.price(benchmark(&all[i])) })
	t.Floats(name+"_cost_ticks", ticks)
	t.Floats(name+"_cost_bps", func(i int) float64 { return 1e4 * ticks(i) / math.Abs(benchmark(&all[i])) })
	t.Floats(name+"_cost_usd", func(i int) float64 {
		return ticks(i) * float64(all[i].lots) * all[i].Plan.TickValueAt(all[i].price) / engine.MoneyScale
	})
}

// executions begin with each side's first order, unless they are an agent's, for which waiting is one of its choices.
func (p *Part) executions(isAgent bool) (all []execution) {
	fills, orders, exchange := p.Trace.Fills, p.Trace.Orders, p.Data.Tape().Exchange
	for d, day := range p.Data.Days() {
		began := int64(math.MaxInt64)
		if isAgent {
			began = engine.WholeDay(&p.Data.Tape().Tape, &p.Plan.Days[d]).Start
		}
		sides := [2]execution{{Part: p, day: day, began: began}, {Part: p, day: day, began: began, side: 1}}
		for ; len(orders) > 0 && (!orders[0].Arrived || orders[0].Arrival <= exchange[day.End()-1]); orders = orders[1:] {
			if o := &orders[0]; o.Arrived && o.Arrival >= exchange[day.Start] {
				sides[o.Side].began = min(sides[o.Side].began, o.Sent)
			}
		}
		for ; len(fills) > 0 && fills[0].Event < day.End(); fills = fills[1:] {
			if fills[0].Order != 0 {
				sides[fills[0].Side].add(&fills[0])
			}
		}
		for _, e := range sides {
			if e.lots > 0 {
				e.compare()
				all = append(all, e)
			}
		}
	}
	return all
}

func (e *execution) add(fill *engine.Fill) {
	e.price = e.meanWith(e.price, e.lots, float64(fill.Price), fill.Lots)
	e.lots, e.fees, e.ended = e.lots+fill.Lots, e.fees+fill.Fee, fill.Time
}

// meanWith adds to a mean price by lots, which is harmonic for an inverse contract, as its entry price is.
func (e *execution) meanWith(mean float64, lots int64, price float64, more int64) float64 {
	switch share := float64(more) / float64(lots+more); {
	case lots == 0:
		return price
	case e.Plan.FaceValue != 0:
		return 1 / ((1-share)/mean + share/price)
	default:
		return mean + share*(price-mean)
	}
}

// compare finds the last mid received when the work began, and the trades from then to the last fill.
func (e *execution) compare() {
	events, begin, end := e.Data.Tape(), e.day.Start, e.day.End()
	received, _ := slices.BinarySearch(events.Local[begin:end], e.began+1)
	known := events.LastTradable(begin, begin+received)
	for known < begin || !events.Tradable(known) { // it was sent before the day's first book
		known = max(known+1, begin)
	}
	e.arrival, e.vwap = float64(events.Touches[known].TwiceMid())/2, math.NaN()
	for event := begin + received; event < end && events.Exchange[event] <= e.ended; event++ {
		if trade := &events.Records[event]; trade.Action == 'T' && trade.Size > 0 {
			e.vwap = e.meanWith(e.vwap, e.marketLots, float64(trade.Price)/float64(events.Tick), int64(trade.Size))
			e.marketLots += int64(trade.Size)
		}
	}
}
