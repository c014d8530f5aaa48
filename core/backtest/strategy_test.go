package backtest

import (
	"encoding/json"
	"maps"
	"os"
	"testing"

	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/stretchr/testify/require"

	"fxt/core/fault"
	"fxt/core/policy"
	"fxt/core/setting"
)

// storedStrategies returns the bodies of Lean, Ladder and Stateful in testdata/strategies.py.
func storedStrategies(t testing.TB) (bodies []named) {
	text, err := os.ReadFile("testdata/strategies-1.json")
	require.NoError(t, err)
	var trees []map[string]named
	require.NoError(t, json.Unmarshal(text, &trees))
	for _, tree := range trees {
		bodies = append(bodies, tree["strategy"])
	}
	return bodies
}

func withCode(body named, code string) named {
	body = maps.Clone(body)
	body["code"] = code
	return named{"strategy": body}
}

func edges(tree any) Options {
	return Options{
		Alphas: &Alphas{Imbalance: true}, Policy: tree, Settings: named{"fee_per_lot": 1, "max_lots": 9},
		Params: named{"edge": 0}, Grid: setting.Grid{Axes: []setting.Axis{{Name: "edge", Values: []any{0.1, 0.3}}}},
	}
}

func TestAStoredTreeTradesAsTheExpressionThatItRestates(t *testing.T) {
	lean, err := policy.FromValue(named{"strategy": storedStrategies(t)[0]})
	require.NoError(t, err)
	require.Equal(t, "Lean(edge=0.2)", lean.String())
	text, err := json.Marshal(lean)
	require.NoError(t, err)

	data := synthetic(t, 2000, 2)
	restated := run(t, data, edges(policy.Target("where(alpha[0] > 0.5 + edge, 2, -1)")))
	for _, form := range []any{lean, string(text)} {
		result := run(t, data, edges(form))
		for row := range 2 {
			expected, err := restated.Fills(t.Context(), row)
			require.NoError(t, err)
			defer expected.Release()
			fills, err := result.Fills(t.Context(), row)
			require.NoError(t, err)
			defer fills.Release()
			require.Greater(t, fills.NumRows(), int64(10))
			require.True(t, array.RecordEqual(expected, fills))
		}
	}
}

func TestATreeThatPythonWouldNotMakeIsRefused(t *testing.T) {
	const damaged, tooLong, self = "is damaged", "is too long", `["local",0,"self"]`
	data, body := synthetic(t, 100, 1), storedStrategies(t)[0]
	for statement, message := range map[string]string{
		`["binary",0,"@",1,2]`:          damaged,
		`["unary",0,"~",1]`:             damaged,
		`["compare",0,"<>",1,2]`:        damaged,
		`["compare",0,"<,<",1,2]`:       damaged,
		`["constants",0,"a number"]`:    damaged,
		`["number",0,"one"]`:            damaged,
		`["number",99,1]`:               damaged,
		`["global",0,1e300]`:            damaged,
		`["break",0,null]`:              damaged,
		`["list",0,null,["block",0,0]]`: damaged,

		`["attribute",0,"endless",` + self + `]`: tooLong,
		`["block",0,null,["assign",0,null,["builtin",0,"min"],["local",0,"f"]],["for",0,null,["local",0,"k"],
		  ["binary",0,"*",["list",0,null,0],5e4],["assign",0,null,["bound",0,null,["local",0,"f"],1],["local",0,"f"]],0],
		  ["call",0,null,["local",0,"f"]]]`: tooLong,
	} {
		code := `[["class",-1,"Mine",["named",-1,"endless",["attribute",0,"endless",` + self + `]],
			["named",-1,"on_event",["function",0,"on_event",` + statement + `,` + self + `,["local",0,"m"]]]]]`
		_, err := Runner{}.Run(t.Context(), data, edges(withCode(body, code)))
		require.ErrorContains(t, err, message, statement)
		require.Equal(t, fault.Setting, fault.KindOf(err), statement)
	}
}
