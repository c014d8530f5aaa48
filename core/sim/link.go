package sim

import (
	"math"
	"math/bits"

	"fxt/internal/engine"
)

// votes says which horizons voted long (the low byte) and short (the high).
type votes uint16

func (v votes) on(side int) uint8 { return uint8(v >> (8 * side)) }

// request is an engine.Request on its way, with its Arrival set.
type request struct {
	engine.Request
	// early puts it before the events stamped with its arrival time.
	early bool
	// credit is the horizons credited with a round trip that it opens.
	credit uint8
	// seen is how many of its order's lots a policy knew to be filled.
	seen int64
}

// report tells the trader what one action of the exchange came to.
type report struct {
	due     int64
	account account
	// closed is the round trip that the action ended, if its credit is not 0.
	closed closedTrip
	// market marks the final report of a market order; the other fields are
	// then unused. Otherwise they concern the working order on side.
	market            bool
	side              int
	filled            int64
	answers, finished bool
}

// link carries requests to the exchange and reports back, each in order.
type link struct {
	row *engine.Row
	// script holds the scripted requests that are yet to be sent.
	script      []engine.Request
	requests    queue[request]
	reports     queue[report]
	sent        uint64
	lastArrival int64
}

// send gives a request its arrival time.
func (l *link) send(r request) {
	if r.early = r.Arrival != engine.AfterLatency; !r.early {
		r.Arrival = l.afterLatency(r.Sent)
	}
	r.Arrival = l.dispatch(r.Arrival)
	l.requests.push(r)
}

func (l *link) afterLatency(sent int64) int64 {
	jitter, _ := bits.Mul64(engine.Mix(l.row.JitterKey+l.sent), uint64(l.row.Jitter)+1)
	return sent + l.row.Latency + int64(jitter)
}

// dispatch counts a request, and returns when it arrives: never before an earlier one.
func (l *link) dispatch(arrival int64) int64 {
	l.sent++
	l.lastArrival = max(arrival, l.lastArrival)
	return l.lastArrival
}

// sendScript sends the script's next request if its time has come and the way
// is clear. One at a time is enough, since none overtakes another.
func (l *link) sendScript(now int64) {
	if len(l.script) > 0 && l.requests.empty() && l.script[0].Sent <= now {
		l.send(request{Request: l.script[0]})
		l.script = l.script[1:]
	}
}

// inFlight reports whether a request sent by now has yet to arrive.
func (l *link) inFlight(now int64) bool {
	l.sendScript(now)
	return !l.requests.empty()
}

func (l *link) arrivesBefore(exchangeTime int64) bool {
	return l.inFlight(exchangeTime) && l.quietUntil() < exchangeTime
}

// quietUntil is the last exchange time at which no request is to be sent or to arrive.
func (l *link) quietUntil() int64 {
	switch {
	case !l.requests.empty() && l.requests.front().early:
		return l.requests.front().Arrival - 1
	case !l.requests.empty():
		return l.requests.front().Arrival
	case len(l.script) > 0:
		return l.script[0].Sent - 1
	}
	return math.MaxInt64
}

func (l *link) pop() request { return l.requests.pop() }

func (l *link) report(exchangeTime int64, r report) {
	r.due = exchangeTime + l.row.ResponseLatency
	l.reports.push(r)
}

// queue is first in, first out.
type queue[T any] struct {
	items []T
	head  int
}

func (q *queue[T]) empty() bool { return q.head == len(q.items) }
func (q *queue[T]) front() *T   { return &q.items[q.head] }
func (q *queue[T]) push(item T) { q.items = append(q.items, item) }

func (q *queue[T]) pop() T {
	item := q.items[q.head]
	if q.head++; 2*q.head >= len(q.items) {
		q.items, q.head = append(q.items[:0], q.items[q.head:]...), 0
	}
	return item
}
