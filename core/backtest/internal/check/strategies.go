package check

import (
	"context"
	"slices"

	"fxt/core/policy/program"
	"fxt/core/progress"
)

// warnAboutStrategies passes on what the compiler doubts, and points out trades that go unseen.
func (c *Call) warnAboutStrategies(ctx context.Context) {
	given := map[string]bool{}
	for _, s := range c.Strategies {
		for _, warning := range s.Warnings {
			if !given[warning] {
				given[warning] = true
				progress.Warnf(ctx, "%s", warning)
			}
		}
	}
	if !c.anyStrategy(func(p *program.Program) bool { return p.Count(program.VarTradePrice, program.VarTradeSize) > 0 }) {
		return
	}
	warnAbove := func(name string, everyEvent int64) {
		if slices.ContainsFunc(c.Space.Taken(name), func(value any) bool { return value.(int64) > everyEvent }) {
			progress.Warnf(ctx, "a strategy reads m.trade_size or m.trade_price, but with %s it misses the trades between "+
				"its decisions; take differences of m.volume and m.signed_volume, which count them all", name)
		}
	}
	warnAbove("decision_stride", 1)
	warnAbove("decision_interval", 0)
}
