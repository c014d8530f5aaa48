package detail

import (
	"context"
	"slices"
	"sort"

	"fxt/core/backtest/internal/table"
	"fxt/core/market/tape"
	"fxt/core/parallel"
	"fxt/core/sim/engine"
	"fxt/core/stats"
)

// markout sums the fills of one liquidity at one horizon.
type markout struct {
	part                 *Part
	maker                bool
	horizon, fills, lots int64
	ticks, money, fees   float64
}

// AddMarkouts adds a row for each instrument, each liquidity that its fills have and each delay, in nanoseconds.
func (r Row) AddMarkouts(ctx context.Context, t *table.Builder, delays []int64) {
	var sums []markout
	for k, part := range r.Parts {
		for _, maker := range []bool{true, false} {
			if slices.ContainsFunc(part.Trace.Fills, func(f engine.Fill) bool { return f.Order != 0 && f.Maker == maker }) {
				for _, delay := range delays {
					sums = append(sums, markout{part: &r.Parts[k], maker: maker, horizon: delay})
				}
			}
		}
	}
	_ = parallel.Chunks(ctx, len(sums), func(begin, end int) error { // the table reports an ended context
		for i := begin; i < end && ctx.Err() == nil; i++ {
			sums[i].add()
		}
		return nil
	})
	perLot := func(i int, total float64) float64 { return total / float64(sums[i].lots) } // NaN without lots
	t.Rows = len(sums)
	r.addNames(t, func(i int) *Part { return sums[i].part })
	t.Texts("liquidity", func(i int) string { return liquidityName(sums[i].maker) })
	t.Ints("horizon_ns", func(i int) int64 { return sums[i].horizon })
	t.Ints("fills", func(i int) int64 { return sums[i].fills })
	t.Ints("lots", func(i int) int64 { return sums[i].lots })
	t.Floats("markout_ticks", func(i int) float64 { return perLot(i, sums[i].ticks) })
	t.Floats("markout_usd", func(i int) float64 { return perLot(i, sums[i].money/engine.MoneyScale) })
	t.Floats("fee_usd", func(i int) float64 { return perLot(i, sums[i].fees) })
}

func (m *markout) add() {
	fills, days := m.part.Trace.Fills, m.part.Data.Days()
	for i := range fills {
		fill := &fills[i]
		for days[0].End() <= fill.Event {
			days = days[1:]
		}
		if fill.Order != 0 && fill.Maker == m.maker {
			m.addFill(fill, days[0].End())
		}
	}
}

// addFill counts a fill if its day, which ends before a row, lasts until the horizon.
func (m *markout) addFill(fill *engine.Fill, dayEnd int) {
	rest, then := m.part.Data.Tape().Exchange[fill.Event:dayEnd], fill.Time+m.horizon
	if len(rest) == 0 || then > rest[len(rest)-1] {
		return
	}
	passed := sort.Search(len(rest), func(k int) bool { return rest[k] > then })
	ticks, money := m.part.gain(fill, fill.Event+max(0, passed-1))
	m.fills, m.lots, m.fees = m.fills+1, m.lots+fill.Lots, m.fees+stats.Currency(fill.Fee)
	m.ticks, m.money = m.ticks+ticks, m.money+money
}

// gain is that of all of a fill's lots, from its price to an event's mid.
func (p *Part) gain(fill *engine.Fill, event int) (ticks, money float64) {
	mid := float64(p.Data.Tape().Touches[event].TwiceMid()) / 2
	ticks = float64(tape.Direction(fill.Side)*fill.Lots) * (mid - float64(fill.Price))
	return ticks, ticks * p.Plan.TickValueAt(float64(fill.Price))
}
