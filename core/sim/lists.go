package sim

import (
	"fxt/core/market/tape"
	"fxt/core/sim/engine"
)

// listPlaces says where an event is in a window's lists: at its own mark, and at the first of the others from it on.
type listPlaces struct {
	mark    uint16
	reaches [2]uint16
}

// loadLists finds the changes, and lists what the few events that have any bring.
func (r *reading) loadLists(w *window, day *engine.Day) {
	t := &r.job.Tape().Tape
	engine.WriteChanges(w.changes[:w.end-w.first], t, w.first, r.queues)
	w.reaches[0], w.reaches[1] = w.reaches[0][:0], w.reaches[1][:0]
	listed := engine.Moved | 3*engine.Traded*engine.Changes(count(r.rests))
	for event := w.first; event < w.end; {
		changes := w.changesAt(event)
		if changes&engine.Tradable == 0 {
			w.untradable = append(w.untradable, event)
		}
		if event == w.first || changes&engine.Moved != 0 && !t.ShowsNoPrice(event) {
			w.twiceMarks = append(w.twiceMarks, t.TwiceMark(t.LastPriced(int(day.Begin), event)))
		}
		w.setPlaces(event, event+1)
		for side := 0; r.rests && side < 2; side++ {
			appendReach(w, t, event, side)
		}
		next := w.firstWith(listed, event+1, w.end)
		w.setPlaces(event+1, next+1)
		event = next
	}
	for side := range 2 {
		if w.reaches[side] = linkReaches(w.reaches[side], w.end-w.first); r.listsFalls {
			w.listFalls(t, side)
		}
	}
}

// setPlaces puts the events [from, end) at the ends of the lists.
func (w *window) setPlaces(from, end int) {
	index, mark, bids, asks := w.index[from-w.first:end-w.first], len(w.twiceMarks)-1, len(w.reaches[0]), len(w.reaches[1])
	for k := range index {
		index[k].mark, index[k].reaches[0], index[k].reaches[1] = uint16(mark), uint16(bids), uint16(asks)
	}
}

func (w *window) listFalls(t *tape.Tape, side int) {
	falls := w.falls[side][:0]
	if w.fallsAt == nil {
		w.fallsAt = make([][2]uint32, len(w.index))
	}
	for event := w.first; event < w.end; event++ {
		if w.isTradable(event) {
			falls = appendFalls(falls, t, event, side)
		}
		w.fallsAt[event+1-w.first][side] = uint32(len(falls))
	}
	w.falls[side] = falls
}
