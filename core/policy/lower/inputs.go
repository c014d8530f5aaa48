package lower

import (
	"math"

	"fxt/core/market/tape"
	"fxt/core/policy/bytecode"
	"fxt/core/policy/program"
)

// Bounds on what the engines give, all far above the truth.
const mostTicks, mostLots, mostAmount = 1 << 34, 1 << 40, 1 << 64

func (l *lowering) signed(kind program.Kind, most float64) node {
	return l.LoadWithin(kind, 0, -most, most)
}
func (l *lowering) lots(kind program.Kind) node { return l.LoadWithin(kind, 0, 0, mostLots) }
func (l *lowering) flag(kind program.Kind, index int) node {
	return l.LoadWithin(kind, index, 0, 1).IsTrue()
}
func (l *lowering) position() node     { return l.signed(program.VarPosition, mostAmount) }
func (l *lowering) clock() node        { return l.signed(program.VarClock, mostAmount) }
func (l *lowering) best(side int) node { return l.signed(program.VarBid+program.Kind(side), mostTicks) }

func (l *lowering) weight(kind program.Kind, horizon int) node {
	return l.LoadWithin(kind, horizon, 0.01, mostAmount)
}

func (l *lowering) load(in bytecode.Instruction) node {
	level := int(in.A)*tape.MaxDepth + int(in.B)
	switch in.Op {
	case bytecode.PushScalar:
		return l.constant(in.A, int(in.Arg))
	case bytecode.LoadAlpha:
		return l.alpha(int(in.A))
	case bytecode.LoadColumn:
		return l.Load(program.VarColumn, int(in.Arg))
	case bytecode.LoadParam:
		return l.Load(program.VarParam, int(in.Arg))
	case bytecode.LoadPrice:
		return l.Load(program.VarLevelPrice, level)
	case bytecode.LoadSize:
		return l.LoadWithin(program.VarLevelSize, level, 0, mostLots)
	default:
		return l.input(bytecode.Input(in.A))
	}
}

func (l *lowering) constant(class uint8, index int) node {
	switch class {
	case zero:
		return l.Number(0)
	case positive:
		return l.LoadWithin(program.VarConstant, index, 1/ordinary, ordinary)
	case negative:
		return l.LoadWithin(program.VarConstant, index, -ordinary, -1/ordinary)
	}
	return l.Load(program.VarConstant, index)
}

func (l *lowering) input(input bytecode.Input) node {
	zero := l.Number(0)
	bid, ask, flat := l.best(tape.Bid), l.best(tape.Ask), l.position().Equal(zero)
	mid := bid.Add(ask).Mul(l.Number(0.5))
	entry, tickValue := l.signed(program.VarEntryPrice, mostTicks), l.LoadWithin(program.VarTickValue, 0, 0, mostAmount)
	elapsed := l.clock().Sub(l.Load(program.VarSince, 0)).FromNano()
	switch input {
	case bytecode.InputBid:
		return bid
	case bytecode.InputAsk:
		return ask
	case bytecode.InputMid:
		return mid
	case bytecode.InputSpread:
		return ask.Sub(bid)
	case bytecode.InputTickSize:
		return l.LoadWithin(program.VarTickSize, 0, 1e-9, mostAmount)
	case bytecode.InputSecondsSinceOpen:
		return l.clock().FromNano()
	case bytecode.InputSecondsToClose:
		return l.signed(program.VarDayLength, mostAmount).Sub(l.clock()).FromNano()
	case bytecode.InputPosition:
		return l.position()
	case bytecode.InputEntryPrice:
		return flat.Select(l.Number(math.NaN()), entry)
	case bytecode.InputOpenPnl:
		return flat.Select(zero, mid.Sub(entry).Mul(l.position()).Mul(tickValue).FromNano())
	case bytecode.InputDayPnl:
		gain := l.position().Mul(tickValue).Mul(bid.Add(ask).Sub(l.signed(program.VarAnchor, mostTicks)))
		return l.signed(program.VarAnchorGain, mostAmount).Add(gain).FromNano().Mul(l.Number(0.5))
	case bytecode.InputSecondsInPosition:
		return flat.Select(zero, elapsed)
	default:
		return flat.Select(elapsed, zero)
	}
}

func (l *lowering) alpha(horizon int) node { return l.LoadWithin(program.VarAlpha, horizon, 0, 1) }
func (l *lowering) scale(horizon int) node {
	return l.LoadWithin(program.VarScale, horizon, 0, mostLots)
}

// gates returns the convictions that a horizon must pass: the exit threshold on the side of the position.
func (l *lowering) gates() (long, short node) {
	zero, position := l.Number(0), l.position()
	threshold, exit := l.LoadWithin(program.VarThreshold, 0, 0, 1), l.LoadWithin(program.VarExitThreshold, 0, 0, 1)
	return zero.Less(position).Select(exit, threshold), position.Less(zero).Select(exit, threshold)
}

// intent is the lots that a horizon wants, which are 0 while its conviction is within the gates.
func (l *lowering) intent(horizon, weighsAs int) entry {
	zero := l.Number(0)
	longGate, shortGate := l.gates()
	intent := l.alpha(horizon).Rising(func(alpha node) node {
		conviction := alpha.Add(alpha).Sub(l.Number(1))
		size := conviction.Abs().Mul(l.scale(horizon)).Max(l.lots(program.VarMinLots)).Min(l.lots(program.VarMaxLots))
		return longGate.Less(conviction).Select(size, conviction.Less(shortGate.Neg()).Select(size.Neg(), zero))
	})
	result := l.joined(intent)
	result.linear = &linear{}
	result.linear.shares[horizon] = l.Number(1)
	result.votes[tape.Bid][horizon], result.votes[tape.Ask][horizon] = zero.Less(intent), intent.Less(zero)
	if weighsAs != bytecode.MeanWeight {
		result.weight = l.weight(program.VarWeight, weighsAs)
	}
	return result
}
