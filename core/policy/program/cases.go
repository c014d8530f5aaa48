package program

import (
	"cmp"
	"math"
	"slices"
)

const (
	// mostSplitting is how many truths a Follow is split by, of the first mostTried that it reads.
	mostSplitting, mostTried = 3, 12
	// longestSplit keeps the cases quick to compile.
	longestSplit = 600
)

// FollowCases splits Follow by the held truths that most shorten it, such as whether there is a position. The case for
// which the k-th of those variables is 1 has the bit k of its place set. There is always at least one.
func (p *Program) FollowCases() (truths []int, cases []*Program) {
	saved := map[int]int{}
	for _, in := range p.Follow {
		truth := int(in.A)
		if _, tried := saved[truth]; in.Op != OpLoad || p.Variables[truth].Kind != VarHeldTruth || tried ||
			len(saved) == mostTried || !p.Declares || len(p.Follow) > longestSplit {
			continue
		}
		saved[truth] = 2*len(p.Follow) - len(p.assuming([]int{truth}, 0).Follow) - len(p.assuming([]int{truth}, 1).Follow)
		if 5*saved[truth] > len(p.Follow) {
			truths = append(truths, truth)
		}
	}
	slices.SortStableFunc(truths, func(a, b int) int { return cmp.Compare(saved[b], saved[a]) })
	if truths = truths[:min(len(truths), mostSplitting)]; truths == nil {
		return nil, []*Program{p}
	}
	for bits := range 1 << len(truths) {
		cases = append(cases, p.assuming(truths, bits))
	}
	return truths, cases
}

// assuming builds Follow again, with some variables as 0 or 1. The result has the same variables.
func (p *Program) assuming(truths []int, bits int) *Program {
	g, registers := NewGraph(), make([]*Node, p.Registers)
	var results []result
	for _, in := range p.Follow {
		switch k := slices.Index(truths, int(in.A)); {
		case in.Op == OpLiteral:
			registers[in.To] = g.Number(p.Literals[in.A])
		case in.Op == OpLoad && k >= 0:
			registers[in.To] = g.Number(float64(bits >> k & 1))
		case in.Op == OpLoad:
			v := p.Variables[in.A]
			registers[in.To] = g.For(int(v.Instrument)).Load(v.Kind, int(v.Index))
		case in.Op == OpStore:
			results = append(results, result{p.Variables[in.B], registers[in.A]})
		default:
			registers[in.To] = registers[in.A].Apply(in.Op, []*Node{registers[in.B], registers[in.C]}[:in.Op.Operands()-1]...)
		}
	}
	own := *p
	c := newCompiler(&own)
	own.Literals = slices.Clone(p.Literals)
	for at, v := range p.Variables {
		c.variables[v] = uint16(at)
	}
	for at, number := range p.Literals {
		c.literals[math.Float64bits(number)] = uint16(at)
	}
	own.Follow = c.function(slices.DeleteFunc(results, func(r result) bool {
		return r.value.op == OpLoad && r.value.variable == r.Variable
	}), nothing)
	return &own
}
