package backtest

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"fxt/core/backtest/input"
	"fxt/core/fault"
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

// Settings is Result.Settings on datasets of some names. Without those, it leaves out what differs between instruments.
func (t *Trials) Settings(row int, names []string) (map[string]any, error) {
	if t.joined != nil {
		return maps.Clone(t.joined), nil
	}
	c := t.c
	c.names = names
	settings, err := (&Result{call: &c, rows: t.Len()}).Settings(row)
	maps.DeleteFunc(settings, func(name string, _ any) bool { return names == nil && c.space.Differs(name) })
	return settings, err
}

// CheckInstruments refuses settings that do not suit datasets of some names, which are nil for a dataset alone.
func (t *Trials) CheckInstruments(names []string) error {
	if err := t.c.space.CheckInstruments(names); err != nil || t.HasStrategies() { // which may leave some out
		return err
	}
	return t.c.space.CheckComplete(names)
}

// HasStrategies reports whether any policy is one, and so may name instruments.
func (t *Trials) HasStrategies() bool { return t.c.policies.strategies() != nil }

// Params returns the names of the parameters that the call gives.
func (t *Trials) Params() []string { return t.c.space.Params() }

// Reads reports whether any policy reads a name.
func (t *Trials) Reads(name string) bool { return slices.Contains(t.c.policies.names(), name) }

// NeedAlphas reports whether a policy reads alphas, on datasets of some names. It is an error if no alphas would do.
func (t *Trials) NeedAlphas(ctx context.Context, names []string) (bool, error) {
	var need atomic.Bool
	var strategies strategy.Cache
	err := t.c.policies.each(ctx, func(i int) (err error) {
		if _, err = compileTree(t.c.policies.trees[i], t.scope(0, names, &strategies)); err != nil {
			need.Store(true)
			_, err = compileTree(t.c.policies.trees[i], t.scope(bytecode.MaxHorizons, names, &strategies))
		}
		return err
	})
	return need.Load(), err
}

// CheckCompiled refuses a strategy that needs Python, which a Batch cannot call.
func (t *Trials) CheckCompiled() error {
	for _, s := range t.c.policies.strategies() {
		if s.Host != 0 {
			return fault.Setting.Errorf("the tree of %.60s was made under compile=False, so it has no code for a "+
				"sweep to run; make it again from its class", s.Name)
		}
	}
	return nil
}

// scope is that of a Batch, which has no columns but the regime.
func (t *Trials) scope(horizons int, names []string, strategies *strategy.Cache) scope {
	s := scope{policy.Scope{Horizons: horizons, Params: t.c.space.Params()}, t.c.space, strategies, names}
	if !slices.Contains(s.Params, input.Regime) {
		s.Columns = []string{input.Regime}
	}
	return s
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
