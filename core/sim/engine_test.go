package sim_test

import (
	"context"
	"flag"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/policy"
	"fxt/core/progress"
	"fxt/core/sim"
	"fxt/core/synth"
	"fxt/internal/engine"
	"fxt/internal/simtest"
	"fxt/internal/vm"
)

var seeds = flag.Int("seeds", 150, "random jobs of each kind")

func requireSameAsReference(t *testing.T, job *engine.Job, name string) {
	want, got := engine.NewResults(job), engine.NewResults(job)
	require.NoError(t, sim.Reference(t.Context(), job, want))
	require.NoError(t, sim.Run(t.Context(), job, got))
	for row := range want.Outcomes {
		require.Equal(t, want.Outcomes[row], got.Outcomes[row], "%s, row %d", name, row)
	}
	require.Equal(t, want, got, name)
}

func TestSkippingEventsChangesNothing(t *testing.T) {
	for _, kind := range simtest.Kinds {
		for seed := range *seeds {
			t.Run(fmt.Sprint(kind, " ", seed), func(t *testing.T) { // which frees each market in turn
				random := simtest.NewRandom(seed)
				data := random.Market(1 + random.IntN(1500)).Dataset(t)
				if seed%3 == 0 {
					data = data.Slice(data.Len()/3, data.Len())
					t.Cleanup(data.Close)
				}
				job := random.Job(t, kind, data, 8)
				if seed%2 == 0 {
					simtest.JoinSegments(job)
				}
				// A relay needs a leg for each row.
				defer sim.Cut(1+random.IntN(2*data.Len()), 1+random.IntN(1+data.Len()/8), random.IntN(2)*job.Rows)()
				requireSameAsReference(t, job, t.Name())
			})
		}
	}
}

// Only a long market has several windows, and segments with several tiles of extremes.
func TestSkippingChangesNothingOnALongMarket(t *testing.T) {
	data, err := synth.Generate(t.Context(), synth.Options{Events: 150_001, Days: 2, Seed: 1, Edge: 1})
	require.NoError(t, err)
	t.Cleanup(data.Close)
	for seed, kind := range simtest.Kinds {
		if kind != simtest.Scripts {
			job := simtest.NewRandom(seed).Job(t, kind, data, 6)
			for _, relayRows := range []int{0, job.Rows} {
				restore := sim.Cut(1<<14, 1<<12, relayRows)
				requireSameAsReference(t, job, string(kind))
				restore()
			}
		}
	}
}

func TestRowsPastOneBatchKeepTheirPlaces(t *testing.T) {
	random := simtest.NewRandom(1)
	requireSameAsReference(t, random.Job(t, simtest.Mixed, random.Market(40).Dataset(t), 4100), "many rows")
}

func TestProgressEndsAtTheTotalAndCancellingStopsARun(t *testing.T) {
	random := simtest.NewRandom(1)
	job := random.Job(t, simtest.Mixed, random.Market(3000).Dataset(t), 21)
	for _, relayRows := range []int{0, job.Rows} {
		restore := sim.Cut(100, 100, relayRows)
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
			if err := sim.Run(ctx, job, engine.NewResults(job)); stopAt < whole {
				require.ErrorIs(t, err, context.Canceled)
				require.Less(t, reached, whole)
			} else {
				require.NoError(t, err)
				require.Equal(t, whole, reached)
			}
			cancel()
		}
		restore()
	}
}

func BenchmarkRun(b *testing.B) {
	data, err := synth.Generate(b.Context(), synth.Options{Events: 1_000_000, Days: 1, Edge: 1})
	require.NoError(b, err)
	b.Cleanup(data.Close)
	for _, workload := range []struct {
		name    string
		rows    int
		program vm.Program
	}{
		{"one", 1, vm.Default(5)},
		{"grid", 64, vm.Default(5)},
		{"expression", 4, simtest.Compile(b, policy.Target("where(open_pnl_usd < -50, 0, intent[4])"), 5)},
		{"maker", 8, simtest.Compile(b, policy.Quote(policy.Quotes{Bid: "bid", Ask: "ask", Size: "1"}), 5)},
	} {
		b.Run(workload.name, func(b *testing.B) {
			rows := make([]engine.Row, workload.rows)
			for k := range rows {
				rows[k] = simtest.DefaultRow()
				rows[k].Threshold, rows[k].Latency, rows[k].ResponseLatency = 0.1+0.6*float64(k)/float64(len(rows)), 3e6, 3e6
			}
			job := simtest.NewJob(b, data, rows...)
			job.Programs, job.Alphas = []vm.Program{workload.program}, engine.Imbalance(&job.Tape().Tape)
			for b.Loop() {
				require.NoError(b, sim.Run(b.Context(), job, engine.NewResults(job)))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(rows)*data.Len()), "ns/event")
		})
	}
}
