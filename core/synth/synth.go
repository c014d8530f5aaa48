package synth

import (
	"context"
	"math"
	"time"

	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/progress"
)

const (
	maxDays = 10_000
	maxEdge = 10

	cmeHours = "17:00-16:00 America/Chicago"

	batchEvents   = 1024
	queuedBatches = 8
)

// Symbol is that of every synthetic market.
const Symbol = "SYNTH"

// Options describes a synthetic market.
type Options struct {
	// Events are shared evenly among Days weekdays, from 2 January 2024 on.
	Events int   `json:"events"`
	Days   int   `json:"days"`
	Seed   int64 `json:"seed"`
	// Edge is how strongly the book and the order flow predict the mid: not at
	// all at 0, and at 1 more than in any real market.
	Edge float64 `json:"edge"`
}

func (o Options) check() error {
	switch {
	case o.Days < 1 || o.Days > maxDays:
		return fault.Setting.Errorf("days is %d; it must be from 1 to %d", o.Days, maxDays)
	case o.Events < o.Days:
		return fault.Setting.Errorf("events is %d; it must be at least 1 for each of the %d days", o.Events, o.Days)
	case (o.Events-1)/o.Days >= market.MaxDayEvents:
		return fault.Setting.Errorf("events is %d, but a day holds at most %d; pass more days",
			o.Events, market.MaxDayEvents)
	case !(o.Edge >= 0 && o.Edge <= maxEdge):
		return fault.Setting.Errorf("edge is %v; it must be from 0 (nothing predicts the price) to %d", o.Edge, maxEdge)
	}
	return nil
}

// Generate returns the market that the options describe. The caller closes it.
func Generate(ctx context.Context, o Options) (*market.Dataset, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	hours, err := market.ParseHours(cmeHours)
	if err != nil {
		return nil, err
	}
	builder, err := market.NewBuilder(market.Layout{
		Instrument: market.Instrument{Symbol: Symbol, Tick: tick, Multiplier: 50, Currency: "USD"},
		Hours:      hours,
		Depth:      market.MaxDepth,
	})
	if err != nil {
		return nil, err
	}
	defer builder.Discard()
	if err := builder.Expect(o.Events); err != nil {
		return nil, err
	}

	// Each event depends on the last, so one core draws them while another stores them.
	drawing, stop := context.WithCancel(ctx)
	defer stop()
	batches := make(chan []market.Event, queuedBatches)
	go draw(drawing, o, hours, batches)
	for batch := range batches {
		for i := range batch {
			if err := builder.Append(&batch[i]); err != nil {
				return nil, err
			}
		}
		progress.Advance(ctx, "generate", int64(builder.Len()), int64(o.Events))
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return builder.Finish(map[string]any{
		"source": "synthetic", "events": o.Events, "days": o.Days, "seed": o.Seed, "edge": o.Edge,
	})
}

// draw sends every event, unless ctx ends, and closes the channel. A batch is
// valid until the next is received.
func draw(ctx context.Context, o Options, hours market.Hours, batches chan<- []market.Event) {
	defer close(batches)
	var buffers [queuedBatches + 2][]market.Event // those queued, one being read and one being written
	sent := 0
	flow := newFlow(o.Seed, int64(math.Round(o.Edge*one)))
	noon := time.Date(2024, time.January, 2, 12, 0, 0, 0, time.UTC)
	for day := range o.Days {
		left := o.Events / o.Days
		if day < o.Events%o.Days {
			left++
		}
		flow.clock.open(hours.DayAt(noon.UnixNano()))
		for ; left > 0 && ctx.Err() == nil; sent++ {
			batch := &buffers[sent%len(buffers)]
			*batch = (*batch)[:0]
			for ; left > 0 && len(*batch) < batchEvents; left-- {
				*batch = append(*batch, *flow.next(int64(left)))
			}
			select {
			case batches <- *batch:
			case <-ctx.Done():
			}
		}
		noon = nextWeekday(noon)
	}
}

func nextWeekday(date time.Time) time.Time {
	if date.Weekday() == time.Friday {
		return date.AddDate(0, 0, 3)
	}
	return date.AddDate(0, 0, 1)
}
