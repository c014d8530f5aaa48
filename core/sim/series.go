package sim

import (
	"slices"
	"sync"

	"fxt/core/policy/program"
	"fxt/core/sim/internal/machine"
)

// leastInLanes is how many rows gain by working out their series together.
const leastInLanes = 3

var spareRooms = sync.Pool{New: func() any { return new(machine.SeriesRoom) }}

// fillSeries gives theirs, for a window that they are about to run, to those of up to machine.Lanes rows that have the
// first one's program and inputs.
func fillSeries(room *machine.SeriesRoom, rows []*backtest, w *window) {
	first := rows[0].trader
	if first == nil || first.Functions[program.FnFollow].Series == nil {
		return
	}
	series, frames := first.Functions[program.FnFollow].Series, make([][]float64, 0, machine.Lanes)
	alike := slices.DeleteFunc(slices.Clone(rows), func(b *backtest) bool {
		t := b.trader
		return t.layout != first.layout || !t.canFollow || t.row.Interval != 0 || !slices.Equal(t.starts, first.starts)
	})
	if len(alike) < leastInLanes {
		return
	}
	for _, b := range alike {
		frames = append(frames, b.trader.frame)
	}
	var passed []int
	for _, event := range w.untradable {
		if event >= rows[0].next {
			passed = append(passed, event-w.first)
		}
	}
	series.Fill(room, frames, w.planes, first.starts, passed, rows[0].next-w.first, w.end-w.first)
	for k, b := range alike {
		b.trader.series, b.trader.seriesEnd = series.Of(room, k), w.end
	}
}
