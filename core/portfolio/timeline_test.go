package portfolio_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/portfolio"
	"fxt/core/sim/simtest"
)

func TestTheTimelineIsByDateThenTimeThenInstrument(t *testing.T) {
	for seed := range 30 {
		r := simtest.NewRandom(seed)
		p, err := portfolio.New(randomParts(t, r, simtest.Scripts, 2+r.IntN(7), 400, 1))
		require.NoError(t, err)
		var want, got [][4]int64
		for k, data := range p.Data {
			for _, day := range data.Days() {
				for event := day.Start; event < day.End(); event++ {
					want = append(want, [4]int64{int64(day.Date), data.Tape().Local[event], int64(k), int64(event)})
				}
			}
		}
		slices.SortFunc(want, func(a, b [4]int64) int { return slices.Compare(a[:], b[:]) })
		for d, day := range p.Plan.Days {
			for at := day.Begin; at < day.End; at++ {
				got = append(got, [4]int64{int64(p.Dates[d]), p.Local[at], int64(p.Instrument[at]), int64(p.Event[at])})
			}
		}
		require.Equal(t, want, got, "seed %d", seed)
	}
}
