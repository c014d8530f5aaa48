package check

import (
	"cmp"
	"context"
	"slices"

	"fxt/core/backtest/internal/localclock"
	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/sim/engine"
)

// checkOrderTimes refuses requests of which no event can answer any.
func (c *Call) checkOrderTimes() error {
	events, requests, shift := c.Job.Tape(), c.Job.Script, c.Job.Data.ClockShift()
	first, last := events.Exchange[0], events.Local[events.Len()-1]
	inside := func(r engine.Request) bool { return max(r.Sent, r.Arrival) >= first && r.Sent <= last }
	if len(requests) == 0 || slices.ContainsFunc(requests, inside) {
		return nil
	}
	return fault.Data.Errorf("orders: ts runs from %s to %s, outside the data's %s to %s; check its dates and its "+
		"zone, and that integer times are nanoseconds",
		column.FormatTime(requests[0].Sent-shift), column.FormatTime(requests[len(requests)-1].Sent-shift),
		column.FormatTime(first-shift), column.FormatTime(last-shift))
}

// checkOrderClock refuses orders that answer events before those are received. A few
// may be timed by hand at an event, and ts_arrived leaves nothing to depend on ts.
func (c *Call) checkOrderClock() error {
	var sent []int64
	for _, r := range c.Job.Script {
		if r.Action == engine.New && r.Arrival == engine.AfterLatency {
			sent = append(sent, r.Sent-c.Job.Data.ClockShift())
		}
	}
	if len(localclock.OnExchangeClock(c.Job.Data, sent)) < localclock.ManyMatches {
		return nil
	}
	return fault.Data.Errorf("orders: ts holds the events' ts_event, but they reach you only at ts_recv, so each order " +
		"would be sent before its event was known; stamp the orders with ts_recv, or give times at the exchange as " +
		"ts_arrived. If ts is on your clock and only coincides with ts_event, add 1 ns")
}

func (c *Call) checkOrderPrices() error {
	var prices []float64
	for _, r := range c.Job.Script {
		if r.Action == engine.New && r.Market == 0 {
			prices = append(prices, float64(r.Price))
		}
	}
	if prices == nil || c.anyIsNear(prices) {
		return nil
	}
	points := c.Job.Data.Instrument().Points
	return fault.Data.Errorf("orders: no price is near the market's %v to %v; the table's prices are in points, not "+
		"ticks, and that of a market order is null", points(c.Job.Plan.LowestMid), points(c.Job.Plan.HighestMid))
}

// Session is Orders for requests that were each checked as they were sent, and for none.
func (c *Call) Session(ctx context.Context) error {
	c.warnAboutRealism(ctx)
	return cmp.Or(c.checkInverse(), c.checkQueues())
}

// Orders refuses a table of orders that does not suit the data, and warns about the rest.
func (c *Call) Orders(ctx context.Context) error {
	for _, check := range []func() error{
		c.checkInverse, c.checkOrderTimes, c.checkOrderClock, c.checkOrderPrices, c.Trades, c.checkQueues,
	} {
		if err := check(); err != nil {
			return err
		}
	}
	c.warnAboutRealism(ctx)
	return nil
}
