// Package elementary builds exp, log, tanh, powers and remainders from a program's basic operations. Every device
// rounds those alike, as their math libraries do not.
package elementary

import "fxt/core/policy/program"

type node = *program.Node

// Math builds functions in a graph.
type Math struct{ *program.Graph }

// pair is the unrounded sum of a number and a far smaller one.
type pair struct{ high, low node }

// sum is exact.
func sum(a, b node) pair {
	high := a.Add(b)
	fromB := high.Sub(a)
	return pair{high, a.Sub(high.Sub(fromB)).Add(b.Sub(fromB))}
}

// orderedSum is exact if a is at least as large as b.
func orderedSum(a, b node) pair {
	high := a.Add(b)
	return pair{high, b.Sub(high.Sub(a))}
}

// halves cuts a number into two of 26 bits, whose products are exact.
func (m Math) halves(x node) pair {
	scaled := x.Mul(m.Number(0x1p27 + 1))
	high := scaled.Sub(scaled.Sub(x))
	return pair{high, x.Sub(high)}
}

// product is exact, short of overflow and underflow.
func (m Math) product(a, b node) pair {
	x, y, high := m.halves(a), m.halves(b), a.Mul(b)
	return pair{high, x.high.Mul(y.high).Sub(high).Add(x.high.Mul(y.low)).Add(x.low.Mul(y.high)).Add(x.low.Mul(y.low))}
}

func (m Math) times(a, b pair) pair {
	p := m.product(a.high, b.high)
	return pair{p.high, p.low.Add(a.high.Mul(b.low).Add(a.low.Mul(b.high)))}
}

// series is the sum of coefficient(k) × x^(k - first), for k from first to last.
func (m Math) series(x node, first, last int, coefficient func(k int) float64) node {
	total := m.Number(coefficient(last))
	for k := last - 1; k >= first; k-- {
		total = total.Mul(x).Add(m.Number(coefficient(k)))
	}
	return total
}

func floor(x node) node { return x.Apply(program.OpFloor) }

func (m Math) isNegative(x node) node { return x.Less(m.Number(0)) }

func (m Math) withSignOf(x, size node) node { return m.isNegative(x).Select(size.Neg(), size) }
