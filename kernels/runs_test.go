package kernels

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/market"
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
	"fxt/kernels/internal/device"
)

// plainJob has rows whose build needs no options, and so moves all its queues ahead.
func plainJob(t *testing.T, data *market.Dataset) *engine.Job {
	rows := make([]engine.Row, 12)
	for k := range rows {
		rows[k] = simtest.DefaultRow()
		rows[k].Latency, rows[k].ResponseLatency, rows[k].MaxLotsGiven = int64(k*k)*5e5, int64(k%3)*1e6, 0
	}
	job := simtest.NewJob(t, data, rows...)
	job.Alphas = engine.Imbalance(&job.Tape().Tape)
	return job
}

func TestQueuesAreIdenticalOverLongRuns(t *testing.T) {
	strategies := append(simtest.Benchmarked(t, "..")[1:], simtest.Recipes(t, "..", "QueueMaker", "GridMaker")...)
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		for k, s := range strategies {
			fills, policies := 0, []program.Policy{simtest.CompileStrategy(t, s, 5)}
			for seed := range 6 {
				job := plainJob(t, simtest.NewRandom(seed).QuietMarket(4000).Dataset(t))
				job.Policies = policies
				fills += fillsOf(requireIdentical(t, newGPU(d, "Test", 0), job, fmt.Sprint("strategy ", k, ", seed ", seed)))
			}
			require.Greater(t, fills, 200, k)
		}
	})
}

func TestQueuesOfSeveralInstrumentsAreIdenticalOverLongRuns(t *testing.T) {
	hedged := simtest.Recipes(t, "..", "Hedged")[0]
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		fills := 0
		for seed := range 6 {
			random := simtest.NewRandom(seed)
			perp, spot := plainJob(t, random.QuietMarket(4000).Dataset(t)), plainJob(t, random.Market(4000).Dataset(t))
			job := simtest.Join(t, hedged, []string{"perp", "spot"}, perp, spot)
			fills += fillsOf(requireIdentical(t, newGPU(d, "Test", 0), job, fmt.Sprint("seed ", seed)))
		}
		require.Greater(t, fills, 200)
	})
}

// With no multiprocessors the rows count as filling the device, and go in step.
func TestATakerIsIdenticalInStepAndInASearch(t *testing.T) {
	network := simtest.Recipes(t, "..", "Network")[0]
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		job := plainJob(t, syntheticDays(t, 12_000, 2))
		job.Policies = []program.Policy{simtest.CompileStrategy(t, network, 5)}
		for units := range 2 {
			require.Greater(t, fillsOf(requireIdentical(t, newGPU(d, "Test", units), job, fmt.Sprint(units))), job.Rows)
		}
	})
}
