package backtest

import (
	"context"
	"maps"
	"reflect"
	"sync/atomic"

	"fxt/core/backtest/internal/table"
	"fxt/core/market"
	"fxt/core/setting"
	"fxt/core/sim/engine"
)

// Join makes one result of backtests that each have one row, and ran on
// consecutive views of data. It closes them, even if it fails.
func Join(ctx context.Context, data *market.Dataset, folds []*Result) (*Result, error) {
	return JoinMany(ctx, []Instrument{{Data: data}}, folds)
}

// JoinMany is Join for backtests of several instruments, which ran on consecutive dates.
func JoinMany(ctx context.Context, instruments []Instrument, folds []*Result) (*Result, error) {
	joined := &Result{rows: 1, outcomes: make([]engine.Outcome, 1), sharers: new(atomic.Int64)}
	for _, fold := range folds {
		joined.folds = append(joined.folds, fold.move())
	}
	if err := joined.join(ctx, instruments); err != nil {
		closeAll(joined.folds)
		if joined.call != nil {
			joined.release()
		}
		return nil, err
	}
	return joined, nil
}

// move returns a result with all that this one had, and leaves this one closed.
func (r *Result) move() *Result {
	r.open.Lock()
	defer r.open.Unlock()
	moved := r.alias()
	r.forget()
	return moved
}

func (r *Result) join(ctx context.Context, instruments []Instrument) (err error) {
	if err := r.joinData(instruments); err != nil {
		return err
	}
	last := r.folds[len(r.folds)-1]
	r.events, r.placement, r.memory = r.job.Events(), last.placement, last.memory
	if r.space, err = setting.NewSpace(yearSettings(new(last.values(0))), nil, setting.Grid{}, nil); err != nil {
		return err
	}
	ends := endsOf(r.job.Plan)
	trace, err := r.replayFolds(ctx, nil, ends.events)
	if err != nil {
		return err
	}
	equity := r.replayed(trace).Sum(func(point *engine.CurvePoint) float64 { return point.Equity })
	if r.timeline != nil { // a fold of one instrument counts its contracts' days, which may be parts of a date
		trace.Outcome.DayPnl = dayPnl(ends.gains(ends.dates, equity))
	}
	r.outcomes[0] = trace.Outcome
	buffer, periods := table.Allocate[float64](r.memory, len(ends.periods))
	defer buffer.Release()
	copy(periods, ends.gains(ends.periods, equity))
	out := &engine.Results{Outcomes: r.outcomes, Periods: periods}
	t := table.New(ctx, r.memory, len(out.Outcomes))
	r.addSummary(ctx, t, r.memory, out, nil)
	if r.summary, err = t.Finish(); err != nil {
		return err
	}
	r.periods = periodsRecord(buffer, 1, len(periods))

	r.about = r.describe()
	r.about.Signal, r.about.Folds = last.about.Signal, len(r.folds)
	r.about.ModelFlaws, r.about.ClockShifts = map[string]string{}, map[string]int64{}
	for _, fold := range r.folds {
		r.about.addDoubts(fold.about)
		maps.Copy(r.about.ClockShifts, fold.about.ClockShifts)
		r.about.EachFold = append(r.about.EachFold, fold.aboutFold())
	}
	return nil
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
