package backtest

import (
	"math"
	"slices"
	"strings"

	"fxt/core/policy/strategy"
)

// textBeside is a policy's text for a table in which some names have columns of their own. A strategy has the values
// that the call gives it, and "..." for the parameters among those names, so that it cannot contradict the row.
func (c *call) textBeside(index int, columns []string) string {
	s := c.policies.trees[index].Strategy()
	if s == nil {
		return c.policies.text(index)
	}
	given := map[string]float64{}
	for _, name := range c.space.Params() {
		if !slices.Contains(columns, name) {
			given[name] = c.space.ParamValues(name)[0]
		}
	}
	return without(s.With(given), func(name string) bool {
		return slices.Contains(columns, name) && slices.Contains(c.space.Params(), name)
	})
}

// PolicyBeside is the text of the first policy, for a table with some columns. They include every swept parameter.
func (t *Trials) PolicyBeside(columns []string) string { return t.c.textBeside(0, columns) }

// concatPolicy is a row's policy beside the columns of a concatenation, which have its parameters whether or not the
// call gave them. It is nil for a table of orders, and if folds chose different policies.
func (r *Result) concatPolicy(row int, columns []string) (shared any) {
	for _, piece := range r.pieces() {
		if piece.policies == nil {
			return nil
		}
		index := piece.policyIndex(row)
		text := piece.policies.text(index)
		if s := piece.policies.trees[index].Strategy(); s != nil {
			s = s.With(piece.paramsOf(row))
			text = without(s, func(name string) bool {
				if r.folds != nil && slices.Contains(piece.axisNames(), name) {
					return true
				}
				return slices.Contains(columns, name) && !math.IsInf(float64(s.Params[name]), 0)
			})
		}
		if shared != nil && shared != text {
			return nil
		}
		shared = text
	}
	return shared
}

func without(s *strategy.Strategy, isLeftOut func(param string) bool) string {
	var shown []string
	for _, name := range s.ParamNames() {
		if !isLeftOut(name) {
			shown = append(shown, name+"="+s.Params[name].String())
		}
	}
	if len(shown) < len(s.Params) {
		shown = append(shown, "...")
	}
	return s.Name + "(" + strings.Join(shown, ", ") + ")"
}

func (c *call) axisNames() (names []string) {
	for _, d := range c.space.Dimensions() {
		names = append(names, d.Name)
	}
	return names
}
