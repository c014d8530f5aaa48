package lower

import (
	"math"

	"fxt/core/policy/bytecode"
	"fxt/core/policy/program"
)

// linear is a value that is a sum of the horizons' intents, each times a share that is not negative. It never falls as
// an alpha rises, and it has a test in single precision that costs a quarter of the exact one.
type linear struct {
	shares [bytecode.MaxHorizons]node
	// conflicts is set if the value is 0 instead when intents disagree in sign.
	conflicts bool
}

// linearOf returns nil unless an operation on these operands is linear.
func (l *lowering) linearOf(in bytecode.Instruction, operands []entry) *linear {
	factors := make([]node, len(operands))
	weights := l.Number(0)
	for k, operand := range operands {
		factors[k], weights = l.Number(1), weights.Add(operand.weight)
	}
	switch {
	case in.Op == bytecode.Mul && operands[0].value.IsFactor():
		return l.sumOf(operands[1:], operands[0].value)
	case in.Op == bytecode.Mul && operands[1].value.IsFactor():
		return l.sumOf(operands[:1], operands[1].value)
	case in.Op == bytecode.AggMean || in.Op == bytecode.AggWeightedSharpe:
		for k, operand := range operands {
			if factors[k] = l.Number(1 / float64(len(operands))); in.Op == bytecode.AggWeightedSharpe {
				factors[k] = operand.weight.Mul(l.Number(1).Div(weights))
			}
		}
	case in.Op == bytecode.Add, in.Op == bytecode.NaNToZero:
	case in.Op != bytecode.ApplyConflict, bytecode.Conflict(in.B) == bytecode.ConflictPriority:
		return nil
	}
	sum := l.sumOf(operands, factors...)
	if sum != nil {
		sum.conflicts = in.Op == bytecode.ApplyConflict && bytecode.Conflict(in.B) == bytecode.ConflictFlat
	}
	return sum
}

func (l *lowering) sumOf(terms []entry, factors ...node) *linear {
	var sum linear
	for k, term := range terms {
		if term.linear == nil || term.linear.conflicts {
			return nil
		}
		for h, share := range term.linear.shares {
			if share != nil && sum.shares[h] != nil {
				sum.shares[h] = sum.shares[h].Add(factors[k].Mul(share))
			} else if share != nil {
				sum.shares[h] = factors[k].Mul(share)
			}
		}
	}
	return &sum
}

const (
	// margin, times the largest value, is well above the few dozen roundings of 2^-24 in a sum.
	margin = 1e-5
	// An intent that opposes the position may bring a conflict, so it is given a share that takes even the least size out
	// of any range.
	conflictShare, leastLots = 1e25, 1e-7
)

// mayLeave fails only if the value is strictly between two bounds. Its gates are exact, and a margin covers the rest.
func (l *lowering) mayLeave(value *linear, lowest, highest node) node {
	zero, one, half, position := l.Number(0), l.Number(1), l.Number(0.5), l.position()
	longGate, shortGate := l.gates()
	// An alpha is a float32, so it is a multiple of 2^-24 from a half up, and of 2^-25 from a quarter up.
	steps := func(gate node, perUnit float64) node { return gate.Mul(l.Number(perUnit)).Apply(program.OpFloor) }
	longFrom := half.Add(steps(longGate, 0x1p23).Add(one).Mul(l.Number(0x1p-24))).Single()
	shortBelow := shortGate.Less(half).
		Select(half.Sub(steps(shortGate, 0x1p24).Mul(l.Number(0x1p-25))), one.Sub(shortGate).Mul(half)).Single()
	least, most := l.lots(program.VarMinLots).Max(l.Number(leastLots)).Single(), l.lots(program.VarMaxLots)

	var sum node
	shares := zero
	for h, share := range value.shares {
		if share == nil {
			continue
		}
		long, short := share, share
		if shares = shares.Add(share); value.conflicts {
			long = position.Less(zero).Select(l.Number(conflictShare), share)
			short = zero.Less(position).Select(l.Number(conflictShare), share)
		}
		scale := l.scale(h)
		term := l.alpha(h).Rising(func(alpha node) node {
			size := alpha.Sub(half).Abs().Mul(scale.Add(scale).Single()).Max(least).Min(most.Single())
			unlessLong := alpha.Less(shortBelow).Select(short.Neg().Single(), zero)
			return longFrom.LessEqual(alpha).Select(long.Single(), unlessLong).Mul(size)
		})
		if sum != nil {
			term = sum.Add(term)
		}
		sum = term
	}
	// The conviction of a tiny alpha is rounded, which only a gate this near 1 can notice.
	isNearOne := l.Number(1 - 1e-6).Less(shortGate).And(shortGate.Less(one))
	slack := isNearOne.Select(l.Number(math.Inf(1)), shares.Max(one).Mul(most).Mul(l.Number(margin)))
	return lowest.Add(slack).Single().Less(sum).And(sum.Less(highest.Sub(slack).Single())).Not()
}
