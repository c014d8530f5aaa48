package kernels

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/policy/program"
	"fxt/core/policy/strategy"
	"fxt/core/sim/simtest"
	"fxt/kernels/internal/device"
)

func TestExactQueuesAreIdenticalOnRandomJobs(t *testing.T) {
	readers := slices.DeleteFunc(simtest.Strategies(t, "..", 60), func(s *strategy.Strategy) bool {
		return simtest.CompileStrategy(t, s, 8).Count(program.VarQueueAhead) == 0
	})
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		fills := 0
		for seed := range *seeds / 4 {
			random := simtest.NewRandom(seed)
			data := random.OrderMarket(1000).Dataset(t)
			for _, kind := range []simtest.Kind{simtest.Quotes, simtest.Scripts} {
				fills += fillsOf(requireIdentical(t, newTestGPU(d), random.Job(t, kind, data, 8), fmt.Sprint(kind, " ", seed)))
			}
			job := random.StrategyJob(t, readers[seed%3], data, 12)
			fills += fillsOf(requireIdentical(t, newGPU(d, "Test", 132), job, fmt.Sprint("strategy ", seed)))
		}
		require.Greater(t, fills, 20**seeds)
	})
}
