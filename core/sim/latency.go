package sim

import "fxt/core/sim/engine"

// latencyCursor reads a series at times that seldom fall.
type latencyCursor struct {
	*engine.LatencySeries
	span int
}

func (c *latencyCursor) at(time int64, scale float64) (latency int64, rejects bool) {
	if c.Times[c.span] > time {
		c.span = 0
	}
	c.span = searchAfter(c.Times, time, c.span+1, len(c.Times)) - 1
	return c.Spans[c.span].After(time-c.Times[c.span], scale), c.Spans[c.span].Rejects()
}

// recordedLatency is a backtest's place in an engine.Latency.
type recordedLatency struct {
	requests, reports latencyCursor
	lastDue           int64
}

// newRecordedLatency returns nil if the rows' constants apply.
func newRecordedLatency(l *engine.Latency) *recordedLatency {
	if len(l.Requests.Times) == 0 {
		return nil
	}
	return &recordedLatency{requests: latencyCursor{&l.Requests, 0}, reports: latencyCursor{&l.Reports, 0}}
}

// delay sets a request's arrival, before any jitter.
func (l *recordedLatency) delay(r *request, scale float64) {
	latency, rejects := l.requests.at(r.Sent, scale)
	if r.Arrival = r.Sent + latency; rejects {
		r.Rejected = 1
	}
}

// due returns when news of an exchange time is delivered, which is never before earlier news.
func (l *recordedLatency) due(exchangeTime int64, scale float64) int64 {
	latency, _ := l.reports.at(exchangeTime, scale)
	l.lastDue = max(l.lastDue, exchangeTime+latency)
	return l.lastDue
}

// reject turns a request away, and leaves its order as it was. Its whole round trip has passed by its arrival.
func (x *exchange) reject(r *request) {
	if r.Action == engine.New {
		x.ledger.outcome.Orders++
		x.log.begin(r, &order{tif: r.TIF, remaining: r.Lots})
		x.log.end(r.Order, engine.Rejected, "the latency table rejects requests at this time")
	} else {
		x.log.refused(r, "a cancel or modify was rejected by the latency table")
	}
	if f := x.toTrader; f != nil {
		f.recorded.lastDue = max(f.recorded.lastDue, r.Arrival)
		f.answer(f.recorded.lastDue, r.slot, r.Action == engine.New, r.Action != engine.New, true)
	}
}
