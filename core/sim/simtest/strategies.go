package simtest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/market"
	"fxt/core/policy"
	"fxt/core/policy/program"
	"fxt/core/policy/strategy"
	"fxt/core/sim/engine"
)

// Strategies returns the first so many of tests/random_strategies.py. It skips the test unless a Python has fxt: that
// of `make install` in the checkout at root, or else the one on the PATH.
func Strategies(t testing.TB, root string, count int) (strategies []*strategy.Strategy) {
	python := filepath.Join(root, ".venv", "bin", "python")
	if _, err := os.Stat(python); err != nil {
		if python = "python3"; exec.Command(python, "-c", "import fxt").Run() != nil {
			t.Skip("needs the Python package; run `make install`")
		}
	}
	command := exec.Command(python, filepath.Join(root, "tests", "random_strategies.py"), fmt.Sprint(count))
	command.Stderr = os.Stderr
	text, err := command.Output()
	require.NoError(t, err)
	var trees []any
	require.NoError(t, json.Unmarshal(text, &trees))
	for _, tree := range trees {
		p, err := policy.FromValue(tree)
		require.NoError(t, err)
		strategies = append(strategies, p.Strategy())
	}
	return strategies
}

// StrategyJob returns random rows of one of those over a dataset.
func (r Random) StrategyJob(t testing.TB, s *strategy.Strategy, data *market.Dataset, rowCount int) *engine.Job {
	job := r.Job(t, DefaultPolicy, data, rowCount)
	compiled, err := new(strategy.Cache).Compile(s, strategy.Scope{
		Horizons: job.Horizons(), Columns: []string{"regime", "score"}, Params: []string{"width"},
		Values: func(string) []float64 { return []float64{0, 1, 2} },
	})
	require.NoError(t, err)
	job.Policies = []program.Policy{compiled.Policy}
	return job
}
