package sim

import (
	"slices"
	"sync"

	"fxt/core/policy/program"
	"fxt/core/sim/internal/machine"
)

// readPast fills in each VarPast.
func (t *trader) readPast() {
	at := &t.at
	t.Functions[program.FnLook].Run(t.frame)
	for k := range t.lookbacks {
		t.lookbacks[k] = t.eventAgo(k, at.event, at.now)
	}
	for _, place := range t.pasts {
		v := t.policy.Variables[place]
		lookback, series := program.PastOf(v.Index)
		n := t.managers[v.Instrument].instrument
		t.frame[place] = marketValue(n.plan, n.tape, series, n.shownAgo(t.lookbacks[lookback], at.event))
	}
}

// eventAgo returns the last event received by an earlier time, but none before the day's first tradable one.
func (t *trader) eventAgo(lookback, event int, now int64) int {
	time := now - int64(t.result(program.VarLookback, lookback))
	first, last := min(event, int(t.day.FirstTradable)), t.lookbacks[lookback]
	if last < first || last > event || t.local[last] > time {
		last = first
	}
	return searchAfter(t.local, time, last+1, event+1) - 1
}

// shownAgo returns the instrument's own row at an earlier event, as seen from the present one.
func (n *instrument) shownAgo(earlier, present int) int {
	if n.track == nil {
		return earlier
	}
	return int(max(n.track.Shown[earlier], min(int32(n.day.FirstTradable), n.track.Shown[present])))
}

// ownPlanes are a window's and then one for each VarPast, whose lookback may differ from row to row. They pass from
// one row to the next, which keeps what it can.
type ownPlanes struct {
	planes []float64
	source planesSource
	// backs has the nanoseconds of each lookback.
	backs []int64
	// From the event from on, they have the window's planes up to copiedTo, and the past up to filledTo.
	from, copiedTo, filledTo int
	// earlier has the event that a lookback leads to from each of some.
	earlier []int
}

// planesSource is all that they depend on but the lookbacks.
type planesSource struct {
	window               *window
	policy               *program.Policy
	first, firstTradable int
}

var sparePlanes = sync.Pool{New: func() any { return new(ownPlanes) }}

// takePlanes returns planes that may start at an event.
func (t *trader) takePlanes(w *window, from int) *ownPlanes {
	own, source := sparePlanes.Get().(*ownPlanes), t.sourceOf(w)
	// The past of several instruments also depends on which of their contracts the row has reached.
	if own.source != source || from < own.from || from > own.copiedTo || t.job.Joint != nil {
		size := t.starts[t.pasts[len(t.pasts)-1]] + machine.Events + w.end - w.first + machine.Overrun
		own.planes = slices.Grow(own.planes[:0], size)[:size]
		own.source, own.from, own.copiedTo, own.filledTo = source, from, from, from
	}
	if t.readBacks(&own.backs) {
		own.filledTo = own.from
	}
	return own
}

func (t *trader) sourceOf(w *window) planesSource {
	return planesSource{w, t.policy, w.first, int(t.day.FirstTradable)}
}

// readBacks writes the nanoseconds of each lookback, and reports whether any was different.
func (t *trader) readBacks(backs *[]int64) (changed bool) {
	*backs = slices.Grow((*backs)[:0], len(t.lookbacks))[:len(t.lookbacks)]
	t.Functions[program.FnLook].Run(t.frame)
	for k, before := range *backs {
		(*backs)[k] = int64(t.result(program.VarLookback, k))
		changed = changed || (*backs)[k] != before
	}
	return changed
}

// planesWithPast returns planes that have the events [from, end). Until releasePlanes, from must not fall.
func (t *trader) planesWithPast(w *window, from, end int) []float64 {
	if t.ownPlanes == nil { // findEarlier cannot start before the first tradable event
		t.ownPlanes = t.takePlanes(w, max(from, int(t.day.FirstTradable)))
	}
	own := t.ownPlanes
	part := func(planes []float64, start, from int) []float64 {
		return planes[start+machine.Events+from-w.first:][:end-from]
	}
	if own.copiedTo < end {
		for _, place := range t.followedPlanes {
			copy(part(own.planes, t.starts[place], own.copiedTo), part(w.planes, t.starts[place], own.copiedTo))
		}
		own.copiedTo = end
	}
	if from = own.filledTo; from >= end {
		return own.planes
	}
	own.earlier, own.filledTo = slices.Grow(own.earlier[:0], end-from)[:end-from], end
	for k, back := range own.backs {
		t.findEarlier(k, back, own.earlier, from)
		for _, place := range t.pasts {
			v := t.policy.Variables[place]
			if lookback, series := program.PastOf(v.Index); lookback == k {
				t.managers[v.Instrument].writePast(part(own.planes, t.starts[place], from), series, own.earlier, from)
			}
		}
	}
	return own.planes
}

func (t *trader) releasePlanes() {
	if t.ownPlanes != nil {
		sparePlanes.Put(t.ownPlanes)
		t.ownPlanes = nil
	}
}

// findEarlier is eventAgo for each event from one on, which is not before the day's first tradable one.
func (t *trader) findEarlier(lookback int, back int64, earlier []int, from int) {
	if back == 0 {
		for k := range earlier {
			earlier[k] = from + k
		}
		return
	}
	t.lookbacks[lookback] = t.eventAgo(lookback, from, t.local[from])
	machine.FindEarlier(earlier, t.local, from, t.lookbacks[lookback], back)
}

// writePast is marketValue at some earlier events, with the commonest series written out for speed.
func (n *instrument) writePast(values []float64, series program.Variable, earlier []int, from int) {
	switch touches := n.tape.Touches; {
	case n.track == nil && series.Kind == program.VarBid:
		for k, event := range earlier {
			values[k] = float64(touches[event].Bid)
		}
	case n.track == nil && series.Kind == program.VarAsk:
		for k, event := range earlier {
			values[k] = float64(touches[event].Ask)
		}
	case n.track == nil && series.Kind == program.VarTotal:
		totals := n.plan.Totals[series.Index]()
		for k, event := range earlier {
			values[k] = totals[event]
		}
	default:
		for k, event := range earlier {
			values[k] = marketValue(n.plan, n.tape, series, n.shownAgo(event, from+k))
		}
	}
}
