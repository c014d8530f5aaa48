package backtest

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"fxt/core/backtest/internal/detail"
	"fxt/core/backtest/internal/table"
	"fxt/core/fault"
	"fxt/core/market/tape"
	"fxt/core/setting"
	"fxt/core/sim/engine"
	"fxt/core/stats"
)

// replay is a row's trace without its curve, which may be as long as the data.
type replay struct {
	row   int
	trace engine.Trace
}

// trace is replay, unless the same row's trace is still at hand.
func (r *Result) trace(ctx context.Context, row int, curveEvents []int) (*engine.Trace, error) {
	if last := r.lastReplay.Load(); last != nil && last.row == row && len(curveEvents) == 0 {
		return &last.trace, nil
	}
	trace, err := r.replay(ctx, row, nil, curveEvents)
	if err != nil {
		return nil, err
	}
	r.lastReplay.Store(&replay{row, withoutCurves(*trace)})
	return trace, nil
}

func withoutCurves(trace engine.Trace) engine.Trace {
	trace.Curve, trace.Parts = nil, slices.Clone(trace.Parts)
	for k, part := range trace.Parts {
		trace.Parts[k] = new(withoutCurves(*part))
	}
	return trace
}

// replayed returns what package detail needs of the call. Without a trace that serves only for times and events.
func (c *call) replayed(trace *engine.Trace) detail.Row {
	row := detail.Row{Timeline: c.timeline, IsAgent: c.job.Steps != nil}
	for k, part := range c.each() {
		row.Parts = append(row.Parts, detail.Part{
			Name: part.name, Data: part.job.Data, Plan: part.job.Plan, ClockShift: c.clockShift(part), Orders: part.orders,
			Live: part.live,
		})
		if trace != nil {
			row.Parts[k].Trace = tracesOf(trace)[k]
		}
	}
	return row
}

// columns adds those of one of a row's tables.
type columns func(detail.Row, *table.Builder)

// detail builds one table from a row's trace.
func (r *Result) detail(ctx context.Context, row int, fill columns) (arrow.Record, error) {
	return withRow(r, row, func(r *Result, row int) (arrow.Record, error) {
		trace, err := r.trace(ctx, row, nil)
		if err != nil {
			return nil, err
		}
		return r.tabulate(ctx, trace, fill)
	})
}

func (r *Result) tabulate(ctx context.Context, trace *engine.Trace, fill columns) (arrow.Record, error) {
	t := table.New(ctx, r.memory, 0)
	fill(r.replayed(trace), t)
	return t.Finish()
}

// Fills returns a row's executions, in order.
func (r *Result) Fills(ctx context.Context, row int) (arrow.Record, error) {
	return r.detail(ctx, row, detail.Row.AddFills)
}

// Orders returns the life of each of a row's orders.
func (r *Result) Orders(ctx context.Context, row int) (arrow.Record, error) {
	return r.detail(ctx, row, detail.Row.AddOrders)
}

// Trades returns a row's round trips.
func (r *Result) Trades(ctx context.Context, row int) (arrow.Record, error) {
	return r.detail(ctx, row, detail.Row.AddTrades)
}

// Execution judges each side of a row's trading on each day against the arrival mid and the market's VWAP.
func (r *Result) Execution(ctx context.Context, row int) (arrow.Record, error) {
	return r.detail(ctx, row, detail.Row.AddExecution)
}

// Pnl returns a row's account at up to points evenly spaced events, the last
// among them, or at every event if points is 0.
func (r *Result) Pnl(ctx context.Context, row, points int) (arrow.Record, error) {
	return withRow(r, row, func(r *Result, row int) (arrow.Record, error) {
		trace, events, err := r.traceWithCurve(ctx, row, points)
		if err != nil {
			return nil, err
		}
		return r.tabulate(ctx, trace, func(d detail.Row, t *table.Builder) { d.AddCurve(t, events) })
	})
}

// TradesAndCurve returns Trades and the realised_usd of Pnl from one replay.
func (r *Result) TradesAndCurve(ctx context.Context, row, points int) (arrow.Record, []float32, error) {
	var realised []float32
	trades, err := withRow(r, row, func(r *Result, row int) (arrow.Record, error) {
		trace, _, err := r.traceWithCurve(ctx, row, points)
		if err != nil {
			return nil, err
		}
		for _, sum := range r.replayed(trace).Sum(func(point *engine.CurvePoint) float64 { return point.Realised }) {
			realised = append(realised, float32(sum))
		}
		return r.tabulate(ctx, trace, detail.Row.AddTrades)
	})
	return trades, realised, err
}

func (r *Result) traceWithCurve(ctx context.Context, row, points int) (*engine.Trace, []int, error) {
	events, err := r.curveEvents(points)
	if err != nil {
		return nil, nil, err
	}
	trace, err := r.trace(ctx, row, events)
	return trace, events, err
}

func (c *call) curveEvents(points int) ([]int, error) {
	if points < 0 {
		return nil, fault.Setting.Errorf("points must be 0, for every event, or more, not %d", points)
	}
	if points == 0 {
		points = c.job.Events()
	}
	return engine.EvenlySpaced(c.job.Events(), points), nil
}

var defaultHorizons = []any{0, "100us", "1ms", "10ms", "100ms", "1s", "10s", "60s", "300s"}

// Markouts has a row for each liquidity that a backtest's fills have, and each
// horizon: their mean gain per lot, from the price to the mid that much later.
// Horizons are durations, or nil for 0 to 5 minutes. A fill counts only where
// its day lasts that long, and the close's fills never do.
func (r *Result) Markouts(ctx context.Context, row int, horizons []any) (arrow.Record, error) {
	if horizons == nil {
		horizons = defaultHorizons
	}
	delays := make([]int64, len(horizons))
	for i, horizon := range horizons {
		var err error
		if delays[i], err = setting.ParseDuration("a horizon", horizon); err != nil {
			return nil, err
		}
	}
	return r.detail(ctx, row, func(d detail.Row, t *table.Builder) { d.AddMarkouts(ctx, t, delays) })
}

// Touches returns the best bid and ask at up to points evenly spaced events of
// the rows [begin, end), which are cut to fit the data.
func (r *Result) Touches(ctx context.Context, begin, end, points int) (arrow.Record, error) {
	return r.TouchesOf(ctx, "", begin, end, points)
}

// TouchesOf is Touches of an instrument's own rows. "" is the first that ran.
func (r *Result) TouchesOf(ctx context.Context, instrument string, begin, end, points int) (arrow.Record, error) {
	return withRow(r, 0, func(r *Result, _ int) (arrow.Record, error) {
		part, err := r.partNamed("touches", instrument)
		if err != nil {
			return nil, err
		}
		if begin, end = max(begin, 0), min(end, part.job.Events()); begin >= end || points < 1 {
			return nil, fault.Setting.Errorf("cannot take %d points from the events %d to %d", points, begin, end)
		}
		events, rows := part.job.Tape().Slice(begin, end), engine.EvenlySpaced(end-begin, points)
		price := func(i int, ticks int32) float64 {
			if events.Touches[rows[i]] == (tape.Touch{}) {
				return math.NaN()
			}
			return part.job.Data.Instrument().Points(float64(ticks))
		}
		t := table.New(ctx, r.memory, len(rows))
		t.Ints("event", func(i int) int64 { return int64(begin + rows[i]) })
		t.Times("ts", func(i int) int64 { return events.Exchange[rows[i]] })
		t.Floats("bid", func(i int) float64 { return price(i, events.Touches[rows[i]].Bid) })
		t.Floats("ask", func(i int) float64 { return price(i, events.Touches[rows[i]].Ask) })
		return t.Finish()
	})
}

// VolumeShare is stats.VolumeShare of a row: the greatest of its instruments'.
func (r *Result) VolumeShare(ctx context.Context, row int) (*float64, error) {
	return withRow(r, row, func(r *Result, row int) (*float64, error) {
		trace, err := r.trace(ctx, row, nil)
		if err != nil {
			return nil, err
		}
		var greatest *float64
		for _, part := range r.replayed(trace).Parts {
			if share := stats.VolumeShare(part.Data, part.Trace); greatest == nil || share != nil && *share > *greatest {
				greatest = share
			}
		}
		return greatest, nil
	})
}
