package backtest

import (
	"context"
	"slices"

	"fxt/core/progress"
	"fxt/internal/engine"
	"fxt/internal/feature"
	"fxt/internal/vm"
)

// A price is far from the market if it misses the range of the mids by both this share of them and this many ticks.
const farShare, farTicks = 0.4, 20

func (c *call) isFar(ticks float64) bool {
	low, high := c.job.Plan.LowestMid, c.job.Plan.HighestMid
	reach := max(farTicks, farShare*min(max(low, -low), max(high, -high)))
	return ticks < low-reach || ticks > high+reach
}

// warnOfMistakenPolicies points out policies that are valid, but can hardly be what was meant.
func (c *call) warnOfMistakenPolicies(ctx context.Context, columns map[string]Input) {
	if slices.ContainsFunc(c.job.Programs, c.quotesFarOff) {
		progress.Warnf(ctx, "a Quote reads no price, and none of its numbers is near the market's %.0f to %.0f ticks; "+
			`its prices are in ticks, not points or offsets, as in "bid - 1"`, c.job.Plan.LowestMid, c.job.Plan.HighestMid)
	}
	unknownRegime := func(in vm.Instruction) bool {
		return in.Op == vm.BranchIfRegime && (in.Arg < feature.Calm || in.Arg > feature.Volatile)
	}
	if _, hasOwnRegime := columns[regimeColumn]; !hasOwnRegime && c.anyProgramHas(unknownRegime) {
		progress.Warnf(ctx, "a RegimeSwitch has a case that never occurs: the built-in regimes are 0, 1 and 2")
	}
}

func (c *call) quotesFarOff(program vm.Program) bool {
	return program.Quotes() && !program.Has(func(in vm.Instruction) bool {
		switch in.Op {
		case vm.LoadInput:
			return slices.Contains([]vm.Input{vm.InputBid, vm.InputAsk, vm.InputMid, vm.InputEntryPrice}, vm.Input(in.A))
		case vm.PushScalar:
			return !c.isFar(program.Constant(in.Arg))
		default:
			return in.Op == vm.LoadPrice || in.Op == vm.LoadColumn || in.Op == vm.LoadParam
		}
	})
}

// warnOfMistakenOrders does the same for a table of orders.
func (c *call) warnOfMistakenOrders(ctx context.Context) {
	if c.script.StopColumn != "" {
		progress.Warnf(ctx, "orders: the column %.60q tells of stop orders, which are not simulated; each is sent at "+
			"its ts, as a limit or market order", c.script.StopColumn)
	}
	limit := func(r engine.Request) bool { return r.Action == engine.New && r.Market == 0 }
	near := func(r engine.Request) bool { return limit(r) && !c.isFar(float64(r.Price)) }
	if slices.ContainsFunc(c.job.Script, limit) && !slices.ContainsFunc(c.job.Script, near) {
		progress.Warnf(ctx, "orders: no price is near the market; the table's prices are in points, not ticks")
	}
}
