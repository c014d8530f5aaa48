package sim

import (
	"math"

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

// appendReach lists an event if it is one.
func appendReach(w *window, t *tape.Tape, event, side int) {
	changes, direction := w.changesAt(event), tape.Direction(side)
	rank := direction * int64(t.Touches[event].Best(1-side))
	switch {
	case changes&engine.Tradable == 0: // which every queue must pass over
		rank = math.MinInt32
	case changes&(engine.Traded<<side) != 0: // off the tick, this may reach a price too far
		rank = max(math.MinInt32, min(rank, direction*(t.Records[event].Price/t.Tick)))
	case changes&engine.Moved == 0:
		return
	}
	w.reaches[side] = append(w.reaches[side], reach{rank: int32(rank), event: uint16(event - w.first)})
}

// linkReaches ends a list with one that reaches every order.
func linkReaches(reaches []reach, end int) []reach {
	reaches = append(reaches, reach{rank: math.MinInt32, event: uint16(end)})
	for k := len(reaches) - 2; k >= 0; k-- {
		further := uint16(k + 1)
		for reaches[further].rank >= reaches[k].rank && reaches[further].rank > math.MinInt32 {
			further = reaches[further].further
		}
		reaches[k].further = further
	}
	return reaches
}

// findReach sets when a side's orders can next fill, from one event on. It need not look past the end.
func (x *exchange) findReach(side, from, end int) {
	w, orders := x.window, &x.resting[side]
	if orders.best == nil {
		orders.reachedAt = math.MaxInt
		return
	}
	rank := orders.direction * int64(orders.best.price)
	if rank >= orders.direction*int64(x.tape.Touches[from-1].Best(1-side)) { // it crosses, and waits for lots
		orders.reachedAt = from
		return
	}
	reaches := w.reaches[side]
	r := &reaches[w.index[from-w.first].reaches[side]]
	for rank < int64(r.rank) && w.first+int(r.event) < end {
		r = &reaches[r.further]
	}
	orders.reachedAt = w.first + int(r.event)
}
