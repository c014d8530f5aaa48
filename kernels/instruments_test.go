package kernels

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/policy/program"
	"fxt/core/portfolio"
	"fxt/core/sim"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
	"fxt/kernels/internal/device"
)

func TestSeveralInstrumentsAreIdenticalOnRandomJobs(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		var fills atomic.Int64
		t.Cleanup(func() { require.Greater(t, fills.Load(), int64(20**seeds)) })
		for instruments := 2; instruments <= program.MaxInstruments; instruments++ {
			for k, s := range simtest.JointStrategies(t, "..", max(1, *seeds/(6*instruments)), instruments) {
				t.Run(fmt.Sprint(instruments, " ", k), func(t *testing.T) {
					t.Parallel()
					random, g := simtest.NewRandom(100*instruments+k), newGPU(d, "Test", 132)
					job := random.JointJob(t, s, instruments, 1500, 12)
					for cut := range 3 {
						g.Units, g.LeastDayEvents, g.Separate = cut%2, 1, cut == 0
						if cut == 2 {
							g.LaunchTime, g.LaunchEvents = 0, 1+random.Int64N(300)
						}
						fills.Add(int64(fillsOf(requireIdentical(t, g, job, t.Name()))))
					}
				})
			}
		}
	})
}

func TestPortfoliosAreIdenticalOnRandomJobs(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		fills := 0
		for seed := range *seeds / 2 {
			random, g := simtest.NewRandom(seed), newTestGPU(d)
			g.Units, g.LeastDayEvents, g.LoggedPerRow, g.Separate = seed%2, 1, []int{1, 64}[seed/2%2], true
			var parts []*engine.Job
			for range 2 + random.IntN(3) {
				parts = append(parts, random.Job(t, simtest.Kinds[seed%len(simtest.Kinds)], random.Market(400).Dataset(t), 5))
			}
			p, err := portfolio.New(parts)
			require.NoError(t, err)
			shape := &engine.Job{Plan: p.Plan, Rows: 5}
			want, got := engine.NewResults(shape), engine.NewResults(shape)
			require.NoError(t, p.Run(t.Context(), sim.Reference, want))
			require.NoError(t, p.Run(t.Context(), g.Run, got))
			require.Equal(t, want.Outcomes, got.Outcomes, seed)
			require.True(t, slices.Equal(want.Periods, got.Periods), seed)
			fills += fillsOf(got)
		}
		require.Greater(t, fills, 20**seeds)
	})
}
