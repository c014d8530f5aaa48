package launch

import (
	"context"
	"time"

	"fxt/core/progress"
	"fxt/internal/engine"
	"fxt/internal/turn"
	"fxt/kernels/internal/abi"
)

// A launch is kept short enough for a progress bar, another call's turn and a desktop's
// watchdog, and to a span of events that the device's cache can hold for all rows.
const (
	launchTime        = 200 * time.Millisecond
	firstLaunchEvents = 1 << 14
	mostLaunchEvents  = 1 << 19
)

// A launch that reads sheets is shorter, so that they take a small part of what the dataset does.
const (
	leastSheetEvents    = 1 << 11
	mostSheetEvents     = 1 << 17
	eventsPerSheetEvent = 16
)

// longestLaunch bounds the events of a variant's launch, which holds at least one segment.
func longestLaunch(job *engine.Job, variant *abi.Variant) int64 {
	if !variant.Rests() {
		return mostLaunchEvents
	}
	events := int64(min(max(job.Data.Len()/eventsPerSheetEvent, leastSheetEvents), mostSheetEvents, job.Data.Len()))
	for _, segment := range job.Plan.Segments {
		events = max(events, segment.End-segment.Begin)
	}
	return events
}

// advance takes a chunk through the loaded window's segments.
func (r *run) advance(ctx context.Context, c *chunk, w window) error {
	r.summarise()
	if r.err != nil {
		return r.err
	}
	segments, l := r.job.Plan.Segments[:w.endSegment], r.argument(c)
	total := int64(r.job.Rows) * int64(r.job.Data.Len())
	longest := longestLaunch(r.job, c.variant)
	shortest := min(firstLaunchEvents, longest)
	c.span = max(c.span, shortest)
	for l.EndSegment = int64(w.firstSegment); int(l.EndSegment) < len(segments); {
		l.FirstSegment = l.EndSegment
		begin := segments[l.FirstSegment].Begin
		for l.EndSegment++; int(l.EndSegment) < len(segments) && segments[l.EndSegment].End-begin <= c.span; {
			l.EndSegment++
		}
		if err := turn.Yield(ctx); err != nil {
			return err
		}
		started, end := time.Now(), segments[l.EndSegment-1].End
		if c.variant.Rests() {
			r.forEach(abi.WriteSheets, int(end-begin)+abi.BlockEvents, l)
		}
		if l.QueueKinds != 0 {
			r.forEach(abi.WriteProspects, int(end-begin)+abi.BlockEvents, l)
		}
		if r.err != nil {
			return r.err
		}
		if err := r.driver.Launch(c.variant.Name, c.warps, abi.WarpLanes, l); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if took := time.Since(started); took < launchTime/2 {
			c.span = min(2*c.span, longest)
		} else if took > launchTime {
			c.span = max(c.span/2, shortest)
		}
		r.done += int64(len(c.indexes)) * (end - begin)
		progress.Advance(ctx, engine.Stage, r.done, total)
	}
	return nil
}
