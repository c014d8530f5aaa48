package sim_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/market/tape"
	"fxt/core/sim"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
)

func replay(t *testing.T, job *engine.Job, row int) *engine.Trace {
	trace, err := sim.Replay(t.Context(), job, row, nil)
	require.NoError(t, err)
	return trace
}

// forRandomTraces checks the rows of seeded jobs of every kind.
func forRandomTraces(t *testing.T, check func(job *engine.Job, row engine.Row, trace *engine.Trace, name string)) {
	fills := 0
	for _, kind := range simtest.Kinds {
		for seed := range 25 {
			random := simtest.NewRandom(seed)
			job := random.Job(t, kind, random.Market(400).Dataset(t), 4)
			for row := range job.Rows {
				trace := replay(t, job, row)
				fills += len(trace.Fills)
				check(job, job.Row(row, []float64{0}), trace, fmt.Sprintf("%s, seed %d, row %d", kind, seed, row))
			}
		}
	}
	require.Greater(t, fills, 5000)
}

func TestPositionIsTheSumOfFillsAndWithinMaxLots(t *testing.T) {
	forRandomTraces(t, func(job *engine.Job, row engine.Row, trace *engine.Trace, name string) {
		var position int64
		for _, fill := range trace.Fills {
			position += tape.Direction(fill.Side) * fill.Lots
			require.Equal(t, position, fill.Position, name)
			if job.Script == nil && row.MaxLotsGiven != 0 {
				require.LessOrEqual(t, math.Abs(float64(position)), row.MaxLots, name)
			}
		}
		require.Zero(t, position, name)
	})
}

func TestPnlIsTheSumOfTripsAndOfCashFlows(t *testing.T) {
	forRandomTraces(t, func(job *engine.Job, _ engine.Row, trace *engine.Trace, name string) {
		trips, cash := int64(0), -trace.Outcome.Funding
		for _, trip := range trace.Trips {
			trips += trip.Pnl
		}
		for _, fill := range trace.Fills {
			cash -= tape.Direction(fill.Side)*fill.Lots*int64(fill.Price)*job.Plan.TickValue + fill.Fee
		}
		require.Equal(t, trips, trace.Outcome.Pnl, name)
		require.Equal(t, 2*trips, trace.Outcome.TwiceGain, name)
		if job.Plan.FaceValue == 0 {
			require.Equal(t, cash, trace.Outcome.Pnl, name)
		}
	})
}

func TestNoFillPrecedesItsOrderOrIsWorseThanItsLimit(t *testing.T) {
	forRandomTraces(t, func(_ *engine.Job, _ engine.Row, trace *engine.Trace, name string) {
		// A modify may start another record of an order. Each has its own run of the order's fills.
		fills := map[int64][]engine.Fill{}
		for _, fill := range trace.Fills {
			fills[fill.Order] = append(fills[fill.Order], fill)
		}
		for _, order := range trace.Orders {
			require.LessOrEqual(t, order.Filled, order.Lots, name)
			for lots := order.Filled; lots > 0; fills[order.Order] = fills[order.Order][1:] {
				fill := fills[order.Order][0]
				lots -= fill.Lots
				require.GreaterOrEqual(t, fill.Time, order.Arrival, name)
				require.GreaterOrEqual(t, order.Arrival, order.Sent, name)
				if order.Market+order.Stop == 0 {
					require.GreaterOrEqual(t, tape.Direction(fill.Side)*int64(order.Price-fill.Price), int64(0), name)
				}
			}
		}
		for order, left := range fills {
			require.True(t, order == 0 || len(left) == 0, "%s: order %d has fills that no record counts", name, order)
		}
	})
}

func TestATradeNeverFillsMoreThanItsSize(t *testing.T) {
	byTradeAlone := 0
	forRandomTraces(t, func(job *engine.Job, _ engine.Row, trace *engine.Trace, name string) {
		events, given := job.Tape(), map[[2]int]int64{}
		for _, fill := range trace.Fills {
			if !fill.Maker {
				continue
			}
			event := fill.Event + 1
			for !events.Tradable(event) {
				event++
			}
			var offered int64
			for _, level := range events.Books[event][1-fill.Side] {
				if tape.Direction(fill.Side)*int64(fill.Price-level.Price) >= 0 {
					offered += int64(level.Size)
				}
			}
			if offered > 0 { // the book crossed the order, and may have filled it too
				continue
			}
			byTradeAlone++
			side, hit := events.Records[event].SideHit()
			require.True(t, hit && side == fill.Side, name)
			given[[2]int{event, side}] += fill.Lots
			require.LessOrEqual(t, given[[2]int{event, side}], int64(events.Records[event].Size), name)
		}
	})
	require.Greater(t, byTradeAlone, 500)
}

func TestRewritingTheFutureChangesNoEarlierFill(t *testing.T) {
	const events, kept = 500, 300
	compared := 0
	kinds := slices.DeleteFunc(slices.Clone(simtest.Kinds), func(k simtest.Kind) bool { return k == simtest.Scripts })
	for _, kind := range kinds {
		for seed := range 20 {
			m := simtest.NewRandom(seed).Market(events)
			first := simtest.NewRandom(seed).Job(t, kind, m.Dataset(t), 2)
			for i := kept; i < events; i++ {
				other := m.Events[(7*i)%kept]
				other.TsEvent, other.TsRecv = m.Events[i].TsEvent, m.Events[i].TsRecv
				m.Events[i] = other
			}
			second := simtest.NewRandom(seed).Job(t, kind, m.Dataset(t), 2)
			earlier := func(job *engine.Job, row int) []engine.Fill {
				cut := job.Tape().Exchange[kept-1]
				fills := append([]engine.Fill{}, replay(t, job, row).Fills...)
				return slices.DeleteFunc(fills, func(f engine.Fill) bool { return f.Time >= cut })
			}
			for row := range 2 {
				require.Equal(t, earlier(first, row), earlier(second, row), "%s, seed %d", kind, seed)
				compared += len(earlier(first, row))
			}
		}
	}
	require.Greater(t, compared, 1000)
}

func TestWorkedCases(t *testing.T) {
	for _, c := range simtest.Cases(t, "../..") {
		trace := replay(t, c.Job, 0)
		require.Len(t, trace.Fills, len(c.Fills), c.Name)
		for k, fill := range trace.Fills {
			fill.Fee, fill.Position, fill.Event = 0, 0, 0
			require.Equal(t, c.Fills[k], fill, c.Name)
		}
		if c.Pnl != nil {
			require.InDelta(t, *c.Pnl, float64(trace.Outcome.Pnl)/engine.MoneyScale, 1e-9, c.Name)
		}
		requireSameAsReference(t, c.Job, c.Job.Data.Len(), c.Name)
	}
}
