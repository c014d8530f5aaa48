package sim

import (
	"math"
	"slices"

	"fxt/core/market/tape"
	"fxt/core/sim/engine"
)

// reach is an event that moves the touch or trades against a side. It can act only on the orders there of at least
// some rank.
type reach struct {
	rank int32
	// event counts from the window's first. further is the place of the next reach of a lower rank.
	event, further uint16
}

// nearReach has the first reach, from a listed event on, of an order at each tick near the other side's touch.
// It spares a walk through the reaches, whose length the processor cannot foresee.
type nearReach struct {
	// crosses is the rank of that touch before the event.
	crosses int32
	events  [6]uint16
}

// listReaches gives each listed event the first reach from it on. They end with one that reaches every order.
func (w *window) listReaches(t *tape.Tape, listed []uint16, side int) {
	reaches, direction := slices.Grow(w.reaches[side][:0], len(listed)+1)[:len(listed)+1], tape.Direction(side)
	reaches[len(listed)], w.reaches[side] = reach{rank: math.MinInt32, event: uint16(w.end - w.first)}, reaches
	for k, at := range slices.Backward(listed) {
		changes, event := w.changes[at], w.first+int(at)
		rank := direction * int64(t.Touches[event].Best(1-side))
		switch {
		case changes&engine.Tradable == 0: // which every queue must pass over
			rank = math.MinInt32
		case changes&(engine.Traded<<side) != 0: // off the tick, this may reach a price too far
			rank = max(math.MinInt32, min(rank, direction*(t.Records[event].Price/t.Tick)))
		case changes&engine.Moved == 0:
			reaches[k] = reaches[k+1]
			continue
		}
		further := uint16(k + 1)
		for int64(reaches[further].rank) >= rank && reaches[further].rank > math.MinInt32 {
			further = reaches[further].further
		}
		reaches[k] = reach{int32(rank), at, further}
	}
}

// listNearReaches follows listReaches. The first listed event has none, as no order is asked about before it.
func (w *window) listNearReaches(t *tape.Tape, listed []uint16, side int) {
	reaches := w.reaches[side]
	w.nearReaches[side] = slices.Grow(w.nearReaches[side][:0], len(reaches))[:len(reaches)]
	for k, before := range listed {
		near, r := &w.nearReaches[side][k+1], &reaches[k+1]
		near.crosses = int32(tape.Direction(side)) * t.Touches[w.first+int(before)].Best(1-side)
		for ticks := range near.events {
			for rank := int64(near.crosses) - 1 - int64(ticks); rank < int64(r.rank) && r.rank > math.MinInt32; {
				r = &reaches[r.further]
			}
			near.events[ticks] = r.event
		}
	}
}

// nearReach looks up the first reach of a rank, from a listed event on.
func (w *window) nearReach(side, listed int, rank int64) (at int, isNear bool) {
	if all := w.nearReaches[side&1]; uint(listed) < uint(len(all)) {
		near := &all[listed]
		if ticks := uint64(int64(near.crosses) - 1 - rank); ticks < uint64(len(near.events)) {
			return int(near.events[ticks]), true
		}
	}
	return 0, false
}

// findReach sets when a side's orders can next fill, from one event on.
func (x *exchange) findReach(side, from int) {
	w, orders := x.window, &x.resting[side&1]
	if orders.best == nil {
		orders.reachedAt = math.MaxInt
		return
	}
	rank, first := orders.direction*int64(orders.best.price), int(w.listedBefore[from-w.first])
	if at, isNear := w.nearReach(side, first, rank); isNear {
		orders.reachedAt = w.first + at
		return
	}
	if rank >= orders.direction*int64(x.tape.Touches[from-1].Best(1-side)) { // it crosses, and waits for lots
		orders.reachedAt = from
		return
	}
	reaches, last := w.reaches[side], w.listedBefore[x.searchEnd-w.first]
	r := &reaches[first]
	for rank < int64(r.rank) {
		if r.further >= last {
			orders.reachedAt = x.searchEnd
			return
		}
		r = &reaches[r.further]
	}
	orders.reachedAt = w.first + int(r.event)
}
