package sim

import (
	"context"
	"math"
	"time"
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

const mostWavesInTurns, turnsPerLaunch = 8, 8

// turns returns how long a launch of so many warps lasts, and by how many the first of the next moves on. Warps that
// fill the device only a few times over would leave much of it idle at the end. They take short turns instead, and so
// finish together. Those that search are balanced already.
func (e *Launcher) turns(b *build, warps int) (length time.Duration, shift int) {
	if room := e.Units * b.warpsPerUnit(); !b.searches && warps > room && warps <= mostWavesInTurns*room {
		return e.LaunchTime / turnsPerLaunch, room
	}
	return e.LaunchTime, 0
}

func (r *run) launchUntilFinished(ctx context.Context, c *chunk, l *abi.Launch) error {
	warps := c.warps * int(l.DayCount)
	length, shift := r.engine.turns(&c.build, warps)
	l.FirstWarp, l.Nanoseconds = 0, length.Nanoseconds()
	for pace := make([]abi.Pace, 1); pace[0].Finished == 0 && r.Err == nil; l.Opening = abi.StaysOpen {
		if err := priority.Yield(ctx); err != nil {
			return err
		}
		pace[0] = abi.Pace{Started: math.MaxUint64, Finished: math.MaxUint64}
		r.Write(ctx, l.Pace, tape.BytesOf(pace))
		r.RunKernel(c.kernel, warps*abi.WarpLanes, unsafe.Pointer(l))
		r.Read(tape.BytesOf(pace), l.Pace)
		r.drainAccounts(c, int(pace[0].Logged))
		l.FirstWarp = (l.FirstWarp + int64(shift)) % int64(warps)
	}
	return r.Err
}
