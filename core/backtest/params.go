package backtest

import (
	"context"
	"math"
	"slices"

	"fxt/core/fault"
	"fxt/core/policy/strategy"
	"fxt/core/progress"
	"fxt/core/setting"
)

// checkNoConstantIsSwept explains an axis that names an attribute of a strategy which is no parameter.
func (p *policies) checkNoConstantIsSwept(grid setting.Grid, strategies []*strategy.Strategy) error {
	if len(strategies) == 0 {
		return nil
	}
	known := append(p.names(), setting.PolicyAxis)
	for _, spec := range setting.Table() {
		if !slices.Contains(sharedNames, spec.Name) || len(strategies) < len(p.trees) {
			known = append(known, spec.Name)
		}
	}
	for _, axis := range grid.Axes {
		if slices.Contains(known, axis.Name) {
			continue
		}
		for _, s := range strategies {
			if s.HasMember(axis.Name) {
				return fault.Setting.Errorf("%.60s.%.60s is a constant, so it cannot be in the grid; make it a number and "+
					"annotate it, as in `%.60[2]s: float = 1`", s.Name, axis.Name)
			}
		}
	}
	return nil
}

// warnOfUnreadParams points out those of strategies' parameters that the call changes to no effect.
func (p *policies) warnOfUnreadParams(ctx context.Context, space *setting.Space, compiled []code) {
	for _, name := range space.Params() {
		var defaults []float64
		isRead := false
		for k := 0; k < len(p.trees) && !isRead; k++ {
			if s := p.trees[k].Strategy(); s != nil {
				own, has := s.Params[name]
				if has {
					defaults = append(defaults, float64(own))
				}
				isRead = has && compiled[k].strategy.Reads(name)
			} else if p.trees[k] != nil {
				isRead = slices.Contains(p.trees[k].Names(), name)
			}
		}
		if isRead || defaults == nil {
			continue
		}
		values := space.ParamValues(name)
		if len(values) > 1 || slices.ContainsFunc(defaults, func(own float64) bool { return own != values[0] }) {
			progress.Warnf(ctx, "no strategy reads self.%.60s, so it has no effect", name)
		}
	}
}

// paramsOf returns the parameters that the call gives a row.
func (c *call) paramsOf(row int) map[string]float64 {
	values, byName := make([]float64, len(c.space.Params())), map[string]float64{}
	c.space.Row(c.gridRow(row), new(setting.Values), values)
	for i, name := range c.space.Params() {
		byName[name] = values[i]
	}
	return byName
}

// addOwnParams adds the values that a call leaves alone, but only finite ones, as params takes no others.
func addOwnParams(params map[string]float64, s *strategy.Strategy) {
	for name, value := range s.Params {
		if _, given := params[name]; !given && math.Abs(float64(value)) < math.Inf(1) {
			params[name] = float64(value)
		}
	}
}
