package sim

import (
	"bytes"

	"fxt/core/market/tape"
	"fxt/core/sim/engine"
	"fxt/core/sim/internal/machine"
)

// unchanged has the changes of the events that are not listed.
var unchanged = bytes.Repeat([]byte{engine.Tradable}, maxWindowEvents+1)

// loadLists lists the few events that can move a mark or reach an order, and finds what they bring.
func (r *reading) loadLists(w *window, day *engine.Day) {
	t, events := &r.job.Tape().Tape, w.end-w.first
	var room [maxWindowEvents + 1 + machine.Lanes]uint16
	var action uint8
	if r.rests { // trades matter only to resting orders
		action = 'T'
	}
	listed := machine.ListEvents(room[:], w.listedBefore[1:events+1], t.Records[w.first:], t.Touches[w.first:], action)
	copy(w.changes[:events], unchanged)
	for k, at := range listed {
		event := w.first + int(at)
		if w.changes[at] = engine.ChangesAt(t, event, false); !t.Tradable(event) {
			w.untradable = append(w.untradable, event)
		}
		switch {
		case t.Tradable(event):
			w.twiceMarks = append(w.twiceMarks, t.Touches[event].TwiceMid())
		case k > 0 && t.ShowsNoPrice(event):
			w.twiceMarks = append(w.twiceMarks, w.twiceMarks[k-1])
		default:
			w.twiceMarks = append(w.twiceMarks, t.TwiceMark(t.LastPriced(int(day.Begin), event)))
		}
	}
	for at := 0; r.queues && at < events; at++ {
		w.changes[at] = engine.ChangesAt(t, w.first+at, true)
	}
	for side := 0; r.rests && side < 2; side++ {
		if w.listReaches(t, listed, side); r.listsFalls {
			w.listFalls(t, side)
			w.listNearReaches(t, listed, side)
		}
	}
}

func (w *window) listFalls(t *tape.Tape, side int) {
	falls := w.falls[side][:0]
	if w.fallsAt == nil {
		w.fallsAt = make([][2]uint32, len(w.listedBefore))
	}
	for event := w.first; event < w.end; event++ {
		if w.isTradable(event) {
			falls = appendFalls(falls, t, event, side)
		}
		w.fallsAt[event+1-w.first][side] = uint32(len(falls))
	}
	w.falls[side] = falls
}
