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
	parts, start := make([]joinedPart, len(r.each())), 0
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
		lastOrder := orders
		for k, part := range r.each() {
			if at := fold.placeOf(part.name); at >= 0 {
				lastOrder = max(lastOrder, parts[k].add(tracesOf(trace)[at], fold.each()[at].job.Data.Len(), orders))
			} else {
				parts[k].sitOut(count)
			}
		}
		if joined.Outcome.Append(&trace.Outcome); joined.Outcome.Status != engine.Complete {
			return nil, fault.Setting.Errorf("%s", fold.failure(trace))
		}
		start, orders, curveEvents = start+fold.events, lastOrder, curveEvents[count:]
	}
	if r.timeline == nil {
		return &parts[0].Trace, nil
	}
	for k := range parts {
		joined.Parts = append(joined.Parts, &parts[k].Trace)
	}
	return &joined, nil
}

// joinedPart is one instrument's trace over the folds so far, which had so many of its events.
type joinedPart struct {
	engine.Trace
	events int
}

// add takes in a fold's trace, whose orders come after so many, and returns the number of its last.
func (p *joinedPart) add(fold *engine.Trace, events int, orders int64) (lastOrder int64) {
	for _, order := range fold.Orders {
		order.Order += orders
		p.Orders, lastOrder = append(p.Orders, order), max(lastOrder, order.Order)
	}
	for _, fill := range fold.Fills {
		if fill.Event += p.events; fill.Order != 0 {
			fill.Order += orders
		}
		p.Fills = append(p.Fills, fill)
	}
	p.addCurve(fold.Curve)
	p.Trips = append(p.Trips, fold.Trips...)
	p.Outcome.Append(&fold.Outcome)
	p.events += events
	return lastOrder
}

// sitOut stays flat for so many points of the curve.
func (p *joinedPart) sitOut(points int) {
	p.addCurve(slices.Repeat([]engine.CurvePoint{{Event: -1}}, points))
}

func (p *joinedPart) addCurve(curve []engine.CurvePoint) {
	for _, point := range curve {
		point.Event += p.events
		point.Realised += stats.Currency(p.Outcome.Pnl)
		point.Equity += stats.Currency(p.Outcome.Pnl)
		p.Curve = append(p.Curve, point)
	}
}
