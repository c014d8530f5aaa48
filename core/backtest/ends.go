package backtest

import (
	"slices"

	"fxt/core/sim/engine"
	"fxt/core/stats"
)

// ends are the last events of a plan's periods and of its days, and events has both in order.
type ends struct{ periods, dates, events []int }

func endsOf(plan *engine.Plan) (e ends) {
	for _, segment := range plan.Segments {
		if segment.Period != engine.NoSlot {
			e.periods = append(e.periods, int(segment.End-1))
		}
	}
	for _, day := range plan.Days {
		e.dates = append(e.dates, int(day.End-1))
	}
	e.events = slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.periods, e.dates))))
	return e
}

// gains returns the change in equity up to each of some ends, given its value at each of events.
func (e ends) gains(some []int, equity []float64) (gains []float64) {
	before := 0.0
	for _, end := range some {
		at, _ := slices.BinarySearch(e.events, end)
		gains, before = append(gains, equity[at]-before), equity[at]
	}
	return gains
}

// dayPnl is engine.Outcome.DayPnl of some gains.
func dayPnl(gains []float64) (moments engine.Moments) {
	for _, gain := range gains {
		moments.Add(stats.HalfUnits(gain))
	}
	return moments
}
