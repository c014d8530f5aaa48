package sim

import (
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/policy/program"
	"fxt/core/sim/engine"
	"fxt/core/sim/internal/machine"
	"fxt/core/sim/simtest"
)

// Reference reads the same windows, so it cannot check them.
func TestAWindowHasEachEventsChangesMarkAndAlphas(t *testing.T) {
	untradable := 0
	for seed := range 200 {
		random := simtest.NewRandom(seed)
		job := simtest.NewJob(t, random.AnyMarket(1+random.IntN(400)).Dataset(t), simtest.DefaultRow())
		market, day := &job.Tape().Tape, &job.Plan.Days[random.IntN(len(job.Plan.Days))]
		job.Alphas = engine.Imbalance(market)
		if seed%5 == 0 {
			job.Alphas = engine.AlphasOf(job.Alphas.Host(), job.Horizons())
		}
		horizon := random.IntN(job.Horizons())
		r := reading{job: job, events: job.Events(), rests: seed%2 == 0}
		r.series = []program.Variable{{Kind: program.VarAlpha, Index: uint16(horizon)}}
		var w window
		r.load(&w, day, int(day.Begin+random.Int64N(day.End-day.Begin)), int(day.End))
		for event := w.first; event < w.end; event++ {
			want := engine.ChangesAt(market, event, false)
			if r.rests {
				require.Equal(t, want, w.changesAt(event), seed)
			}
			require.Equal(t, market.Tradable(event), w.isTradable(event), seed)
			require.Equal(t, market.Tradable(event), w.firstUntradable(event, w.end) > event, seed)
			require.Equal(t, market.TwiceMark(market.LastPriced(int(day.Begin), event)), w.twiceMark(event), seed)

			var sizes [2]float64
			for side := range sizes {
				for _, level := range market.Books[event][side][:engine.ImbalanceLevels[horizon]] {
					sizes[side] += float64(level.Size)
				}
			}
			share := float32(sizes[0] / (sizes[0] + sizes[1]))
			if !market.Tradable(event) {
				share, untradable = 0.5, untradable+1
			}
			require.Equal(t, float64(share), w.planes[machine.Events+event-w.first], seed)
		}
	}
	require.Greater(t, untradable, 100)
}
