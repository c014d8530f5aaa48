package backtest

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"fxt/core/backtest/internal/detail"
	"fxt/core/backtest/internal/table"
	"fxt/core/fault"
	"fxt/core/sim/engine"
	"fxt/core/stats"
)

// ByInstrument has a line of a row's statistics for each of the call's instruments. Their periods are the result's.
func (r *Result) ByInstrument(ctx context.Context, row int) (arrow.Record, error) {
	return withRow(r, row, func(r *Result, row int) (arrow.Record, error) {
		if r.names == nil {
			return nil, fault.Setting.Errorf("the backtest ran on one dataset, so its summary is that instrument's; " +
				"by_instrument is for a dict of them")
		}
		lines, err := r.instrumentLines(ctx, row)
		if err != nil {
			return nil, err
		}
		ignored := stats.Backtest{Outcome: &engine.Outcome{}, Basis: &stats.Basis{Span: 1}}
		t := table.New(ctx, r.memory, len(r.names))
		t.Texts(detail.InstrumentColumn, func(k int) string { return r.names[k] })
		addStatistics(t, nil, func(k int) stats.Backtest {
			if line, ran := lines[r.names[k]]; ran {
				return line
			}
			return ignored
		})
		return t.Finish()
	})
}

func (r *Result) instrumentLines(ctx context.Context, row int) (map[string]stats.Backtest, error) {
	if r.timeline == nil {
		return map[string]stats.Backtest{r.parts[0].name: r.backtests(r.outcomes, r.periodPnl())(row)}, nil
	}
	ends := endsOf(r.job.Plan)
	trace, err := r.trace(ctx, row, ends.events)
	if err != nil {
		return nil, err
	}
	lines, values := map[string]stats.Backtest{}, r.values(row)
	for k, part := range r.parts {
		own := trace.Parts[k]
		equity := make([]float64, len(own.Curve))
		for i, point := range own.Curve {
			equity[i] = point.Equity
		}
		basis, outcome := part.basis(), own.Outcome
		if basis.DateEnds != nil { // the engines' days are its contracts', and the periods need not end with its dates
			basis.DateEnds, outcome.DayPnl = nil, engine.Moments{}
			byDate := ends.gains(ends.dates, equity)
			for _, day := range part.job.Data.Dates() {
				at, _ := slices.BinarySearch(r.timeline.Dates, day.Date)
				outcome.DayPnl.Add(stats.HalfUnits(byDate[at]))
			}
		}
		setYear(&basis, &values)
		lines[part.name] = stats.Backtest{Outcome: &outcome, Basis: &basis, Periods: ends.gains(ends.periods, equity)}
	}
	return lines, nil
}
