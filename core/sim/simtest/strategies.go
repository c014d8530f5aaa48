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

// Strategies returns the first so many of tests/random_strategies.py.
func Strategies(t testing.TB, root string, count int) []*strategy.Strategy {
	return printedBy(t, root, filepath.Join(root, "tests", "random_strategies.py"), fmt.Sprint(count))
}

// Followed returns those of tests/followed_strategies.py.
func Followed(t testing.TB, root string) []*strategy.Strategy {
	return printedBy(t, root, filepath.Join(root, "tests", "followed_strategies.py"))
}

// Scheduled returns those of tests/scheduled_strategies.py.
func Scheduled(t testing.TB, root string) []*strategy.Strategy {
	return printedBy(t, root, filepath.Join(root, "tests", "scheduled_strategies.py"))
}

// OfQueues returns the strategy and the agent of tests/queue_strategies.py.
func OfQueues(t testing.TB, root string) (hedged, agent *strategy.Strategy) {
	both := printedBy(t, root, filepath.Join(root, "tests", "queue_strategies.py"))
	return both[0], both[1]
}

// Benchmarked returns the strategies of the workloads bands, lean and ladder.
func Benchmarked(t testing.TB, root string) []*strategy.Strategy {
	const program = `import json, sys
sys.path.append(sys.argv[1])
from bench.strategies import Bands, Lean
print(json.dumps([s.to_tree() for s in (Bands(), Lean(), Lean(levels=5))]))`
	return printedBy(t, root, "-c", program, root)
}

// Recipes returns the cookbook's strategies of some names.
func Recipes(t testing.TB, root string, names ...string) []*strategy.Strategy {
	const program = `import json, sys
sys.path.append(sys.argv[1])
from bench.recipes import recipe
print(json.dumps([recipe(name).to_tree() for name in sys.argv[2:]]))`
	return printedBy(t, root, append([]string{"-c", program, root}, names...)...)
}

// printedBy runs Python, and skips the test unless one has fxt: that of `make install` in the checkout at root, or else
// the one on the PATH.
func printedBy(t testing.TB, root string, arguments ...string) (strategies []*strategy.Strategy) {
	python := filepath.Join(root, ".venv", "bin", "python")
	if _, err := os.Stat(python); err != nil {
		if python = "python3"; exec.Command(python, "-c", "import fxt").Run() != nil {
			t.Skip("needs the Python package; run `make install`")
		}
	}
	command := exec.Command(python, arguments...)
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
	job.Policies = []program.Policy{CompileStrategy(t, s, job.Horizons())}
	return job
}

// CompileStrategy is Compile for a strategy.
func CompileStrategy(t testing.TB, s *strategy.Strategy, horizons int, instruments ...string) program.Policy {
	compiled, err := new(strategy.Cache).Compile(s, strategy.Scope{
		Horizons: horizons, Columns: []string{"regime", "score"}, Params: []string{"width"}, Instruments: instruments,
		Values: func(string) []float64 { return []float64{0, 1, 2} },
	})
	require.NoError(t, err)
	return compiled.Policy
}
