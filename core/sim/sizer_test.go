package sim

import (
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/market/tape"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
)

func TestKellySizingByHand(t *testing.T) {
	row := simtest.DefaultRow()
	row.KellyWarmup, row.MaxLots, row.VolTarget, row.RootAnnualisation, row.MinLots = 4, 100, 120, 3, 0
	s := newSizer(&row, 2)
	for _, points := range []float64{3, -1, 3} {
		s.learn(closedTrip{points, 0b01})
	}
	require.InDelta(t, 0.2*100, s.scales[0], 1e-12, "the prior holds through the warm-up")

	// win = 1/2, gain = 3/2, loss = 1/2, square = 5: so mean = 1, sd = 2, kelly = 1/3 and cap = 120 / (2 × 3).
	s.learn(closedTrip{-1, 0b01})
	require.InDelta(t, 20.0/3, s.scales[0], 1e-12)
	require.InDelta(t, 0.5, s.weights[0], 1e-12)
	require.InDelta(t, 0.05, s.weights[1], 0, "a horizon without credit learns nothing")

	s.learn(closedTrip{-40, 0b01})
	require.Zero(t, s.scales[0], "a losing horizon has no Kelly fraction")
}

func TestAFlipSharesItsFeeBetweenTwoTrips(t *testing.T) {
	row := engine.Row{Taker: engine.Fee{PerLot: 1.25e9, Bps: 1}, Maker: engine.Fee{PerLot: -0.5e9}}
	l := ledger{terms: &engine.Terms{TickValue: 12.5e9, PointValue: 50e9}, row: &row, funding: &engine.Funding{}}
	l.openDay(0)
	// A lot at 20,000 ticks is worth 250,000, and a basis point of that is 25.
	fills := []engine.Fill{
		{Side: tape.Bid, Lots: 1, Price: 19_990, Maker: true}, {Side: tape.Ask, Lots: 3, Price: 20_000},
	}
	for k := range fills {
		l.book(&fills[k], 1)
	}
	require.EqualValues(t, -0.5e9, fills[0].Fee)
	require.EqualValues(t, 3*26.25e9, fills[1].Fee)
	require.EqualValues(t, 10*12.5e9+0.5e9-26.25e9, l.outcome.Pnl)
	require.EqualValues(t, 2*26.25e9, l.fees)
	require.EqualValues(t, -2, l.Position)
}
