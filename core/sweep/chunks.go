package sweep

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"fxt/core/backtest"
	"fxt/core/fault"
	"fxt/core/internal/warned"
	"fxt/core/parallel"
	"fxt/core/progress"
	"fxt/core/sim/engine"
)

const (
	// chunkTime is what a kill may cost, unless it takes longer to fill the device once.
	chunkTime = 2 * time.Second
	// A GPU needs gpuChunk rows to be full. longestChunk bounds the results in memory.
	gpuChunk, longestChunk = 4 * blockRows, 8 * blockRows
	// chunkGrowth keeps a few quick rows from deciding the length of a chunk of slow ones.
	chunkGrowth = 8
)

// runGroup runs a group's missing rows in chunks, writing each while the next runs.
func (r *run) runGroup(ctx context.Context, g *group) error {
	var last *backtest.Result
	defer func() {
		if last != nil {
			last.Close()
		}
	}()
	var log warned.Log
	ctx = log.Listen(ctx)
	found := r.contents()
	header := part{Source: g.source, Fingerprints: found.fingerprints, ModelOn: found.ModelOn}
	length := shortestChunk(r.mayUseGPU(g.cells[0]))
	for rest := g.rows; rest != nil || last != nil; {
		chunk := rest.within(0, rest.after(length))
		rest = rest.without(chunk)
		var next *backtest.Result
		err := parallel.Each(ctx, 2, func(task int) (err error) {
			if task == 0 && last != nil {
				header.Warnings = log.Messages()
				return r.record(ctx, header, last)
			}
			start := time.Now()
			if task == 1 && chunk != nil {
				if next, chunk, err = r.runChunk(ctx, chunk); next != nil {
					length = nextLength(chunk.count(), time.Since(start), next.Placement().Device != "cpu")
				}
			}
			return err
		})
		if last != nil {
			last.Close()
		}
		if last, header.Rows = next, chunk; ctx.Err() == nil && fault.KindOf(err) == fault.Device {
			r.failRows(err, union(slices.Concat(chunk, rest)), g)
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) failRows(cause error, rows spans, g *group) {
	for _, c := range g.cells {
		if rows.within(r.plan.firsts[c], r.plan.firsts[c+1]) != nil {
			r.fail(cause, c)
		}
	}
}

func (r *run) mayUseGPU(cell int) bool {
	scheduler := r.runner.Scheduler
	if r.plan.trials[cell].Base().Device == "cpu" || scheduler == nil || scheduler.GPUs == nil {
		return false
	}
	if r.todo <= shortestChunk(false) { // not worth starting a driver to ask
		return false
	}
	gpus, _ := scheduler.GPUs() // placing a chunk reports why there are none
	return len(gpus) > 0
}

func shortestChunk(gpu bool) int {
	if gpu {
		return gpuChunk
	}
	return 4 * runtime.GOMAXPROCS(0)
}

func nextLength(rows int, took time.Duration, gpu bool) int {
	fitting := float64(rows) * min(chunkGrowth, chunkTime.Seconds()/took.Seconds())
	return max(shortestChunk(gpu), min(longestChunk, int(fitting)))
}

// runChunk returns a result, unless every row overflowed, and the rows that it holds.
func (r *run) runChunk(ctx context.Context, rows spans) (*backtest.Result, spans, error) {
	before, count := int64(r.ran), int64(rows.count())
	inner := progress.WithListener(ctx, progress.Listener{
		Warn: func(message string) { progress.Warnf(ctx, "%s", message) },
		Advance: func(stage string, done, total int64) {
			if stage == engine.Stage && total > 0 {
				stage, done, total = "backtests", before+int64(float64(count)*float64(done)/float64(total)), int64(r.todo)
			}
			progress.Advance(ctx, stage, done, total)
		},
	})
	result, err := r.batch.Run(inner, r.plan.picks(rows))
	if failures, ok := errors.AsType[*backtest.RowsError](err); ok {
		var kept spans
		for i, row := range rows.rows() {
			if k, failed := slices.BinarySearch(failures.Rows, i); !failed {
				kept = kept.with(row, row+1)
			} else if c := r.plan.cellOf(row); r.causes[c] == nil {
				r.causes[c] = fault.Setting.Errorf("in %s, %w", r.plan.name(row), rowError(failures.Reason(k)))
			}
		}
		if kept == nil {
			return nil, nil, nil
		}
		return r.runChunk(ctx, kept)
	}
	if err == nil {
		r.ran += rows.count()
	}
	return result, rows, err
}

// rowError is why one row of a cell did not run to its end.
type rowError string

func (e rowError) Error() string { return string(e) }

// record writes a chunk's parts, and then its folders if every backtest gets one.
func (r *run) record(ctx context.Context, header part, result *backtest.Result) error {
	header.CellWarnings = r.cellWarnings(header.Rows)
	if err := r.plan.writeParts(ctx, r.dir, header, result); err != nil {
		return err
	}
	r.done = union(slices.Concat(r.done, header.Rows))
	if device := result.Placement().Device; !slices.Contains(r.devices, device) {
		r.devices = append(r.devices, device)
	}
	if r.plan.Backtests > r.plan.MaxFolders {
		return nil
	}
	return r.plan.writeCells(ctx, r.dir, result, header.Rows, header.Rows, func() {})
}

func (r *run) cellWarnings(rows spans) map[string][]string {
	found := map[string][]string{}
	for _, s := range rows {
		for c := r.plan.cellOf(s[0]); r.plan.firsts[c] < s[1]; c++ {
			if warnings := r.batch.Warnings(r.plan.trials[c]); len(warnings) > 0 {
				found[r.plan.Cells[c].Name] = warnings
			}
		}
	}
	return found
}
