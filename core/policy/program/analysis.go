package program

import "math"

// Literal returns n if it is known already. A truth is 1 or 0.
func (n *Node) Literal() (_ float64, isKnown bool) { return n.number(), n.isLiteral() }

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

// Reads reports whether n depends on a variable of a kind.
func (n *Node) Reads(kind Kind) (reads bool) {
	n.walk(map[*Node]bool{}, func(part *Node) { reads = reads || part.op == OpLoad && part.variable.Kind == kind })
	return reads
}

// Range bounds a number, unless that is NaN.
type Range struct{ Low, High float64 }

var unbounded = Range{math.Inf(-1), math.Inf(1)}

// Range bounds n, given the ranges of the parameters and constants that it asks for.
func (n *Node) Range(of func(Variable) Range) Range {
	ranges := map[*Node]Range{}
	n.walk(map[*Node]bool{}, func(part *Node) {
		r := Range{part.extent.low, part.extent.high}
		if kind := part.variable.Kind; part.op == OpLoad && (kind == VarParam || kind == VarConstant) {
			r = of(part.variable)
		} else if part.op.Operands() > 0 {
			r = rangeOf(part.op, ranges[part.operands[0]], ranges[part.operands[1]], ranges[part.operands[2]])
		}
		if ranges[part] = r; !(r.Low <= r.High) {
			ranges[part] = unbounded
		}
	})
	return ranges[n]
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
func Distance(from, to *Node, of func(Variable) Range) (r Range) {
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
			own := rangeOf(OpMul, term.Range(of), Range{count, count}, Range{})
			r = Range{r.Low + own.Low, r.High + own.High}
		}
	}
	return r
}
