package program

import "math"

// Of is what an operation on registers means. A truth is 1 or 0.
func (op Op) Of(a, b, c float64) float64 {
	switch op {
	case OpNeg:
		return -a
	case OpAbs:
		return math.Abs(a)
	case OpSqrt:
		return math.Sqrt(a)
	case OpFloor:
		return math.Floor(a)
	case OpCeil:
		return math.Ceil(a)
	case OpTrunc:
		return math.Trunc(a)
	case OpFromNano:
		return a / 1e9
	case OpExponent:
		return 0x1p52 + float64(math.Float64bits(a)>>52)
	case OpToExponent:
		return math.Float64frombits(math.Float64bits(a) << 52)
	case OpNot:
		return 1 - a
	case OpAdd:
		return a + b
	case OpSub:
		return a - b
	case OpMul, OpAnd:
		return a * b
	case OpDiv:
		return a / b
	case OpMin:
		return choose(a < b, a, b)
	case OpMax, OpOr:
		return choose(a > b, a, b)
	case OpLess:
		return truth(a < b)
	case OpLessEqual:
		return truth(a <= b)
	case OpEqual:
		return truth(a == b)
	default:
		return choose(a != 0, b, c)
	}
}

func choose(holds bool, a, b float64) float64 {
	if holds {
		return a
	}
	return b
}

func truth(holds bool) float64 { return choose(holds, 1, 0) }

// extent is all the values that a number can take in any job. Unless it is finite, NaN is among them.
type extent struct{ low, high float64 }

var anyNumber = extent{math.Inf(-1), math.Inf(1)}

func (e extent) size() float64 { return max(math.Abs(e.low), math.Abs(e.high)) }
func (e extent) finite() bool  { return e.size() < math.Inf(1) }

func extentOf(op Op, operands [3]extent) extent {
	a, b := operands[0], operands[1]
	if op == OpSelect {
		a = operands[2]
	}
	switch {
	case op == OpExponent || op == OpToExponent:
		return anyNumber
	case !a.finite() || !b.finite() || op == OpDiv && b.low <= 0 && b.high >= 0 || op == OpSqrt && a.low < 0:
		return anyNumber
	case op == OpSelect:
		return extent{min(a.low, b.low), max(a.high, b.high)}
	case op == OpAbs:
		return extent{max(0, a.low, -a.high), a.size()}
	}
	// Every other operation on numbers has its extremes at the corners.
	w, x, y, z := op.Of(a.low, b.low, 0), op.Of(a.low, b.high, 0), op.Of(a.high, b.low, 0), op.Of(a.high, b.high, 0)
	return extent{min(w, x, y, z), max(w, x, y, z)}
}
