package detail

import (
	"fxt/core/backtest/internal/table"
	"fxt/core/sim/engine"
)

// AddCurve adds the account at some events, which are those of the traces' curves.
func (r Row) AddCurve(t *table.Builder, events []int) {
	t.Rows = len(events)
	realised := r.Sum(func(point *engine.CurvePoint) float64 { return point.Realised })
	equity := r.Sum(func(point *engine.CurvePoint) float64 { return point.Equity })
	r.AddTimes(t, events)
	t.Floats("realised_usd", func(i int) float64 { return realised[i] })
	t.Floats("equity_usd", func(i int) float64 { return equity[i] })
	for _, part := range r.Parts {
		name := "position"
		if r.Timeline != nil {
			name += "[" + part.Name + "]"
		}
		t.Ints(name, func(i int) int64 { return part.Trace.Curve[i].Position })
	}
}

// Sum adds up the instruments' amounts at each point of their curves.
func (r Row) Sum(amount func(*engine.CurvePoint) float64) []float64 {
	sums := make([]float64, len(r.Parts[0].Trace.Curve))
	for _, part := range r.Parts {
		for i := range sums {
			sums[i] += amount(&part.Trace.Curve[i])
		}
	}
	return sums
}

// AddTimes adds the column ts. Several exchanges' times would not ascend, so a timeline's are local.
func (r Row) AddTimes(t *table.Builder, events []int) {
	clock := r.Parts[0].Data.Tape().Exchange
	if r.Timeline != nil {
		clock = r.Timeline.Local
	}
	t.Times("ts", func(i int) int64 { return clock[events[i]] })
}

// AddEvents adds the instrument that each event is of, and its row there.
func (r Row) AddEvents(t *table.Builder, events []int) {
	if r.Timeline == nil {
		r.addNames(t, func(int) *Part { return &r.Parts[0] })
		t.Ints("event", func(i int) int64 { return int64(events[i]) })
		return
	}
	r.addNames(t, func(i int) *Part { return &r.Parts[r.Timeline.Instrument[events[i]]] })
	t.Ints("event", func(i int) int64 { return int64(r.Timeline.Event[events[i]]) })
}
