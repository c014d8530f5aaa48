package sim

import (
	"slices"
	"sync"

	"fxt/core/sim/internal/machine"
)

// leastInLanes is how many rows gain by working out their series together.
const leastInLanes = 3

var spareRooms = sync.Pool{New: func() any { return new(machine.SeriesRoom) }}

// fillSeries gives theirs, for a window that they are about to run, to those of up to machine.Lanes rows that have the
// first one's program and inputs.
func (b *batch) fillSeries(room *machine.SeriesRoom, rows []*backtest, w *window) {
	first := rows[0].trader
	if first == nil || first.Functions.Series() == nil {
		return
	}
	alike := make([]*machine.Follower, 0, machine.Lanes)
	for _, row := range rows {
		t := row.trader
		if t.layout == first.layout && t.canFollow && slices.Equal(t.starts, first.starts) {
			alike = append(alike, &t.follower)
		}
	}
	if len(alike) == 0 || len(alike) < leastInLanes && !b.shares {
		return
	}
	var passed []int
	for _, event := range w.untradable {
		if event >= rows[0].next {
			passed = append(passed, event-w.first)
		}
	}
	first.Functions.Series().Fill(room, alike, w.planes, passed, rows[0].next-w.first, w.end-w.first)
}
