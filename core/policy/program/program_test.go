package program_test

import (
	"flag"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/policy/program"
	"fxt/core/policy/programtest"
)

var seeds = flag.Int("seeds", 3000, "random graphs")

func acts(p *program.Program, event programtest.Values) bool {
	return programtest.Run(p, p.Acts, event).Of(program.VarFound, 0) != 0
}

func mayAct(p *program.Program, event, lows, highs programtest.Values) bool {
	return programtest.RunOnBounds(p, p.MayAct, event, lows, highs).Of(program.VarFound, 0) != 0
}

func TestSimplifyingHoistingAndAllocatingChangeNoValue(t *testing.T) {
	for seed := range *seeds {
		r := programtest.NewRandom(seed, seed%40)
		take, state := r.Any(), []programtest.Term{r.Any(), r.Any(), r.Condition(seed % 20)}
		d := r.Taking(take)
		for _, next := range state {
			d.State = append(d.State, next.Node)
		}
		p := d.Compile()
		for _, event := range r.Events(4) {
			want, got := r.Evaluate(event), programtest.Run(p, p.Decide, event)
			require.Equal(t, programtest.Bits(want(take)), programtest.Bits(got.Of(program.VarTake, 0)), "seed %d", seed)
			for k, next := range state {
				require.Equal(t, programtest.Bits(want(next)), programtest.Bits(got.Of(program.VarState, k)), "seed %d", seed)
			}
		}
	}
}

func TestBoundsNeverRuleOutAnEventThatActs(t *testing.T) {
	var acting, quiet, ruledOut int
	for seed := range *seeds {
		r := programtest.NewRandom(seed, seed%25)
		take := r.Condition(seed % 2)
		if seed%5 == 0 {
			take = r.Any()
		}
		p := r.Taking(take).Compile()
		for range 10 {
			block, anyActs := r.Events(1+r.IntN(6)), false
			for _, event := range block {
				lots := r.Evaluate(event)(take)
				require.Equal(t, lots < 0 || lots > 0, acts(p, event), "seed %d at %v", seed, event)
				anyActs = anyActs || lots < 0 || lots > 0
			}
			lows, highs := programtest.Bounds(block)
			if !anyActs {
				if quiet++; !mayAct(p, block[0], lows, highs) {
					ruledOut++
				}
				continue
			}
			acting++
			require.True(t, mayAct(p, block[0], lows, highs), "seed %d over %v", seed, block)
			for v, low := range lows { // an engine may also mark NaN so
				if math.IsNaN(low) {
					lows[v], highs[v] = math.Inf(-1), []float64{highs[v], low}[seed%2]
				}
			}
			require.True(t, mayAct(p, block[0], lows, highs), "seed %d over %v", seed, block)
		}
	}
	require.Greater(t, acting, 2**seeds)
	require.Greater(t, ruledOut, quiet/2, "bounds that rule out little would be safe, but useless")
}

func isNaN(x *program.Node) *program.Node { return x.Apply(program.OpEqual, x).Not() }

func TestBoundsByHand(t *testing.T) {
	g, nan, inf := program.NewGraph(), math.NaN(), math.Inf(1)
	x, column := g.Load(program.VarColumn, 0), program.Variable{Kind: program.VarColumn}
	for name, c := range map[string]struct {
		holds     *program.Node
		low, high float64
		mayAct    bool
	}{
		"below a level":           {g.Number(3).Less(x), 1, 3, false},
		"up to a level":           {g.Number(3).LessEqual(x), 1, 3, true},
		"a level between":         {x.Equal(g.Number(2)), 1, 3, true},
		"a size that passes 0":    {x.Abs().Less(g.Number(1)), -2, 2, true},
		"a size that stays away":  {x.Abs().Less(g.Number(1)), -3, -2, false},
		"a negative factor":       {g.Number(-2).Less(x.Mul(g.Number(-2))), 1, 3, false},
		"a pole between":          {g.Number(9).Less(g.Number(1).Div(x)), -1, 1, true},
		"no pole":                 {g.Number(9).Less(g.Number(1).Div(x)), 0.5, 1, false},
		"a root that may be NaN":  {g.Number(0).LessEqual(x.Apply(program.OpSqrt)).Not(), -1, 4, true},
		"a root that is not":      {g.Number(0).LessEqual(x.Apply(program.OpSqrt)).Not(), 0, 4, false},
		"NaN in the block":        {isNaN(x), nan, 1, true},
		"infinity less itself":    {isNaN(x.Sub(x)), 1, inf, true},
		"a square that overflows": {isNaN(x.Mul(x).Sub(x.Mul(x))), 1, 1e200, true},
		"an overflow times 0":     {isNaN(x.Mul(x).Mul(g.Number(0))), 1, 1e200, true},
	} {
		p := program.Decision{Take: c.holds.AsNumber(), Tags: [2]*program.Node{g.Number(0), g.Number(0)}}.Compile()
		lows, highs := programtest.Values{column: c.low}, programtest.Values{column: c.high}
		require.Equal(t, c.mayAct, mayAct(p, nil, lows, highs), name)
	}
}

func TestAQuoteActsOnlyIfItsOrderMustAndCanChange(t *testing.T) {
	g := program.NewGraph()
	zero := g.Number(0)
	p := program.Decision{Take: zero, Tags: [2]*program.Node{zero, zero}, Quotes: [program.Groups][]program.Quote{
		{{Price: g.Load(program.VarBid, 0), Lots: g.Load(program.VarParam, 0)}}, {{Price: zero, Lots: zero}},
	}}.Compile()
	for name, c := range map[string]struct {
		wanted, workingLots, workingPrice, inFlight float64
		acts                                        bool
	}{
		"place":               {2, 0, 0, 0, true},
		"leave":               {2, 2, 100, 0, false},
		"move":                {2, 2, 99, 0, true},
		"resize":              {2, 1, 100, 0, true},
		"cancel":              {0, 2, 100, 0, true},
		"nothing to cancel":   {0, 0, 99, 0, false},
		"wait for the answer": {2, 2, 99, 1, false},
	} {
		require.Equal(t, c.acts, acts(p, programtest.Values{
			{Kind: program.VarBid}: 100, {Kind: program.VarParam}: c.wanted, {Kind: program.VarInFlight}: c.inFlight,
			{Kind: program.VarWorkingLots}: c.workingLots, {Kind: program.VarWorkingPrice}: c.workingPrice,
		}), name)
	}
}

func TestAChoiceAmongHeldValuesIsWorkedOutAheadOfTheEvents(t *testing.T) {
	g := program.NewGraph()
	bid, position := g.Load(program.VarBid, 0), g.Load(program.VarPosition, 0)
	roundsAtEvents := func(lots *program.Node) bool {
		take := lots.ByCase(func(lots *program.Node) *program.Node { return lots.Apply(program.OpTrunc).Sub(position) })
		p := program.Decision{Take: take}.Compile()
		for price, want := range map[float64]float64{99: 2 - 5, 101: -1 - 5} {
			event := programtest.Values{{Kind: program.VarBid}: price, {Kind: program.VarPosition}: 5}
			require.Equal(t, want, programtest.Run(p, p.Decide, event).Of(program.VarTake, 0))
		}
		return slices.ContainsFunc(p.Decide, func(in program.Instruction) bool { return in.Op == program.OpTrunc })
	}
	isCheap := bid.Less(g.Number(100))
	require.False(t, roundsAtEvents(isCheap.Select(position.Mul(g.Number(0.5)), g.Number(-1.5))))
	require.True(t, roundsAtEvents(isCheap.Select(bid.Div(g.Number(40)), g.Number(-1.5))))
}
