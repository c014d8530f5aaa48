package sim

import (
	"context"
	"math"
	"slices"
	"unsafe"

	"fxt/core/market/tape"
	"fxt/core/progress"
	"fxt/core/sched/priority"
	"fxt/core/sim/engine"
	"fxt/kernels/internal/abi"
)

// advance takes a chunk through the loaded window's days.
func (r *run) advance(ctx context.Context, c *chunk, w window) error {
	l, total := r.argument(c), int64(r.Rows)*int64(r.Events())
	for first := w.firstDay; first < w.endDay; first += c.daysAtOnce {
		days := r.Plan.Days[first:min(w.endDay, first+c.daysAtOnce)]
		l.FirstDay, l.DayCount, l.Opening, l.Reach = int32(first), int32(len(days)), abi.OpensAfresh, 0
		if c.carriesOver && first > 0 {
			l.Opening = abi.OpensTheNextDay
		}
		for reached := eventsWithin(days, 0); reached < eventsWithin(days, math.MaxInt64); {
			// Rows that search are balanced after a short launch, and again as more is known of them.
			balances, span := c.build.searches && c.rowsPerWarp > 1, r.engine.LaunchEvents
			if balances && c.balancedOver == 0 {
				span = max(1, span/32)
			} else if c.build.lone { // as each launch waits for its own busiest row
				span *= 4
			}
			l.Reach += span
			if err := r.launchUntilFinished(ctx, c, l); err != nil {
				return err
			}
			if events := eventsWithin(days[:1], l.Reach); balances && events > 4*c.balancedOver {
				r.balance(ctx, c, l, events)
				c.balancedOver = events
			}
			r.done, reached = r.done+int64(len(c.indexes))*(eventsWithin(days, l.Reach)-reached), eventsWithin(days, l.Reach)
			progress.Advance(ctx, engine.Stage, r.done, total)
		}
		r.RunKernel(abi.AppendDays, len(c.indexes), unsafe.Pointer(l))
	}
	return r.Err
}

func eventsWithin(days []engine.Day, reach int64) (events int64) {
	for _, day := range days {
		events += min(reach, day.End-day.Begin)
	}
	return events
}

func (r *run) launchUntilFinished(ctx context.Context, c *chunk, l *abi.Launch) error {
	warps := c.warps * int(l.DayCount)
	turns, left := make([]uint32, warps), make([]uint32, warps)
	takesTurns := !c.build.searches && warps > r.engine.Units*c.build.warpsPerUnit()
	if l.Nanoseconds = r.engine.LaunchTime.Nanoseconds(); takesTurns {
		l.Nanoseconds /= turnsPerLaunch
	}
	for pace := make([]abi.Pace, 1); pace[0].Finished == 0 && r.Err == nil; l.Opening = abi.StaysOpen {
		if err := priority.Yield(ctx); err != nil {
			return err
		}
		orderByEventsLeft(turns, left)
		pace[0] = abi.Pace{Started: math.MaxUint64, Finished: math.MaxUint64}
		r.Write(ctx, l.Pace, tape.BytesOf(pace))
		r.Write(ctx, l.Turns, tape.BytesOf(turns))
		r.RunKernel(c.kernel, warps*abi.WarpLanes, unsafe.Pointer(l))
		if r.Read(tape.BytesOf(pace), l.Pace); takesTurns && pace[0].Finished == 0 {
			r.Read(tape.BytesOf(left), l.Left)
		}
		r.drainAccounts(c, int(pace[0].Logged))
	}
	return r.Err
}

// Warps that do not all fit the device would leave much of it idle at the end. They take short turns instead, those
// that are furthest behind first, and so finish together.
const turnsPerLaunch = 8

// orderByEventsLeft lists the warps with the most first. It is rough, as the device waits for it.
func orderByEventsLeft(turns, left []uint32) {
	var starts [1024 + 1]uint32
	most := slices.Max(left)
	classOf := func(events uint32) uint64 { return uint64(most-events) * uint64(len(starts)-2) / uint64(max(1, most)) }
	for _, events := range left {
		starts[classOf(events)+1]++
	}
	for k := range starts[1:] {
		starts[k+1] += starts[k]
	}
	for warp, events := range left {
		turns[starts[classOf(events)]] = uint32(warp)
		starts[classOf(events)]++
	}
}
