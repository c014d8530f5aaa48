package kernels

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/policy"
	"fxt/core/policy/program"
	"fxt/core/sched"
	"fxt/core/sched/lease"
	"fxt/core/sched/priority"
	"fxt/core/sim"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
	"fxt/kernels/internal/device"
)

func TestResultsAreTheSameInTheLeastMemoryThatAJobAsksFor(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		var streamed, chunked, fills int
		for seed := range *seeds {
			random, kind := simtest.NewRandom(seed), simtest.Kinds[seed%len(simtest.Kinds)]
			data := random.Market(100 + random.IntN(500)).Dataset(t)
			if seed%5 == 0 {
				data = data.Slice(data.Len()/3, data.Len())
				t.Cleanup(data.Close)
			}
			job, g := random.Job(t, kind, data, 1+random.IntN(4)), newSmallGPU(d, 1<<24)
			if seed%10 == 0 {
				job = random.Job(t, simtest.DefaultPolicy, data, 70)
			}
			beside, least := g.Needs(job)
			g.leave(t, min(least, beside+g.Takes(data)))
			out := requireIdentical(t, g, job, fmt.Sprintf("%s, seed %d", kind, seed))
			g.requireUnderCeiling(t)
			if out.Streamed {
				streamed, fills = streamed+1, fills+int(out.Outcomes[0].Fills)
			}
			chunked += min(1, out.Chunks-1)
		}
		require.Greater(t, streamed, *seeds/3)
		require.Greater(t, fills, streamed)
		require.Positive(t, chunked)
	})
}

func TestALongMarketIsStreamedWithItsAlphasOnTheHostOrOnTheDevice(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		data := syntheticDays(t, 12_000, 4)
		for seed, kind := range []simtest.Kind{simtest.DefaultPolicy, simtest.Trees} {
			job, g := simtest.NewRandom(seed).Job(t, kind, data, 2), newSmallGPU(d, 1<<24)
			simtest.SlowTimers(job, 1000)
			g.leave(t, g.Takes(data)*2/3)
			want := requireIdentical(t, g, job, string(kind))
			require.True(t, want.Streamed)

			values := tape.BytesOf(job.Alphas.Host())
			address, err := d.Alloc(int64(len(values)))
			require.NoError(t, errors.Join(err, d.Write(address, values)))
			job.Alphas = &engine.Alphas{Horizons: job.Horizons(), Device: g.ID(), Address: address}
			require.Equal(t, want, run(t, g, job))
			d.Free(address)
			g.requireUnderCeiling(t)
		}
	})
}

func TestAPositionIsClosedAtAnEarlierDaysBookWhileStreaming(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		m := simtest.NewRandom(3).Market(900)
		clear(m.Rolls)
		for i := range m.Events {
			e := &m.Events[i]
			e.TsEvent = 1_704_207_600e9 + int64(i/100)*86_400e9 + int64(i)*1e6
			if e.TsRecv = e.TsEvent; i >= 690 {
				clear(e.Asks[:])
			}
		}
		row := simtest.DefaultRow()
		row.Latency, row.FlattenAtClose = 0, 0
		job, g := simtest.NewJob(t, m.Dataset(t), row), newSmallGPU(d, 1<<24)
		job.Policies = []program.Policy{simtest.Compile(t, policy.Lots(1), 0, false)}
		_, least := g.Needs(job)
		g.leave(t, least)
		out := requireIdentical(t, g, job, "two days without a book")
		require.True(t, out.Streamed)
		require.EqualValues(t, 1, out.Outcomes[0].Trips)
	})
}

func TestChunksFillToTheTarget(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		random := simtest.NewRandom(2)
		job := random.Job(t, simtest.DefaultPolicy, random.Market(4).Dataset(t), 3000)
		for _, others := range []int64{0, 3e6} {
			g := newSmallGPU(d, 6e6)
			g.ChunkRows, g.Units, g.card.others = 512, 0, others
			require.Greater(t, requireIdentical(t, g, job, "chunked").Chunks, 1)
			require.InDelta(t, 0.78, float64(g.card.peak)/6e6, 0.02)
		}
	})
}

func TestTheLeastRecentlyUsedIdleDatasetIsEvicted(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		var sets []*market.Dataset
		for range 5 {
			sets = append(sets, syntheticDays(t, 2000, 1))
		}
		g := newSmallGPU(d, 0)
		g.card.total = 4 * g.Takes(sets[0]) // three are under the target, and four past the ceiling
		held := func() (letters string) {
			for k, data := range sets {
				if g.Holds(data) {
					letters += "abcde"[k : k+1]
				}
			}
			return letters
		}
		pin := func(k int) func() {
			_, release, err := g.Pin(t.Context(), sets[k])
			require.NoError(t, err)
			return release
		}
		defer pin(0)()
		for _, k := range []int{1, 2, 1, 3} {
			pin(k)()
		}
		require.Equal(t, "abd", held())

		release := pin(1)
		defer pin(3)()
		err := g.Upload(t.Context(), sets[4])
		require.ErrorContains(t, err, "bytes are needed")
		require.Equal(t, fault.Device, fault.KindOf(err))
		require.Equal(t, "abd", held())

		release()
		job := simtest.NewRandom(1).Job(t, simtest.DefaultPolicy, sets[2].Slice(0, 100), 2)
		defer job.Data.Close()
		g.card.total += 1 << 18
		require.False(t, requireIdentical(t, g, job, "uploaded again").Streamed)
		require.Equal(t, "acd", held())
		g.requireUnderCeiling(t)
	})
}

func TestAWindowKeepsItsRowNumbers(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		view, e := syntheticDays(t, 1000, 1).Slice(100, 1000), newTestGPU(d)
		defer view.Close()
		for range 2 {
			columns, release, err := e.Window(t.Context(), view, 300, 400)
			require.NoError(t, err)
			got := make([]int64, 100)
			require.NoError(t, d.Read(tape.BytesOf(got), columns.Local+8*300))
			require.Equal(t, view.Tape().Local[300:400], got)
			release()
			require.NoError(t, e.Upload(t.Context(), view))
		}
	})
}

func TestAJobSurvivesAnotherProcessTakingMemoryAtAnyAllocation(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		random := simtest.NewRandom(4)
		job := random.Job(t, simtest.DefaultPolicy, syntheticDays(t, 1000, 4), 2)
		simtest.SlowTimers(job, 1e5)
		want := engine.NewResults(job)
		require.NoError(t, sim.Run(t.Context(), job, want))
		for at := range 4 {
			for device, left := range map[string]int{"cuda:0": 1, "cpu": 0} {
				g, allocations := newSmallGPU(d, 1<<22), 0
				_, least := g.Needs(job)
				g.card.beforeAlloc = func() {
					if allocations++; allocations == at+1 {
						g.card.others = g.card.total - int64(left)*(g.card.total*155/1000+least)
					}
				}
				s := &sched.Scheduler{GPUs: func() ([]sched.GPU, error) { return []sched.GPU{g}, nil }}
				got := engine.NewResults(job)
				placement, err := s.Do(t.Context(), lease.Request{}, func(ctx context.Context, l lease.Lease) error {
					if l.GPU == nil {
						return sim.Run(ctx, job, got)
					}
					return l.GPU.Run(ctx, job, got)
				})
				require.NoError(t, err)
				require.Equal(t, device, placement.Device, "allocation %d", at)
				require.Equal(t, want.Outcomes, got.Outcomes)
				require.Equal(t, want.Periods, got.Periods)
			}
		}
	})
}

func TestCallsFromManyGoroutinesShareATightCard(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		g := newSmallGPU(d, 1<<20)
		s := &sched.Scheduler{GPUs: func() ([]sched.GPU, error) { return []sched.GPU{g}, nil }}
		var calls errgroup.Group
		for seed := range 8 {
			job := simtest.NewRandom(seed).Job(t, simtest.DefaultPolicy, syntheticDays(t, 1500, 3), 2)
			simtest.SlowTimers(job, 1e5)
			calls.Go(func() error {
				want, got := engine.NewResults(job), engine.NewResults(job)
				_, err := s.Run(t.Context(), "cuda", priority.Names[seed/4], job, got)
				err = errors.Join(err, sim.Run(t.Context(), job, want))
				if err == nil {
					assert.Equal(t, want.Outcomes, got.Outcomes)
				}
				return err
			})
		}
		require.NoError(t, calls.Wait())
		g.requireUnderCeiling(t)
	})
}

// With no multiprocessors, any rows count as enough to fill their warps.
func TestSpareLanesFitInTheLeastMemoryThatAJobAsksFor(t *testing.T) {
	lean := simtest.Benchmarked(t, "..")[1]
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		job, g := plainJob(t, syntheticDays(t, 2000, 2)), newSmallGPU(d, 1<<24)
		job.Policies, g.Units, g.MostBuilds = []program.Policy{simtest.CompileStrategy(t, lean, 5)}, 0, 1
		_, least := g.Needs(job)
		g.leave(t, least)
		require.Positive(t, fillsOf(requireIdentical(t, g, job, "lean")))
		g.requireUnderCeiling(t)
	})
}
