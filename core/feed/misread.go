package feed

import (
	"math"
	"slices"
	"time"

	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/market"
	"fxt/core/market/tape"
)

const (
	// fewestToJudge is how many events it takes for their pattern to mean something.
	fewestToJudge = 1000
	// year1980 is before any feed, and after any count of a coarser unit that is read as nanoseconds.
	year1980 = 315_532_800 * int64(time.Second)
	// mostPerInstant is more events than a feed has on average at one exchange time.
	mostPerInstant = 200
	// longestLatency is less than any two time zones differ by.
	longestLatency = 10 * time.Minute
)

// misreading returns an error for what no feed is like, although each row on its own is valid.
func misreading(r *report, all daySurvey, first int64) error {
	var latency time.Duration
	if r.latencies.total > 0 {
		latency = time.Duration(r.latencies.quantile(0.5)).Abs()
	}
	switch {
	case r.events < fewestToJudge:
		return nil
	case first < year1980:
		return fault.Data.Errorf("the data starts at %s; integer times must be nanoseconds since 1970, "+
			"so cast any others to timestamps with their true dates", column.FormatTime(first))
	case r.outOfOrder > r.events/4:
		return fault.Data.Errorf("time steps back at %d of %d events; sort them into the order they were received",
			r.outOfOrder, r.events)
	case r.events > mostPerInstant*all.instants:
		return fault.Data.Errorf("there are %d events for each distinct ts_event, so no latency can be simulated; "+
			"the times were probably rounded, as by a spreadsheet: export them again in full", r.events/all.instants)
	case latency > longestLatency:
		return fault.Data.Errorf("ts_recv is typically %v from ts_event; give each of the two its true time zone, "+
			"or drop ts_recv", latency.Round(time.Minute))
	case all.crossedEvents > r.events/10*9:
		return fault.Data.Errorf("the bid is at or above the ask in %d of %d events, where nothing can fill; "+
			"the two may be swapped, or hours= may cover only an auction", all.crossedEvents, r.events)
	case r.trades == r.events && r.ordersWithoutEvent > 0:
		return fault.Data.Errorf("every event is a trade, as no change of the orders has flag 128, which ends an " +
			"exchange event; keep the feed's own flags")
	case r.trades == r.events:
		return fault.Data.Errorf("every event is a trade, as in tbbo data, so orders would meet the book " +
			"as it was at the last trade; use data with every change of the book, such as mbp-1")
	}
	return nil
}

// widenedFloats returns an error for an inferred tick that is the step of a float32 at the data's prices.
func widenedFloats(r request, data *market.Dataset) error {
	// A float32 has 24 bits, and real ticks of a sixteenth or finer go with prices far below so many of them.
	const fewestTicks, coarsest = 1 << 23, 1.0 / 16
	tick := data.Instrument().TickSize()
	if mantissa, _ := math.Frexp(tick); r.tick != 0 || mantissa != 0.5 || tick > coarsest {
		return nil
	}
	if !slices.ContainsFunc(data.Tape().Touches, func(t tape.Touch) bool { return t.Ask >= fewestTicks }) {
		return nil
	}
	return fault.Data.Errorf("the prices are in steps of %v, as after a float32 rounded them; "+
		"make them again from their source as float64, or pass tick_size= if they are right", tick)
}
