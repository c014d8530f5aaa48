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
	mostSheetEvents   = 1 << 17
)

// longestLaunch bounds the events of a variant's launch.
func longestLaunch(variant *abi.Variant) int {
	if variant.Rests() {
		return mostSheetEvents
	}
	return mostLaunchEvents
}

// advance takes a chunk through the loaded window's segments.
func (r *run) advance(ctx context.Context, c *chunk, w window) error {
	r.summarise()
	if r.err != nil {
		return r.err
	}
	segments, l := r.job.Plan.Segments[:w.endSegment], r.argument(c)
	total := int64(r.job.Rows) * int64(r.job.Data.Len())
	c.span = max(c.span, firstLaunchEvents)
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
			if r.forEach(abi.WriteSheets, int(end-begin)+abi.BlockEvents, l); r.err != nil {
				return r.err
			}
		}
		if err := r.driver.Launch(c.variant.Name, c.warps, abi.WarpLanes, l); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if took := time.Since(started); took < launchTime/2 {
			c.span = min(2*c.span, int64(longestLaunch(c.variant)))
		} else if took > launchTime {
			c.span = max(c.span/2, firstLaunchEvents)
		}
		r.done += int64(len(c.indexes)) * (end - begin)
		progress.Advance(ctx, engine.Stage, r.done, total)
	}
	return nil
}
