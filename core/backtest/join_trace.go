package backtest

import (
	"context"
	"slices"

	"fxt/core/fault"
	"fxt/core/sim/engine"
	"fxt/core/stats"
)

// replayFolds replays each fold, and counts their events, orders and money on
// from the folds before.
func (r *Result) replayFolds(ctx context.Context, alter change, curveEvents []int) (*engine.Trace, error) {
	var joined engine.Trace
	var orders int64
	start := 0
	for _, fold := range r.folds {
		count, _ := slices.BinarySearch(curveEvents, start+fold.events)
		own := slices.Clone(curveEvents[:count])
		for i := range own {
			own[i] -= start
		}
		trace, err := fold.replay(ctx, 0, alter, own)
		if err != nil {
			return nil, err
		}
		total, lastOrder := &joined.Outcome, orders
		for _, order := range trace.Orders {
			order.Order += orders
			joined.Orders, lastOrder = append(joined.Orders, order), max(lastOrder, order.Order)
		}
		for _, fill := range trace.Fills {
			if fill.Event += start; fill.Order != 0 {
				fill.Order += orders
			}
			joined.Fills = append(joined.Fills, fill)
		}
		for _, point := range trace.Curve {
			point.Event += start
			point.Realised += stats.Currency(total.Pnl)
			point.Equity += stats.Currency(total.Pnl)
			joined.Curve = append(joined.Curve, point)
		}
		joined.Trips = append(joined.Trips, trace.Trips...)

		if total.Append(&trace.Outcome); total.Status != engine.Complete {
			return nil, fault.Setting.Errorf("%s", fold.failure(trace))
		}
		start, orders, curveEvents = start+fold.events, lastOrder, curveEvents[count:]
	}
	return &joined, nil
}
