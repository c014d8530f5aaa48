package sim

import (
	"context"
	"runtime"
	"sync/atomic"

	"fxt/core/sim/internal/screen"
	"fxt/internal/engine"
	"fxt/internal/parallel"
	"fxt/internal/turn"
)

const (
	batchRows = 4096
	// So many cores outline events as fast as a busy row goes through them. More would only wait.
	outliningCores = 5
	// A quiet row takes less time over a window than it takes to ask for a turn and report progress.
	rowsPerReport = 16
)

// Tests change these.
var (
	// A window's events and their outline fit the cache that the cores share, and a leg's fit a core's own.
	windowEvents, legEvents = 1 << 14, 1 << 12
	// A relay goes at the pace of its slowest core, so it is kept for when it saves most.
	relayRowsPerCore = 16
)

// batch is backtests that go through the events together, and so share their outlines.
type batch struct {
	job  *engine.Job
	rows []*skipper
	// queues is set if any row rests orders.
	queues   bool
	advanced func(backtestEvents int)
	windows  [2]screen.Outline
}

func (b *batch) run(ctx context.Context) error {
	cores, legs := runtime.GOMAXPROCS(0), (b.job.Data.Len()+legEvents-1)/legEvents
	if len(b.rows) <= relayRowsPerCore*cores && legs >= min(len(b.rows), 4*cores) {
		return b.runRelay(ctx, legs, min(cores, legs, len(b.rows)+outliningCores))
	}
	return b.runAbreast(ctx)
}

// runRelay suits few rows, which would leave cores idle and wait for memory. Each core outlines a leg of the events,
// which brings them into its cache, and then takes each row over from the core that had the leg before.
func (b *batch) runRelay(ctx context.Context, legs, cores int) error {
	batons := make([]parallel.Baton, len(b.rows))
	var begun atomic.Int64
	return parallel.Workers(ctx, cores, func(ctx context.Context) error {
		var o screen.Outline
		for leg := int(begun.Add(1) - 1); leg < legs; leg = int(begun.Add(1) - 1) {
			o.LoadHere(b.job, leg*legEvents, min(b.job.Data.Len(), (leg+1)*legEvents), b.queues)
			for k, row := range b.rows {
				if err := batons[k].Await(ctx, leg); err != nil {
					return err
				}
				row.runWindow(&o)
				batons[k].Pass()
				if err := b.report(ctx, k, &o); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// runAbreast shares the rows among the cores, and outlines each window while the one before is run.
func (b *batch) runAbreast(ctx context.Context) error {
	now, next, events := &b.windows[0], &b.windows[1], b.job.Data.Len()
	for first := 0; first < events+windowEvents; first, now, next = first+windowEvents, next, now {
		err := parallel.Each(ctx, 2, func(part int) error {
			if part == 0 && first > 0 {
				return b.runWindow(ctx, now)
			} else if part == 1 && first < events {
				next.Load(b.job, first, min(events, first+windowEvents), b.queues)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) runWindow(ctx context.Context, o *screen.Outline) error {
	return parallel.Each(ctx, len(b.rows), func(k int) error {
		b.rows[k].runWindow(o)
		return b.report(ctx, k, o)
	})
}

// report follows a row's run through an outline's events. One row in every few speaks for the rest.
func (b *batch) report(ctx context.Context, row int, o *screen.Outline) error {
	if row%rowsPerReport != 0 {
		return nil
	}
	b.advanced(min(rowsPerReport, len(b.rows)-row) * (o.End - o.First))
	return turn.Yield(ctx)
}
