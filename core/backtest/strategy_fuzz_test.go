package backtest

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/synth"
)

func smallMarket(t testing.TB) *market.Dataset {
	data, err := synth.Generate(t.Context(), synth.Options{Events: 60, Days: 2, Edge: 1})
	require.NoError(t, err)
	t.Cleanup(data.Close)
	return data
}

// runsOrIsRefused gives a tree to the entry of C and of run folders, and reports whether it ran.
func runsOrIsRefused(t *testing.T, data *market.Dataset, tree any) bool {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result, err := Runner{}.Run(t.Context(), data, edges(tree))
	runtime.ReadMemStats(&after)
	require.Less(t, int64(after.Sys)-int64(before.Sys), int64(1<<30), "memory")
	if err != nil {
		require.Equal(t, fault.Setting, fault.KindOf(err), err)
		return false
	}
	defer result.Close()
	orders, err := result.Orders(t.Context(), 1)
	require.NoError(t, err)
	defer orders.Release()
	if result.policies.trees[0].Strategy() != nil {
		states, err := result.States(t.Context(), 1, 0)
		require.NoError(t, err)
		states.Release()
		_, err = result.Explain(t.Context(), 1, 1, nil)
		require.True(t, err == nil || orders.NumRows() == 0, err)
	}
	return true
}

// mutator changes trees in ways that mostly keep their form, and so get past the parser.
type mutator struct{ *rand.Rand }

// placesIn lists where the nodes below some lie.
func placesIn(nodes []any) (places []*any) {
	for k := range nodes {
		places = append(places, &nodes[k])
		if fields, _ := nodes[k].([]any); len(fields) > 3 {
			places = append(places, placesIn(fields[3:])...)
		}
	}
	return places
}

func cloned(node any) any {
	fields, isNode := node.([]any)
	if !isNode {
		return node
	}
	fields = slices.Clone(fields)
	for k := range fields {
		fields[k] = cloned(fields[k])
	}
	return fields
}

func pick[T any](m mutator, among ...T) T { return among[m.IntN(len(among))] }

func (m mutator) mutate(globals []any) {
	places := placesIn(globals)
	place, other := pick(m, places...), cloned(*pick(m, places...))
	fields, _ := (*place).([]any)
	donor, _ := other.([]any)
	extreme := pick[any](m, 0, -1, 0.5, 64, 4096, 1e6, 1e18, -1e300, "inf", "-inf", "nan")
	number, global := []any{"number", -1, extreme}, []any{"global", -1, m.IntN(len(globals) + 1)}
	switch kind := m.IntN(10); {
	case kind == 0 || len(fields) < 3 || len(donor) < 3:
		*place = number
	case kind == 1:
		*place = other
	case kind == 2: // a field goes
		at := m.IntN(len(fields))
		*place = slices.Delete(fields, at, at+1)
	case kind == 3: // the kind, the line or the atom changes
		at := m.IntN(3)
		fields[at] = pick(m, donor[at], donor[at], extreme)
	case kind == 4:
		*place = slices.Insert(fields, 3+m.IntN(len(fields)-2), other)
	case kind == 5:
		wrapper := pick(m, []any{"unary", -1, "-"}, []any{"list", -1, nil}, []any{"block", -1, nil})
		for range pick(m, 1, 2, 450, 600) {
			*place = append(slices.Clone(wrapper), *place)
		}
	case kind == 6: // which may be the function that it is in
		*place = []any{"call", -1, nil, global, *place, other}[:4+m.IntN(3)]
	case kind == 7:
		over := []any{"call", -1, nil, []any{"builtin", -1, "range"}, pick[any](m, 3, 70, number)}
		*place = []any{"for", -1, nil, []any{"local", -1, "k"}, over, *place, 0}
	case kind == 8:
		varies := []any{"attribute", -1, "trade_size", []any{"local", -1, "m"}}
		otherwise := pick[any](m, other, number, []any{"return", -1, nil, 0})
		*place = []any{pick(m, "if", "choose"), -1, nil, varies, *place, otherwise}
	default:
		*place = []any{"binary", -1, pick(m, "*", "+", "**", "%"), *place, pick[any](m, number, other)}
	}
}

// mutated returns a strategy's code after some changes, or as it is if it is no list.
func mutated(code string, seed uint64, changes int) string {
	var globals []any
	if json.Unmarshal([]byte(code), &globals) != nil || len(globals) == 0 {
		return code
	}
	m := mutator{rand.New(rand.NewPCG(seed, 0))}
	for range changes {
		m.mutate(globals)
	}
	text, _ := json.Marshal(globals) // it holds only JSON's types
	return string(text)
}

func TestMutatedTreesRunOrAreRefused(t *testing.T) {
	const count = 600
	data := smallMarket(t)
	for _, body := range storedStrategies(t) {
		require.True(t, runsOrIsRefused(t, data, named{"strategy": body}), body["name"])
		ran := 0
		for seed := range uint64(count) {
			if runsOrIsRefused(t, data, withCode(body, mutated(body["code"].(string), seed, 1+int(seed%3)))) {
				ran++
			}
		}
		require.True(t, ran > count/20 && ran < count, "%d of the changes to %s ran", ran, body["name"])
	}
}

// FuzzStrategyCode changes the code as text, and then as a tree.
func FuzzStrategyCode(f *testing.F) {
	data, bodies := smallMarket(f), storedStrategies(f)
	for k, body := range bodies {
		f.Add(uint8(k), body["code"].(string), uint64(k), uint8(k))
	}
	f.Fuzz(func(t *testing.T, which uint8, code string, seed uint64, changes uint8) {
		runsOrIsRefused(t, data, withCode(bodies[int(which)%len(bodies)], mutated(code, seed, int(changes%8))))
	})
}

// FuzzStrategy changes all of a policy's JSON.
func FuzzStrategy(f *testing.F) {
	data, lean := smallMarket(f), storedStrategies(f)[0]
	for _, change := range []named{{}, {"lines": nil}, {"host": 1}, {"whole": []any{"edge", ""}, "required": []any{"x"}}} {
		body := withCode(lean, lean["code"].(string))["strategy"].(named)
		maps.Copy(body, change)
		text, err := json.Marshal(named{"strategy": body})
		require.NoError(f, err)
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) { runsOrIsRefused(t, data, text) })
}
