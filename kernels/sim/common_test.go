package sim

import (
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/policy/program"
)

func TestOnlyWhatReadsNoRowIsCommon(t *testing.T) {
	g := program.NewGraph()
	state, own := g.Load(program.VarState, 0), g.Load(program.VarParam, 0)
	mid := g.Load(program.VarBid, 0).Add(g.Load(program.VarAsk, 0)).Mul(g.Load(program.VarTick, 0))
	scaled := g.Load(program.VarColumn, 0).Mul(own)
	p := program.Decision{Take: scaled.Less(state).AsNumber(), State: []*program.Node{state.Add(mid)}}.Compile()
	common := findCommonValues(p)
	for _, code := range [][]program.Instruction{p.Follow, p.Decide} {
		var ops []program.Op
		for at := range common.placesIn(code, common.places) {
			ops = append(ops, code[at].Op)
		}
		// The mid, whose tick is the job's; and the column, but not its product with a parameter.
		require.ElementsMatch(t, []program.Op{program.OpMul, program.OpLoad}, ops)
	}
	require.Len(t, common.places, 2)
}

func TestOnlyAStrategyThatIsMostlyCommonLeavesTheSearch(t *testing.T) {
	for kind, searches := range map[program.Kind]bool{program.VarTick: false, program.VarParam: true} {
		g := program.NewGraph()
		sum := g.Number(0)
		for level := range 20 {
			sum = sum.Add(g.Load(program.VarLevelSize, level).Mul(g.Load(kind, 0)))
		}
		p := (&program.Strategy{Decide: &program.Decision{Take: g.Load(program.VarParam, 1).Less(sum).AsNumber()}}).Compile()
		got, gotSearches := followIfShared(p)
		require.Equal(t, searches, gotSearches)
		require.Equal(t, searches, got.Follow == nil)
	}
}
