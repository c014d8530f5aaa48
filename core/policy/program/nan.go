package program

// CertainlyNaN returns a test of whether a value is NaN whenever some variables are, whatever the others hold.
func CertainlyNaN(given func(Variable) bool) func(*Node) bool {
	known := map[*Node]bool{}
	var isNaN func(*Node) bool
	isNaN = func(n *Node) bool {
		found, seen := known[n]
		if seen {
			return found
		}
		switch a, b, c := n.operands[0], n.operands[1], n.operands[2]; n.op {
		case OpLoad:
			found = given(n.variable)
		case OpNeg, OpAbs, OpSqrt, OpFloor, OpCeil, OpTrunc, OpFromNano:
			found = isNaN(a)
		case OpAdd, OpSub, OpMul, OpDiv:
			found = isNaN(a) || isNaN(b)
		case OpMin, OpMax:
			found = isNaN(b)
		case OpSelect:
			found = isNaN(b) && isNaN(c)
		default:
		}
		known[n] = found
		return found
	}
	return isNaN
}
