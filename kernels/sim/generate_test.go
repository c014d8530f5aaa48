package sim

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/policy"
	"fxt/core/policy/program"
	"fxt/core/policy/strategy"
	"fxt/core/sim/engine"
)

const hostile = "\"';*/ }\n#include <hostile>\n/* \\ %s\x00"

// sourceOf returns the C++ of a stored strategy, after its own names and text have been given an ending.
func sourceOf(t *testing.T, tree any, ending string) (string, *strategy.Compiled) {
	p, err := policy.FromValue(tree)
	require.NoError(t, err)
	s := p.Strategy()
	s.Name += ending
	for _, name := range s.ParamNames() {
		value := s.Params[name]
		delete(s.Params, name)
		s.Params[name+ending] = value
	}
	for k := range s.Lines {
		s.Lines[k].File += ending
		s.Lines[k].Text += ending
	}
	escaped, err := json.Marshal(ending)
	require.NoError(t, err)
	// These are its classes, methods, parameters, state, locals, strings and column.
	own := regexp.MustCompile(`"(Lean|Ladder|Stateful|Ema|clip|size|window|edge|levels|side|fills|trend|seen|value|` +
		`move|near|self|m|buy|sell|regime)"`)
	s.Code = own.ReplaceAllStringFunc(s.Code, func(name string) string { return name[:len(name)-1] + string(escaped[1:]) })

	compiled, err := new(strategy.Cache).Compile(s, strategy.Scope{Horizons: 1, Columns: []string{"regime" + ending}})
	require.NoError(t, err)
	job := &engine.Job{Plan: &engine.Plan{}, Policies: []program.Policy{compiled.Policy}, Rows: 1}
	job.Row = func(int, []float64) engine.Row { return engine.Row{} }
	kernel := NewLauncher(nil, 1).link(job).builds[compiled.Program].kernel()
	return kernel.Name + kernel.Source, compiled
}

func TestAStrategysNamesAndTextNeverReachTheSource(t *testing.T) {
	text, err := os.ReadFile("../../core/backtest/testdata/strategies-1.json")
	require.NoError(t, err)
	var trees []any
	require.NoError(t, json.Unmarshal(text, &trees))
	var shown []string
	for _, tree := range trees {
		plain, _ := sourceOf(t, tree, "")
		source, compiled := sourceOf(t, tree, hostile)
		require.Contains(t, source, "frame.store(")
		require.Equal(t, plain, source)
		shown = append(shown, compiled.Shown...)
	}
	// They do get as far as the program.
	require.Subset(t, shown, []string{"fills" + hostile, fmt.Sprintf("column(%q)", "regime"+hostile)})
	require.Contains(t, strings.Join(shown, " "), "trend"+hostile+".value"+hostile)
}
