package lower_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/market/tape"
	"fxt/core/policy"
	"fxt/core/policy/lower"
	"fxt/core/policy/program"
	"fxt/core/policy/programtest"
)

type values = programtest.Values

var (
	nan, inf = math.NaN(), math.Inf(1)

	x, y                = at(program.VarParam, 0), at(program.VarParam, 1)
	bid, ask, clock     = at(program.VarBid, 0), at(program.VarAsk, 0), at(program.VarClock, 0)
	position, idleSince = at(program.VarPosition, 0), at(program.VarIdleSince, 0)
	threshold, exit     = at(program.VarThreshold, 0), at(program.VarExitThreshold, 0)
	minLots, maxLots    = at(program.VarMinLots, 0), at(program.VarMaxLots, 0)
	given, band         = at(program.VarMaxLotsGiven, 0), at(program.VarRebalanceBand, 0)
	tickSize            = at(program.VarTickSize, 0)
)

func at(kind program.Kind, index int) program.Variable {
	return program.Variable{Kind: kind, Index: uint16(index)}
}
func alpha(horizon int) program.Variable { return at(program.VarAlpha, horizon) }
func scale(horizon int) program.Variable { return at(program.VarScale, horizon) }

// usual has the default settings, a touch of 100 and 104, and three horizons whose intents are 4, -2 and 5 (6, capped).
var usual = values{
	threshold: 0.1, band: 0.75, minLots: 1, maxLots: 5, bid: 100, ask: 104, tickSize: 0.01, idleSince: inf,
	alpha(0): 0.75, alpha(1): 0.375, alpha(2): 0.875, scale(0): 8, scale(1): 8, scale(2): 8,
	at(program.VarWeight, 0): 1, at(program.VarWeight, 1): 5, at(program.VarWeight, 2): 2, at(program.VarMeanWeight, 0): 3,
}

func lowered(t *testing.T, shapes *lower.Cache, text string, passive bool) program.Policy {
	var value any
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	tree, err := policy.FromValue(value)
	require.NoError(t, err)
	code, err := tree.Compile(policy.Scope{Horizons: 3, Params: []string{"x", "y"}})
	require.NoError(t, err)
	return shapes.Policy(code, passive)
}

// bind gives a policy's variables the usual values but for some changes, which name horizons as the job does.
func bind(p program.Policy, changes values) values {
	all, bound := maps.Clone(usual), values{}
	maps.Copy(all, changes)
	for _, v := range p.Variables {
		switch v.Kind {
		case program.VarConstant:
			bound[v] = p.Constants[v.Index]
		case program.VarVote:
			bound[v] = float64(int(1) << p.Horizons[v.Index])
		case program.VarAlpha, program.VarScale, program.VarWeight:
			bound[v] = all.Of(v.Kind, int(p.Horizons[v.Index]))
		default:
			bound[v] = all[v]
		}
	}
	return bound
}

func decide(t *testing.T, text string, passive bool, changes values) values {
	p := lowered(t, &lower.Cache{}, text, passive)
	return programtest.Run(p.Program, p.Decide, bind(p, changes))
}

type takes []struct {
	changes values
	lots    float64
}

func requireTakes(t *testing.T, text string, cases takes) {
	for _, c := range cases {
		require.Equal(t, c.lots, decide(t, text, false, c.changes).Of(program.VarTake, 0), "%s with %v", text, c.changes)
	}
}

// quotesOf returns the bid and the ask, each as lots@price or as a dash.
func quotesOf(decided values) string {
	sides := []any{"-", "-"}
	for side := range sides {
		if lots := decided.Of(program.VarQuoteLots, side); lots != 0 {
			sides[side] = fmt.Sprintf("%.10g@%.10g", lots, decided.Of(program.VarQuotePrice, side))
		}
	}
	return fmt.Sprintf("%s %s", sides...)
}

type quotes []struct {
	changes values
	want    string
}

func requireQuotes(t *testing.T, text string, cases quotes) {
	for _, c := range cases {
		require.Equal(t, c.want, quotesOf(decide(t, text, true, c.changes)), "%s with %v", text, c.changes)
	}
}

func TestAnIntentIsConvictionTimesScaleWithinItsGatesAndLimits(t *testing.T) {
	requireTakes(t, `{"leaf": 2}`, takes{
		{values{alpha(2): 0.75}, 4}, // (2 × 0.75 - 1) × 8
		{values{alpha(2): 0.25}, -4},
		{values{alpha(2): 0.5, threshold: 0}, 0},
		{values{alpha(2): 0.75, threshold: 0.5}, 0}, // the gate must be passed, not met
		{values{alpha(2): 0.25, threshold: 0.5}, 0},
		{values{alpha(2): 1}, 5},
		{values{alpha(2): 0, maxLots: 7}, -7},
		{values{alpha(2): 0.75, scale(2): 0, minLots: 2}, 2},
		{values{alpha(2): 0.75, scale(2): 0, minLots: 0}, 0},
		// The exit threshold serves only the side of the position.
		{values{alpha(2): 0.75, threshold: 0.6, exit: 0.25, position: 1}, 3},
		{values{alpha(2): 0.25, threshold: 0.6, exit: 0.25, position: -1}, -3},
		{values{alpha(2): 0.25, threshold: 0.6, exit: 0.25, position: 1}, -1},
		{values{alpha(2): 0.75, threshold: 0.25, exit: 0.5, position: 1}, -1},
	})
}

func TestTreesCombineIntents(t *testing.T) {
	const leaves = `"children": [{"leaf": 1}, {"leaf": 0}, {"leaf": 2}]`
	for text, lots := range map[string]float64{
		`{"ensemble": {"method": "mean", ` + leaves + `}}`:                                2,  // 7 / 3
		`{"ensemble": {"method": "weighted_sharpe", ` + leaves + `}}`:                     1,  // (-10 + 4 + 10) / 8
		`{"ensemble": {"method": "weighted_sharpe", "children": [{"leaf": 0}, -4]}}`:      -2, // (4 - 12) / 4
		`{"ensemble": {"method": "max_confidence", ` + leaves + `}}`:                      5,
		`{"ensemble": {"method": "max_confidence", "children": [-4, {"leaf": 0}]}}`:       -4,
		`{"portfolio": {"weights": [2, 1, 0.5], ` + leaves + `}}`:                         3, // -4 + 4 + 2.5
		`{"portfolio": {"weights": [2, 1, 0.5], "conflict": "flat", ` + leaves + `}}`:     0,
		`{"portfolio": {"weights": [2, 1, 0.5], "conflict": "priority", ` + leaves + `}}`: -4,
		`{"portfolio": {"weights": [-1, 0.5, 0], "conflict": "flat", ` + leaves + `}}`:    4, // 2 + 2 + 0
	} {
		requireTakes(t, text, takes{{values{band: 0}, lots}})
	}
}

func TestOnlyTheHorizonsThatVotedAreCredited(t *testing.T) {
	for expression, want := range map[string][2]float64{
		"intent[2] + intent[1] + intent[0]":    {0b101, 0b010},
		"intent[2] * alpha[0]":                 {0b100, 0},
		"where(bid > 0, intent[1], intent[2])": {0, 0b010},
	} {
		decided := decide(t, fmt.Sprintf(`{"target": %q}`, expression), false, nil)
		require.Equal(t, want, [2]float64{decided.Of(program.VarTag, tape.Bid), decided.Of(program.VarTag, tape.Ask)})
	}
}

func TestATargetIsClippedThenBandedThenRoundedAwayFromZero(t *testing.T) {
	requireTakes(t, `{"target": "x"}`, takes{
		{values{x: 2.5}, 3},
		{values{x: -2.5}, -3},
		{values{x: 0.5, band: 0}, 1},
		{values{x: math.Nextafter(0.5, 0), band: 0}, 0},
		{values{x: math.Nextafter(-1.5, 0)}, -1},
		{values{x: 2.75, position: 2}, 1},
		{values{x: 2.74, position: 2}, 0},
		{values{x: 1.25, position: 2}, -1},
		{values{x: nan, position: 2}, -2},
		{values{x: 100, position: 4, band: 2, given: 1}, 0}, // 5 is within the band
		{values{x: -inf, given: 1}, -5},
	})
}

func TestTheDefaultLimitBindsOnlyAPolicyThatReadsAnIntent(t *testing.T) {
	requireTakes(t, `{"target": "x"}`, takes{{values{x: 100}, 100}, {values{x: inf}, 1e9}, {values{x: 100, given: 1}, 5}})
	requireTakes(t, `{"target": "100 * intent[0]"}`, takes{{nil, 5}})
	requireQuotes(t, `{"quote": {"bid": "bid", "ask": "ask", "size": "100 + intent[0]"}}`, quotes{{nil, "5@100 5@104"}})
}

func TestPassiveExecutionQuotesTheDifferenceAtTheTouch(t *testing.T) {
	requireQuotes(t, `{"target": "x"}`, quotes{
		{values{x: 3, position: 1}, "2@100 -"}, {values{x: -3, position: 1}, "- 4@104"}, {values{x: 1, position: 1}, "- -"},
	})
}

func TestAQuotesPricesRoundAwayFromTheMarketAndNeverCross(t *testing.T) {
	requireQuotes(t, `{"quote": {"bid": "x", "ask": "y"}}`, quotes{
		{values{x: 101.9, y: 102.1}, "1@101 1@103"},
		{values{x: 104, y: 100}, "1@103 1@101"},
		{values{x: inf, y: -inf}, "1@103 1@101"},
		{values{x: -inf, y: inf}, "- -"},
		{values{x: -3e9, y: 3e9}, "- -"},
		{values{x: nan, y: 105}, "- 1@105"},
		{values{x: 99, y: nan}, "1@99 -"},
		{values{x: -10.5, y: -7.5, bid: -10, ask: -8}, "1@-11 1@-7"},
		{values{x: 101 - 9e-7, y: 103 + 9e-7}, "1@101 1@103"},
		{values{x: 101 - 2e-6, y: 103 + 2e-6}, "1@100 1@104"},
	})
}

func TestAPriceInPointsThatIsOnTheTickIsQuotedThere(t *testing.T) {
	p := lowered(t, &lower.Cache{}, `{"quote": {"bid": "x / tick_size", "ask": "x / tick_size"}}`, false)
	for cents := 1.0; cents <= 2000; cents++ {
		decided := programtest.Run(p.Program, p.Decide, bind(p, values{x: cents / 100, bid: cents - 5, ask: cents + 5}))
		require.Equal(t, fmt.Sprintf("1@%g 1@%[1]g", cents), quotesOf(decided))
	}
}

func TestAQuotesSizesRoundDownAndLeaveNoFillAbleToPassTheLimit(t *testing.T) {
	requireQuotes(t, `{"quote": {"bid": "bid", "ask": "ask", "bid_size": "x", "ask_size": "y"}}`, quotes{
		{values{x: 2.9, y: 0.9}, "2@100 -"},
		{values{x: nan, y: 2}, "- 2@104"},
		{values{x: 2, y: nan}, "2@100 -"},
		{values{x: -1, y: -1, position: 3}, "- -"},
		{values{x: 100, y: 100}, "100@100 100@104"},
		{values{x: 100, y: 100, position: 470}, "30@100 100@104"},
		{values{x: 10, y: 2, position: -49}, "10@100 1@104"}, // five times the larger size
		{values{x: inf, y: 1}, "1000000000@100 1@104"},
		{values{x: 100, y: 100, position: 2, given: 1}, "3@100 7@104"},
		{values{x: 1, y: 1, position: -5, given: 1}, "1@100 -"},
		{values{x: 1, y: 1, position: 6, given: 1}, "- 1@104"},
	})
}

func TestAStopPullsTheQuotesClosesAndCoolsDown(t *testing.T) {
	const text = `{"quote": {"bid": "bid", "ask": "ask", "flatten_when": "x", "cooldown": "2s"}}`
	p, state := lowered(t, &lower.Cache{}, text, false), values{}
	for k, step := range []struct {
		changes values
		quotes  string
		take    float64
	}{
		{values{position: 3}, "1@100 1@104", 0},
		{values{position: 3, x: 1, at(program.VarPlacing, tape.Ask): 1}, "- -", 0}, // that ask could still fill
		{values{position: 3}, "- -", -3},
		{values{clock: 5e9, idleSince: 5e9}, "- -", 0},
		{values{clock: 7e9 - 1, idleSince: 5e9}, "- -", 0},
		{values{clock: 7e9, idleSince: 5e9}, "1@100 1@104", 0},
		{values{clock: 8e9, idleSince: 5e9, x: 1}, "- -", 0},
	} {
		maps.Copy(step.changes, state)
		decided := programtest.Run(p.Program, p.Decide, bind(p, step.changes))
		require.Equal(t, step.quotes, quotesOf(decided), "step %d", k)
		require.Equal(t, step.take, decided.Of(program.VarTake, 0), "step %d", k)
		for v, value := range decided {
			if v.Kind == program.VarState {
				state[v] = value
			}
		}
	}
}

func TestPoliciesThatDifferOnlyInNumbersAndHorizonsShareAProgram(t *testing.T) {
	var shapes lower.Cache
	first := lowered(t, &shapes, `{"target": "0.5 * intent[0]"}`, false)
	second := lowered(t, &shapes, `{"target": "2 * intent[1]"}`, false)
	require.Same(t, first.Program, second.Program)
	require.Equal(t, 2.0, programtest.Run(first.Program, first.Decide, bind(first, nil)).Of(program.VarTake, 0))
	require.Equal(t, -4.0, programtest.Run(second.Program, second.Decide, bind(second, nil)).Of(program.VarTake, 0))
	require.NotSame(t, first.Program, lowered(t, &shapes, `{"target": "2 + intent[0]"}`, false).Program)
	require.NotSame(t, first.Program, lowered(t, &shapes, `{"target": "0.5 * intent[0]"}`, true).Program)
}

// Alphas lie on the gates, and a float32 to either side, as that is where a filter could round wrongly.
func TestNoTreeSkipsAnEventAtWhichItWantsAnOrder(t *testing.T) {
	const leaves = `"children": [{"leaf": 0}, {"leaf": 1}, {"leaf": 2}]`
	random := rand.New(rand.NewPCG(1, 0))
	pick := func(items ...float64) float64 { return items[random.IntN(len(items))] }
	for _, text := range []string{
		`{"leaf": 1}`, `{"ensemble": {"method": "mean", ` + leaves + `}}`,
		`{"ensemble": {"method": "weighted_sharpe", ` + leaves + `}}`,
		`{"portfolio": {"weights": [0.5, 0.1, 1], "conflict": "flat", ` + leaves + `}}`,
		`{"target": "round(intent[0] - x * sign(intent[1]))"}`,
		`{"target": "where(spread > 4, x, intent[1])"}`, `{"target": "where(alpha[0] > 0.6, intent[1], 0)"}`,
		`{"target": "where(spread > 4, intent[0], where(x, position + 1.5 * x, 2 * intent[1]))"}`,
	} {
		for _, passive := range []bool{false, true} {
			p, wanting, ruledOut := lowered(t, &lower.Cache{}, text, passive), 0, 0
			for range 1000 {
				changes := values{
					threshold: pick(0, 0.1, 0.5, 0.7), exit: pick(0, 0.3), band: pick(0, 0.75, 2), position: pick(0, 0, 1, -2, 5),
					minLots: pick(0, 1), scale(0): pick(0, 1, 8), scale(1): pick(1, 3), x: pick(0, 0.5),
				}
				block, wants := make([]values, 1+random.IntN(2)), false
				for k := range block {
					changes[ask] = pick(104, 105)
					for h := range 3 {
						near := float32(0.5 + pick(-0.5, 0.5)*pick(0, changes[threshold], changes[exit], random.Float64()))
						changes[alpha(h)] = float64(math.Nextafter32(near, float32(pick(0, 1, float64(near)))))
					}
					block[k] = bind(p, changes)
					decided := programtest.Run(p.Program, p.Decide, block[k])
					if decided.Of(program.VarTake, 0) != 0 || quotesOf(decided) != "- -" {
						wants, wanting = true, wanting+1
						require.NotZero(t, programtest.Run(p.Program, p.Acts, block[k]).Of(program.VarFound, 0), "%s %v", text, changes)
					}
				}
				lows, highs := programtest.Bounds(block)
				if programtest.RunOnBounds(p.Program, p.MayAct, block[0], lows, highs).Of(program.VarFound, 0) == 0 {
					require.False(t, wants, "%s over %v", text, block)
					ruledOut++
				}
			}
			require.Greater(t, min(wanting, ruledOut), 100, text)
		}
	}
}

func TestAChoiceAmongSumsOfIntentsHasAFilterUnlessItsConditionReadsAnAlpha(t *testing.T) {
	for target, isFiltered := range map[string]bool{
		"where(open_pnl_usd < -50, 0, intent[1])":              true,
		"where(spread > 1, position, intent[0] + intent[1])":   true,
		"where(spread > 1, 0, 1)":                              false,
		"where(spread > 1, spread, intent[1])":                 false,
		"where(alpha[0] > 0.6, 0, intent[1])":                  false,
		"where(where(spread > 1, intent[0], 0), 0, intent[1])": false,
		"where(spread > 1, where(intent[0], 1, intent[1]), 0)": false,
	} {
		require.Equal(t, isFiltered, lowered(t, &lower.Cache{}, `{"target": "`+target+`"}`, false).Filtered, target)
	}
}
