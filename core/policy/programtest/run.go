// Package programtest runs programs plainly, and makes random ones, for tests.
package programtest

import (
	"maps"
	"math"

	"fxt/core/policy/program"
)

// Values holds variables. One that is absent is 0.
type Values map[program.Variable]float64

// Of returns a variable.
func (v Values) Of(kind program.Kind, index int) float64 {
	return v[program.Variable{Kind: kind, Index: uint16(index)}]
}

// Run runs Hold and then a function at one event, and returns all the variables afterwards.
func Run(p *program.Program, function []program.Instruction, event Values) Values {
	return RunOnBounds(p, function, event, nil, nil)
}

// RunOnBounds is Run with the least and the greatest values of a block's market variables.
func RunOnBounds(p *program.Program, function []program.Instruction, event, lows, highs Values) Values {
	values, r := Values{}, make([]float64, p.Registers)
	maps.Copy(values, event)
	sources := [...]Values{program.OpLoad: values, program.OpLoadLow: lows, program.OpLoadHigh: highs}
	for _, code := range [][]program.Instruction{p.Setup, p.Hold, function} {
		for _, in := range code {
			switch {
			case in.Op == program.OpLiteral:
				r[in.To] = p.Literals[in.A]
			case in.Op < program.OpStore:
				r[in.To] = sources[in.Op][p.Variables[in.A]]
			case in.Op == program.OpStore:
				values[p.Variables[in.B]] = r[in.A]
			default:
				r[in.To] = in.Op.Of(r[in.A], r[in.B], r[in.C])
			}
		}
	}
	return values
}

// Bounds returns each variable's least and greatest value. The least is NaN if any is, and the greatest ignores NaN.
func Bounds(block []Values) (lows, highs Values) {
	lows, highs = Values{}, Values{}
	for v := range block[0] {
		lows[v], highs[v] = math.Inf(1), math.Inf(-1)
		for _, event := range block {
			if lows[v] = min(lows[v], event[v]); event[v] > highs[v] {
				highs[v] = event[v]
			}
		}
	}
	return lows, highs
}

// Bits returns a number's bits. All NaNs have the same, as no operation can tell them apart.
func Bits(x float64) uint64 {
	if math.IsNaN(x) {
		x = math.NaN()
	}
	return math.Float64bits(x)
}
