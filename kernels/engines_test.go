package kernels

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"fxt/core/market"
	"fxt/core/policy"
	"fxt/core/progress"
	"fxt/core/sim"
	"fxt/core/synth"
	"fxt/internal/engine"
	"fxt/internal/simtest"
	"fxt/internal/vm"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/launch"
	"fxt/kernels/internal/source"
)

var seeds = flag.Int("seeds", 40, "random jobs of each kind")

// onEachDevice runs a test on the host build of the kernels, and on a GPU.
func onEachDevice(t *testing.T, test func(t *testing.T, driver launch.Driver)) {
	t.Run("host", func(t *testing.T) {
		t.Parallel()
		host := &source.Host{}
		t.Cleanup(func() { require.Zero(t, host.Allocated(), "device memory leaked") })
		test(t, host)
	})
	t.Run("gpu", func(t *testing.T) { test(t, firstGPU(t)) })
}

func firstGPU(t *testing.T) *gpu {
	gpus, err := GPUs()
	if err != nil && os.Getenv("FXT_REQUIRE_GPU") == "" {
		t.Skip("needs a GPU: ", err)
	}
	require.NoError(t, err)
	return gpus[0].(*gpu)
}

func run(t *testing.T, e engine.Engine, job *engine.Job) *engine.Results {
	out := engine.NewResults(job)
	require.NoError(t, e.Run(t.Context(), job, out))
	return out
}

// requireIdentical compares with the Go engine, and returns the kernels' results.
func requireIdentical(t *testing.T, e engine.Engine, job *engine.Job, name string) *engine.Results {
	want, got := engine.NewResults(job), run(t, e, job)
	require.NoError(t, sim.Reference(t.Context(), job, want))
	for row := range want.Outcomes {
		settings := job.Row(row, make([]float64, 1))
		require.Equal(t, want.Outcomes[row], got.Outcomes[row], "%s, row %d: %+v", name, row, settings)
	}
	require.Equal(t, want.Periods, got.Periods, name)
	require.Equal(t, want.KellyCaps, got.KellyCaps, name)
	return got
}

func TestWorkedCases(t *testing.T) {
	onEachDevice(t, func(t *testing.T, driver launch.Driver) {
		for _, c := range simtest.Cases(t, "..") {
			var digest uint64
			for _, fill := range c.Fills {
				digest = fill.Digest(digest)
			}
			// With no units to spread over, a row goes to the variant that many rows would.
			for _, units := range []int{0, 1} {
				e := launch.NewEngine(driver)
				e.Units = units
				out := requireIdentical(t, e, c.Job, c.Name)
				require.Zero(t, out.Reruns, c.Name)
				require.EqualValues(t, len(c.Fills), out.Outcomes[0].Fills, c.Name)
				require.Equal(t, digest, out.Outcomes[0].FillDigest, c.Name)
			}
		}
	})
}

func TestEnginesAreIdenticalOnRandomJobs(t *testing.T) {
	onEachDevice(t, func(t *testing.T, driver launch.Driver) {
		for _, kind := range simtest.Kinds {
			var rows, reruns, fills int
			for seed := range *seeds {
				random := simtest.NewRandom(seed)
				data := random.Market(1 + random.IntN(700)).Dataset(t)
				if seed%3 == 0 {
					data = data.Slice(data.Len()/3, data.Len())
					t.Cleanup(data.Close)
				}
				job := random.Job(t, kind, data, 1+random.IntN(12))
				if random.IntN(2) == 0 {
					simtest.JoinSegments(job)
				}
				e := launch.NewEngine(driver)
				e.ChunkRows, e.Units = 3+random.IntN(20), random.IntN(3)/2
				e.Separate = seed%2 == 0
				out := requireIdentical(t, e, job, fmt.Sprintf("%s, seed %d", kind, seed))
				rows, reruns = rows+job.Rows, reruns+out.Reruns
				for _, outcome := range out.Outcomes {
					fills += int(outcome.Fills)
				}
			}
			t.Logf("%s: %d rows, %d rerun in Go, %d fills", kind, rows, reruns, fills)
			require.Less(t, reruns, max(rows/4, 20), "the Go engine was too often compared with itself")
			require.Greater(t, fills, 2*rows)
		}
	})
}

// A sheet lists neither prices far from the best nor sizes past 31 bits.
func TestRestingOrdersAreIdenticalOnWideAndDeepBooks(t *testing.T) {
	onEachDevice(t, func(t *testing.T, driver launch.Driver) {
		for seed := range *seeds / 2 {
			random := simtest.NewRandom(seed)
			events := random.Market(700)
			wider, deeper := []int64{1, 7, 20}[seed%3], []uint32{1, math.MaxUint32 / 11}[seed%2]
			for k := range events.Events {
				e := &events.Events[k]
				e.Price, e.Size = e.Price*wider, e.Size*deeper
				for depth := range market.MaxDepth {
					for _, level := range []*market.Level{&e.Bids[depth], &e.Asks[depth]} {
						level.Price, level.Size = level.Price*wider, level.Size*deeper
					}
				}
			}
			data := events.Dataset(t)
			for _, kind := range []simtest.Kind{simtest.Quotes, simtest.Scripts} {
				requireIdentical(t, launch.NewEngine(driver), random.Job(t, kind, data, 8), fmt.Sprint(kind, " ", seed))
			}
		}
	})
}

// Only a long market has segments that hold many blocks, and several launches.
func TestEnginesAreIdenticalOnALongMarket(t *testing.T) {
	onEachDevice(t, func(t *testing.T, driver launch.Driver) {
		data, err := synth.Generate(t.Context(), synth.Options{Events: 40_000, Days: 2, Seed: 1, Edge: 1})
		require.NoError(t, err)
		t.Cleanup(data.Close)
		for seed, kind := range []simtest.Kind{simtest.DefaultPolicy, simtest.DefaultPolicy, simtest.Mixed} {
			e := launch.NewEngine(driver)
			e.Units, e.Separate = seed%2, true
			requireIdentical(t, e, simtest.NewRandom(seed).Job(t, kind, data, 8), string(kind))
		}
	})
}

// Prospects reach over blocks, segments and launches, and a warp has those of one kind of queue.
func TestMakersAtTheTouchAreIdenticalInEveryKindOfQueue(t *testing.T) {
	onEachDevice(t, func(t *testing.T, driver launch.Driver) {
		data, err := synth.Generate(t.Context(), synth.Options{Events: 12_000, Days: 2, Seed: 2, Edge: 1})
		require.NoError(t, err)
		t.Cleanup(data.Close)
		var rows []engine.Row
		for k := range 9 {
			row := simtest.DefaultRow()
			row.QueueModel, row.QueuePower, row.Latency = engine.QueueModel(k%3), int32(1+k/3), int64(k%4)*1e6
			rows = append(rows, row)
		}
		job := simtest.NewJob(t, data, rows...)
		job.Programs = []vm.Program{simtest.Compile(t, policy.Quote(policy.Quotes{Bid: "bid", Ask: "ask", Size: "2"}), 0)}
		for _, units := range []int{0, len(rows)} {
			e := launch.NewEngine(driver)
			e.Units, e.Separate = units, true
			out := requireIdentical(t, e, job, fmt.Sprint(units, " units"))
			require.Zero(t, out.Reruns)
			require.Greater(t, out.Outcomes[0].MakerLots, int64(50))
		}
	})
}

// A lone taker's lanes fill up with marks only after many fills in one segment.
func TestLoneTakersAreIdenticalThroughManyFills(t *testing.T) {
	onEachDevice(t, func(t *testing.T, driver launch.Driver) {
		most := int64(0)
		for seed := range *seeds / 2 {
			random := simtest.NewRandom(seed)
			kind := []simtest.Kind{simtest.DefaultPolicy, simtest.LinearTrees, simtest.Trees}[seed%3]
			job := random.Job(t, kind, random.Market(2000).Dataset(t), 3)
			simtest.JoinSegments(job)
			for _, outcome := range requireIdentical(t, launch.NewEngine(driver), job, fmt.Sprint("seed ", seed)).Outcomes {
				most = max(most, outcome.Orders/int64(len(job.Plan.Segments)))
			}
		}
		require.Greater(t, most, int64(abi.WarpLanes))
	})
}

func TestDefaultPolicyEqualsItsBytecode(t *testing.T) {
	onEachDevice(t, func(t *testing.T, driver launch.Driver) {
		for seed := range *seeds / 2 {
			random := simtest.NewRandom(seed)
			job := random.Job(t, simtest.DefaultPolicy, random.Market(3000).Dataset(t), 2)
			special := run(t, launch.NewEngine(driver), job)
			job.Programs[0] = append(vm.Program{vm.Instruction{Op: vm.NoOp}.Word()}, job.Programs[0]...)
			require.Equal(t, special, run(t, launch.NewEngine(driver), job), "seed %d", seed)
		}
	})
}

func TestARowPastAFixedBufferIsRerunInGo(t *testing.T) {
	onEachDevice(t, func(t *testing.T, driver launch.Driver) {
		job := simtest.Cases(t, "..")[0].Job
		order := job.Script[0]
		order.Price, job.Script = 1, nil
		for id := range int64(9) {
			order.Order = id + 1
			job.Script = append(job.Script, order)
			out := requireIdentical(t, launch.NewEngine(driver), job, "resting orders")
			require.EqualValues(t, id/8, out.Reruns)
			require.Equal(t, id+1, out.Outcomes[0].Orders)
		}
	})
}

func TestAMakerWithTooManyReportsOnTheirWayIsRerunInGo(t *testing.T) {
	onEachDevice(t, func(t *testing.T, driver launch.Driver) {
		data, err := synth.Generate(t.Context(), synth.Options{Events: 4000, Days: 1, Seed: 1, Edge: 1})
		require.NoError(t, err)
		t.Cleanup(data.Close)
		// The quotes are too large to fill, and the deaf row hears of no fill before the close.
		prompt := simtest.DefaultRow()
		prompt.MaxLots, prompt.QueueModel = 1e6, engine.Front
		deaf := prompt
		deaf.ResponseLatency = engine.MaxDuration
		job := simtest.NewJob(t, data, prompt, deaf)
		job.Programs = []vm.Program{simtest.Compile(t, policy.Quote(policy.Quotes{Bid: "bid", Ask: "ask", Size: "1e6"}), 0)}
		out := requireIdentical(t, launch.NewEngine(driver), job, "reports")
		require.Greater(t, out.Outcomes[1].Fills, int64(abi.Maker.Reports))
		require.Equal(t, 1, out.Reruns)
	})
}

func TestMoneyOverflowIsReported(t *testing.T) {
	onEachDevice(t, func(t *testing.T, driver launch.Driver) {
		random := simtest.NewRandom(1)
		costly, free := simtest.DefaultRow(), simtest.DefaultRow()
		costly.Taker.PerLot = 2e18
		job := simtest.NewJob(t, random.Market(200).Dataset(t), costly, free)
		job.Programs = []vm.Program{simtest.Compile(t, policy.Lots(1), 0)}
		out := run(t, launch.NewEngine(driver), job)
		require.Equal(t, engine.Outcome{Status: engine.MoneyOverflow}, out.Outcomes[0])
		require.Equal(t, engine.Complete, out.Outcomes[1].Status)
	})
}

func TestCancellingStopsAJobAndFreesItsMemory(t *testing.T) {
	onEachDevice(t, func(t *testing.T, driver launch.Driver) {
		random := simtest.NewRandom(1)
		job := random.Job(t, simtest.DefaultPolicy, random.Market(40_000).Dataset(t), 1)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		launches := 0
		ctx = progress.WithListener(ctx, progress.Listener{Advance: func(stage string, _, _ int64) {
			if stage == engine.Stage {
				launches++
				cancel()
			}
		}})
		require.ErrorIs(t, launch.NewEngine(driver).Run(ctx, job, engine.NewResults(job)), context.Canceled)
		require.Equal(t, 1, launches)
	})
}
