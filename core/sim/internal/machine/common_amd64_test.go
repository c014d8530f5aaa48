package machine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/policy/program"
	"fxt/core/policy/programtest"
	"fxt/core/sim/internal/machine"
)

// withTerms returns a program that adds up functions of the market, each with one of two parameters.
func withTerms(r *programtest.Random, terms int, hasState bool) *program.Program {
	column, sum := r.Load(program.VarColumn, 0), r.Load(program.VarPosition, 0)
	for range terms {
		term := column.Mul(r.Load(program.VarParam, r.IntN(2)).Add(r.Number(r.Float64())))
		sum = sum.Add(term.Less(r.Number(r.NormFloat64())).Select(term, term.Abs().Apply(program.OpSqrt).Neg()))
	}
	d := program.Decision{Take: sum.Less(r.Number(-float64(terms))).AsNumber()}
	if hasState {
		d.State = []*program.Node{r.Load(program.VarState, 0).Add(sum)}
	}
	return d.Compile()
}

func TestSearchesFindTheSameWithTheCommonValuesOfAnotherRow(t *testing.T) {
	const events, planeSize = 203, machine.Events + 203 + machine.Overrun
	forEachInstructionSet(t, func(t *testing.T, lanes int) {
		sharing := 0
		for seed := range *seeds / 5 {
			r := programtest.NewRandom(seed, 0)
			p, search := withTerms(r, 1+r.IntN(30), seed%2 == 0), []program.Function{program.FnFollow, program.FnActs}[seed%2]
			plain, fast, free := machine.Interpreted(p), machine.Interpreted(p), func() {}
			fast.ShareCommonValues(func(v program.Variable) bool { return v.Index == 0 })
			if seed%3 > 0 {
				free = machine.CompileFor([]*machine.Functions{fast}, lanes)
			}
			common := fast.Common()
			planes, starts := make([]float64, (1+len(common))*planeSize), make([]int, len(p.Variables)+len(common))
			for k, variable := range common {
				starts[variable] = (1 + k) * planeSize
			}
			for k := range events {
				planes[machine.Events+k] = r.NormFloat64()
			}
			own := programtest.Values{{Kind: program.VarParam}: r.Float64()}
			fast.WriteCommon(heldFrame(p, fast, own), planes, starts, events)

			own[program.Variable{Kind: program.VarParam, Index: 1}] = r.Float64()
			frame, plainFrame := heldFrame(p, fast, own), heldFrame(p, plain, own)
			follower := machine.NewFollower(&fast[search], frame, starts)
			for from := 0; from < events; from++ {
				found := plain[search].Find(plainFrame, planes, starts, from, events)
				require.Equal(t, found, follower.Follow(planes, from, events, events), seed)
				for at, v := range p.Variables {
					if v.Kind == program.VarState {
						require.Equal(t, plainFrame[at], frame[at], seed)
					}
				}
				from = found
			}
			free()
			sharing += min(1, len(common))
		}
		require.Greater(t, sharing, *seeds/10)
	})
}
