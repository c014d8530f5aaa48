package check

import (
	"cmp"
	"context"
	"math"
	"slices"

	"fxt/core/fault"
	"fxt/core/market/tape"
	"fxt/core/model/feature"
	"fxt/core/policy/bytecode"
	"fxt/core/policy/strategy"
)

// Policies refuses policies that compile but cannot give the result that was meant, and warns about the rest.
func (c *Call) Policies(ctx context.Context, hasOwnRegime bool) error {
	unknownRegime := func(in bytecode.Instruction) bool {
		return in.Op == bytecode.BranchIfRegime && (in.Arg < feature.Calm || in.Arg > feature.Volatile)
	}
	switch {
	case slices.ContainsFunc(c.Bytecodes, c.quotesFarOff):
		return fault.Setting.Errorf("a Quote reads no price, and none of its numbers is near the market's %.0f to %.0f "+
			`ticks; its prices are in ticks, not points or offsets, as in "bid - 1" or "5000.25 / tick_size"`,
			c.Job.Plan.LowestMid, c.Job.Plan.HighestMid)
	case !hasOwnRegime && c.anyProgramHas(unknownRegime):
		return fault.Setting.Errorf("a RegimeSwitch has a case that never occurs: the built-in regimes are 0, 1 and 2; " +
			"give your own as the column regime")
	case c.Job.Data.CloseUnknown() && (c.anyProgramHas(readsHours) ||
		slices.ContainsFunc(c.Strategies, func(s *strategy.Compiled) bool { return s.ReadsHours[0] })):
		return fault.Data.Errorf("a policy reads seconds_to_close or seconds_since_open, but this market's open and close "+
			"are not known; load it with hours=, which is %q if it trades for all of that", c.Job.Data.Hours())
	case c.anyProgramHas(isOp(bytecode.EmitPerHorizonSize)) && c.alphasAreClasses():
		return fault.Data.Errorf("the columns of alphas add up to 1 in every row, as a classifier's do, but each would " +
			"be traded as a horizon's probability of a rise; pass only that class, such as predict_proba(x)[:, 1]")
	}
	if err := c.checkUnits(ctx); err != nil {
		return err
	}
	if err := cmp.Or(c.checkInverse(), c.Trades(), c.checkQueues()); err != nil {
		return err
	}
	c.warnAboutRealism(ctx)
	c.warnAboutStrategies(ctx)
	return nil
}

func readsHours(in bytecode.Instruction) bool {
	return loadsInput(in, bytecode.InputSecondsToClose, bytecode.InputSecondsSinceOpen)
}

// A price is far from the market if it misses the range of its prices by both this share of them and this many ticks.
const farShare, farTicks = 0.4, 20

// anyIsNear reports whether one of some prices, in ticks, is not far from the market.
func (c *Call) anyIsNear(prices []float64) bool {
	low, high := c.Job.Plan.LowestMid, c.Job.Plan.HighestMid
	near := func(ticks float64) bool {
		reach := max(farTicks, farShare*min(math.Abs(low), math.Abs(high)))
		return ticks >= low-reach && ticks <= high+reach
	}
	if low > high || slices.ContainsFunc(prices, near) { // without a tradable book there are no mids
		return true
	}
	// The touch of a thin market may be far from its mid.
	for _, touch := range c.Job.Tape().Touches {
		if touch != (tape.Touch{}) {
			low, high = min(low, float64(touch.Bid)), max(high, float64(touch.Ask))
		}
	}
	return slices.ContainsFunc(prices, near)
}

func (c *Call) quotesFarOff(program bytecode.Program) bool {
	var numbers []float64
	return program.Quotes() && !program.Has(func(in bytecode.Instruction) bool {
		if in.Op == bytecode.PushScalar {
			numbers = append(numbers, program.Constant(in.Arg))
		}
		return loadsPrice(in) || loadsTickSize(in) || in.Op == bytecode.LoadColumn || in.Op == bytecode.LoadParam
	}) && !c.anyIsNear(numbers)
}

// alphasAreClasses reports whether the user's rows without NaN vary, and all add up to 1.
func (c *Call) alphasAreClasses() bool {
	const tolerance = 1e-4
	alphas := c.Job.Alphas
	if alphas.Horizons < 2 || alphas.Imbalance || alphas.Model != "" || alphas.Device != "" {
		return false
	}
	low, high := float32(1), float32(0)
	for row := range slices.Chunk(alphas.Host(), alphas.Horizons) {
		var sum float64
		for _, value := range row {
			sum += float64(value)
		}
		if math.Abs(sum-1) > tolerance {
			return false
		} else if !math.IsNaN(sum) {
			low, high = min(low, row[0]), max(high, row[0])
		}
	}
	return high-low > tolerance
}
