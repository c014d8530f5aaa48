package program

import "math"

// Literal returns n if it is known already. A truth is 1 or 0.
func (n *Node) Literal() (_ float64, isKnown bool) { return n.number(), n.isLiteral() }

// Variable returns what n loads.
func (n *Node) Variable() Variable { return n.variable }

// IsFixed reports whether n is the same throughout a backtest.
func (n *Node) IsFixed() bool { return !n.varies }

func (n *Node) walk(seen map[*Node]bool, visit func(*Node)) {
	if n == nil || seen[n] {
		return
	}
	seen[n] = true
	for _, operand := range n.operands {
		operand.walk(seen, visit)
	}
	visit(n)
}

// Range bounds a number, unless that is NaN.
type Range struct{ Low, High float64 }

var unbounded = Range{math.Inf(-1), math.Inf(1)}

// Analysis answers questions about a graph's nodes, and visits each node only once for them all.
type Analysis struct {
	of     func(Variable) Range
	seen   map[*Node]bool
	ranges map[*Node]Range
	// traced are the nodes that past has an answer for.
	traced, past map[*Node]bool
}

// NewAnalysis takes the ranges of the parameters and constants, and asks only for those that it needs.
func NewAnalysis(of func(Variable) Range) *Analysis {
	return &Analysis{of, map[*Node]bool{}, map[*Node]Range{}, map[*Node]bool{}, map[*Node]bool{}}
}

// ReadsThePast reports whether n depends on a VarPast.
func (a *Analysis) ReadsThePast(n *Node) bool {
	n.walk(a.traced, func(part *Node) {
		x := part.operands
		a.past[part] = part.op == OpLoad && part.variable.Kind == VarPast || a.past[x[0]] || a.past[x[1]] || a.past[x[2]]
	})
	return a.past[n]
}

// Range bounds n.
func (a *Analysis) Range(n *Node) Range {
	n.walk(a.seen, func(part *Node) {
		r, x := Range{part.extent.low, part.extent.high}, part.operands
		if kind := part.variable.Kind; part.op == OpLoad && (kind == VarParam || kind == VarConstant) {
			r = a.of(part.variable)
		} else if part.op.Operands() > 0 {
			r = rangeOf(part.op, a.ranges[x[0]], a.ranges[x[1]], a.ranges[x[2]])
		}
		if a.ranges[part] = r; !(r.Low <= r.High) {
			a.ranges[part] = unbounded
		}
	})
	return a.ranges[n]
}

func rangeOf(op Op, a, b, c Range) Range {
	switch {
	case op == OpSelect && a.Low == 1:
		return b
	case op == OpSelect && a.High == 0:
		return c
	case op == OpSelect:
		return Range{min(b.Low, c.Low), max(b.High, c.High)}
	case op == OpAbs:
		return Range{max(0, a.Low, -a.High), max(-a.Low, a.High)}
	case a.Low == a.High && b.Low == b.High:
	case op == OpEqual:
		return Range{0, 1}
	case op == OpExponent || op == OpToExponent || op == OpDiv && b.Low <= 0 && b.High >= 0:
		return unbounded
	}
	w, x, y, z := op.Of(a.Low, b.Low, 0), op.Of(a.Low, b.High, 0), op.Of(a.High, b.Low, 0), op.Of(a.High, b.High, 0)
	return Range{min(w, x, y, z), max(w, x, y, z)}
}

// Distance bounds to - from for whole numbers, leaving out the terms that they share, as in x + 3 and x - 3.
func (a *Analysis) Distance(from, to *Node) (r Range) {
	var terms []*Node
	counts, budget := map[*Node]float64{}, 64
	var add func(n *Node, sign float64)
	add = func(n *Node, sign float64) {
		if budget--; budget > 0 && (n.op == OpAdd || n.op == OpSub) {
			add(n.operands[0], sign)
			add(n.operands[1], choose(n.op == OpAdd, sign, -sign))
			return
		} else if _, known := counts[n]; !known {
			terms = append(terms, n)
		}
		counts[n] += sign
	}
	add(to, 1)
	add(from, -1)
	for _, term := range terms {
		if count := counts[term]; count != 0 {
			own := rangeOf(OpMul, a.Range(term), Range{count, count}, Range{})
			r = Range{r.Low + own.Low, r.High + own.High}
		}
	}
	return r
}
