package sim

import (
	"context"
	"slices"
	"sync/atomic"

	"fxt/core/progress"
	"fxt/internal/engine"
	"fxt/internal/parallel"
)

// Run runs every row of a job, on all cores.
func Run(ctx context.Context, job *engine.Job, out *engine.Results) error {
	return runRows(ctx, job, out, job.Rows, func(k int) int { return k })
}

// Rerun runs the given rows of a job, on all cores.
func Rerun(ctx context.Context, job *engine.Job, out *engine.Results, rows []int) error {
	return runRows(ctx, job, out, len(rows), func(k int) int { return rows[k] })
}

func runRows(ctx context.Context, job *engine.Job, out *engine.Results, count int, rowAt func(int) int) error {
	var done atomic.Int64
	b := &batch{job: job, advanced: func(events int) {
		progress.Advance(ctx, engine.Stage, done.Add(int64(events)), int64(count)*int64(job.Data.Len()))
	}}
	for first := 0; first < count; first += batchRows {
		b.rows = make([]*skipper, min(batchRows, count-first))
		err := parallel.Each(ctx, len(b.rows), func(k int) error {
			b.rows[k] = newSkipper(newBacktest(job, rowAt(first+k), out, nil))
			return nil
		})
		if err == nil {
			b.queues = slices.ContainsFunc(b.rows, func(s *skipper) bool { return s.rests })
			err = b.run(ctx)
		}
		if err != nil {
			return err
		}
		for k, s := range b.rows {
			out.Outcomes[rowAt(first+k)] = s.finish()
		}
	}
	return nil
}

// Reference runs every row of a job through every event. It is slow, and it is
// what the other engines are tested against.
func Reference(ctx context.Context, job *engine.Job, out *engine.Results) error {
	return parallel.Each(ctx, job.Rows, func(row int) error {
		b := newBacktest(job, row, out, nil)
		err := b.run(ctx, job, func(int64) {})
		out.Outcomes[row] = b.finish()
		return err
	})
}

// Replay runs one row again, through every event, and records all that it does.
// The curve has a point at each of curveEvents, which must ascend.
func Replay(ctx context.Context, job *engine.Job, row int, curveEvents []int) (*engine.Trace, error) {
	log := &recorder{curveEvents: curveEvents, latest: map[int64]int{}}
	log.Curve = make([]engine.CurvePoint, 0, len(curveEvents))
	b := newBacktest(job, row, nil, log)
	err := b.run(ctx, job, func(done int64) { progress.Advance(ctx, "replay", done, int64(job.Data.Len())) })
	if err != nil {
		return nil, err
	}
	log.Outcome = b.finish()
	return &log.Trace, nil
}
