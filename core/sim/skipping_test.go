package sim

import (
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/sim/internal/screen"
	"fxt/internal/simtest"
	"fxt/internal/tape"
)

// Some of these markets have a level at the price 0, which an absent level has too.
func TestWhatIsTakenAtAnyLevelFallsAlikeWhenEventsAreSkipped(t *testing.T) {
	atZero := 0
	for seed := range 100 {
		random := simtest.NewRandom(seed)
		job := simtest.NewJob(t, random.Market(300).Dataset(t))
		events := &job.Tape().Tape
		var o screen.Outline
		o.Load(job, 0, events.Len(), false)
		for from := range events.Len() {
			to := events.LastTradable(from, min(events.Len(), from+1+random.IntN(12)))
			if !events.Tradable(from) {
				continue
			}
			plain, skipping := &liquidity{tape: events, event: from}, &liquidity{tape: events, event: from}
			for _, side := range []int{tape.Bid, tape.Ask} {
				for _, level := range plain.levels(side) {
					lots := 1 + random.Int64N(int64(level.Size))
					plain.take(side, level.Price, lots)
					skipping.take(side, level.Price, lots)
					if level.Price == 0 {
						atZero++
					}
				}
			}
			for event := from + 1; event <= to; event++ {
				if events.Tradable(event) {
					plain.advance(event)
				}
			}
			skipping.skipTo(&o, to)
			require.Equal(t, plain.taken, skipping.taken, "seed %d, from %d", seed, from)
		}
	}
	require.Greater(t, atZero, 100)
}
