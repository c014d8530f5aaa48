package kernels

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"fxt/core/market"
	"fxt/core/policy"
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
	"fxt/kernels/internal/device"
)

// scheduledJob has rows of every kind, so that each market needs the same build.
func scheduledJob(t *testing.T, random simtest.Random, data *market.Dataset, rows int) *engine.Job {
	job := random.Job(t, simtest.DefaultPolicy, data, rows+3)
	job.Latency, job.Funding = engine.Latency{}, engine.Funding{}
	random.Schedule(job)
	build := job.Row
	job.Row = func(index int, params []float64) engine.Row {
		row := build(index, params)
		if row.QueueModel, row.Jitter, row.MaxLotsGiven = engine.RiskAverse, 0, 0; index < 3 {
			row.Stride, row.Interval = []int32{1, 2, 1}[index], []int64{0, 0, 700_000}[index]
		}
		return row
	}
	return job
}

func TestRowsWithAStrideOrAnIntervalAreIdentical(t *testing.T) {
	const horizons = 1
	policies := []program.Policy{
		simtest.Compile(t, nil, horizons, false),
		simtest.Compile(t, policy.Quote(policy.Quotes{Bid: "bid", Ask: "ask", Size: "1"}), horizons, false),
	}
	for _, s := range slices.Concat(simtest.Scheduled(t, "..")[1:], simtest.Followed(t, "..")[2:4]) {
		policies = append(policies, simtest.CompileStrategy(t, s, horizons))
	}
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		for k, p := range policies {
			t.Run(fmt.Sprint(k), func(t *testing.T) {
				t.Parallel()
				fills := 0
				for seed := range *seeds / 2 {
					makeJob := func(random simtest.Random, data *market.Dataset, rows int) *engine.Job {
						job := scheduledJob(t, random, data, rows)
						job.Policies = []program.Policy{p}
						return job
					}
					fills += requireIdenticalAtRandom(t, newGPU(d, "Test", 132), seed, makeJob)
				}
				require.Greater(t, fills, 5**seeds)
			})
		}
	})
}

func TestOnDayRunsAfterAOneSidedOpeningThoughNoDecisionIsDue(t *testing.T) {
	opens := simtest.CompileStrategy(t, simtest.Scheduled(t, "..")[0], 1)
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		for oneSided := range 40 {
			events := simtest.NewRandom(1).Market(100)
			for k := range events.Events[:oneSided] {
				clear(events.Events[k].Asks[:])
			}
			rows := []engine.Row{simtest.DefaultRow(), simtest.DefaultRow()}
			rows[0].Interval, rows[1].Stride = int64(time.Hour), 1000
			job := simtest.NewJob(t, events.Dataset(t), rows...)
			job.Policies = []program.Policy{opens}
			simtest.JoinSegments(job)
			for _, outcome := range run(t, newGPU(d, "Test", 132), job).Outcomes {
				require.EqualValues(t, 1, outcome.Orders, "%d one-sided books", oneSided)
			}
		}
	})
}
