package backtest

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"fxt/core/backtest/internal/detail"
	"fxt/core/backtest/internal/table"
	"fxt/core/fault"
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
	return r.statesTable(ctx, row, func(c *call) ([]int, error) { return c.curveEvents(points) })
}

// StatesAt returns a strategy's state after some of each instrument's own events, once each and in the order that they
// ran. A dataset alone is named "".
func (r *Result) StatesAt(ctx context.Context, row int, events map[string][]int) (arrow.Record, error) {
	return r.statesTable(ctx, row, func(c *call) ([]int, error) { return c.placesOf(events) })
}

// placesOf returns where instruments' own events stand among all of the call's, in ascending order.
func (c *call) placesOf(events map[string][]int) (places []int, _ error) {
	left := make([][]int, len(c.each()))
	for name, own := range events {
		k := c.placeOf(name)
		if k < 0 {
			return nil, fault.Setting.Errorf("no instrument %.60q ran", name)
		}
		left[k] = slices.Compact(slices.Sorted(slices.Values(own)))
		if count := c.each()[k].job.Events(); len(own) > 0 && (left[k][0] < 0 || slices.Max(own) >= count) {
			return nil, fault.Setting.Errorf("events must be from 0 to %d", count-1)
		}
	}
	if c.timeline == nil {
		return left[0], nil
	}
	for place, k := range c.timeline.Instrument {
		if len(left[k]) > 0 && left[k][0] == int(c.timeline.Event[place]) {
			places, left[k] = append(places, place), left[k][1:]
		}
	}
	return places, nil
}

func (r *Result) statesTable(ctx context.Context, row int, choose func(*call) ([]int, error)) (arrow.Record, error) {
	return withRow(r, row, func(r *Result, row int) (arrow.Record, error) {
		events, err := choose(r.call)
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
