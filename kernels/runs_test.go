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
	"fxt/core/sim"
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
	strategies := slices.Concat(simtest.Benchmarked(t, "..")[1:], simtest.Recipes(t, "..", "QueueMaker", "GridMaker"))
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
	hedged, _ := simtest.OfQueues(t, "..")
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		fills := 0
		for seed := range 16 {
			random := simtest.NewRandom(seed)
			a, b := plainJob(t, random.QuietMarket(4000).Dataset(t)), plainJob(t, random.Market(4000).Dataset(t))
			job := simtest.Join(t, hedged, []string{"a", "b"}, a, b)
			fills += fillsOf(requireIdentical(t, newGPU(d, "Test", 0), job, fmt.Sprint("seed ", seed)))
		}
		require.Greater(t, fills, 200)
	})
}

func TestAnAgentSeesTheSameQueues(t *testing.T) {
	_, agent := simtest.OfQueues(t, "..")
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		held := 0
		quiet := simtest.NewRandom(4).QuietMarket(4000).Dataset(t)
		for seed, data := range []*market.Dataset{syntheticDays(t, 20_000, 1), quiet} {
			job := &engine.EnvironmentJob{Job: plainJob(t, data), Count: 37}
			job.Rows, job.Policies = 1, []program.Policy{simtest.CompileStrategy(t, agent, 5)}
			job.Step = engine.Length{Count: 40, InEvents: 1}
			job.Runs, job.Starts = job.Schedule.Starts(&job.Tape().Tape, job.Plan.Days)
			want, err := sim.ReferenceEnvironments(t.Context(), job)
			require.NoError(t, err)
			got, err := newGPU(d, "Test", 132).NewEnvironments(t.Context(), job)
			require.NoError(t, err)
			held += simtest.NewRandom(seed).RequireSameEpisodes(t, job, fmt.Sprint("market ", seed), want, got)
		}
		require.Greater(t, held, 500)
	})
}

func TestAQueueThatIsInViewForOneEventKeepsItsPlace(t *testing.T) {
	const tick = market.PriceScale
	m := simtest.Market{Layout: market.Layout{Instrument: market.Instrument{Tick: tick, Multiplier: 1}, Depth: 2}}
	add := func(action byte, best, second int64, secondLots uint32) {
		now := time.Date(2024, 1, 2, 15, 0, len(m.Events), 0, time.UTC).UnixNano()
		e := market.Event{TsEvent: now, TsRecv: now, Action: action, Side: 'A', Price: best * tick, Size: 6}
		e.Bids[0] = market.Level{Price: best * tick, Size: 100}
		e.Bids[1] = market.Level{Price: second * tick, Size: secondLots}
		e.Asks[0] = market.Level{Price: 101 * tick, Size: 100}
		m.Events = append(m.Events, e)
	}
	add('A', 100, 99, 100) // our bid at 90 is out of view
	add('T', 100, 99, 100)
	add('A', 100, 90, 5) // so at most 5 lots are ahead of it
	add('A', 100, 99, 100)
	add('A', 90, 89, 100)
	add('T', 90, 89, 100) // and the sixth lot of this sale is ours
	add('A', 90, 89, 100)
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		job := simtest.NewJob(t, m.Dataset(t), simtest.DefaultRow())
		bid := policy.Quote(policy.Quotes{Bid: "90", Ask: "0 / 0", Size: "1"})
		job.Policies = []program.Policy{simtest.Compile(t, bid, 0, false)}
		require.EqualValues(t, 1, requireIdentical(t, newGPU(d, "Test", 132), job, "").Outcomes[0].MakerLots)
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
