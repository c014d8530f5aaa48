package programtest

import (
	"maps"
	"math"
	"math/rand/v2"

	"fxt/core/policy/program"
)

// Term is a node of a graph, with what it should come to in plain Go.
type Term struct {
	*program.Node
	place int
}

type input struct {
	program.Variable
	low, high float64
}

var (
	inf    = math.Inf(1)
	inputs = []input{
		{program.Variable{Kind: program.VarParam}, -inf, inf},
		{program.Variable{Kind: program.VarPosition}, -1 << 40, 1 << 40},
		{program.Variable{Kind: program.VarScale}, 0, 1e60},
		{program.Variable{Kind: program.VarState}, -inf, inf},
		{program.Variable{Kind: program.VarBid}, -1 << 31, 1 << 31},
		{program.Variable{Kind: program.VarAlpha}, 0, 1},
		{program.Variable{Kind: program.VarColumn}, -inf, inf},
		{program.Variable{Kind: program.VarColumn, Index: 1}, -inf, inf},
	}
	ordinary = []float64{0, 0.25, 0.5, 1, 2, 3, 7.5}
	extreme  = []float64{0, 5e-324, 1e-200, 1e-30, 1 << 31, 1 << 53, 1e30, 1e60, 1e200, math.MaxFloat64, inf, math.NaN()}
)

// Random is a seeded graph whose terms share operands, and a source of events for it.
type Random struct {
	*rand.Rand
	*program.Graph
	// extremes is the chance that a number is huge, tiny, infinite or NaN.
	extremes        float64
	numbers, truths []Term
	formulas        []func(event Values, earlier []float64) float64
}

// NewRandom returns a graph of the inputs and about so many operations.
func NewRandom(seed, operations int) *Random {
	r := &Random{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), Graph: program.NewGraph()}
	r.extremes = pick(r, 0, 0.05, 0.4)
	for _, in := range inputs {
		r.numbers = append(r.numbers, r.term(r.LoadWithin(in.Kind, int(in.Index), in.low, in.high),
			func(event Values, _ []float64) float64 { return event[in.Variable] }))
	}
	r.truths = []Term{r.compare(r.Any(), r.Any())}
	for range operations {
		r.grow()
	}
	return r
}

func pick[T any](r *Random, items ...T) T { return items[r.IntN(len(items))] }

func (r *Random) value() float64 {
	if r.Float64() < r.extremes {
		return math.Copysign(pick(r, extreme...), r.NormFloat64())
	}
	return math.Copysign(pick(r, pick(r, ordinary...), r.ExpFloat64()), r.NormFloat64())
}

func (r *Random) term(n *program.Node, formula func(Values, []float64) float64) Term {
	r.formulas = append(r.formulas, formula)
	return Term{n, len(r.formulas) - 1}
}

// Any returns one of the graph's numbers, most likely a late one, or a literal.
func (r *Random) Any() Term {
	if r.IntN(6) > 0 {
		return r.numbers[max(r.IntN(len(r.numbers)), r.IntN(len(r.numbers)))]
	}
	x := r.value()
	return r.term(r.Number(x), func(Values, []float64) float64 { return x })
}

func choose(holds bool, a, b float64) float64 {
	if holds {
		return a
	}
	return b
}

func (r *Random) apply(op program.Op, a, b Term) Term {
	formula := map[program.Op]func(a, b float64) float64{
		program.OpNeg:       func(a, _ float64) float64 { return -a },
		program.OpAbs:       func(a, _ float64) float64 { return math.Abs(a) },
		program.OpSqrt:      func(a, _ float64) float64 { return math.Sqrt(a) },
		program.OpFloor:     func(a, _ float64) float64 { return math.Floor(a) },
		program.OpCeil:      func(a, _ float64) float64 { return math.Ceil(a) },
		program.OpTrunc:     func(a, _ float64) float64 { return math.Trunc(a) },
		program.OpNot:       func(a, _ float64) float64 { return choose(a == 0, 1, 0) },
		program.OpAdd:       func(a, b float64) float64 { return a + b },
		program.OpSub:       func(a, b float64) float64 { return a - b },
		program.OpMul:       func(a, b float64) float64 { return a * b },
		program.OpDiv:       func(a, b float64) float64 { return a / b },
		program.OpMin:       func(a, b float64) float64 { return choose(a < b, a, b) },
		program.OpMax:       func(a, b float64) float64 { return choose(a > b, a, b) },
		program.OpLess:      func(a, b float64) float64 { return choose(a < b, 1, 0) },
		program.OpLessEqual: func(a, b float64) float64 { return choose(a <= b, 1, 0) },
		program.OpEqual:     func(a, b float64) float64 { return choose(a == b, 1, 0) },
		program.OpAnd:       func(a, b float64) float64 { return choose(a == 1 && b == 1, 1, 0) },
		program.OpOr:        func(a, b float64) float64 { return choose(a == 1 || b == 1, 1, 0) },
	}[op]
	return r.term(a.Apply(op, []*program.Node{b.Node}[:op.Operands()-1]...),
		func(_ Values, x []float64) float64 { return formula(x[a.place], x[b.place]) })
}

func (r *Random) compare(a, b Term) Term {
	return r.apply(pick(r, program.OpLess, program.OpLessEqual, program.OpEqual), a, b)
}

func (r *Random) grow() {
	a, b, p, q := r.Any(), r.Any(), pick(r, r.truths...), pick(r, r.truths...)
	switch r.IntN(12) {
	case 0, 1:
		r.truths = append(r.truths, r.compare(a, pick(r, a, b, b, b)))
	case 2:
		r.truths = append(r.truths, r.apply(pick(r, program.OpNot, program.OpAnd, program.OpOr), p, q))
	case 3:
		r.truths = append(r.truths, r.term(a.IsTrue(), func(_ Values, x []float64) float64 {
			return choose(x[a.place] != 0 && !math.IsNaN(x[a.place]), 1, 0)
		}))
	case 4, 5:
		r.numbers = append(r.numbers, r.term(p.Select(a.Node, b.Node), func(_ Values, x []float64) float64 {
			return choose(x[p.place] == 1, x[a.place], x[b.place])
		}))
	case 6:
		deadBand := a.Rising(func(x *program.Node) *program.Node {
			return x.Abs().Less(r.Number(1)).Select(r.Number(0), x)
		})
		r.numbers = append(r.numbers, r.term(deadBand, func(_ Values, x []float64) float64 {
			return choose(math.Abs(x[a.place]) < 1, 0, x[a.place])
		}))
	case 7:
		r.numbers = append(r.numbers, r.apply(program.OpNeg+program.Op(r.IntN(int(program.OpFromNano-program.OpNeg))), a, a))
	default:
		r.numbers = append(r.numbers, r.apply(program.OpAdd+program.Op(r.IntN(int(program.OpLess-program.OpAdd))), a, b))
	}
}

// Condition returns 1 if a comparison holds, and else 0. It needs about so many values in registers at once.
func (r *Random) Condition(values int) Term {
	nested := r.Any()
	for range values {
		waiting := r.apply(program.OpAdd, r.Any(), pick(r, r.numbers[4], r.numbers[5]))
		nested = r.apply(pick(r, program.OpAdd, program.OpSub, program.OpMin, program.OpMax), waiting, nested)
	}
	holds := r.compare(nested, r.Any())
	if r.IntN(2) == 0 {
		holds = r.apply(pick(r, program.OpNot, program.OpAnd, program.OpOr), holds, pick(r, r.truths...))
	}
	return r.term(holds.AsNumber(), r.formulas[holds.place])
}

// Evaluate returns a function that gives each term's value at an event, without any program.
func (r *Random) Evaluate(event Values) func(Term) float64 {
	values := make([]float64, len(r.formulas))
	for k, formula := range r.formulas {
		values[k] = formula(event, values)
	}
	return func(t Term) float64 { return values[t.place] }
}

// Events returns events that differ only in the market. Each of its variables changes at only some.
func (r *Random) Events(count int) []Values {
	events, event, changes := make([]Values, count), Values{}, pick(r, 0.1, 0.3, 1)
	for k := range events {
		for _, in := range inputs {
			if k > 0 && (!in.OfMarket() || r.Float64() > changes) {
				continue
			}
			x := r.value()
			for in.high != inf && !(in.low <= x && x <= in.high) {
				x = r.value()
			}
			event[in.Variable] = x
		}
		events[k] = maps.Clone(event)
	}
	return events
}

// Taking returns a decision that only takes.
func (r *Random) Taking(lots Term) program.Decision {
	return program.Decision{Take: lots.Node, Tags: [2]*program.Node{r.Number(0), r.Number(0)}}
}
