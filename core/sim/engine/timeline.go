package engine

import (
	"container/heap"
	"maps"
	"math"
	"slices"

	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/parallel"
)

// Timeline is several instruments' events in one order: by date, then by local time, and then by instrument.
type Timeline struct {
	// Data and Plans are each instrument's own.
	Data  []*market.Dataset
	Plans []*Plan
	// Plan has a day for each of Dates, from the first open to the last close. A segment ends wherever an instrument's
	// day does. Its Span is the sum of the instruments', and it has no Terms, Totals or tradable events.
	Plan  *Plan
	Dates []int32
	// These have an item for each event. Event is its row in its instrument's data. Local never falls, so where a date
	// opens before the last has closed, it stays at that close.
	Instrument []uint16
	Event      []int32
	Local      []int64
	// ClockShift is the greatest of the instruments'.
	ClockShift int64
}

// NewTimeline borrows the datasets, which have these plans. With oneClock, each is shifted by ClockShift, in place of
// its own shift.
func NewTimeline(data []*market.Dataset, plans []*Plan, oneClock bool) (*Timeline, error) {
	t, events := &Timeline{Data: data, Plans: plans, Plan: &Plan{}}, 0
	for k, one := range data {
		events, t.ClockShift, t.Plan.Span = events+one.Len(), max(t.ClockShift, one.ClockShift()), t.Plan.Span+plans[k].Span
	}
	if events > math.MaxInt32 || len(data) > math.MaxUint16 {
		return nil, fault.Data.Errorf("a call takes up to %d instruments, with up to %d events in all; cut it into parts",
			math.MaxUint16, math.MaxInt32)
	}
	t.Instrument, t.Event, t.Local = make([]uint16, events), make([]int32, events), make([]int64, events)
	byDate := map[int32]mergeHeap{}
	for k, one := range data {
		local := one.Tape().Local
		if oneClock && one.ClockShift() != t.ClockShift {
			local = shifted(one, t.ClockShift)
		}
		for _, day := range one.Days() {
			byDate[day.Date] = append(byDate[day.Date], &dayCursor{day, k, day.Start, local})
		}
	}
	t.Dates = slices.Sorted(maps.Keys(byDate))
	days, dayEnds := make([]market.Day, len(t.Dates)), make([][]int, len(t.Dates))
	for d, date := range t.Dates {
		day := Day{Open: math.MaxInt64, Close: math.MinInt64}
		if d > 0 {
			day.Begin, day.End = t.Plan.Days[d-1].End, t.Plan.Days[d-1].End
		}
		for _, own := range byDate[date] {
			day.End, day.Open, day.Close = day.End+int64(own.Events), min(day.Open, own.Open), max(day.Close, own.Close)
		}
		t.Plan.Days = append(t.Plan.Days, day)
		days[d] = market.Day{Date: date, Start: int(day.Begin), Events: int(day.End - day.Begin)}
	}
	parallel.Spans(len(days), 1, func(first, end int) {
		for d := first; d < end; d++ {
			dayEnds[d] = t.merge(byDate[t.Dates[d]], days[d].Start)
		}
	})
	for _, day := range days[1:] {
		for event := day.Start; event < events && t.Local[event] < t.Local[event-1]; event++ {
			t.Local[event] = t.Local[event-1]
		}
	}
	t.Plan.cut(periodEnds(days, events), slices.Concat(dayEnds...))
	return t, nil
}

func shifted(data *market.Dataset, shift int64) []int64 {
	local, now := slices.Clone(data.Tape().Local), int64(math.MinInt64)
	for event := range local {
		now = max(now, local[event], data.TsRecv(event)+shift)
		local[event] = now
	}
	return local
}

// merge lists a date's events from a place on, and returns where each instrument's day ends.
func (t *Timeline) merge(days mergeHeap, at int) (ends []int) {
	for heap.Init(&days); len(days) > 0; {
		first := days[0]
		t.Instrument[at], t.Event[at], t.Local[at] = uint16(first.instrument), int32(first.next), first.local[first.next]
		if at, first.next = at+1, first.next+1; first.next == first.End() {
			ends = append(ends, at)
			heap.Pop(&days)
		} else {
			heap.Fix(&days, 0)
		}
	}
	return ends
}

type dayCursor struct {
	market.Day
	instrument, next int
	local            []int64
}

type mergeHeap []*dayCursor

func (h mergeHeap) Len() int      { return len(h) }
func (h mergeHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *mergeHeap) Push(x any)   { *h = append(*h, x.(*dayCursor)) }

func (h *mergeHeap) Pop() (last any) {
	*h, last = (*h)[:len(*h)-1], (*h)[len(*h)-1]
	return last
}

func (h mergeHeap) Less(i, j int) bool {
	a, b := h[i], h[j]
	if a.local[a.next] != b.local[b.next] {
		return a.local[a.next] < b.local[b.next]
	}
	return a.instrument < b.instrument || a.instrument == b.instrument && a.next < b.next
}
