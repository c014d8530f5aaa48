package backtest

import (
	"cmp"
	"context"
	"slices"

	"fxt/core/backtest/input"
	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/model"
	"fxt/core/policy/bytecode"
	"fxt/core/sched"
	"fxt/core/sched/lease"
	"fxt/core/sim/engine"
)

// runWithAlphas finishes a call of Run. A model runs last, when every other input has been checked.
func (r Runner) runWithAlphas(ctx context.Context, c *call, o Options) (_ *Result, err error) {
	predicts := o.Alphas != nil && o.Alphas.Model != nil
	var timedAlphas *input.TimedRows
	var timedColumns []*input.TimedRows
	if predicts {
		c.job.Alphas = engine.AlphasOf(nil, len(o.Alphas.Model.Horizons()))
		if timedColumns, err = c.compile(ctx, o.Columns); err != nil {
			return nil, err
		}
	}
	where := model.Where{Device: c.space.Base().Device, Priority: c.space.Base().Priority}
	if c.job.Alphas, timedAlphas, err = r.openAlphas(ctx, c.job.Data, o.Alphas, where); err != nil {
		return nil, err
	}
	defer c.job.Alphas.Release()
	if !predicts {
		if timedColumns, err = c.compile(ctx, o.Columns); err != nil {
			return nil, err
		}
	}
	hasOwnRegime := slices.Contains(columnNames(o.Columns), input.Regime)
	if err := c.checks().Policies(ctx, hasOwnRegime); err != nil {
		return nil, err
	}
	if err := input.SetUpdates(ctx, &c.job, timedAlphas, timedColumns); err != nil {
		return nil, err
	}
	c.checks().WarnOfUnused(ctx)
	c.checks().WarnOfLostState(ctx)
	return r.execute(ctx, c)
}

// openAlphas returns a copy of the alphas, or a model's predictions, which the caller releases.
func (r Runner) openAlphas(
	ctx context.Context, data *market.Dataset, a *Alphas, w model.Where,
) (*engine.Alphas, *input.TimedRows, error) {
	scheduler := cmp.Or(r.Scheduler, &sched.Scheduler{})
	switch {
	case a == nil:
		return engine.AlphasOf(nil, 0), nil, nil
	case a.Imbalance && a.Model != nil,
		(a.Imbalance || a.Model != nil) && (a.Float32 != nil || a.Float64 != nil || a.Table != nil || a.OnGPU != nil):
		return nil, nil, fault.Setting.Errorf(
			"alphas come from one of a model, the imbalance signal and an input, not from two")
	case a.Model != nil && (a.Scale != nil || a.MaxAge != nil):
		return nil, nil, fault.Setting.Errorf("a model's alphas take no scale or max_age")
	case a.Model != nil && len(a.Model.Horizons()) > bytecode.MaxHorizons:
		return nil, nil, fault.Setting.Errorf("the model has %d horizons, but a backtest reads at most %d",
			len(a.Model.Horizons()), bytecode.MaxHorizons)
	case a.Model != nil:
		predicted, err := predict(ctx, scheduler, data, a.Model, w)
		return predicted, nil, err
	case a.Imbalance && (a.Scale != nil || a.MaxAge != nil):
		return nil, nil, fault.Setting.Errorf("the imbalance signal takes no scale or max_age")
	case a.Imbalance:
		// A copy, since the result outlives this reference to the dataset.
		events := data.Tape().Tape
		return engine.Imbalance(&events), nil, nil
	}
	return input.Alphas(ctx, scheduler, data, a.Input, a.Scale, a.MaxAge, w.Priority)
}

// predict runs a model once, for all of a call's rows.
func predict(
	ctx context.Context, s lease.Scheduler, data *market.Dataset, m *model.Model, w model.Where,
) (*engine.Alphas, error) {
	values, err := m.Predict(ctx, s, data, w)
	if err != nil {
		return nil, err
	}
	alphas := engine.AlphasIn(values)
	alphas.Model, alphas.Flaws = m.Fingerprint(), m.Flaws(data)
	return alphas, nil
}
