package elementary

import (
	"math"

	"fxt/core/policy/program"
)

// The first has so few bits that its product with any exponent is exact.
const (
	ln2High = 0x1.62e42fep-1
	ln2Low  = math.Ln2 - ln2High
)

// twoTo is 2^k, for a whole k from -1022 to 1023.
func (m Math) twoTo(k node) node { return k.Add(m.Number(0x1p52 + 1023)).Apply(program.OpToExponent) }

// reduced returns k and r for which e^x = 2^k × (1 + r), by Taylor's series within ±ln 2 / 2.
func (m Math) reduced(x pair) (k node, r pair) {
	k = floor(x.high.Mul(m.Number(math.Log2E)).Add(m.Number(0.5)))
	rest := sum(x.high.Sub(k.Mul(m.Number(ln2High))), x.low.Sub(k.Mul(m.Number(ln2Low))))
	tail := m.series(rest.high, 2, 13, func(k int) float64 { return 1 / math.Gamma(float64(k+1)) })
	return k, pair{rest.high, rest.low.Add(rest.low.Mul(rest.high)).Add(rest.high.Mul(rest.high).Mul(tail))}
}

// Beyond this, e^x is 0 or infinite.
const widestExponent = 750

func (m Math) exp(x pair) node {
	k, r := m.reduced(pair{m.Number(widestExponent).Min(m.Number(-widestExponent).Max(x.high)), x.low})
	whole, half := orderedSum(m.Number(1), r.high), floor(k.Mul(m.Number(0.5)))
	return whole.high.Add(whole.low.Add(r.low)).Mul(m.twoTo(half)).Mul(m.twoTo(k.Sub(half)))
}

// Exp is e^x.
func (m Math) Exp(x *program.Node) *program.Node { return m.exp(pair{x, m.Number(0)}) }

// Tanh is t / (t + 2), where t = e^2x - 1.
func (m Math) Tanh(x *program.Node) *program.Node {
	k, r := m.reduced(pair{m.Number(40).Min(x.Add(x).Abs()), m.Number(0)})
	scale := m.twoTo(k)
	t := sum(scale.Sub(m.Number(1)), scale.Mul(r.high))
	t = orderedSum(t.high, t.low.Add(scale.Mul(r.low)))
	below := sum(t.high, m.Number(2))
	quotient := t.high.Div(below.high)
	return m.withSignOf(x, quotient.Add(t.low.Sub(quotient.Mul(below.low.Add(t.low))).Div(below.high)))
}

// split returns e and s for which a positive, finite x is 2^e × (1 + s) / (1 - s), with |s| under 0.172.
func (m Math) split(x node) (e node, s pair) {
	isTiny := x.Less(m.Number(0x1p-1022))
	x = isTiny.Select(x.Mul(m.Number(0x1p54)), x)
	field := x.Apply(program.OpExponent)
	fraction := x.Div(field.Apply(program.OpToExponent))
	isHigh := m.Number(math.Sqrt2).Less(fraction)
	e = field.Sub(isTiny.Select(m.Number(0x1p52+1023+54), m.Number(0x1p52+1023))).Add(isHigh.AsNumber())
	above := isHigh.Select(fraction.Mul(m.Number(0.5)), fraction).Sub(m.Number(1))
	below := orderedSum(m.Number(2), above)
	high := above.Div(below.high)
	back := m.product(high, below.high)
	return e, pair{high, above.Sub(back.high).Sub(back.low).Sub(high.Mul(below.low)).Div(below.high)}
}

// logTerm is the coefficient of s^(2k + 1) in log((1 + s) / (1 - s)).
func logTerm(k int) float64 { return 2 / float64(2*k+1) }

// atEdges replaces a logarithm where x is not positive and finite.
func (m Math) atEdges(x, log node) node {
	zero, inf := m.Number(0), m.Number(math.Inf(1))
	return zero.Less(x).Select(x.Less(inf).Select(log, inf), x.Equal(zero).Select(inf.Neg(), m.Number(math.NaN())))
}

// Log is the natural logarithm.
func (m Math) Log(x *program.Node) *program.Node {
	e, s := m.split(x)
	square := s.high.Mul(s.high)
	tail := s.high.Mul(square).Mul(m.series(square, 1, 11, logTerm)).Add(s.low.Add(s.low))
	main := sum(e.Mul(m.Number(ln2High)), s.high.Add(s.high))
	return m.atEdges(x, main.high.Add(main.low.Add(tail.Add(e.Mul(m.Number(ln2Low))))))
}

// preciseLog has ten bits more, which a large power needs.
func (m Math) preciseLog(x node) pair {
	const twoThirds = 0x1.5555555555555p-1
	e, s := m.split(x)
	square := m.times(s, s)
	inner := orderedSum(m.Number(twoThirds), square.high.Mul(m.series(square.high, 2, 13, logTerm)))
	inner = m.times(square, pair{inner.high, inner.low.Add(m.Number(2.0/3 - twoThirds))})
	outer := orderedSum(m.Number(2), inner.high)
	log := m.times(s, pair{outer.high, outer.low.Add(inner.low)})
	main := sum(e.Mul(m.Number(ln2High)), log.high)
	return orderedSum(main.high, main.low.Add(log.low.Add(e.Mul(m.Number(ln2Low)))))
}

// Pow is x ** y, and NaN where Python's is complex.
func (m Math) Pow(x, y *program.Node) *program.Node {
	zero, one, inf := m.Number(0), m.Number(1), m.Number(math.Inf(1))
	switch power, isKnown := y.Literal(); {
	case isKnown && power == 1:
		return x
	case isKnown && power == 2:
		return x.Mul(x)
	case isKnown && power == 0.5:
		return x.Equal(inf.Neg()).Select(inf, x.Apply(program.OpSqrt))
	}
	log := m.preciseLog(x.Abs())
	rough := m.atEdges(x.Abs(), log.high).Mul(y)
	size := m.exp(pair{rough, rough.Abs().Less(m.Number(widestExponent)).Select(m.times(log, pair{y, zero}).low, zero)})
	size = y.Equal(zero).Or(x.Equal(one)).Or(x.Equal(one.Neg()).And(y.IsNumber())).Select(one, size)
	half := y.Mul(m.Number(0.5))
	signed := floor(half).Equal(half).Select(size, size.Neg())
	ofNegative := floor(y).Equal(y).Select(signed, x.Equal(inf.Neg()).Select(size, m.Number(math.NaN())))
	return m.isNegative(x).Select(ofNegative, size)
}

// Round is to the nearest whole number, and from a half to the even one.
func (m Math) Round(x *program.Node) *program.Node {
	whole := m.Number(0x1p52)
	return x.Abs().Less(whole).Select(m.withSignOf(x, x.Abs().Add(whole).Sub(whole)), x)
}

// DivMod is a // b and a % b. The remainder is exact, or NaN if the quotient is too large to be.
func (m Math) DivMod(a, b *program.Node) (quotient, remainder *program.Node) {
	zero, size, step := m.Number(0), a.Abs(), b.Abs()
	times := floor(size.Div(step))
	whole := m.product(times, step)
	rest := size.Sub(whole.high).Sub(whole.low)
	isExact := times.Less(m.Number(0x1p53))
	rest = isExact.Select(m.isNegative(rest).Select(rest.Add(step), rest), m.Number(math.NaN()))
	rest = m.withSignOf(a, size.Less(step).Select(size, rest))

	wraps := m.isNegative(rest).And(zero.Less(b)).Or(zero.Less(rest).And(m.isNegative(b)))
	nearly := a.Sub(rest).Div(b).Sub(wraps.AsNumber())
	quotient = floor(nearly).Add(m.Number(0.5).Less(nearly.Sub(floor(nearly))).AsNumber())
	return isExact.Select(quotient, a.Div(b)), wraps.Select(rest.Add(b), rest)
}
