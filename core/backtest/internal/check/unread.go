package check

import (
	"context"
	"slices"

	"fxt/core/policy/bytecode"
	"fxt/core/policy/program"
	"fxt/core/policy/strategy"
	"fxt/core/progress"
)

// intentSettings are those that act only through a horizon's intent.
var intentSettings = []string{
	"threshold", "exit_threshold", "min_lots", "kelly_prior", "kelly_warmup_trades", "target_annual_vol_units",
}

// WarnOfUnused points out inputs and axes that have no effect, as the backtests are then not those that were meant.
func (c *Call) WarnOfUnused(ctx context.Context) {
	if len(c.Bytecodes) > 0 {
		c.warnAboutUnread(ctx)
	}
	c.warnOfIdleAxes(ctx)
}

// warnAboutUnread points out the inputs that no policy reads.
func (c *Call) warnAboutUnread(ctx context.Context) {
	if c.anyProgramHas(isOp(bytecode.EmitPerHorizonSize)) {
		return
	}
	readsAlphas := func(s *strategy.Compiled) bool { return s.Count(program.VarAlpha) > 0 }
	switch {
	case c.Job.Horizons() == 0 || c.anyProgramHas(isOp(bytecode.LoadAlpha)) ||
		slices.ContainsFunc(c.Strategies, readsAlphas):
	case len(c.Strategies) > 0:
		progress.Warnf(ctx, "no strategy's orders depend on m.alpha, so the alphas have no effect")
	default:
		progress.Warnf(ctx, "no policy reads the alphas, so they have no effect; a bare number in a policy is that "+
			"many lots, and horizon h is Leaf(h), intent[h] or alpha[h]")
	}
	// Only the grid's: a single setting may come from a dictionary that other calls share.
	for _, d := range c.Space.Dimensions() {
		if slices.Contains(intentSettings, d.Name) && !d.IsParam() {
			progress.Warnf(ctx, "the grid's %s has no effect: it acts through Leaf(h) and intent[h], which no policy reads",
				d.Name)
		}
	}
}

// warnOfIdleAxes points out the settings of resting orders that a grid varies to no effect.
func (c *Call) warnOfIdleAxes(ctx context.Context) {
	takes := func(code bytecode.Program) bool { return code != nil && !code.Quotes() }
	if len(c.Strategies) > 0 && !slices.ContainsFunc(c.Bytecodes, takes) &&
		slices.Contains(c.Space.Taken("execution"), any("passive")) {
		progress.Warnf(ctx, `execution="passive" has no effect on a Strategy: m.target takes, and m.quote_bid rests`)
	}
	for _, d := range c.Space.Dimensions() {
		var reason string
		switch {
		case len(d.Values) < 2 || c.Job.IsHosted():
		case (d.Name == "queue_model" || d.Name == "queue_power") && !c.RestsOrders():
			reason = "no order rests in a queue"
		case d.Name == "queue_power" && !slices.Contains(c.Space.Taken("queue_model"), any("proportional")):
			reason = `only queue_model="proportional" reads it`
		case d.Name == "execution" && len(c.Strategies) == 0 && !slices.ContainsFunc(c.Bytecodes, takes):
			reason = "a Quote always rests its orders"
		}
		if reason != "" {
			progress.Warnf(ctx, "the grid's %s has no effect: %s", d.Name, reason)
		}
	}
}
