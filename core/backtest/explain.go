package backtest

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"fxt/core/backtest/internal/table"
	"fxt/core/fault"
	"fxt/core/policy/program"
	"fxt/core/policy/strategy"
	"fxt/core/sim"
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
	return p, r.job.Alphas.Fetch(ctx)
}

// Explanation is the call of a strategy's method that sent an order.
type Explanation struct {
	// Time is on the clock of ts_recv, and Event is the last received.
	Time   int64  `json:"ts"`
	Event  int    `json:"event"`
	Method string `json:"method"`
	program.Line
	// State is as the method left it.
	State       map[string]strategy.Number `json:"state"`
	StateBefore map[string]strategy.Number `json:"state_before"`
	Inputs      map[string]strategy.Number `json:"inputs"`
}

// Explain returns the decision that first sent one of a row's orders.
func (r *Result) Explain(ctx context.Context, row int, order int64) (*Explanation, error) {
	return withRow(r, row, func() (*Explanation, error) {
		events, orders := 0, int64(0)
		for _, piece := range r.pieces() {
			p, err := piece.compiledStrategy(ctx, row)
			if err != nil {
				return nil, err
			}
			d, sent, err := sim.Explain(ctx, &piece.job, row, order-orders)
			if err != nil {
				return nil, err
			} else if d == nil {
				events, orders = events+piece.events, orders+sent
				continue
			}
			e := &Explanation{
				Time: d.Time - r.job.Data.ClockShift(), Event: events + d.Event, Method: strategy.Methods[d.Function],
				Line: d.Line, State: map[string]strategy.Number{}, StateBefore: map[string]strategy.Number{},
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
		return nil, fault.Setting.Errorf("row %d has no order %d: it sent %d, numbered from 1", row, order, orders)
	})
}

// States returns a strategy's state at the events of Pnl.
func (r *Result) States(ctx context.Context, row, points int) (arrow.Record, error) {
	return withRow(r, row, func() (arrow.Record, error) {
		events, err := r.curveEvents(points)
		if err != nil {
			return nil, err
		}
		var names []string
		columns, start := map[string][]float64{}, 0
		for _, piece := range r.pieces() {
			p, err := piece.compiledStrategy(ctx, row)
			if err != nil {
				return nil, err
			}
			first, _ := slices.BinarySearch(events, start)
			end, _ := slices.BinarySearch(events, start+piece.events)
			own := slices.Clone(events[first:end])
			for k := range own {
				own[k] -= start
			}
			states, err := sim.States(ctx, &piece.job, row, own)
			if start += piece.events; err != nil {
				return nil, err
			}
			for k, name := range p.Shown[:p.ShownState] {
				if columns[name] == nil {
					names, columns[name] = append(names, name), slices.Repeat([]float64{math.NaN()}, len(events))
				}
				for at, state := range states {
					if state != nil {
						columns[name][first+at] = state[k]
					}
				}
			}
		}
		t, exchange := table.New(ctx, r.memory, len(events)), r.job.Tape().Exchange
		t.Times("ts", func(k int) int64 { return exchange[events[k]] })
		t.Ints("event", func(k int) int64 { return int64(events[k]) })
		for _, name := range names {
			heading := name
			if name == "ts" || name == "event" {
				heading = "self." + name
			}
			t.Floats(heading, func(k int) float64 { return columns[name][k] })
		}
		return t.Finish()
	})
}
