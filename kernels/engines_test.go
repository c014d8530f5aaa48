package kernels

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"fxt/core/market"
	"fxt/core/policy"
	"fxt/core/policy/program"
	"fxt/core/progress"
	"fxt/core/sim"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
	"fxt/kernels/cuda"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
	"fxt/kernels/internal/host"
)

var seeds = flag.Int("seeds", 40, "random jobs of each kind")

// onEachDevice runs a test on the host build of the kernels, and on a GPU.
func onEachDevice(t *testing.T, test func(t *testing.T, d device.Driver)) {
	if _, err := firstDriver(); err != nil { // tests on a GPU share its stream
		t.Parallel()
	}
	t.Run("host", func(t *testing.T) {
		h := &host.Host{}
		t.Cleanup(func() { require.Zero(t, h.Allocated(), "device memory leaked") })
		test(t, h)
	})
	t.Run("gpu", func(t *testing.T) { test(t, firstGPU(t)) })
}

// packages returns the folders in which `make setup` and the Python on the PATH keep their packages.
var packages = sync.OnceValue(func() []string {
	folders, _ := filepath.Glob("../.venv/lib/*/site-packages")
	own, _ := exec.Command("python3", "-c", "import site; print(*site.getsitepackages(), sep='\\n')").Output()
	return append(folders, strings.Fields(string(own))...)
})

var firstDriver = sync.OnceValues(func() (*driver, error) {
	cards, err := cuda.Devices()
	if err != nil {
		return nil, err
	}
	compiler, err := cuda.FindCompiler(packages(), cards[0].DriverVersion, cards[0].Capability)
	return &driver{Device: cards[0], compiler: compiler}, err
})

func firstGPU(t testing.TB) *driver {
	d, err := firstDriver()
	if err != nil && os.Getenv("FXT_REQUIRE_GPU") == "" {
		t.Skip("needs a GPU: ", err)
	}
	require.NoError(t, err)
	return d
}

// newTestGPU interprets policies, as compiling each would take seconds.
func newTestGPU(d device.Driver) *gpu {
	g := newGPU(d, "Test", 132)
	g.MostBuilds = 0
	return g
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

func fillsOf(out *engine.Results) (fills int) {
	for _, outcome := range out.Outcomes {
		fills += int(outcome.Fills)
	}
	return fills
}

func TestWorkedCases(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		for _, c := range simtest.Cases(t, "..") {
			var day, want engine.Outcome
			for _, fill := range c.Fills {
				day.Fills, day.FillDigest = day.Fills+1, fill.Digest(day.FillDigest)
			}
			want.Append(&day)
			got := requireIdentical(t, newTestGPU(d), c.Job, c.Name).Outcomes[0]
			require.Equal(t, want.Fills, got.Fills, c.Name)
			require.Equal(t, want.FillDigest, got.FillDigest, c.Name)
		}
	})
}

type jobMaker = func(random simtest.Random, data *market.Dataset, rows int) *engine.Job

// requireIdenticalAtRandom cuts a random job up in a random way, and returns its fills.
func requireIdenticalAtRandom(t *testing.T, g *gpu, seed int, makeJob jobMaker) int {
	random := simtest.NewRandom(seed)
	data := random.AnyMarket(1 + random.IntN(700)).Dataset(t)
	if seed%3 == 0 {
		data = data.Slice(data.Len()/3, data.Len())
		t.Cleanup(data.Close)
	}
	job := makeJob(random, data, 1+random.IntN(12))
	if random.IntN(2) == 0 {
		simtest.JoinSegments(job)
	}
	g.ChunkRows, g.Units, g.LeastDayEvents, g.Separate = 3+random.IntN(20), random.IntN(3)/2, 1, seed%2 == 0
	if seed%4 == 1 {
		g.LaunchTime, g.LaunchEvents = 0, 1+random.Int64N(300)
	}
	return fillsOf(requireIdentical(t, g, job, fmt.Sprint("seed ", seed)))
}

func TestInterpretedPoliciesAndScriptsAreIdenticalOnRandomJobs(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		for _, kind := range simtest.Kinds {
			fills := 0
			for seed := range *seeds {
				fills += requireIdenticalAtRandom(t, newTestGPU(d), seed,
					func(random simtest.Random, data *market.Dataset, rows int) *engine.Job {
						return random.Job(t, kind, data, rows)
					})
			}
			require.Greater(t, fills, 10**seeds, kind)
		}
	})
}

func TestCompiledPoliciesAreIdenticalOnRandomJobs(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		var fills atomic.Int64
		t.Cleanup(func() { require.Greater(t, fills.Load(), int64(10**seeds)) })
		for seed := range *seeds / 2 {
			kind := simtest.Kinds[seed%len(simtest.Kinds)]
			t.Run(fmt.Sprint(kind, " ", seed), func(t *testing.T) {
				t.Parallel()
				makeJob := func(random simtest.Random, data *market.Dataset, rows int) *engine.Job {
					job := random.Job(t, kind, data, rows)
					for k := range job.Policies { // one build is enough
						job.Policies[k] = job.Policies[seed%len(job.Policies)]
					}
					return job
				}
				fills.Add(int64(requireIdenticalAtRandom(t, newGPU(d, "Test", 132), 1000+seed, makeJob)))
			})
		}
	})
}

func TestStrategiesAreIdenticalOnRandomJobs(t *testing.T) {
	strategies := simtest.Strategies(t, "..", *seeds/2)
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		var fills atomic.Int64
		t.Cleanup(func() { require.Greater(t, fills.Load(), int64(50**seeds)) })
		for k, s := range strategies {
			t.Run(fmt.Sprint(k), func(t *testing.T) {
				t.Parallel()
				makeJob := func(random simtest.Random, data *market.Dataset, rows int) *engine.Job {
					return random.StrategyJob(t, s, data, rows)
				}
				for market := range 3 {
					fills.Add(int64(requireIdenticalAtRandom(t, newGPU(d, "Test", 132), 7*k+market, makeJob)))
				}
			})
		}
	})
}

func TestRestingOrdersAreIdenticalOnWideAndDeepBooks(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		fills := 0
		for seed := range *seeds / 2 {
			random := simtest.NewRandom(seed)
			events := random.Market(700)
			wider, deeper := []int64{1, 7, 20}[seed%3], []uint64{1, math.MaxUint32 / 8}[seed%2]
			deepen := func(size uint32) uint32 { return uint32(min(math.MaxUint32, uint64(size)*deeper)) }
			for k := range events.Events {
				e := &events.Events[k]
				e.Price, e.Size = e.Price*wider, deepen(e.Size)
				for depth := range market.MaxDepth {
					for _, level := range []*market.Level{&e.Bids[depth], &e.Asks[depth]} {
						level.Price, level.Size = level.Price*wider, deepen(level.Size)
					}
				}
			}
			data := events.Dataset(t)
			for _, kind := range []simtest.Kind{simtest.Quotes, simtest.Scripts} {
				fills += fillsOf(requireIdentical(t, newTestGPU(d), random.Job(t, kind, data, 8), fmt.Sprint(kind, " ", seed)))
			}
		}
		require.Positive(t, fills)
	})
}

// The benchmark's policies, with enough rows to fill warps and enough events to skip many blocks.
func TestCommonPoliciesAreIdenticalOnALongMarket(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		data := syntheticDays(t, 20_000, 2)
		var rows []engine.Row
		for k := range 36 {
			row := simtest.DefaultRow()
			row.QueueModel, row.QueuePower, row.Latency = engine.QueueModel(k%3), int32(1+k/12), int64(k%4)*1e6
			row.Threshold = 0.1 + float64(k)/60
			rows = append(rows, row)
		}
		for k, p := range []*policy.Policy{
			nil, nil, policy.Quote(policy.Quotes{Bid: "bid", Ask: "ask", Size: "2"}),
			policy.Target("where(open_pnl_usd < -50 or seconds_in_position > 60, 0, intent[1])"),
			policy.Quote(policy.Quotes{Bid: "bid - position", Ask: "ask", FlattenWhen: "day_pnl_usd < -90", Cooldown: "60s"}),
		} {
			job, g := simtest.NewJob(t, data, rows...), newGPU(d, "Test", 1)
			job.Policies, job.Alphas = []program.Policy{simtest.Compile(t, p, 5, k == 1)}, engine.Imbalance(&job.Tape().Tape)
			g.Separate, g.LaunchEvents, g.Units = true, 7000, k/2%2
			require.Greater(t, fillsOf(requireIdentical(t, g, job, fmt.Sprint("policy ", k))), 2*len(rows))
		}
	})
}

func TestTheBenchmarksStrategiesAreIdenticalOnALongMarket(t *testing.T) {
	strategies := simtest.Benchmarked(t, "..")
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		data, rows := syntheticDays(t, 12_000, 2), make([]engine.Row, 36)
		for k := range rows {
			rows[k] = simtest.DefaultRow()
			rows[k].Latency, rows[k].ResponseLatency, rows[k].MaxLotsGiven = int64(k)*3e5, int64(k%5)*1e6, 0
		}
		for k, s := range strategies {
			job := simtest.NewJob(t, data, rows...)
			job.Policies = []program.Policy{simtest.CompileStrategy(t, s, 5)}
			job.Alphas = engine.Imbalance(&job.Tape().Tape)
			for units := range 2 { // with none, the rows count as filling the device
				g := newGPU(d, "Test", 1)
				g.Separate, g.LaunchEvents, g.Units = true, 3500, units
				require.Greater(t, fillsOf(requireIdentical(t, g, job, fmt.Sprint("strategy ", k))), 2*len(rows))
			}
		}
	})
}

func TestWarpsThatTakeTurnsGiveTheSameResults(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		random, g := simtest.NewRandom(1), newTestGPU(d)
		job := random.Job(t, simtest.Quotes, random.Market(100).Dataset(t), 12*abi.WarpLanes)
		g.Units, g.LaunchTime, g.Separate = 1, 0, true
		require.Positive(t, fillsOf(requireIdentical(t, g, job, "in turns")))
	})
}

func TestMoreReportsThanThereIsRoomForAreMergedAlike(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		// The quotes are too large to fill, and hours pass before a fill is reported.
		row := simtest.DefaultRow()
		row.MaxLots, row.MaxLotsGiven, row.QueueModel, row.ResponseLatency = 1e6, 1, engine.Front, int64(8*time.Hour)
		job := simtest.NewJob(t, syntheticDays(t, 20_000, 1), row)
		quote := policy.Quote(policy.Quotes{Bid: "bid", Ask: "ask", Size: "1e4"})
		job.Policies = []program.Policy{simtest.Compile(t, quote, 0, false)}
		require.Greater(t, fillsOf(requireIdentical(t, newTestGPU(d), job, "reports")), 4*engine.MaxReports)
	})
}

func TestMoneyOverflowIsReported(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		random := simtest.NewRandom(1)
		costly, free := simtest.DefaultRow(), simtest.DefaultRow()
		costly.Taker.PerLot = 2e18
		job := simtest.NewJob(t, random.Market(200).Dataset(t), costly, free)
		job.Policies = []program.Policy{simtest.Compile(t, policy.Lots(1), 0, false)}
		out := run(t, newTestGPU(d), job)
		require.Equal(t, engine.Outcome{Status: engine.MoneyOverflow}, out.Outcomes[0])
		require.Equal(t, engine.Complete, out.Outcomes[1].Status)
	})
}

func TestCancellingStopsAJobAndFreesItsMemory(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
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
		g := newTestGPU(d)
		g.LaunchEvents = 100
		require.ErrorIs(t, g.Run(ctx, job, engine.NewResults(job)), context.Canceled)
		require.Equal(t, 1, launches)
	})
}
