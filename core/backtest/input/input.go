// Package input checks a user's alphas and columns, and copies them to one row of values for each event.
package input

import (
	"context"
	"math"

	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/model/feature"
	"fxt/core/policy/bytecode"
	"fxt/core/progress"
	"fxt/core/sched/lease"
	"fxt/core/setting"
	"fxt/core/sim/engine"
	"fxt/core/tensor"
)

// Regime names the column that has built-in values unless the user gives some.
const Regime = "regime"

// Source is numbers for each event: one of Float32, Float64, Table and OnGPU.
type Source struct {
	// Float32 and Float64 are row-major, of Shape [events] or [events, columns].
	// Without a Shape they are one column.
	Float32 []float32
	Float64 []float64
	Shape   []int
	// Table has a row for each event, or else an available_at column.
	Table array.RecordReader
	// OnGPU serves the C interface, and only alphas may have it.
	OnGPU *tensor.Foreign
}

// Alphas returns a copy of the values, which the caller releases. scale and maxAge are as in backtest.Alphas.
func Alphas(
	ctx context.Context, s lease.Scheduler, data *market.Dataset, a Source, scale, maxAge any, priority string,
) (*engine.Alphas, *TimedRows, error) {
	r := reader[float32]{
		data: data, what: "alphas", widest: bytecode.MaxHorizons, maxAge: noMaxAge, low: 0, high: 1,
		rule: "alphas are probabilities from 0 to 1, or NaN for no opinion; " +
			"for signed scores use fxt.Signal(values, scale=...)",
	}
	var err error
	if scale != nil {
		if r.scale, err = setting.ParseNumber("scale", scale); err != nil {
			return nil, nil, err
		}
		if r.scale <= 0 {
			return nil, nil, fault.Setting.Errorf("scale is the score of full conviction, and must be above 0, not %v", r.scale)
		}
		r.low, r.high = math.Inf(-1), math.Inf(1)
	}
	if maxAge != nil {
		if r.maxAge, err = setting.ParseDuration("max_age", maxAge); err != nil {
			return nil, nil, err
		}
		if setting.TooShort(r.maxAge) {
			return nil, nil, fault.Setting.Errorf(`max_age is %d nanoseconds, in which hardly a row would apply; for another `+
				`unit write "%[1]dms" or "%[1]ds"`, r.maxAge)
		}
		if a.Table == nil || clocksOf(a.Table.Schema()) == nil {
			progress.Warnf(ctx, "max_age has no effect: without an %s column every event has its own alphas", availableAt)
		}
	}
	if a.OnGPU != nil {
		copied, err := copyOnGPU(ctx, s, priority, &r, a.OnGPU)
		return copied, nil, err
	}
	values, horizons, err := r.read(ctx, a)
	if err != nil {
		return nil, nil, err
	}
	return engine.AlphasOf(values, horizons), r.timed, nil
}

// Column returns the input that is a user's column, or one choice of it. Without that it is the built-in regime,
// or nil.
func Column(
	ctx context.Context, data *market.Dataset, name, choice string, inputs map[string]Source,
) ([]float64, *TimedRows, error) {
	source, given := inputs[choice]
	if !given && choice != Regime {
		return nil, nil, nil
	} else if !given {
		regimes, err := feature.Regimes(ctx, data)
		return regimes, nil, err
	}
	r := reader[float64]{
		data: data, what: `columns["` + name + `"]` + choice[len(name):], pick: name, widest: 1,
		maxAge: noMaxAge, low: math.Inf(-1), high: math.Inf(1),
	}
	if name == Regime {
		r.whole, r.rule = true, "a regime is a whole number, or NaN for none"
	}
	values, _, err := r.read(ctx, source)
	return values, r.timed, err
}
