package screen

import (
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/internal/simtest"
	"fxt/internal/tape"
)

func TestMarksShowEachTradableEventAndEachMove(t *testing.T) {
	withAndWithoutVectors(t, func(t *testing.T) {
		for seed := range 200 {
			random := simtest.NewRandom(seed)
			events := &tape.Of(random.Market(3 * Lanes).Dataset(t)).Tape
			begin := random.IntN(3) * random.IntN(events.Len()/2)
			count := min(Lanes, 1+random.IntN(3*Lanes), events.Len()-begin)
			var tradable, moved uint32
			for k := range count {
				if i := begin + k; events.Tradable(i) {
					tradable |= 1 << k
					if i == 0 || !events.Tradable(i-1) || events.Touches[i] != events.Touches[i-1] {
						moved |= 1 << k
					}
				}
			}
			block := mark(events, begin, count, false)
			require.Equal(t, [2]uint32{tradable, moved}, [2]uint32{block.Tradable, block.Moved}, "seed %d", seed)
		}
	})
}
