package sim_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/policy"
	"fxt/core/policy/program"
	"fxt/core/progress"
	"fxt/core/sim"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
	"fxt/core/synth"
)

var seeds = flag.Int("seeds", 150, "random jobs of each kind")

// requireSameAsReference returns the number of fills that it compared.
func requireSameAsReference(t *testing.T, job *engine.Job, windowEvents int, name string) (fills int64) {
	want := engine.NewResults(job)
	require.NoError(t, sim.Reference(t.Context(), job, want))
	for _, compiles := range []bool{true, false} {
		got := engine.NewResults(job)
		require.NoError(t, sim.RunIn(t.Context(), job, got, windowEvents, compiles))
		for row := range want.Outcomes {
			require.Equal(t, want.Outcomes[row], got.Outcomes[row], "%s, row %d", name, row)
		}
		require.Equal(t, want, got, name)
	}
	for _, outcome := range want.Outcomes {
		fills += outcome.Fills
	}
	return fills
}

func TestSkippingCompilingAndDaysSideBySideChangeNothing(t *testing.T) {
	for _, kind := range simtest.Kinds {
		var fills int64
		for seed := range *seeds {
			t.Run(fmt.Sprint(kind, " ", seed), func(t *testing.T) { // which frees each market before the next
				random := simtest.NewRandom(seed)
				data := random.AnyMarket(1 + random.IntN(1500)).Dataset(t)
				if seed%3 == 0 {
					data = data.Slice(data.Len()/3, data.Len())
					t.Cleanup(data.Close)
				}
				job := random.Job(t, kind, data, []int{1, 2, 8}[random.IntN(3)])
				if seed%2 == 0 {
					simtest.JoinSegments(job)
				}
				fills += requireSameAsReference(t, job, 1+random.IntN(2*data.Len()), t.Name())
			})
		}
		require.Greater(t, fills, int64(20**seeds), kind)
	}
}

func TestFollowingAndCompilingChangeNothingForStrategies(t *testing.T) {
	var fills int64
	for seed, s := range simtest.Strategies(t, "../..", 2**seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := simtest.NewRandom(seed)
			data := random.AnyMarket(1 + random.IntN(1000)).Dataset(t)
			job := random.StrategyJob(t, s, data, []int{1, 2, 8}[random.IntN(3)])
			if seed%2 == 0 {
				simtest.JoinSegments(job)
			}
			fills += requireSameAsReference(t, job, 1+random.IntN(2*data.Len()), t.Name())
		})
	}
	require.Greater(t, fills, int64(40**seeds))
}

func TestFollowingSeriesQueuesAndThePastChangesNothing(t *testing.T) {
	for k, s := range simtest.Followed(t, "../..") {
		var fills int64
		for seed := range *seeds / 3 {
			t.Run(fmt.Sprint(k, " ", seed), func(t *testing.T) {
				random := simtest.NewRandom(seed)
				job := random.StrategyJob(t, s, random.AnyMarket(1200).Dataset(t), 11)
				other := job.Policies[0] // which shares the program, but not the inputs
				other.Horizons[0] = uint8(job.Horizons() - 1)
				job.Policies = append(job.Policies, other)
				rowOf := job.Row
				job.Row = func(index int, params []float64) engine.Row {
					row := rowOf(index, params)
					row.Policy = int32(index % 3 / 2 * (seed % 2)) // rows of one policy share their common values
					return row
				}
				fills += requireSameAsReference(t, job, 1+random.IntN(300), t.Name())
			})
		}
		require.Greater(t, fills, int64(100**seeds), k)
	}
}

func TestSkippingAndReplayingChangeNothingForSeveralInstruments(t *testing.T) {
	for instruments := 2; instruments <= program.MaxInstruments; instruments++ {
		var fills int64
		for seed, s := range simtest.JointStrategies(t, "../..", *seeds/instruments, instruments) {
			t.Run(fmt.Sprint(instruments, " ", seed), func(t *testing.T) {
				random := simtest.NewRandom(seed + 1000*instruments)
				job := random.JointJob(t, s, instruments, []int{200, 2000}[seed%2], []int{1, 2, 8}[random.IntN(3)])
				fills += requireSameAsReference(t, job, 1+random.IntN(2*job.Events()), t.Name())

				out := engine.NewResults(job)
				require.NoError(t, sim.Run(t.Context(), job, out))
				trace, err := sim.Replay(t.Context(), job, 0, []int{job.Events() - 1})
				require.NoError(t, err)
				require.Equal(t, out.Outcomes[0], trace.Outcome)
				var pnl, ownFills int64
				for _, part := range trace.Parts {
					pnl, ownFills = pnl+part.Outcome.Pnl, ownFills+int64(len(part.Fills))
				}
				if trace.Outcome.Status == engine.Complete {
					require.Equal(t, []int64{pnl, 2 * pnl, ownFills},
						[]int64{trace.Outcome.Pnl, trace.Outcome.TwiceGain, trace.Outcome.Fills})
				}
			})
		}
		require.Greater(t, fills, int64(10**seeds), instruments)
	}
}

func TestSkippingChangesNothingOnALongMarket(t *testing.T) {
	data, err := synth.Generate(t.Context(), synth.Options{Events: 100_001, Days: 2, Seed: 1, Edge: 1})
	require.NoError(t, err)
	t.Cleanup(data.Close)
	for seed, kind := range simtest.Kinds {
		job := simtest.NewRandom(seed).Job(t, kind, data, 6)
		simtest.SlowTimers(job, 1000)
		require.Positive(t, requireSameAsReference(t, job, data.Len(), string(kind)))
	}
	for k, s := range simtest.Benchmarked(t, "../..") {
		rows := slices.Repeat([]engine.Row{simtest.DefaultRow()}, 11) // more than a series has lanes
		rows[1].Latency, rows[2].QueueModel = 2e9, engine.Proportional
		job := simtest.NewJob(t, data, rows...)
		job.Policies = []program.Policy{simtest.CompileStrategy(t, s, 5)}
		job.Alphas = engine.Imbalance(&job.Tape().Tape)
		require.Positive(t, requireSameAsReference(t, job, data.Len(), fmt.Sprint("strategy ", k)))
	}
}

func TestRowsPastOneBatchKeepTheirPlaces(t *testing.T) {
	random := simtest.NewRandom(1)
	requireSameAsReference(t, random.Job(t, simtest.Mixed, random.Market(40).Dataset(t), 4100), 40, "many rows")
}

func TestProgressEndsAtTheTotalAndCancellingStopsARun(t *testing.T) {
	random := simtest.NewRandom(1)
	job := random.Job(t, simtest.Mixed, random.Market(3000).Dataset(t), 21)
	whole := int64(job.Rows * job.Data.Len())
	for _, stopAt := range []int64{whole / 10, whole + 1} {
		var mu sync.Mutex
		var reached int64
		ctx, cancel := context.WithCancel(t.Context())
		ctx = progress.WithListener(ctx, progress.Listener{Advance: func(_ string, done, _ int64) {
			mu.Lock()
			defer mu.Unlock()
			if reached = max(reached, done); done >= stopAt {
				cancel()
			}
		}})
		if err := sim.RunIn(ctx, job, engine.NewResults(job), 100, true); stopAt < whole {
			require.ErrorIs(t, err, context.Canceled)
			require.Less(t, reached, whole)
		} else {
			require.NoError(t, err)
			require.Equal(t, whole, reached)
		}
		cancel()
	}
}

func BenchmarkRun(b *testing.B) {
	data, err := synth.Generate(b.Context(), synth.Options{Events: 1_000_000, Days: 1, Edge: 1})
	require.NoError(b, err)
	b.Cleanup(data.Close)
	for _, workload := range []struct {
		name   string
		rows   int
		policy *policy.Policy
	}{
		{"one", 1, nil},
		{"grid", 64, nil},
		{"expression", 4, policy.Target("where(open_pnl_usd < -50, 0, intent[4])")},
		{"maker", 8, policy.Quote(policy.Quotes{Bid: "bid", Ask: "ask", Size: "1"})},
	} {
		b.Run(workload.name, func(b *testing.B) {
			rows := make([]engine.Row, workload.rows)
			for k := range rows {
				rows[k] = simtest.DefaultRow()
				rows[k].Threshold, rows[k].Latency, rows[k].ResponseLatency = 0.1+0.6*float64(k)/float64(len(rows)), 3e6, 3e6
			}
			job := simtest.NewJob(b, data, rows...)
			job.Policies = []program.Policy{simtest.Compile(b, workload.policy, 5, false)}
			job.Alphas = engine.Imbalance(&job.Tape().Tape)
			for b.Loop() {
				require.NoError(b, sim.Run(b.Context(), job, engine.NewResults(job)))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(rows)*data.Len()), "ns/event")
		})
	}
}
