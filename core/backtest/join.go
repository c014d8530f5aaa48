package backtest

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"fxt/core/backtest/internal/table"
	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/setting"
	"fxt/core/sim/engine"
)

// Join makes one result of backtests that each have one row, and ran on
// consecutive views of data. It closes them, even if it fails.
func Join(ctx context.Context, data *market.Dataset, folds []*Result) (*Result, error) {
	joined := &Result{rows: 1, outcomes: make([]engine.Outcome, 1)}
	for _, fold := range folds {
		joined.folds = append(joined.folds, fold.move())
	}
	if err := joined.join(ctx, data); err != nil {
		joined.closeFolds()
		if joined.call != nil {
			joined.job.Data.Close()
		}
		return nil, err
	}
	return joined, nil
}

// move returns a result with all that this one had, and leaves this one closed.
func (r *Result) move() *Result {
	r.open.Lock()
	defer r.open.Unlock()
	moved := &Result{
		rows: r.rows, events: r.events, placement: r.placement, memory: r.memory, scheduler: r.scheduler, about: r.about,
		call: r.call, folds: r.folds, outcomes: r.outcomes, summary: r.summary, periods: r.periods,
	}
	r.forget()
	return moved
}

func (r *Result) closeFolds() {
	for _, fold := range r.folds {
		fold.Close()
	}
}

func (r *Result) join(ctx context.Context, data *market.Dataset) (err error) {
	begin, end, err := spanOf(data, r.folds)
	if err != nil {
		return err
	}
	last := r.folds[len(r.folds)-1]
	r.events, r.placement, r.memory = end-begin, last.placement, last.memory
	r.call = &call{job: engine.Job{Data: data.Slice(begin, end), Rows: 1, Alphas: engine.AlphasOf(nil, 0)}}
	if r.job.Plan, err = engine.NewPlan(r.job.Data); err != nil {
		return err
	}
	if r.space, err = setting.NewSpace(yearSettings(new(last.values(0))), nil, setting.Grid{}, nil); err != nil {
		return err
	}
	var periodEnds []int
	for _, segment := range r.job.Plan.Segments {
		if segment.Period != engine.NoSlot {
			periodEnds = append(periodEnds, int(segment.End-1))
		}
	}
	trace, err := r.replayFolds(ctx, nil, periodEnds)
	if err != nil {
		return err
	}
	r.outcomes[0] = trace.Outcome
	buffer, periods := table.Allocate[float64](r.memory, len(periodEnds))
	defer buffer.Release()
	before := 0.0
	for i, point := range trace.Curve {
		periods[i], before = point.Equity-before, point.Equity
	}
	out := &engine.Results{Outcomes: r.outcomes, Periods: periods}
	if r.summary, err = r.summarise(ctx, r.memory, out, nil); err != nil {
		return err
	}
	r.periods = periodsRecord(buffer, 1, len(periods))

	r.about = r.describe()
	r.about.Signal, r.about.Folds = last.about.Signal, len(r.folds)
	r.about.ModelFlaws = map[string]string{}
	for _, fold := range r.folds {
		maps.Copy(r.about.ModelFlaws, fold.about.ModelFlaws)
		for _, warning := range fold.about.Warnings {
			if !slices.Contains(r.about.Warnings, warning) {
				r.about.Warnings = append(r.about.Warnings, warning)
			}
		}
	}
	return nil
}

// spanOf returns the rows of data that the folds cover.
func spanOf(data *market.Dataset, folds []*Result) (begin, end int, err error) {
	whole := data.Tape()
	for i, fold := range folds {
		if fold.call == nil || fold.rows != 1 || fold.orders != nil || fold.names != nil || fold.folds != nil {
			return 0, 0, fault.Setting.Errorf("fold %d is not an open result of one policy's backtest", i)
		}
		first := fold.job.Tape().First - whole.First
		if i == 0 {
			begin, end = first, first
		}
		if fold.job.Tape().Whole != whole.Whole || first != end || first < 0 || first+fold.events > data.Len() {
			return 0, 0, fault.Setting.Errorf("fold %d did not run on the next view of the data", i)
		}
		end += fold.events
	}
	if len(folds) == 0 {
		return 0, 0, fault.Setting.Errorf("there are no folds to join")
	}
	return begin, end, nil
}

// sharedSettings returns the folds' settings, with nil for those that differ.
func (r *Result) sharedSettings() (shared map[string]any, err error) {
	for _, fold := range r.folds {
		own, err := fold.Settings(0)
		if err != nil {
			return nil, err
		}
		if shared == nil {
			shared = own
		}
		for _, names := range []map[string]any{shared, own} {
			for name := range names {
				if !reflect.DeepEqual(shared[name], own[name]) {
					shared[name] = nil
				}
			}
		}
	}
	return shared, nil
}
