// Package simtest makes the jobs that the engines' tests run: seeded random ones,
// and the worked cases.
package simtest

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"fxt/core/market"
	"fxt/core/sim/engine"
)

// Random draws test inputs from a seed.
type Random struct{ *rand.Rand }

// NewRandom returns the generator of a seed.
func NewRandom(seed int) Random { return Random{rand.New(rand.NewPCG(uint64(seed), 0))} }

func (r Random) oneIn(n int) bool { return r.IntN(n) == 0 }

func pick[T any](r Random, choices ...T) T { return choices[r.IntN(len(choices))] }

const (
	tick        = market.PriceScale / 4
	millisecond = int64(time.Millisecond)
)

var start = time.Date(2024, 1, 2, 15, 0, 0, 0, time.UTC).UnixNano()

// Market is events that can be changed before they are made a dataset.
type Market struct {
	Layout market.Layout
	Events []market.Event
	// Rolls marks the events that start a new contract.
	Rolls map[int]bool
	// Moves are each event's, if the layout is by order.
	Moves map[int][]market.OrderMove
}

// Dataset builds the market, and closes it when the test ends.
func (m *Market) Dataset(t testing.TB) *market.Dataset {
	builder, err := market.NewBuilder(m.Layout)
	require.NoError(t, err)
	contract := "A"
	for i := range m.Events {
		if m.Rolls[i] {
			contract += "A"
		}
		builder.SetContract(contract)
		require.NoError(t, builder.Append(&m.Events[i]))
		require.NoError(t, builder.AddMoves(m.Moves[i]...))
	}
	data, err := builder.Finish(nil)
	require.NoError(t, err)
	t.Cleanup(data.Close)
	return data
}

// AnyMarket is now and then by order.
func (r Random) AnyMarket(events int) *Market {
	if r.oneIn(4) {
		return r.OrderMarket(events)
	}
	return r.Market(events)
}

// Market returns a thin, jumpy market with all that real ones do now and then:
// equal and backward times, gaps, crossed and empty books, trades off the tick or
// without a side, prices below zero, several days and a change of contract.
func (r Random) Market(events int) *Market {
	m := &Market{Rolls: map[int]bool{}, Layout: market.Layout{
		Instrument: market.Instrument{Tick: tick, Multiplier: pick(r, 50, 1, 4e-9)}, Depth: pick(r, 1, 2, 3, 10, 10),
	}}
	b := randomBook{Random: r, bid: pick[int64](r, 20000, 100, 2), sizes: map[int64]uint32{}, calm: pick(r, 3, 10, 60)}
	m.Layout.Instrument.Inverse = b.bid > 100 && r.oneIn(3)
	now, days, spoiled := start, pick(r, 1, 1, 3, 40), 0
	for i := range events {
		now += pick(r, 0, 0, 1, millisecond, millisecond, 3*millisecond)
		if days > 1 && r.oneIn(events/days+1) {
			// Real days often open untradable.
			now, spoiled = now+int64(24*time.Hour), max(spoiled, i%2*(i%7))
		}
		m.Rolls[i] = r.oneIn(2 * events)
		e := market.Event{TsEvent: now - pick(r, 0, 0, 0, millisecond), TsRecv: now + pick(r, 0, 0, millisecond), Action: 'A'}
		b.advance(&e)
		if r.oneIn(50) {
			spoiled = pick(r, 1, 1, 2, 40)
		}
		if spoiled > 0 {
			spoiled--
			e.Bids, e.Asks = e.Asks, pick(r, e.Asks, [market.MaxDepth]market.Level{})
			if clear(e.Bids[1:]); r.oneIn(3) {
				e.Bids[0], e.Asks[0] = market.Level{}, market.Level{Price: (b.bid - 2) * tick, Size: 3}
			}
		}
		m.Events = append(m.Events, e)
	}
	return m
}

type randomBook struct {
	Random
	bid, extraSpread int64
	sizes            map[int64]uint32
	calm             int
}

func (b *randomBook) advance(e *market.Event) {
	trades := b.oneIn(4)
	if trades {
		e.Action, e.Side, e.Size = 'T', pick[byte](b.Random, 'A', 'A', 'B', 'B', 'N'), uint32(1+b.IntN(9))
		e.Price = b.bid*tick - pick[int64](b.Random, 0, 0, 0, 0, tick, tick/2, -tick/2)
		if e.Side == 'B' {
			e.Price = (2*b.bid+1+b.extraSpread)*tick - e.Price
		}
	}
	if b.oneIn(b.calm) {
		b.bid, b.extraSpread = b.bid+pick[int64](b.Random, -3, -1, -1, 1, 1, 3), pick[int64](b.Random, 0, 0, 1, 2)
	}
	if !trades || b.oneIn(2) {
		b.sizes[b.bid+int64(b.IntN(6))-2] = uint32(b.IntN(12))
	}
	b.list(&e.Bids, b.bid, -1)
	b.list(&e.Asks, b.bid+1+b.extraSpread, 1)
}

func (b *randomBook) list(levels *[market.MaxDepth]market.Level, best, step int64) {
	count := 0
	for price := best; price != best+11*step && count < len(levels); price += step {
		if _, known := b.sizes[price]; !known {
			b.sizes[price] = uint32(b.IntN(8))
		}
		if b.sizes[price] > 0 {
			levels[count] = market.Level{Price: price * tick, Size: b.sizes[price]}
			count++
		}
	}
}

// Alphas returns values that hold for a while, so that whole blocks can be quiet.
func (r Random) Alphas(events, horizons int) []float32 {
	values, calm := make([]float32, events*horizons), pick(r, 2, 20, 200)
	for i := range values {
		if i >= horizons && !r.oneIn(calm) {
			values[i] = min(1, max(0, values[i-horizons]+float32(r.NormFloat64()/200)))
		} else {
			zero := float32(math.Copysign(0, pick(r, 1.0, -1)))
			values[i] = pick(r, r.Float32(), r.Float32(), r.Float32(), zero, 1, 0.5, float32(math.NaN()))
		}
	}
	return values
}

// Row returns settings for one of so many policies.
func (r Random) Row(policies int) engine.Row {
	fee := func() engine.Fee {
		return engine.Fee{PerLot: pick(r, 0, 1.25e9, -0.25e9, 0.5), Bps: pick(r, 0, 0, 0.3, -0.1)}
	}
	row := engine.Row{
		Latency: r.latency(), ResponseLatency: r.latency(), Jitter: pick(r, 0, r.latency()), JitterKey: r.Uint64(),
		LatencyScale: pick(r, 1, 1, 0, 0.3, 2), Taker: fee(), Maker: fee(),
		Threshold: pick(r, 0, r.Float64(), r.Float64()), ExitThreshold: pick(r, 0, r.Float64()),
		RebalanceBand: pick(r, 0.75, 0.75, 0, 0.5, 1, 2.5),
		MinLots:       pick[float64](r, 0, 1, 1, 3), MaxLots: pick[float64](r, 1, 3, 5, 40),
		KellyPrior: pick(r, 0.2, 0.2, 1, 1, math.Copysign(0, -1)),
		VolTarget:  pick(r, 50, 5.0), RootAnnualisation: math.Sqrt(825),
		KellyWarmup: pick[int64](r, 0, 1, 3, 16), Stride: pick[int32](r, 1, 1, 1, 2, 7),
		Policy: int32(r.IntN(max(1, policies))), QueueModel: engine.QueueModel(r.IntN(3)), QueuePower: int32(1 + r.IntN(3)),
		FlattenAtClose: pick[int32](r, 1, 1, 0), MaxLotsGiven: pick[int32](r, 1, 1, 1, 0),
	}
	if r.oneIn(6) {
		row.Stride, row.Interval = 1, pick(r, millisecond/2, millisecond, 7*millisecond)
	}
	return row
}
