package policy

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"fxt/core/fault"
)

func TestGrid(t *testing.T) {
	policies, err := ParseGrid([]byte(`
- &slow {leaf: 4}
- ensemble: {method: mean, children: [{leaf: 0}, *slow]}
- regime_switch: {cases: {0: {leaf: 0}, 2: 0}, default: {leaf: 2}}
- portfolio: {children: [{leaf: 0}, {leaf: 4}], weights: [0.5, 1e-1], conflict: flat}
- target: where(alpha[0] > 0.7, 1, 0)
- quote: {bid: bid, ask: ask, size: 1, flatten_when: position > 3, cooldown: 60s}
- -1.5
`))
	require.NoError(t, err)
	require.Equal(t, []string{
		`Leaf(4)`,
		`Ensemble([Leaf(0), Leaf(4)], "mean")`,
		`RegimeSwitch({0: Leaf(0), 2: 0}, Leaf(2))`,
		`Portfolio([Leaf(0), Leaf(4)], [0.5, 0.1], "flat")`,
		`Target("where(alpha[0] > 0.7, 1, 0)")`,
		`Quote(bid="bid", ask="ask", size=1, flatten_when="position > 3", cooldown="60s")`,
		`-1.5`,
	}, mapped(policies, (*Policy).String))

	for _, empty := range []string{"", "[]", "# nothing yet\n"} {
		policies, err := ParseGrid([]byte(empty))
		require.NoError(t, err)
		require.Empty(t, policies)
	}
}

func TestBadGrids(t *testing.T) {
	for text, want := range map[string]string{
		"leaf: 1":                      "must be a list",
		"- leaf: [1":                   "line 1",
		"- 1\n- leef: 1":               `entry 1 (counting from 0): policy: the kind "leef"`,
		"- leaf: 1.5":                  "policy.leaf: the horizon must be a small whole number, not 1.5",
		"- leaf: true":                 "not true",
		"- leaf: 8":                    "horizon 8 is out of range",
		"- {leaf: 1, target: mid}":     "exactly one of the keys",
		"- mid":                        `{target: expression}, not "mid"`,
		"- .nan":                       "not NaN",
		"- target:":                    "not null",
		"- target: ' '":                "the expression is empty",
		"- ensemble: {children: [1]}":  "method is missing",
		"- ensemble: [1]":              "expected a mapping of children, method",
		"- quote: {bid: 1, asks: 2}":   `did you mean "ask"?`,
		"- quote: {bid: 1, ask: [2]}":  "policy.quote.ask: expected an expression",
		"- regime_switch: {cases: []}": "cases must map regimes",

		"- {target: where(alpha[0] > 0.7, 1, 0)}":       "put quotes around an expression",
		"- quote: {bid: min(bid, 3), ask: ask}":         "put quotes around an expression",
		"- regime_switch: {cases: {calm: 1}}":           `a regime must be a small whole number, not "calm"`,
		"- regime_switch: {cases: {1: 1, '1.0': 2}}":    "regime 1 is given twice",
		"- portfolio: {children: [1], weights: [much]}": "portfolio.weights[0]: a weight must be a finite number",
	} {
		_, err := ParseGrid([]byte(text))
		require.ErrorContains(t, err, want, text)
		require.Equal(t, fault.Setting, fault.KindOf(err))
	}
}

func TestTreeThatHoldsItselfIsRefused(t *testing.T) {
	loop := map[string]any{}
	loop["ensemble"] = map[string]any{"method": "mean", "children": []any{loop}}
	_, err := FromValue(loop)
	require.ErrorContains(t, err, "more than 256 instructions")
}

func checkSeeded(t *testing.T, property func(*rapid.T)) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, property)
}

func drawExpression(t *rapid.T, depth int) string {
	forms := []string{"a", "flow", "regime", "-2.5", "mid", "alpha[4]", "intent[0]", "bid_px[3]"}
	if depth > 0 {
		forms = append(forms, "(@ + @)", "(@ < @ <= @)", "(not @)", "-@", "where(@, @, @)", "clip(@, @, @)", "max(@, @, @)")
	}
	form := rapid.SampledFrom(forms).Draw(t, "form")
	for range strings.Count(form, "@") {
		form = strings.Replace(form, "@", drawExpression(t, depth-1), 1)
	}
	return form
}

func drawTree(t *rapid.T, depth int) *Policy {
	kind := rapid.IntRange(0, min(5, 2+3*depth)).Draw(t, "kind")
	children := func() []*Policy { return []*Policy{drawTree(t, depth-1), drawTree(t, depth-1)} }
	switch kind {
	case 0:
		return Leaf(rapid.IntRange(0, 4).Draw(t, "horizon"))
	case 1:
		return Lots(rapid.Float64Range(-9, 9).Draw(t, "lots"))
	case 2:
		return Target(drawExpression(t, 2))
	case 3:
		return Ensemble(children(), "max_confidence")
	case 4:
		return Portfolio(children(), []float64{0.1, -3}, "priority")
	}
	both := children()
	return RegimeSwitch(map[int]*Policy{-1: both[0], 10: Leaf(1), 9: Lots(1)}, both[1])
}

func TestAnyTreeCompilesAndSurvivesJSON(t *testing.T) {
	checkSeeded(t, func(t *rapid.T) {
		p := drawTree(t, 3)
		text, err := json.Marshal(p)
		require.NoError(t, err)
		asGrid, err := ParseGrid(fmt.Appendf(nil, "[%s]", text))
		require.NoError(t, err)
		require.Equal(t, p.String(), asGrid[0].String())
		require.Equal(t, compiled(t, p), compiled(t, asGrid[0]))
	})
}

func TestAnyTextCompilesOrIsTheUsersMistake(t *testing.T) {
	pieces := rapid.SampledFrom(strings.Split("a|1|.|e|-|+|*|(|)|[|]|,|<|=| not | and |min|alpha|\n| |é|\xff", "|"))
	checkSeeded(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "pieces"), "")
		if _, err := Target(source).Compile(testScope); err != nil {
			require.Equal(t, fault.Setting, fault.KindOf(err))
			require.True(t, strings.HasSuffix(err.Error(), "^"))
		}
	})
}

func BenchmarkReadAndCompile(b *testing.B) {
	for i := 0; b.Loop(); i++ {
		p, err := FromValue(map[string]any{"target": fmt.Sprintf("where(alpha[0] > 0.%d and position < a, intent[1], 0)", i)})
		require.NoError(b, err)
		compiled(b, p)
	}
}

func BenchmarkGridOf65536(b *testing.B) {
	var text []byte
	for i := range 1 << 16 {
		text = fmt.Appendf(text, "- target: where(alpha[0] > 0.%d and position < a, intent[1], 0)\n", i)
	}
	for b.Loop() {
		_, err := ParseGrid(text)
		require.NoError(b, err)
	}
}
