package simtest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/market/tape"
	"fxt/core/sim/simtest"
)

func TestAnOrderMarketsMovesAddUpToItsBooks(t *testing.T) {
	tradable, trades := 0, 0
	for seed := range 20 {
		events := simtest.NewRandom(seed).OrderMarket(1000).Dataset(t).Tape()
		lots := [2]map[int32]int64{{}, {}}
		for event, record := range events.Records {
			filled := uint32(0)
			for _, move := range events.MovesOf(event) {
				switch {
				case move.Kind == tape.Joined:
					lots[move.Side][move.Price] += int64(move.Lots)
				case move.Kind == tape.Left || move.Age > 0: // an iceberg's reserve never joined
					lots[move.Side][move.Price] -= int64(move.Lots)
				}
				if move.Kind == tape.Filled {
					filled += move.Lots
				}
			}
			tradable += int(record.Tradable)
			if _, hit := record.SideHit(); hit {
				require.Equal(t, record.Size, filled)
				trades++
				continue
			}
			for side := range lots {
				for price, want := range lots[side] {
					if shown := events.Books[event].Shown(side, price, events.Depth); shown != tape.Unknown {
						require.Equal(t, want, shown, "seed %d, event %d", seed, event)
					}
				}
			}
		}
	}
	require.Greater(t, tradable, 12_000)
	require.Greater(t, trades, 1_500)
}
