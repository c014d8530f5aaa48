package kernels

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/policy"
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
	"fxt/kernels/internal/device"
)

// waitingJob has rows whose orders take from no events to thousands, on a market whose levels seldom fall.
func waitingJob(t *testing.T, seed int, p program.Policy) *engine.Job {
	random, rows := simtest.NewRandom(seed), make([]engine.Row, 12)
	for k := range rows {
		rows[k] = simtest.DefaultRow()
		rows[k].Latency, rows[k].ResponseLatency = int64(k/2*k*k*k)*3e5, int64(k%4/3*k*k)*2e7
		rows[k].Threshold, rows[k].MinLots, rows[k].FlattenAtClose = 0.1+float64(k%5)/5, float64(1+k%3), int32(seed%2)
	}
	job := simtest.NewJob(t, random.QuietMarket(6000).Dataset(t), rows...)
	job.Policies, job.Alphas = []program.Policy{p}, engine.AlphasOf(random.Alphas(job.Events(), 5), 5)
	simtest.JoinSegments(job)
	if seed%4 == 3 {
		random.AddFunding(job)
	}
	return job
}

func TestTakersAreIdenticalOverLongWaits(t *testing.T) {
	bands := simtest.Benchmarked(t, "..")[0]
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		rare := policy.Target("where(alpha[0] > 0.99, 40, where(alpha[0] < 0.01, -40, position))")
		for name, c := range map[string]struct {
			policy program.Policy
			units  int
		}{
			"alone":             {simtest.Compile(t, nil, 5, false), 132},
			"alone, and seldom": {simtest.Compile(t, rare, 5, false), 132},
			"eight to a warp":   {simtest.Compile(t, nil, 5, false), 0},
			"in step":           {simtest.CompileStrategy(t, bands, 5), 0},
		} {
			fills := 0
			for seed := range 8 {
				job, g := waitingJob(t, seed, c.policy), newGPU(d, "Test", c.units)
				g.Separate = seed < 4
				fills += fillsOf(requireIdentical(t, g, job, fmt.Sprint(name, ", seed ", seed)))
			}
			require.Greater(t, fills, 500, name)
		}
	})
}
