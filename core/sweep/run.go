package sweep

import (
	"context"
	"errors"
	"slices"

	"fxt/core/progress"
)

// run is one call of Sweep.Run.
type run struct {
	*Sweep
	// rows are those of the sweep or the shard.
	rows spans
	lock folderLock
	// claimed is whether the folder is known to hold this run, and parts are what it held.
	claimed bool
	parts   []part
	done    spans
	// causes holds each cell's first failure.
	causes    map[int]error
	ran, todo int
	devices   []string
}

func (r *run) runRows(ctx context.Context, claimOnly bool) error {
	earlier, err := r.join(ctx)
	if err == nil {
		err = r.checkMoved(ctx, earlier)
	}
	if err != nil {
		return err
	}
	for _, g := range r.plan.groups(r.rows) {
		if claimOnly && !r.hasParts(g.source) && (r.claimed || !earlier.different) {
			continue
		}
		// Nothing is written or removed until some input has proved good.
		_, err := r.open(ctx, g.source)
		if err == nil && !claimOnly {
			if stale, _ := r.staleParts(g.source, r.contents()); stale != nil || g.rows.without(r.done) != nil {
				err = r.addCells(ctx, g)
			}
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			r.fail(err, g.cells...)
			continue
		}
		if err := r.claim(ctx, g.source, r.contents()); err != nil {
			return err
		}
		if g.rows = g.rows.without(r.done); claimOnly {
			continue
		}
		for _, alike := range r.together(g) {
			if err := r.runGroup(ctx, alike); err != nil {
				return err
			}
		}
	}
	if !r.claimed && len(r.causes) == 0 { // an empty shard, or a new folder
		return r.claim(ctx, noSource, contents{})
	}
	return nil
}

// repeatWarnings gives those of the rows that earlier calls finished.
func (r *run) repeatWarnings(ctx context.Context) {
	for i := range r.parts {
		p := &r.parts[i]
		for _, own := range p.Rows.without(p.Rows.without(r.rows)) {
			warnOfAll(ctx, slices.Concat(p.About.Warnings, p.Warnings))
			for c := r.plan.cellOf(own[0]); r.plan.firsts[c] < own[1]; c++ {
				warnOfAll(ctx, p.CellWarnings[r.plan.Cells[c].Name])
			}
		}
	}
}

func warnOfAll(ctx context.Context, messages []string) {
	for _, message := range messages {
		progress.Warnf(ctx, "%s", message)
	}
}

// addCells drops the rows of the cells that do not suit their alphas, and fails if that is all.
func (r *run) addCells(ctx context.Context, g *group) (err error) {
	if err := r.readAlphas(ctx, g.cells[0]); err != nil {
		return err
	}
	var failed spans
	for _, c := range g.cells {
		if cause := r.batch.Add(ctx, r.plan.trials[c]); cause != nil {
			r.fail(cause, c)
			failed, err = failed.with(r.plan.firsts[c], r.plan.firsts[c+1]), cause
		}
	}
	if g.rows = g.rows.without(failed); g.rows != nil {
		return nil
	}
	return err
}

func (r *run) fail(cause error, cells ...int) {
	for _, c := range cells {
		if r.causes[c] == nil {
			r.causes[c] = cause
		}
	}
}

// onlyCause returns the error of a call that ran nothing because every cell failed with it.
func (r *run) onlyCause() error {
	for c := range r.plan.cellOf(r.plan.Backtests-1) + 1 {
		if r.causes[c] == nil || r.causes[c].Error() != r.causes[0].Error() {
			return nil
		}
	}
	if r.ran > 0 || errors.As(r.causes[0], new(rowError)) && r.done != nil {
		return nil
	}
	return r.causes[0]
}
