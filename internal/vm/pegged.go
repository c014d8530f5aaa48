package vm

// drift is how a stack entry follows the market.
type drift int

const (
	fixed drift = iota
	atBid
	atAsk
	offBid
	offAsk
	other
)

// Pegged reports whether the program quotes at the bid and at the ask, each plus or minus one
// number, and has no other operand that can change during a backtest. One run with a touch
// of zeros then gives, to the last bit, what to add to any touch.
func (p Program) Pegged() bool {
	stack := make([]drift, 0, 8)
	for index := 0; ; index++ {
		in, operands := p.At(index), 0
		switch op := in.Op; {
		case op == WriteQuote:
			return (stack[0] == atBid || stack[0] == offBid) && (stack[1] == atAsk || stack[1] == offAsk) &&
				allFixed(stack[2:])
		case op == LoadInput && Input(in.A) == InputBid:
			stack = append(stack, atBid)
			continue
		case op == LoadInput && Input(in.A) == InputAsk:
			stack = append(stack, atAsk)
			continue
		case op == PushScalar, op == LoadParam, op == LoadInput && Input(in.A) == InputTickSize:
		case op >= Neg && op < Add:
			operands = 1
		case op >= Add && op < Where:
			operands = 2
		case op == Where:
			operands = 3
		default:
			return false
		}
		rest := len(stack) - operands
		stack = append(stack[:rest], driftOf(in.Op, stack[rest:]))
	}
}

// driftOf allows one step from the touch, as a second would round differently.
func driftOf(op Op, operands []drift) drift {
	switch {
	case allFixed(operands):
		return fixed
	case op != Add && op != Sub || operands[1] != fixed:
		return other
	case operands[0] == atBid:
		return offBid
	case operands[0] == atAsk:
		return offAsk
	}
	return other
}

func allFixed(entries []drift) bool {
	for _, entry := range entries {
		if entry != fixed {
			return false
		}
	}
	return true
}
