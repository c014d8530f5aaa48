package engine

import (
	"context"
	"slices"

	"fxt/core/market"
	"fxt/core/parallel"
)

// Joint is what a job of several instruments has beside its Plan. Its strategy goes through the events of the
// timeline, and each exchange through its instrument's own.
type Joint struct {
	*Timeline
	Parts  []*Job
	Tracks []Track
	// Changes has each event's, as of its own instrument. One at which the strategy may not decide is not Tradable.
	Changes []Changes
}

// Track is one instrument's place on a timeline.
type Track struct {
	// Days are its own, with an empty one for each date that it lacks. FirstDays has the place of each date's first.
	Days      []Day
	FirstDays []int32
	// Next has its first event from each of the timeline's on, and from the end.
	Next []int32
	// Shown has its last event up to each of the timeline's, or -1 before its day's first tradable one.
	Shown []int32
}

// Join makes one job of those of the instruments that a program names, which have the same policies and rows.
func Join(ctx context.Context, parts []*Job) (*Job, error) {
	data, plans := make([]*market.Dataset, len(parts)), make([]*Plan, len(parts))
	for k, part := range parts {
		data[k], plans[k] = part.Data, part.Plan
	}
	timeline, err := NewTimeline(data, plans, true)
	if err != nil {
		return nil, err
	}
	joint := &Joint{Timeline: timeline, Parts: parts, Tracks: make([]Track, len(parts))}
	parallel.Spans(len(parts), 1, func(first, end int) {
		for k := first; k < end; k++ {
			joint.Tracks[k] = joint.trackOf(k)
		}
	})
	joint.findChanges()
	job := &Job{Plan: timeline.Plan, Joint: joint, Alphas: AlphasOf(nil, 0), Params: parts[0].Params}
	if err := job.joinInputs(ctx); err != nil {
		return nil, err
	}
	return job.WithRows(parts), nil
}

// WithRows returns a joint job with the rows of other versions of its parts. What all instruments share is the first's.
func (j *Job) WithRows(parts []*Job) *Job {
	job, joint := *j, *j.Joint
	job.Joint, joint.Parts, job.Rows, job.Row = &joint, nil, parts[0].Rows, parts[0].Row
	for k, part := range parts {
		own := *part
		own.Row = func(index int, params []float64) Row {
			row := part.Row(index, params)
			row.JitterKey += uint64(k) // or the instruments would draw the same delays
			return row
		}
		joint.Parts = append(joint.Parts, &own)
	}
	return &job
}

func (j *Joint) trackOf(instrument int) Track {
	events, dated, own := len(j.Local), j.Data[instrument].Days(), j.Plans[instrument].Days
	t, next := Track{Next: make([]int32, events+1), Shown: make([]int32, events)}, int32(0)
	for d, day := range j.Plan.Days {
		first := len(t.Days)
		for ; len(own) > 0 && dated[0].Date == j.Dates[d]; own, dated = own[1:], dated[1:] {
			t.Days = append(t.Days, own[0])
			if len(dated) > 1 && dated[1].Date == j.Dates[d] {
				t.Days[len(t.Days)-1].Rolls = 1
			}
		}
		if at := int64(next); first == len(t.Days) {
			holiday := Day{Begin: at, End: at, FirstTradable: at, LastTradable: -1, Open: day.Open, Close: day.Close}
			t.Days = append(t.Days, holiday)
		}
		t.FirstDays = append(t.FirstDays, int32(first))
		for event, shown := day.Begin, int32(-1); event < day.End; event++ {
			if t.Next[event] = next; int(j.Instrument[event]) == instrument {
				if int64(next) == t.Days[first].End {
					first++
				}
				if shown, next = next, next+1; int64(shown) < t.Days[first].FirstTradable {
					shown = -1
				}
			}
			t.Shown[event] = shown
		}
	}
	t.Next[events] = next
	return t
}

// findChanges allows no decision on a date until the last has closed, or the strategy could carry back what it had seen
// later.
func (j *Joint) findChanges() {
	j.Changes = make([]Changes, len(j.Local))
	parallel.Ranges(len(j.Changes), func(begin, end int) {
		for event := begin; event < end; event++ {
			instrument := j.Instrument[event]
			j.Changes[event] = ChangesAt(&j.Data[instrument].Tape().Tape, int(j.Event[event]), true)
			if event == 0 || j.Tracks[instrument].Shown[event-1] < 0 {
				j.Changes[event] |= Moved
			}
		}
	})
	for d := range j.Plan.Days {
		day := &j.Plan.Days[d]
		j.Changes[day.Begin] |= Moved
		for event := day.Begin; d > 0 && event < day.End && j.Local[event] == j.Local[day.Begin-1]; event++ {
			j.Changes[event] = Moved
		}
		isTradable := func(changes Changes) bool { return changes&Tradable != 0 }
		if day.FirstTradable = int64(slices.IndexFunc(j.Changes[day.Begin:day.End], isTradable)); day.FirstTradable < 0 {
			day.FirstTradable = day.End - day.Begin
		}
		day.FirstTradable += day.Begin
	}
}
