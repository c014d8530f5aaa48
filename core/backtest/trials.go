package backtest

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"fxt/core/backtest/input"
	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/policy"
	"fxt/core/policy/bytecode"
	"fxt/core/policy/strategy"
	"fxt/core/setting"
	"fxt/core/sim/engine"
)

// Trials are the checked settings, grid and policies of a call, apart from any
// data. They are safe for concurrent use.
type Trials struct {
	c call
	// joined takes the place of the settings, for a result that Join made.
	joined map[string]any
}

// NewTrials checks all of the options but their alphas, columns and rows.
func NewTrials(ctx context.Context, o Options) (*Trials, error) {
	chosen, err := readPolicies(ctx, o)
	if err != nil {
		return nil, err
	}
	if o.Settings, err = withCopies(o.Settings, len(o.Policies)); err != nil {
		return nil, err
	}
	if o.Grid, err = chosen.claimAxes(o); err != nil {
		return nil, err
	}
	free := slices.DeleteFunc(chosen.names(), func(name string) bool { return name == input.Regime })
	space, err := setting.NewSpace(o.Settings, o.Params, o.Grid, free)
	if err != nil {
		return nil, err
	}
	return newTrials(space, chosen), checkColumnNames(space)
}

func newTrials(space *setting.Space, chosen *policies) *Trials {
	own := policies{trees: []*policy.Policy{nil}, axis: -1}
	if chosen != nil {
		own = *chosen
	}
	own.programs = make([]int32, len(own.trees)) // a Batch chooses the programs
	job := engine.Job{Rows: space.Rows(), Params: len(space.Params())}
	return &Trials{c: call{space: space, policies: &own, job: job}}
}

// Len returns the number of backtests.
func (t *Trials) Len() int { return t.c.job.Rows }

// Base returns the settings that the grid starts from.
func (t *Trials) Base() setting.Values { return t.c.space.Base() }

// Settings is Result.Settings.
func (t *Trials) Settings(row int) (map[string]any, error) {
	if t.joined != nil {
		return maps.Clone(t.joined), nil
	}
	return (&Result{call: &t.c, rows: t.Len()}).Settings(row)
}

// Params returns the names of the parameters that the call gives.
func (t *Trials) Params() []string { return t.c.space.Params() }

// Reads reports whether any policy reads a name.
func (t *Trials) Reads(name string) bool { return slices.Contains(t.c.policies.names(), name) }

// NeedAlphas reports whether a policy reads alphas. It is an error if no alphas would do for one.
func (t *Trials) NeedAlphas(ctx context.Context) (bool, error) {
	var need atomic.Bool
	var strategies strategy.Cache
	err := t.c.policies.each(ctx, func(i int) (err error) {
		if _, err = t.compile(i, 0, &strategies); err != nil {
			need.Store(true)
			_, err = t.compile(i, bytecode.MaxHorizons, &strategies)
		}
		return err
	})
	return need.Load(), err
}

// compile compiles one of the policies for a Batch, which has no columns but the regime, and no Python to call.
func (t *Trials) compile(index, horizons int, strategies *strategy.Cache) (code, error) {
	tree := t.c.policies.trees[index]
	if s := tree.Strategy(); s != nil && s.Host != 0 {
		return code{}, fault.Setting.Errorf("the tree of %.60s was made under compile=False, so it has no code for a "+
			"sweep to run; make it again from its class", s.Name)
	}
	scope := scope{policy.Scope{Horizons: horizons, Params: t.c.space.Params()}, t.c.space, strategies, nil}
	if !slices.Contains(scope.Params, input.Regime) {
		scope.Columns = []string{input.Regime}
	}
	return compileTree(tree, scope)
}

// Options returns options that give these trials, which are the same however those were spelt.
func (t *Trials) Options() (o Options) {
	o.Settings, o.Params, o.Grid = t.c.space.Arguments()
	p := t.c.policies
	trees := make([]any, len(p.trees))
	for i, tree := range p.trees {
		if tree != nil {
			trees[i] = tree
		}
	}
	switch {
	case p.axis >= 0:
		o.Grid.Axes[p.axis].Values = trees
	case p.perCopy:
		o.Policies = trees
	default:
		o.Policy = trees[0]
	}
	return o
}

// Recipe is what a result was made from.
type Recipe struct {
	Trials *Trials
	// Data is a reference of its own, which the caller closes.
	Data *market.Dataset
	// Imbalance marks the built-in signal. Other alphas are [events][Horizons].
	Imbalance bool
	Horizons  int
	Alphas    func() []float32
	// Whole is false if the result also took orders or columns, ran Python, or joins several.
	Whole bool
}

// Recipe returns what the result was made from.
func (r *Result) Recipe() (Recipe, error) {
	return withRow(r, 0, func() (Recipe, error) {
		if r.rows != r.space.Rows() {
			return Recipe{}, errPartial
		} else if r.names != nil {
			return Recipe{}, fault.Setting.Errorf("a result of a dict of datasets cannot be saved")
		}
		alphas, trials := r.job.Alphas, newTrials(r.space, r.policies)
		if r.folds != nil {
			var err error
			if trials.joined, err = r.sharedSettings(); err != nil {
				return Recipe{}, err
			}
		}
		onlyRegime := len(r.job.Columns) == 1 && trials.Reads(input.Regime) &&
			bytes.Equal(tape.BytesOf(r.job.Columns[0]), tape.BytesOf(policy.Regime(r.job.Data)))
		return Recipe{
			Trials: trials, Data: r.job.Data.Retain(),
			Imbalance: alphas.Imbalance, Horizons: alphas.Horizons, Alphas: alphas.Host,
			Whole: r.orders == nil && r.folds == nil && !r.job.IsHosted() && (len(r.job.Columns) == 0 || onlyRegime),
		}, nil
	})
}

var errPartial = fault.Setting.Errorf("the result holds only some rows of its grid, so it cannot be saved")
