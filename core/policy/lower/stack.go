package lower

import (
	"slices"

	"fxt/core/policy/bytecode"
	"fxt/core/policy/program"
)

// votes holds, for long and for short, whether each horizon voted that way.
type votes [2][bytecode.MaxHorizons]node

// entry is a value on the bytecode's stack, with its votes and its weight in an ensemble.
type entry struct {
	value, weight node
	votes         votes
	linear        *linear
	// choice is nil unless the value is one.
	choice *choice
}

// path is the bytecode's state on one way to an instruction, and whether that way is taken.
type path struct {
	taken, regime node
	stack         []entry
}

// run returns the stack that the last instruction is left with. Every branch is worked out, and one is then chosen.
func (l *lowering) run(code []bytecode.Instruction) []entry {
	jumps := map[int][]path{}
	now := path{taken: l.Truth(true)}
	for at, in := range code {
		for _, jump := range jumps[at] {
			now = l.meet(now, jump)
		}
		switch in.Op {
		case bytecode.NoOp, bytecode.WriteOrder, bytecode.WriteQuote:
		case bytecode.EvalRegime:
			now.regime = l.Load(program.VarColumn, int(in.Arg))
		case bytecode.BranchIfRegime, bytecode.Jump:
			matches := l.Truth(true)
			if in.Op == bytecode.BranchIfRegime {
				matches = now.regime.Equal(l.Number(float64(in.Arg)))
			}
			jumps[int(in.B)] = append(jumps[int(in.B)], path{now.taken.And(matches), now.regime, slices.Clone(now.stack)})
			now.taken = now.taken.And(matches.Not())
		default:
			pops, _ := in.Effect()
			rest := len(now.stack) - pops
			result := l.operate(in, now.stack[rest:])
			if pops > 0 {
				result.linear = l.linearOf(in, now.stack[rest:])
			}
			if in.Op == bytecode.NaNToZero {
				result.choice = now.stack[rest].choice
			}
			now.stack = append(now.stack[:rest], result)
		}
	}
	return now.stack
}

func (l *lowering) meet(a, b path) path {
	if a.taken == l.Truth(false) {
		return b
	}
	for k := range a.stack {
		if a.stack[k] != b.stack[k] {
			a.stack[k] = choose(b.taken, b.stack[k], a.stack[k])
		}
	}
	a.taken = a.taken.Or(b.taken)
	return a
}

func choose(condition node, x, y entry) entry {
	chosen := entry{value: condition.Select(x.value, y.value), weight: x.weight, choice: &choice{condition, x, y}}
	for side := range chosen.votes {
		for h := range chosen.votes[side] {
			if chosen.votes[side][h] = x.votes[side][h]; x.votes[side][h] != y.votes[side][h] {
				chosen.votes[side][h] = condition.And(x.votes[side][h]).Or(condition.Not().And(y.votes[side][h]))
			}
		}
	}
	return chosen
}

// joined gives a value the votes of all its operands.
func (l *lowering) joined(value node, operands ...entry) entry {
	result := entry{value: value, weight: l.weight(program.VarMeanWeight, 0)}
	for side := range result.votes {
		for h := range result.votes[side] {
			result.votes[side][h] = l.Truth(false)
			for _, operand := range operands {
				result.votes[side][h] = result.votes[side][h].Or(operand.votes[side][h])
			}
		}
	}
	return result
}

func (l *lowering) operate(in bytecode.Instruction, operands []entry) entry {
	switch {
	case in.Op == bytecode.EmitPerHorizonSize:
		return l.intent(int(in.A), int(in.B))
	case in.Op == bytecode.Where:
		chosen := choose(operands[0].value.IsTrue(), operands[1], operands[2])
		result := l.joined(chosen.value, chosen, operands[0])
		result.choice = chosen.choice
		return result
	case len(operands) == 0:
		return l.joined(l.load(in))
	case in.Op < bytecode.Neg:
		return l.joined(l.aggregate(in, operands), operands...)
	case len(operands) == 1:
		return l.joined(l.unary(in.Op, operands[0].value), operands...)
	}
	return l.joined(l.binary(in.Op, operands[0].value, operands[1].value), operands...)
}

// aggregate sums left to right.
func (l *lowering) aggregate(in bytecode.Instruction, children []entry) node {
	zero := l.Number(0)
	sum, weighted, weights, largest, firstOpinion := zero, zero, zero, zero, zero
	long, short := l.Truth(false), l.Truth(false)
	for _, child := range children {
		x := child.value
		sum, weighted, weights = sum.Add(x), weighted.Add(child.weight.Mul(x)), weights.Add(child.weight)
		largest = largest.Abs().Less(x.Abs()).Select(x, largest)
		firstOpinion = firstOpinion.Equal(zero).Select(x, firstOpinion)
		long, short = long.Or(zero.Less(x)), short.Or(x.Less(zero))
	}
	switch {
	case in.Op == bytecode.AggMean:
		return sum.Div(l.Number(float64(len(children))))
	case in.Op == bytecode.AggWeightedSharpe:
		return weighted.Div(weights)
	case in.Op == bytecode.AggMaxConfidence:
		return largest
	case bytecode.Conflict(in.B) == bytecode.ConflictPriority:
		return long.And(short).Select(firstOpinion, sum)
	case bytecode.Conflict(in.B) == bytecode.ConflictFlat:
		return long.And(short).Select(zero, sum)
	}
	return sum
}

var sameOperation = map[bytecode.Op]program.Op{
	bytecode.Neg: program.OpNeg, bytecode.Abs: program.OpAbs, bytecode.Sqrt: program.OpSqrt,
	bytecode.Floor: program.OpFloor, bytecode.Ceil: program.OpCeil,
	bytecode.Add: program.OpAdd, bytecode.Sub: program.OpSub, bytecode.Mul: program.OpMul, bytecode.Div: program.OpDiv,
	bytecode.Min: program.OpMin, bytecode.Max: program.OpMax, bytecode.And: program.OpAnd, bytecode.Or: program.OpOr,
	bytecode.Less: program.OpLess, bytecode.LessEqual: program.OpLessEqual, bytecode.Equal: program.OpEqual,
	bytecode.Greater: program.OpLess, bytecode.GreaterEqual: program.OpLessEqual,
}

func (l *lowering) unary(op bytecode.Op, x node) node {
	zero := l.Number(0)
	switch op {
	case bytecode.Sign:
		return x.Rising(func(x node) node { return zero.Less(x).Select(l.Number(1), x.Less(zero).Select(l.Number(-1), x)) })
	case bytecode.Round:
		return x.Rising(func(x node) node { return x.Equal(zero).Select(x, l.round(x)) })
	case bytecode.Not:
		return x.IsTrue().Not().AsNumber()
	case bytecode.NaNToZero:
		return x.IsNumber().Select(x, zero)
	default:
		return x.Apply(sameOperation[op])
	}
}

// round is half away from zero. Adding a whole half would round up what is just below one.
func (l *lowering) round(x node) node {
	const nearlyHalf = 0.5 - 0x1p-54
	return x.Add(x.Less(l.Number(0)).Select(l.Number(-nearlyHalf), l.Number(nearlyHalf))).Apply(program.OpTrunc)
}

func (l *lowering) binary(op bytecode.Op, x, y node) node {
	switch same := sameOperation[op]; op {
	case bytecode.Min, bytecode.Max:
		return y.IsNumber().Select(y.Apply(same, x), y)
	case bytecode.Less, bytecode.LessEqual, bytecode.Equal:
		return x.Apply(same, y).AsNumber()
	case bytecode.Greater, bytecode.GreaterEqual:
		return y.Apply(same, x).AsNumber()
	case bytecode.NotEqual:
		return x.Less(y).Or(y.Less(x)).AsNumber()
	case bytecode.And, bytecode.Or:
		return x.IsTrue().Apply(same, y.IsTrue()).AsNumber()
	default:
		return x.Apply(same, y)
	}
}
