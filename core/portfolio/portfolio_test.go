package portfolio_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/portfolio"
	"fxt/core/progress"
	"fxt/core/sim"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
)

// randomParts have their own hours and holidays.
func randomParts(t testing.TB, r simtest.Random, kind simtest.Kind, count, events, rows int) (parts []*engine.Job) {
	for range count {
		m := r.Market(1 + r.IntN(events))
		shift := int64(time.Duration(r.IntN(3)/2)*24*time.Hour + time.Duration(r.IntN(3))*20*time.Millisecond)
		for k := range m.Events {
			m.Events[k].TsEvent += shift
			m.Events[k].TsRecv += shift
		}
		parts = append(parts, r.Job(t, kind, m.Dataset(t), rows))
	}
	return parts
}

func run(t testing.TB, parts []*engine.Job) (*portfolio.Portfolio, *engine.Results) {
	p, err := portfolio.New(parts)
	require.NoError(t, err)
	out := resultsOf(p)
	require.NoError(t, p.Run(t.Context(), sim.Run, out))
	return p, out
}

func resultsOf(p *portfolio.Portfolio) *engine.Results {
	return engine.NewResults(&engine.Job{Rows: p.Parts[0].Rows, Plan: p.Plan})
}

func upTo(count int) []int { return engine.EvenlySpaced(count, count) }

func twice(currency float64) int64 { return int64(math.Round(currency * 2 * engine.MoneyScale)) }

// beforeClose returns twice the equity at the last event of each day, which a curve shows only after the close.
func beforeClose(t *testing.T, part *engine.Job, row int, curve []engine.CurvePoint) map[int]int64 {
	job := *part
	job.LogsAccounts = true
	out, equity := engine.NewResults(&job), map[int]int64{}
	require.NoError(t, sim.Reference(t.Context(), &job, out))
	var account engine.Account
	var earlier int64
	log := out.Accounts[row]
	for _, day := range part.Plan.Days {
		last := int(day.End) - 1
		for ; len(log) > 0 && log[0].Mark <= int64(2*last); log = log[1:] {
			account = log[0].Account
		}
		mark := part.Tape().TwiceMark(part.Tape().LastPriced(int(day.Begin), last))
		equity[last] = earlier + account.TwiceGainAt(&part.Plan.Terms, mark)
		for ; len(log) > 0 && log[0].Mark == int64(2*last+1); log = log[1:] {
			account = log[0].Account
		}
		account.Base -= twice(curve[last].Equity) - earlier
		earlier = twice(curve[last].Equity)
	}
	return equity
}

// plainSum returns twice the joint equity after each event, and its extremes.
func plainSum(t *testing.T, p *portfolio.Portfolio, row int) (after []int64, want engine.Outcome) {
	var curves [][]engine.CurvePoint
	var closing []map[int]int64
	for _, part := range p.Parts {
		trace, err := sim.Replay(t.Context(), part, row, upTo(part.Data.Len()))
		require.NoError(t, err)
		curves, closing = append(curves, trace.Curve), append(closing, beforeClose(t, part, row, trace.Curve))
		want.AddTrading(&trace.Outcome)
	}
	own := make([]int64, len(p.Parts))
	visit := func(k uint16, equity int64) (sum int64) {
		own[k] = equity
		for _, one := range own {
			sum += one
		}
		want.TwiceHigh, want.TwiceLow = max(want.TwiceHigh, sum), min(want.TwiceLow, sum)
		want.TwiceDrawdown = max(want.TwiceDrawdown, want.TwiceHigh-sum)
		return sum
	}
	for at, k := range p.Instrument {
		if equity, closes := closing[k][int(p.Event[at])]; closes {
			visit(k, equity)
		}
		after = append(after, visit(k, twice(curves[k][p.Event[at]].Equity)))
	}
	return after, want
}

func TestEquityIsTheSumOfThePartsAtEveryEvent(t *testing.T) {
	const rows = 3
	var fills, falling int64
	for seed := range 70 {
		r := simtest.NewRandom(seed)
		p, out := run(t, randomParts(t, r, simtest.Kinds[seed%len(simtest.Kinds)], 2+r.IntN(7), 600, rows))
		for row, got := range out.Outcomes {
			after, want := plainSum(t, p, row)
			if want.Status != engine.Complete {
				require.Equal(t, engine.Outcome{Status: want.Status}, got)
				continue
			} else if max(want.TwiceHigh, -want.TwiceLow) > 1<<50 { // a curve's floats are no longer exact
				continue
			}
			var periods []float64
			var start int64
			for _, segment := range p.Plan.Segments {
				if segment.Period != engine.NoSlot {
					periods, start = append(periods, float64(after[segment.End-1]-start)/2e9), after[segment.End-1]
				}
			}
			require.Equal(t, periods, out.Periods[row*len(periods):][:len(periods)], "seed %d", seed)
			start = 0
			for _, day := range p.Plan.Days {
				want.DayPnl.Add(float64(after[day.End-1]-start) / 2)
				start = after[day.End-1]
			}
			require.Equal(t, want, got, "seed %d", seed)
			require.Equal(t, start, got.TwiceGain)
			if fills += got.Fills; got.TwiceDrawdown > 0 {
				falling++
			}
		}
	}
	require.Greater(t, fills, int64(10_000))
	require.Greater(t, falling, int64(150))
}

func TestOneInstrumentHasItsOwnEquity(t *testing.T) {
	for seed := range 70 {
		parts := randomParts(t, simtest.NewRandom(seed), simtest.Kinds[seed%len(simtest.Kinds)], 1, 2000, 4)
		p, got := run(t, parts)
		want := engine.NewResults(parts[0])
		require.NoError(t, sim.Reference(t.Context(), parts[0], want))
		for row, own := range want.Outcomes {
			if own.FillDigest = got.Outcomes[row].FillDigest; len(p.Dates) < len(parts[0].Plan.Days) { // a roll within a date
				own.DayPnl = got.Outcomes[row].DayPnl
			}
			require.Equal(t, own, got.Outcomes[row], "seed %d", seed)
		}
		require.Equal(t, want.KellyCaps, got.KellyCaps)
	}
}

func TestAReplayAgreesWithTheRun(t *testing.T) {
	for seed := range 21 {
		r, kind := simtest.NewRandom(seed), simtest.Kinds[seed%len(simtest.Kinds)]
		p, out := run(t, randomParts(t, r, kind, 2+r.IntN(7), 400, 2))
		trace, err := p.Replay(t.Context(), 1, upTo(len(p.Event)))
		require.NoError(t, err)
		require.Equal(t, out.Outcomes[1], trace.Outcome)
		owners := map[int64]int{}
		for k, part := range trace.Parts {
			own, err := sim.Replay(t.Context(), p.Parts[k], 1, upTo(p.Data[k].Len()))
			require.NoError(t, err)
			point := engine.CurvePoint{Event: -1}
			for at, instrument := range p.Instrument {
				if int(instrument) == k {
					point = own.Curve[p.Event[at]]
				}
				require.Equal(t, point, part.Curve[at])
			}
			if kind == simtest.Scripts {
				require.Equal(t, own.Fills, part.Fills)
				continue
			}
			for _, order := range part.Orders {
				owner, seen := owners[order.Order]
				require.True(t, !seen || owner == k)
				owners[order.Order] = k
			}
			for _, fill := range part.Fills {
				require.True(t, fill.Order == 0 || owners[fill.Order] == k)
			}
		}
	}
}

// repeating logs each account again wherever it can, as a GPU may.
func repeating(ctx context.Context, job *engine.Job, out *engine.Results) error {
	err := sim.Run(ctx, job, out)
	for row, log := range out.Accounts {
		var longer []engine.AccountChange
		for c, change := range log {
			longer = append(longer, change, change)
			endsDay := slices.ContainsFunc(job.Plan.Days, func(day engine.Day) bool { return change.Mark/2 == day.End-1 })
			if change.Mark += 2; !endsDay && (c+1 == len(log) || change.Mark <= log[c+1].Mark) {
				longer = append(longer, change)
			}
		}
		out.Accounts[row] = longer
	}
	return err
}

func TestChunksAndRepeatedAccountsChangeNothing(t *testing.T) {
	p, want := run(t, randomParts(t, simtest.NewRandom(1), simtest.Mixed, 4, 500, 120))
	p.SetLogBytes(200_000)
	var reports []int64
	ctx := progress.WithListener(t.Context(), progress.Listener{Advance: func(_ string, done, total int64) {
		reports = append(reports, total-done)
	}})
	got := resultsOf(p)
	require.NoError(t, p.Run(ctx, repeating, got))
	require.Greater(t, got.Chunks, 2)
	got.Chunks = 1
	require.Equal(t, want, got)
	slices.Reverse(reports)
	require.True(t, slices.IsSorted(reports))
	require.Zero(t, reports[0])
}

// jump buys a lot at 100 ticks, and the mid then moves by so many and comes back.
func jump(t *testing.T, multiplier float64, ticks int64) *engine.Job {
	m := simtest.Market{Layout: market.Layout{
		Instrument: market.Instrument{Tick: market.PriceScale, Multiplier: multiplier}, Depth: 1,
	}}
	start := time.Date(2024, 1, 2, 15, 0, 0, 0, time.UTC).UnixNano()
	for k, bid := range []int64{99, 99, 99 + ticks, 99} {
		e := market.Event{TsEvent: start + int64(10*k), TsRecv: start + int64(10*k), Action: 'A'}
		e.Bids[0] = market.Level{Price: bid * market.PriceScale, Size: 5}
		e.Asks[0] = market.Level{Price: (bid + 1) * market.PriceScale, Size: 5}
		m.Events = append(m.Events, e)
	}
	job := simtest.NewJob(t, m.Dataset(t), engine.Row{Stride: 1, FlattenAtClose: 1})
	job.SetScript([]engine.Request{{Sent: start + 1, Arrival: start + 1, Order: 1, Lots: 1, Side: tape.Bid, Market: 1}})
	return job
}

func TestDrawdownIsOnJointEquity(t *testing.T) {
	// Each is at -0.5 once it has bought. Then the sum is 9, 5, -5 and -5.5 after the first's close, and ends at -2.
	_, out := run(t, []*engine.Job{jump(t, 1, 10), jump(t, 1, -4)})
	got := out.Outcomes[0]
	require.Equal(t, []int64{twice(9), twice(-5.5), twice(14.5), twice(-2)},
		[]int64{got.TwiceHigh, got.TwiceLow, got.TwiceDrawdown, got.TwiceGain})
}

func TestJointEquityCanOverflow(t *testing.T) {
	// Each peaks at 1e9, and the limit is 2.3e9. Nine would wrap around to where they seem to fit.
	for count, want := range map[int]engine.Status{2: engine.Complete, 3: engine.MoneyOverflow, 9: engine.MoneyOverflow} {
		_, out := run(t, slices.Repeat([]*engine.Job{jump(t, 1e6, 1000)}, count))
		require.Equal(t, want, out.Outcomes[0].Status)
	}
	_, out := run(t, []*engine.Job{jump(t, 1, 1), jump(t, 1e6, 3000)})
	require.Equal(t, engine.Outcome{Status: engine.MoneyOverflow}, out.Outcomes[0])
}

func TestWithRowsRunsThose(t *testing.T) {
	p, want := run(t, randomParts(t, simtest.NewRandom(2), simtest.Quotes, 3, 500, 4))
	var parts []*engine.Job
	for _, part := range p.Parts {
		last := *part
		last.Rows, last.Row = 1, func(_ int, params []float64) engine.Row { return part.Row(3, params) }
		parts = append(parts, &last)
	}
	trace, err := p.WithRows(parts).Replay(t.Context(), 0, nil)
	require.NoError(t, err)
	require.Equal(t, want.Outcomes[3], trace.Outcome)
}

func TestFailuresComeBack(t *testing.T) {
	_, err := portfolio.New(nil)
	require.ErrorContains(t, err, "at least one instrument")
	r := simtest.NewRandom(3)
	parts := randomParts(t, r, simtest.Trees, 3, 50, 2)
	_, err = portfolio.New(append(randomParts(t, r, simtest.Trees, 1, 50, 1), parts...))
	require.ErrorContains(t, err, "not 1 and 2")
	p, out := run(t, parts)
	failure := errors.New("no device")
	failing := func(context.Context, *engine.Job, *engine.Results) error { return failure }
	require.ErrorIs(t, p.Run(t.Context(), failing, out), failure)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, p.Run(ctx, sim.Run, out), context.Canceled)
}

func BenchmarkInstruments(b *testing.B) {
	for _, count := range []int{5, 50, 500} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			p, out := run(b, randomParts(b, simtest.NewRandom(0), simtest.DefaultPolicy, count, 4000, 64))
			for b.Loop() {
				require.NoError(b, p.Run(b.Context(), sim.Run, out))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*64*len(p.Event)), "ns/backtest-event")
		})
	}
}
