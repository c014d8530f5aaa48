package kernels

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/market"
	"fxt/core/policy"
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
	"fxt/kernels/internal/device"
)

// Other random jobs have these only now and then.
func TestRecordedLatencyAndFundingAreIdenticalOnRandomJobs(t *testing.T) {
	strategies := simtest.Strategies(t, "..", max(1, *seeds/10))
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		var fills atomic.Int64
		t.Cleanup(func() { require.Greater(t, fills.Load(), int64(50**seeds)) })
		compare := func(name string, newGPU func() *gpu, markets int, makeJob jobMaker) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				for seed := range markets {
					fills.Add(int64(requireIdenticalAtRandom(t, newGPU(), 500+seed,
						func(random simtest.Random, data *market.Dataset, rows int) *engine.Job {
							job := makeJob(random, data, rows)
							random.AddLatency(job)
							random.AddFunding(job)
							return job
						})))
				}
			})
		}
		interpreting, compiling := func() *gpu { return newTestGPU(d) }, func() *gpu { return newGPU(d, "Test", 132) }
		for _, kind := range []simtest.Kind{simtest.Mixed, simtest.Scripts} {
			compare(string(kind), interpreting, *seeds, func(random simtest.Random, data *market.Dataset, rows int) *engine.Job {
				return random.Job(t, kind, data, rows)
			})
		}
		compare("reads its P&L", compiling, 3, func(random simtest.Random, data *market.Dataset, rows int) *engine.Job {
			job := random.Job(t, simtest.DefaultPolicy, data, rows)
			job.Policies = []program.Policy{simtest.Compile(t, policy.Target("2 + sign(day_pnl_usd)"), job.Horizons(), false)}
			return job
		})
		for k, s := range strategies {
			compare(fmt.Sprint(k), compiling, 3, func(random simtest.Random, data *market.Dataset, rows int) *engine.Job {
				return random.StrategyJob(t, s, data, rows)
			})
		}
	})
}
