package backtest

import (
	"context"
	"math"

	"fxt/core/fault"
	"fxt/core/policy/program"
	"fxt/core/policy/strategy"
	"fxt/core/sim"
	"fxt/core/sim/engine"
)

// compiledStrategy returns a row's, with its alphas ready for a replay.
func (r *Result) compiledStrategy(ctx context.Context, row int) (*program.Policy, error) {
	if r.policies == nil || r.policies.trees[r.policyIndex(row)].Strategy() == nil {
		return nil, fault.Setting.Errorf("only a Strategy has decisions and state to show, and row %d ran none", row)
	}
	p := &r.job.Policies[r.job.Row(row, nil).Policy]
	if p.Host != 0 {
		return nil, fault.Setting.Errorf("under compile=False the state is Python's; print it, or run the row compiled")
	}
	return p, r.fetchAlphas(ctx)
}

// Explanation is the call of a strategy's method that sent an order.
type Explanation struct {
	// Instrument is the order's, if the datasets have names.
	Instrument string `json:"instrument,omitempty"`
	// Time is on the clock of ts_recv, and Event is the last of that instrument's that was received, or -1.
	Time   int64  `json:"ts"`
	Event  int    `json:"event"`
	Method string `json:"method"`
	program.Line
	// State is as the method left it.
	State       map[string]strategy.Number `json:"state"`
	StateBefore map[string]strategy.Number `json:"state_before"`
	Inputs      map[string]strategy.Number `json:"inputs"`
}

// Explain returns the decision that first sent one of a row's orders. Given the ts_sent of one of its modifies, it
// returns the decision that sent that.
func (r *Result) Explain(ctx context.Context, row int, order int64, tsSent *int64) (*Explanation, error) {
	return withRow(r, row, func(r *Result, row int) (*Explanation, error) {
		events, orders := map[string]int{}, int64(0)
		for _, piece := range r.pieces() {
			p, err := piece.compiledStrategy(ctx, row)
			if err != nil {
				return nil, err
			}
			d, part, sent, err := piece.decision(ctx, row, order-orders, tsSent)
			if err != nil {
				return nil, err
			} else if d == nil || tsSent != nil && d.Time-piece.clockShift(part) != *tsSent {
				for _, part := range piece.each() {
					events[part.name] += part.job.Events()
				}
				orders += sent
				continue
			}
			e := &Explanation{
				Instrument: part.name, Time: d.Time - piece.clockShift(part), Event: events[part.name] + d.Event,
				Method: strategy.Methods[d.Function], Line: d.Line,
				State: map[string]strategy.Number{}, StateBefore: map[string]strategy.Number{},
				Inputs: map[string]strategy.Number{},
			}
			for k, name := range p.Shown {
				if k < p.ShownState {
					e.State[name], e.StateBefore[name] = strategy.Number(d.After[k]), strategy.Number(d.Before[k])
				} else if !strategy.IsOfFill(name) || d.Function == program.FnFill {
					e.Inputs[name] = strategy.Number(d.Before[k])
				}
			}
			return e, nil
		}
		if tsSent != nil {
			return nil, fault.Setting.Errorf("row %d did not place or modify an order %d at that ts_sent", row, order)
		}
		return nil, fault.Setting.Errorf("row %d has no order %d: it sent %d, numbered from 1", row, order, orders)
	})
}

// decision returns the first for an order from tsSent on, with its instrument, or else nil and the count of orders.
func (r *Result) decision(
	ctx context.Context, row int, order int64, tsSent *int64,
) (*engine.Decision, *call, int64, error) {
	from := func(part *call) int64 {
		if tsSent == nil {
			return math.MinInt64
		}
		return *tsSent + r.clockShift(part)
	}
	if r.timeline == nil {
		d, sent, err := sim.Explain(ctx, &r.job, row, order, from(r.each()[0]))
		return d, r.each()[0], sent, err
	}
	trace, err := r.trace(ctx, row, nil)
	if err != nil {
		return nil, nil, 0, err
	}
	var sent int64
	for k, own := range trace.Parts {
		earlier, found := sent, false
		for _, record := range own.Orders {
			sent, found = max(sent, record.Order), found || record.Order == order
		}
		if found && r.portfolio != nil { // whose orders are numbered on from one instrument to the next
			d, _, err := sim.Explain(ctx, &r.parts[k].job, row, order-earlier, from(r.parts[k]))
			return d, r.parts[k], 0, err
		} else if found {
			d, _, err := sim.Explain(ctx, &r.job, row, order, from(r.parts[k]))
			if d != nil {
				d.Event = r.lastEventOf(k, d.Event)
			}
			return d, r.parts[k], 0, err
		}
	}
	return nil, nil, sent, nil
}

// lastEventOf returns an instrument's own row as of one of the timeline's, or -1.
func (c *call) lastEventOf(instrument, event int) int {
	for ; event >= 0; event-- {
		if int(c.timeline.Instrument[event]) == instrument {
			return int(c.timeline.Event[event])
		}
	}
	return -1
}
