package sim

import (
	"slices"
	"sync"

	"fxt/core/policy/program"
	"fxt/core/sim/internal/machine"
)

// readPast fills in each VarPast.
func (t *trader) readPast(at moment) {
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

// ownPlanes are a window's and then one for each VarPast, whose lookback may differ from row to row.
type ownPlanes struct {
	planes []float64
	// earlier has the event that a lookback leads to from each of some.
	earlier []int
	// filledTo is the first event that they lack.
	filledTo int
}

var sparePlanes = sync.Pool{New: func() any { return new(ownPlanes) }}

// planesWithPast returns planes that have the events [from, end). Until releasePlanes, from must not fall.
func (t *trader) planesWithPast(w *window, from, end int) []float64 {
	if t.ownPlanes == nil {
		t.ownPlanes = sparePlanes.Get().(*ownPlanes)
		size := t.starts[t.pasts[len(t.pasts)-1]] + machine.Events + w.end - w.first + machine.Overrun
		t.ownPlanes.planes, t.ownPlanes.filledTo = slices.Grow(t.ownPlanes.planes[:0], size)[:size], from
	}
	own := t.ownPlanes
	if from = max(from, own.filledTo); from >= end {
		return own.planes
	}
	part := func(planes []float64, place int) []float64 {
		return planes[t.starts[place]+machine.Events+from-w.first:][:end-from]
	}
	for _, place := range t.ofPlanes {
		copy(part(own.planes, place), part(w.planes, place))
	}
	t.Functions[program.FnLook].Run(t.frame)
	own.earlier, own.filledTo = slices.Grow(own.earlier[:0], end-from)[:end-from], end
	for k := range t.lookbacks {
		t.findEarlier(k, own.earlier, from)
		for _, place := range t.pasts {
			v := t.policy.Variables[place]
			if lookback, series := program.PastOf(v.Index); lookback == k {
				t.managers[v.Instrument].writePast(part(own.planes, place), series, own.earlier, from)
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
func (t *trader) findEarlier(lookback int, earlier []int, from int) {
	half, back := len(earlier)/2, int64(t.result(program.VarLookback, lookback))
	if back == 0 || int(t.day.FirstTradable) == len(t.local)-1 { // a merge reads the event after the earlier one
		for k := range earlier {
			earlier[k] = from + k
		}
		return
	}
	t.lookbacks[lookback] = t.eventAgo(lookback, from, t.local[from])
	second := timeMerge{half, t.eventAgo(lookback, from+half, t.local[from+half])}
	mergeTimes(earlier, t.local[from:], t.local[1:], back, timeMerge{0, t.lookbacks[lookback]}, second)
}

// timeMerge is at one of the present events, which leads back to the event last or a later one.
type timeMerge struct{ at, last int }

// next moves on either the present event or the earlier one, without a branch, which the times would defeat.
func (m timeMerge) next(earlier []int, present, following []int64, back int64) timeMerge {
	earlier[m.at] = m.last
	stays := int((present[m.at] - back - following[m.last]) >> 63)
	return timeMerge{m.at - stays, m.last + 1 + stays}
}

// mergeTimes does two halves in one loop, as each move waits for the one before.
func mergeTimes(earlier []int, present, following []int64, back int64, first, second timeMerge) {
	half := second.at
	for first.at < half && second.at < len(earlier) {
		first, second = first.next(earlier, present, following, back), second.next(earlier, present, following, back)
	}
	for first.at < half {
		first = first.next(earlier, present, following, back)
	}
	for second.at < len(earlier) {
		second = second.next(earlier, present, following, back)
	}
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
