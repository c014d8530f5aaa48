package backtest

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"fxt/core/backtest/internal/detail"
	"fxt/core/backtest/internal/table"
	"fxt/core/sim"
)

// states is sim.States. In a portfolio, each is that of the instrument whose event it is.
func (c *call) states(ctx context.Context, row int, events []int) ([][]float64, error) {
	if c.portfolio == nil {
		return sim.States(ctx, &c.job, row, events)
	}
	own, places := make([][]int, len(c.parts)), make([][]int, len(c.parts))
	for at, event := range events {
		k := c.timeline.Instrument[event]
		own[k], places[k] = append(own[k], int(c.timeline.Event[event])), append(places[k], at)
	}
	all := make([][]float64, len(events))
	for k, part := range c.parts {
		states, err := sim.States(ctx, &part.job, row, own[k])
		if err != nil {
			return nil, err
		}
		for i, state := range states {
			all[places[k][i]] = state
		}
	}
	return all, nil
}

// States returns a strategy's state at the events of Pnl.
func (r *Result) States(ctx context.Context, row, points int) (arrow.Record, error) {
	return withRow(r, row, func(r *Result, row int) (arrow.Record, error) {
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
			states, err := piece.states(ctx, row, own)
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
		t, d := table.New(ctx, r.memory, len(events)), r.replayed(nil)
		d.AddTimes(t, events)
		d.AddEvents(t, events)
		for _, name := range names {
			heading := name
			if name == "ts" || name == "event" || name == detail.InstrumentColumn && r.names != nil {
				heading = "self." + name
			}
			t.Floats(heading, func(k int) float64 { return columns[name][k] })
		}
		return t.Finish()
	})
}
