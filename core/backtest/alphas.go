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
	"fxt/core/setting"
	"fxt/core/sim/engine"
)

// readInputs compiles a call's policies, and gives each instrument that runs its inputs. A model runs last, when every
// other input has been checked.
func (r Runner) readInputs(ctx context.Context, c *call, instruments []Instrument) error {
	if err := c.checkAgent(); err != nil {
		return err
	}
	inputs := map[*call]*partInputs{}
	for k, part := range c.each() {
		inputs[part] = &partInputs{Instrument: instruments[k]}
	}
	where := whereOf(c.space.Base())
	open := func(predicts bool) error {
		return c.eachPart(ctx, func(ctx context.Context, _ int, part *call) error {
			own := inputs[part]
			if isModel := own.Alphas != nil && own.Alphas.Model != nil; isModel && !predicts {
				part.job.Alphas = engine.AlphasOf(nil, len(own.Alphas.Model.Horizons()))
			} else if isModel == predicts {
				alphas, timed, err := r.openAlphas(ctx, part.job.Data, own.Alphas, where)
				if err != nil {
					return err
				}
				part.job.Alphas, own.timedAlphas = alphas, timed
			}
			return nil
		})
	}
	if err := open(false); err != nil {
		return err
	} else if err := c.compile(ctx, columnNames(allColumns(instruments)), inputs); err != nil {
		return err
	} else if err := cmp.Or(c.checkHorizons(), c.checkTogether()); err != nil {
		return err
	} else if err := open(true); err != nil {
		return err
	}
	err := c.eachPart(ctx, func(ctx context.Context, _ int, part *call) error {
		own := inputs[part]
		if err := part.checks().Policies(ctx, slices.Contains(columnNames(own.Columns), input.Regime)); err != nil {
			return err
		}
		if c.isStepped {
			added, err := c.addFeatures(ctx)
			if own.timedColumns = append(own.timedColumns, make([]*input.TimedRows, added)...); err != nil {
				return err
			}
		}
		return input.SetUpdates(ctx, &part.job, own.timedAlphas, own.timedColumns)
	})
	if err == nil && !c.isJoint() {
		c.each()[0].checks().WarnOfLostState(ctx)
	}
	return err
}

func whereOf(v setting.Values) model.Where {
	return model.Where{Device: v.Device, Priority: v.Priority}
}

// partInputs are what one instrument was given, and the timed rows that reading that found.
type partInputs struct {
	Instrument
	timedAlphas  *input.TimedRows
	timedColumns []*input.TimedRows
}

// horizons returns the most that an instrument's alphas have.
func (c *call) horizons() (most int) {
	for _, part := range c.each() {
		most = max(most, part.job.Horizons())
	}
	return most
}

// checkHorizons refuses a portfolio whose one policy would not suit every instrument's alphas.
func (c *call) checkHorizons() error {
	most := c.horizons()
	at := slices.IndexFunc(c.parts, func(part *call) bool { return part.job.Horizons() < most })
	switch {
	case at < 0 || c.isJoint():
		return nil
	case c.parts[at].job.Horizons() == 0:
		return fault.Setting.Errorf("alphas leaves out the instrument %.60q, but the policy runs on each", c.parts[at].name)
	}
	return fault.Data.Errorf("the alphas of %.60q have %d horizons and another instrument's have %d, but one policy runs "+
		"on each; give them the same", c.parts[at].name, c.parts[at].job.Horizons(), most)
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
