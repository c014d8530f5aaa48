package sim

import (
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/market/tape"
	"fxt/core/sim/simtest"
)

func TestFallsListEachSizeThatIsSmallerOrNewlyInView(t *testing.T) {
	var fell, cameIntoView int
	for seed := range 40 {
		market := &simtest.NewRandom(seed).Market(300).Dataset(t).Tape().Tape
		for event := 1; event < market.Len(); event++ {
			for side := 0; side < 2 && market.Tradable(event); side++ {
				falls, best := appendFalls(nil, market, event, side), market.Touches[event].Best(side)
				for price := best - 20; price < best+20; price++ {
					before, want := int64(tape.Unknown), market.Books[event].Shown(side, price, market.Depth)
					if market.Tradable(event - 1) {
						before = market.Books[event-1].Shown(side, price, market.Depth)
					}
					if before != tape.Unknown && want >= before {
						want = tape.Unknown
					} else if want != tape.Unknown {
						fell, cameIntoView = fell+int(count(before > 0)), cameIntoView+int(count(before == tape.Unknown))
					}
					if got := leastFallen(falls, price); got != want {
						t.Fatalf("seed %d, event %d, side %d, price %d: got %d, want %d", seed, event, side, price, got, want)
					}
				}
			}
		}
	}
	require.Greater(t, min(fell, cameIntoView), 1000)
}
