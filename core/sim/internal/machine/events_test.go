package machine_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/market/tape"
	"fxt/core/sim/internal/machine"
)

func TestEventsAreListedAtEachNewTouchTradeAndUntradableBook(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for events := 1; events < 300; events++ {
		records, touches, rarity := make([]tape.Record, events), make([]tape.Touch, events), 2+r.IntN(12)
		var listed, counts []uint16
		for k := range records {
			records[k] = tape.Record{Price: r.Int64(), Size: r.Uint32(), Action: 'A', Side: 'T', Flags: 'T', Tradable: 1}
			touches[k] = touches[max(0, k-1)]
			switch r.IntN(4 * rarity) {
			case 0:
				records[k].Action = 'T'
			case 1:
				records[k].Tradable = 0
			case 2:
				touches[k].Bid--
			case 3:
				touches[k].Ask++
			}
			if k == 0 || touches[k] != touches[k-1] || records[k].Action == 'T' ||
				records[k].Tradable*records[k-1].Tradable == 0 {
				listed = append(listed, uint16(k))
			}
			counts = append(counts, uint16(len(listed)))
		}
		counted := make([]uint16, events)
		require.Equal(t, listed, machine.ListEvents(make([]uint16, events+machine.Lanes), counted, records, touches, 'T'))
		require.Equal(t, counts, counted)
	}
}

func TestPricesAndTimesOfAnySizeAreConvertedAsGoDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for bits := range 240 {
		events, origin := r.IntN(30), r.Int64N(1<<61)
		touches, times, got := make([]tape.Touch, events), make([]int64, events), make([]float64, events+1)
		var want [3][]float64
		now := origin - r.Int64N(1<<(bits/4))
		for k := range times {
			now += r.Int64N(1 + 1<<(bits/4)/8)
			touches[k], times[k] = tape.Touch{Bid: int32(r.Uint32()), Ask: int32(r.Uint32())}, now
			for at, value := range []float64{float64(touches[k].Bid), float64(touches[k].Ask), float64(now - origin)} {
				want[at] = append(want[at], value)
			}
		}
		for side := range 2 {
			machine.WriteBest(got[:events], touches, side)
			require.Equal(t, append(want[side], 0), got)
		}
		machine.WriteSince(got[:events], times, origin)
		require.Equal(t, append(want[2], 0), got)
	}
}
