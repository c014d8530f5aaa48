package portfolio

import (
	"context"

	"fxt/core/sim"
	"fxt/core/sim/engine"
)

// Replay runs one row again on each instrument, and records all that it does. Each part's curve has a point at each of
// curveEvents, which are the timeline's and must ascend. So is the Fault's event, and the part's own Fault says whose
// it is. A policy's orders are numbered on from one part to the next.
func (p *Portfolio) Replay(ctx context.Context, row int, curveEvents []int) (*engine.Trace, error) {
	trace, parts := &engine.Trace{Parts: make([]*engine.Trace, len(p.Parts))}, make([]engine.Results, len(p.Parts))
	whole := newTally(ctx, "replay", int64(len(p.Event)))
	err := p.eachPart(ctx, 1, func(ctx context.Context, k int) (err error) {
		if trace.Parts[k], err = p.replayPart(whole.share(ctx), k, row, curveEvents); err == nil {
			part := trace.Parts[k]
			parts[k].Outcomes, parts[k].Accounts = []engine.Outcome{part.Outcome}, [][]engine.AccountChange{part.Accounts}
			part.Accounts = nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	trace.Outcome, trace.Fault = p.newWalk().sum(parts, 0, make([]float64, p.Plan.Periods)), p.firstFault(trace.Parts)
	var earlierOrders int64
	for k, part := range trace.Parts {
		if len(p.Parts[k].Policies) > 0 {
			earlierOrders = numberOn(part, earlierOrders)
		}
	}
	return trace, nil
}

func (p *Portfolio) replayPart(ctx context.Context, k, row int, curveEvents []int) (*engine.Trace, error) {
	var own []int
	var before []engine.CurvePoint
	for _, at := range curveEvents {
		if event := p.lastEvent(k, at); event < 0 {
			before = append(before, engine.CurvePoint{Event: -1})
		} else {
			own = append(own, event)
		}
	}
	trace, err := sim.Replay(ctx, logging(p.Parts[k], []int{row}), 0, own)
	if err == nil && before != nil {
		trace.Curve = append(before, trace.Curve...)
	}
	return trace, err
}

func (p *Portfolio) firstFault(parts []*engine.Trace) (first *engine.Decision) {
	for k, part := range parts {
		if part.Fault != nil && (first == nil || part.Fault.Time < first.Time) {
			first = new(*part.Fault)
			first.Event = int(p.places[k][first.Event].at)
		}
	}
	return first
}

// numberOn puts a part's orders after so many, and returns the last number.
func numberOn(part *engine.Trace, earlier int64) int64 {
	last := earlier
	for k := range part.Orders {
		part.Orders[k].Order += earlier
		last = max(last, part.Orders[k].Order)
	}
	for k := range part.Fills {
		if part.Fills[k].Order != 0 {
			part.Fills[k].Order += earlier
		}
	}
	return last
}
