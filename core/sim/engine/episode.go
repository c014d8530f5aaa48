package engine

import (
	"math/bits"
	"slices"
	"sort"

	"fxt/core/market/tape"
)

// Length is a duration in nanoseconds, or else a count of events.
type Length struct {
	Count int64
	// InEvents is 0 or 1.
	InEvents int64
}

// Schedule says when an agent acts, and for how long. An Episode of 0 is a whole day.
type Schedule struct{ Step, Episode Length }

// Episode is part of a day, which a backtest runs as if it were all of one, and how far its steps have come.
type Episode struct {
	Day Day
	// Start is the local time of the first step, and Finish that from which there are no more.
	Start, Finish int64
	// The present step is at the local time Now, when the events before Until have been received.
	Now, Until int64
	// TwiceRewarded is twice the gain that the rewards so far have told of.
	TwiceRewarded int64
}

// StartRun is consecutive times, or events, at which an episode may start.
type StartRun struct {
	// Before counts the starts in the runs before it.
	Before, First int64
	// Begin and End bound its events, which are all tradable.
	Begin, End, Day int64
}

// Starts lists all such runs, and counts their starts.
func (s Schedule) Starts(t *tape.Tape, days []Day) (runs []StartRun, count int64) {
	add := func(day *Day, begin, end, first, after int64) {
		if first < after {
			runs, count = append(runs, StartRun{count, first, begin, end, int64(day.Number)}), count+after-first
		}
	}
	for d := range days {
		day := &days[d]
		if s.Episode.Count == 0 { // weighted by its length, or a few events after midnight would count as a day
			if whole := WholeDay(t, day); !whole.IsOver() {
				add(day, day.FirstTradable, day.FirstTradable+1, whole.Start, whole.Finish+1)
			}
			continue
		}
		for begin := day.FirstTradable; begin < day.End; {
			end := begin
			for end < day.End && t.Tradable(int(end)) {
				end++
			}
			if s.Episode.InEvents != 0 {
				add(day, begin, end, begin, min(end, day.End-s.Episode.Count))
			} else {
				add(day, begin, end, t.Local[begin], min(t.Local[min(end, day.End-1)], t.Local[day.End-1]-s.Episode.Count+1))
			}
			begin = end + 1
		}
	}
	return runs, count
}

// Draw returns the episode that random bits choose, with each start as likely as any other.
func (s Schedule) Draw(t *tape.Tape, days []Day, runs []StartRun, count int64, random uint64) Episode {
	chosen, _ := bits.Mul64(random, uint64(count))
	run := &runs[sort.Search(len(runs), func(k int) bool { return runs[k].Before > int64(chosen) })-1]
	start, e := run.First+int64(chosen)-run.Before, WholeDay(t, &days[run.Day])
	if s.Episode.Count == 0 {
		return e
	}
	day := &e.Day
	if s.Episode.InEvents != 0 {
		day.Begin, day.End = start, start+1+s.Episode.Count
		e.Start, e.Finish = t.Local[day.Begin], t.Local[day.End-1]
	} else {
		day.Begin, e.Start = firstFrom(t.Local, start+1, run.Begin, run.End)-1, start
		if s.Step.InEvents != 0 {
			e.Start = t.Local[day.Begin]
		}
		// It takes in an event at or after its finish, so that a quiet market cannot end it early.
		e.Finish = start + s.Episode.Count
		day.End = firstFrom(t.Local, e.Finish, day.Begin, day.End) + 1
	}
	day.FirstTradable, day.LastTradable = day.Begin, int64(t.LastTradable(int(day.Begin), int(day.End)))
	e.Now, e.Until = e.Start, day.Begin+1
	return e
}

// WholeDay returns the episode whose first step is at a day's first tradable event.
func WholeDay(t *tape.Tape, day *Day) Episode {
	first := min(day.FirstTradable, day.End-1)
	return Episode{Day: *day, Start: t.Local[first], Finish: t.Local[day.End-1], Now: t.Local[first], Until: first + 1}
}

// firstFrom returns the first of the events [begin, end) that is received at or after a time, or else the end.
func firstFrom(local []int64, time, begin, end int64) int64 {
	found, _ := slices.BinarySearch(local[begin:end], time)
	return begin + int64(found)
}

// IsOver reports whether all the episode's events have been received.
func (e *Episode) IsOver() bool { return e.Until == e.Day.End }

// NextTime returns that of an episode's next step, if that is set by the clock and not by an event.
func (s Schedule) NextTime(e *Episode) (now int64, isTimed bool) {
	now = e.Now + s.Step.Count
	return now, s.Step.InEvents == 0 && now < e.Finish
}

// Next moves an episode on by a step.
func (s Schedule) Next(e *Episode, local []int64) {
	switch now, isTimed := s.NextTime(e); {
	case s.Step.InEvents != 0:
		e.Until = min(e.Until+s.Step.Count, e.Day.End)
		e.Now = local[e.Until-1]
	case isTimed:
		e.Now = now
		reach := int64(64) // which keeps the search within the cache
		for ; e.Until+reach < e.Day.End && local[e.Until+reach] <= e.Now; reach *= 2 {
			e.Until += reach
		}
		e.Until = firstFrom(local, e.Now+1, e.Until, min(e.Until+reach, e.Day.End))
	default:
		e.Now, e.Until = local[e.Day.End-1], e.Day.End
	}
}

// Left is the share of an episode that is yet to come. That of a whole day goes by its hours, since when its last event
// comes is not known beforehand.
func (s Schedule) Left(e *Episode) float64 {
	left, whole := e.Finish-e.Now, s.Episode.Count
	switch {
	case e.IsOver():
		return 0
	case s.Episode.Count == 0:
		left, whole = e.Day.Close-e.Now, max(1, e.Day.Close-e.Day.Open)
	case s.Episode.InEvents != 0:
		left = e.Day.End - e.Until
	}
	return float64(max(0, min(left, whole))) / float64(whole)
}

// LeftInTurn is Left for a whole day that is taken as one episode after another. An agent then meets the deadlines
// that it was trained on.
func (s Schedule) LeftInTurn(e *Episode) float64 {
	passed, whole := e.Now-e.Start, s.Episode.Count
	if whole == 0 || e.IsOver() {
		return s.Left(e)
	} else if s.Episode.InEvents != 0 {
		passed = e.Until - 1 - e.Day.FirstTradable
	}
	return float64(whole-passed%whole) / float64(whole)
}
