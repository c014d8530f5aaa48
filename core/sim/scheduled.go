package sim

import (
	"slices"
	"sync"

	"fxt/core/policy/program"
	"fxt/core/sim/engine"
	"fxt/core/sim/internal/machine"
)

const (
	// A window ends after so many timers, for its list to stay in a core's cache, if it has leastWindowEvents by then.
	windowTimers, leastWindowEvents = 1 << 14, 32
	// mostTimers bounds a list. In a window of more, each timer is a whole step.
	mostTimers = 1 << 18
	// With more timers than this to an event, whole steps are quicker if they soon find nothing to change.
	fewTimersPerEvent = 16
)

// decisionList has planes of the market at each decision that a stride or an interval allows in a window, so that they
// can be searched and followed as events are. It passes from one row to the next, which keeps it if it can.
type decisionList struct {
	source listSource
	// backs has the nanoseconds of each lookback.
	backs []int64
	// keys has each decision's event, or its time if it is a timer. One stands for any earlier timers that it repeats.
	keys   []int64
	planes []float64
	starts []int
	// next is not after the row's next decision.
	next int
}

// listSource is all that it depends on but the lookbacks.
type listSource struct {
	planesSource
	stride   int32
	interval int64
}

var spareLists = sync.Pool{New: func() any { return new(decisionList) }}

// canList is false if a list would lack a row's own queues or contracts. An agent would use little of one.
func (b *batch) canList(policy *program.Policy) bool {
	l := b.layouts[policy.Program]
	return b.skips && !l.followsQueues && (l.pasts == nil || b.job.Joint == nil) && policy.Agent == nil
}

// windowStarts returns those of a day's, and then its end.
func (b *batch) windowStarts(day *engine.Day) []int {
	starts, local := []int{int(day.Begin)}, b.job.Local()
	for first := starts[0]; first < int(day.End); starts = append(starts, first) {
		end, until := min(int(day.End), first+b.windowEvents), int64(never)
		if b.leastInterval < (local[end-1]-local[first])/windowTimers {
			until = local[first] + b.leastInterval*windowTimers
		}
		first = firstAfter(local, until, min(end, first+leastWindowEvents), end)
	}
	return starts
}

// skipTimers passes over those, from an event on, that only change the state. It keeps to the timers before the event
// end - 1, since news from the exchange may come before the later ones.
func (t *trader) skipTimers(from, end int) {
	if from >= end {
		return
	}
	if limit := min(t.local[end-1], t.nextNews(), t.wake); t.timer < limit && t.canSkipDecisions() {
		if last, passed := t.skipListed(t.timer, limit); passed {
			t.setTimer(last)
		}
	}
}

// followOnStride is nextDecision for a row that has a stride and cannot search.
func (t *trader) followOnStride(from, end int) int {
	if from = t.nextOnStride(from); from < end && t.canSkipDecisions() {
		if last, passed := t.skipListed(int64(from), int64(end)); passed {
			from = t.nextOnStride(int(last) + 1)
		}
	}
	return min(from, end)
}

func (t *trader) canSkipDecisions() bool {
	return t.listsDecisions && t.canAct() && (t.searches() || t.Functions[program.FnFollow].Exists() && t.isAsDecided()) &&
		(t.listed != nil || t.gainsByList(t.at.w))
}

func (t *trader) gainsByList(w *window) bool {
	if t.row.Interval == 0 || t.repeatsAtTimers {
		return true
	}
	timers := (t.local[w.end-1] - t.local[w.first]) / t.row.Interval
	return timers <= mostTimers &&
		(t.readsClock || t.busyTimers >= fewTimersPerEvent || timers <= int64(fewTimersPerEvent*(w.end-w.first)))
}

// skipListed takes the state through the decisions with the keys [from, end), up to the first that may want something
// new. It returns the key of the last that it passed.
func (t *trader) skipListed(from, end int64) (last int64, passed bool) {
	if t.refresh(); t.listed == nil {
		t.listed = t.takeList(t.at.w)
		t.follower.ReadPlanesAt(t.listed.starts)
	}
	list := t.listed
	first := searchAfter(list.keys, from-1, list.next, len(list.keys))
	stop := searchAfter(list.keys, end-1, first, len(list.keys))
	if t.searches() {
		list.next = t.Functions[program.FnActs].Find(t.frame, list.planes, list.starts, first, stop)
	} else {
		list.next = t.follower.Follow(list.planes, first, stop, stop)
	}
	if list.next == first {
		return 0, false
	}
	return list.keys[list.next-1], true
}

func (t *trader) takeList(w *window) *decisionList {
	list, source := spareLists.Get().(*decisionList), listSource{t.sourceOf(w), t.row.Stride, t.row.Interval}
	if looksElsewhere := t.readBacks(&list.backs); looksElsewhere || list.source != source {
		list.source, list.keys = source, list.keys[:0]
		if t.row.Interval > 0 {
			t.listTimers(list, w)
		} else {
			t.listOnStride(list, w)
		}
		t.fillList(list, w)
	}
	list.next = 0
	return list
}

func (t *trader) listOnStride(list *decisionList, w *window) {
	for event := t.nextOnStride(w.first); event < w.end; event += int(t.row.Stride) {
		if w.isTradable(event) {
			list.keys = append(list.keys, int64(event))
		}
	}
}

// listTimers has only the last of those that read the same, for a program to which they are all alike.
func (t *trader) listTimers(list *decisionList, w *window) {
	interval, updates, update := t.row.Interval, t.job.Updates.Times, 0
	timer := t.timerAfter(t.local[w.first] - 1)
	for event := w.first; event+1 < w.end; event++ {
		for next := t.local[event+1]; timer < next; timer += interval {
			if t.repeatsAtTimers {
				change := next
				if update = searchAfter(updates, timer, update, len(updates)); update < len(updates) {
					change = min(change, updates[update])
				}
				timer = t.timerAfter(change-1) - interval
			}
			if w.isTradable(event) {
				list.keys = append(list.keys, timer)
			}
		}
	}
}

// fillList reads the market as each decision itself would.
func (t *trader) fillList(list *decisionList, w *window) {
	read, room := slices.Concat(t.ofPlanes, t.pasts), machine.Events+len(list.keys)+machine.Overrun
	places := slices.Concat(read, t.Functions.Common())
	list.starts = slices.Grow(list.starts[:0], len(t.starts))[:len(t.starts)]
	for k, place := range places {
		list.starts[place] = k * room
	}
	size := max(1, len(places)) * room
	list.planes = slices.Grow(list.planes[:0], size)[:size]

	at, updates, times := t.at, t.updates, t.job.Updates.Times
	t.at, t.updates = moment{w: w, event: w.first, between: t.row.Interval > 0}, 0
	for item, key := range list.keys {
		if t.at.between {
			t.at.event, t.at.now = searchAfter(t.local, key, t.at.event+1, w.end)-1, key
			t.updates = searchAfter(times, key, t.updates, len(times))
		} else {
			t.moveTo(int(key))
		}
		t.read()
		for k, place := range read {
			list.planes[k*room+machine.Events+item] = t.frame[place]
		}
	}
	t.at, t.updates = at, updates
	if len(places) > len(read) {
		t.Functions.WriteCommon(t.frame, list.planes, list.starts, len(list.keys))
	}
}

func (t *trader) releaseList() {
	if t.busyTimers = 0; t.listed != nil {
		spareLists.Put(t.listed)
		t.listed = nil
	}
}
