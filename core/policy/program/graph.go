package program

import "math"

// Graph builds a program's values. Equal values are one Node, and what can be worked out now is.
type Graph struct {
	nodes map[operation]*Node
	// Its loads are of this instrument. One of several may have no book yet, and its market is then NaN.
	instrument int
	ofSeveral  bool
}

// NewGraph returns an empty graph.
func NewGraph() *Graph { return &Graph{nodes: map[operation]*Node{}} }

// For returns the same graph, but to load the variables of one of several instruments.
func (g *Graph) For(instrument int) *Graph { return &Graph{g.nodes, instrument, true} }

func (g *Graph) variable(kind Kind, index int) Variable {
	if !kind.OfInstrument() {
		return Variable{Kind: kind, Index: uint16(index)}
	}
	return Variable{kind, uint16(index), uint16(g.instrument)}
}

// operation has no gaps between its fields, and so is hashed in one piece.
type operation struct {
	operands [3]*Node
	// literal holds a number's bits. A truth is 0 or 1.
	literal  uint64
	op       Op
	variable Variable
	// single marks a copy of its operand that may be rounded.
	single bool
}

// stage says when a value can change.
type stage int

const (
	atReports stage = iota
	atDecisions
	atEvents
)

// Node is a number or a truth.
type Node struct {
	operation
	graph  *Graph
	stage  stage
	extent extent
	// readsOrders is set if sending a request may change it.
	readsOrders bool
	readsAlphas bool
	// varies is set unless it is the same throughout a backtest.
	varies bool
	// rises is set if the node is known to be a function of rising that never falls.
	rises  func(*Node) *Node
	rising *Node
}

func (g *Graph) node(o operation, s stage, e extent) *Node {
	n := g.nodes[o]
	if n == nil {
		n = &Node{operation: o, graph: g, stage: s, extent: e}
		kind := o.variable.Kind
		n.readsOrders, n.varies = kind >= VarWaiting && kind <= VarPlacing || kind == VarQueueAhead, kind >= VarDayLength
		n.readsAlphas = kind == VarAlpha
		for _, operand := range o.operands {
			if operand != nil {
				n.readsAlphas = n.readsAlphas || operand.readsAlphas
				n.readsOrders, n.varies = n.readsOrders || operand.readsOrders, n.varies || operand.varies
			}
		}
		g.nodes[o] = n
	}
	return n
}

// Size counts the values that have been built.
func (g *Graph) Size() int { return len(g.nodes) }

// Number returns a literal.
func (g *Graph) Number(x float64) *Node {
	return g.node(operation{op: OpLiteral, literal: math.Float64bits(x)}, atReports, extent{x, x})
}

// Truth returns a literal truth.
func (g *Graph) Truth(holds bool) *Node { return g.Number(truth(holds)) }

// Load returns a variable that may be any number, or NaN.
func (g *Graph) Load(kind Kind, index int) *Node {
	return g.LoadWithin(kind, index, math.Inf(-1), math.Inf(1))
}

// LoadWithin returns a variable that is always from low to high.
func (g *Graph) LoadWithin(kind Kind, index int, low, high float64) *Node {
	v, s := g.variable(kind, index), atReports
	switch {
	case v.OfMarket() && g.ofSeveral && kind != VarClock:
		s, low, high = atEvents, math.Inf(-1), math.Inf(1)
	case v.OfMarket():
		s = atEvents
	case kind >= VarState:
		s = atDecisions
	}
	return g.node(operation{op: OpLoad, variable: v}, s, extent{low, high})
}

func (n *Node) isLiteral() bool   { return n.op == OpLiteral }
func (n *Node) number() float64   { return math.Float64frombits(n.literal) }
func (n *Node) is(x float64) bool { return n.isLiteral() && n.literal == math.Float64bits(x) }

// Apply returns an operation on n and the other operands.
func (n *Node) Apply(op Op, others ...*Node) *Node {
	o := operation{op: op, operands: [3]*Node{n}}
	copy(o.operands[1:], others)
	if simpler := o.simplified(); simpler != nil {
		return simpler
	}
	s, literal := atReports, true
	var numbers [3]float64
	var extents [3]extent
	for k, operand := range o.operands[:op.Operands()] {
		s, literal = max(s, operand.stage), literal && operand.isLiteral()
		numbers[k], extents[k] = operand.number(), operand.extent
	}
	if literal {
		return n.graph.Number(op.Of(numbers[0], numbers[1], numbers[2]))
	}
	return n.graph.node(o, s, extentOf(op, extents))
}

// simplified returns nil, or a node that has the same value to the last bit. No literal truth survives it.
func (o *operation) simplified() *Node {
	a, b, c := o.operands[0], o.operands[1], o.operands[2]
	switch o.op {
	case OpAnd, OpOr:
		neutral := truth(o.op == OpAnd)
		if a.is(neutral) || b.is(1-neutral) || a == b {
			return b
		} else if b.is(neutral) || a.is(1-neutral) {
			return a
		}
	case OpNot, OpNeg:
		if a.op == o.op {
			return a.operands[0]
		}
	case OpSelect:
		switch {
		case a.is(1) || b == c:
			return b
		case a.is(0):
			return c
		case b.op == OpSelect && b.operands[2] == c && a.stage <= b.operands[0].stage: // truths join more cheaply
			return a.And(b.operands[0]).Select(b.operands[1], c)
		case c.op == OpSelect && c.operands[2] == b && a.stage <= c.operands[0].stage:
			return a.Not().And(c.operands[0]).Select(c.operands[1], b)
		}
	case OpMin, OpMax:
		if a == b {
			return a
		}
	case OpMul, OpDiv:
		if b.is(1) {
			return a
		}
	case OpEqual:
		if a == b && a.extent.finite() {
			return a.graph.Truth(true)
		}
	default:
	}
	return nil
}

// Rising returns f(n), where f never falls as its argument rises, gives NaN only for NaN, and reads nothing else of the
// market. Bounds then pass through f whole, which is tighter and shorter than through each of its operations.
func (n *Node) Rising(f func(*Node) *Node) *Node {
	result := f(n)
	if result != n && result.rises == nil && n.stage == atEvents {
		result.rises, result.rising = f, n
	}
	return result
}

// mostCases bounds the values that ByCase leaves to be held.
const mostCases = 4

// cases counts the values that n chooses from, if they change only at reports. It stops counting past mostCases.
func (n *Node) cases(counted int) int {
	if n.IsHeld() {
		return counted + 1
	} else if n.op != OpSelect || counted > mostCases {
		return mostCases + 1
	}
	return n.operands[2].cases(n.operands[1].cases(counted))
}

// ByCase returns f(n). If n only chooses among a few values that change at reports, as in m.target(1 if x else -1),
// f is applied to each, and so need not run at every event.
func (n *Node) ByCase(f func(*Node) *Node) *Node {
	if n.IsHeld() || n.cases(0) > mostCases {
		return f(n)
	}
	return n.operands[0].Select(n.operands[1].ByCase(f), n.operands[2].ByCase(f))
}

// isTrueByCase is IsTrue, but tests each value that n chooses from, which spares making the choice.
func (n *Node) isTrueByCase(known map[*Node]*Node) *Node {
	if n.IsHeld() || n.op != OpSelect {
		return n.IsTrue()
	} else if known[n] == nil {
		chooses, x, y := n.operands[0], n.operands[1].isTrueByCase(known), n.operands[2].isTrueByCase(known)
		known[n] = chooses.And(x).Or(chooses.Not().And(y))
	}
	return known[n]
}

// IsHeld reports whether n follows neither the market nor the state.
func (n *Node) IsHeld() bool { return n.stage == atReports }

// ReadsAlphas reports whether n is worked out from any alpha.
func (n *Node) ReadsAlphas() bool { return n.readsAlphas }

// IsFactor reports whether n is neither negative nor infinite, and does not follow the market.
func (n *Node) IsFactor() bool { return n.IsHeld() && n.extent.finite() && n.extent.low >= 0 }

// Single returns n, which must not follow the market or the state, for a filter. It may be rounded up to a float32.
func (n *Node) Single() *Node {
	return n.graph.node(operation{op: OpLoad, operands: [3]*Node{n}, single: true}, atReports, n.extent)
}

// IsTrue holds unless n is 0 or NaN.
func (n *Node) IsTrue() *Node {
	if truth, isOne := n.AsTruth(); isOne {
		return truth
	}
	zero := n.graph.Number(0)
	if n.extent.finite() && n.extent.low >= 0 {
		return zero.Less(n)
	}
	return zero.Less(n).Or(n.Less(zero))
}

// AsTruth undoes AsNumber, and fails for any other number.
func (n *Node) AsTruth() (_ *Node, ok bool) {
	if n.op == OpSelect && n.operands[1].is(1) && n.operands[2].is(0) {
		return n.operands[0], true
	}
	return n, n.is(0) || n.is(1)
}

// IsNumber holds unless n is NaN.
func (n *Node) IsNumber() *Node { return n.Apply(OpEqual, n) }

// AsNumber is 1 if n holds, else 0.
func (n *Node) AsNumber() *Node { return n.Select(n.graph.Number(1), n.graph.Number(0)) }

//nolint:revive // each is the operation of its name
func (n *Node) Neg() *Node              { return n.Apply(OpNeg) }
func (n *Node) Abs() *Node              { return n.Apply(OpAbs) }          //nolint:revive // as above
func (n *Node) FromNano() *Node         { return n.Apply(OpFromNano) }     //nolint:revive // as above
func (n *Node) Not() *Node              { return n.Apply(OpNot) }          //nolint:revive // as above
func (n *Node) Add(b *Node) *Node       { return n.Apply(OpAdd, b) }       //nolint:revive // as above
func (n *Node) Sub(b *Node) *Node       { return n.Apply(OpSub, b) }       //nolint:revive // as above
func (n *Node) Mul(b *Node) *Node       { return n.Apply(OpMul, b) }       //nolint:revive // as above
func (n *Node) Div(b *Node) *Node       { return n.Apply(OpDiv, b) }       //nolint:revive // as above
func (n *Node) Min(b *Node) *Node       { return n.Apply(OpMin, b) }       //nolint:revive // as above
func (n *Node) Max(b *Node) *Node       { return n.Apply(OpMax, b) }       //nolint:revive // as above
func (n *Node) Less(b *Node) *Node      { return n.Apply(OpLess, b) }      //nolint:revive // as above
func (n *Node) LessEqual(b *Node) *Node { return n.Apply(OpLessEqual, b) } //nolint:revive // as above
func (n *Node) Equal(b *Node) *Node     { return n.Apply(OpEqual, b) }     //nolint:revive // as above
func (n *Node) And(b *Node) *Node       { return n.Apply(OpAnd, b) }       //nolint:revive // as above
func (n *Node) Or(b *Node) *Node        { return n.Apply(OpOr, b) }        //nolint:revive // as above
func (n *Node) Select(b, c *Node) *Node { return n.Apply(OpSelect, b, c) } //nolint:revive // as above
