package sim

import (
	"math/bits"

	"fxt/core/sim/engine"
)

// request is an engine.Request on its way, with its Arrival set.
type request struct {
	engine.Request
	// early puts it before the events stamped with its arrival time.
	early bool
	// tag comes back with a round trip that it opens.
	tag uint8
	// seen is how many of its order's lots a policy knew to be filled.
	seen int64
	// slot is the place of its order among the policy's.
	slot int
}

// report tells the trader of fills.
type report struct {
	due     int64
	account account
	// closed is a round trip that has ended, if its tag is not 0.
	closed closedTrip
	// orders counts its items of inFlight.orderFills.
	orders int
}

// orderFill is the part of a report that tells of one resting order.
type orderFill struct {
	slot     int
	lots     int64
	finished bool
}

// reportedFill is what a strategy's on_fill is told of a side. That of a merged report has the mean price.
type reportedFill struct {
	lots  int64
	price float64
	maker bool
}

// answer tells the trader that a request has been dealt with, and whether its order is gone.
type answer struct {
	// due is never unless one is on its way.
	due      int64
	finished bool
	// undone says that a cancel or a modify was rejected, and has left the order as it was.
	undone bool
	// awaited is set if it may change a decision. One that only says that the order rests or is cancelled, as was asked,
	// does not, unless a request has had to wait for it. The trader takes the others in when it next needs their slots.
	awaited bool
}

// takingSlot is that of a policy's order that never rests. Each slot has at most one request unanswered.
const takingSlot = -1

// inFlight holds the requests on their way to the exchange and the reports and answers on their way back.
type inFlight struct {
	row *engine.Row
	// script holds the scripted requests that are yet to be sent.
	script     []engine.Request
	requests   queue[request]
	reports    queue[report]
	orderFills queue[orderFill]
	// fills has an item for each report if the trader hears of each fill, and is otherwise empty.
	fills    queue[[2]reportedFill]
	eachFill bool
	// answers has one for the taking slot, and then for each of the others.
	answers []answer
	// awaitsAll is set if every one may change a decision.
	awaitsAll bool
	// draw keys the jitter of the next request.
	draw        uint64
	lastArrival int64
	// recorded is nil if the row's latencies apply.
	recorded *recordedLatency
	// varies is set if there is that, or jitter.
	varies bool
	// quietUntil is the last exchange time at which no request is to be sent or to arrive, and nextNews when the next
	// report or awaited answer is due.
	quietUntil, nextNews int64
	// surprised is the backtest's, and is set when such news sets off.
	surprised *bool
}

func newInFlight(row *engine.Row, script []engine.Request, latency *engine.Latency) inFlight {
	return inFlight{
		row: row, script: script, recorded: newRecordedLatency(latency), requests: newQueue[request](),
		reports: newQueue[report](), orderFills: newQueue[orderFill](), fills: newQueue[[2]reportedFill](),
		varies: len(latency.Requests.Times) > 0 || row.Jitter > 0,
	}
}

func (f *inFlight) openDay(day *engine.Day) {
	f.draw, f.lastArrival = engine.Mix(f.row.JitterKey+uint64(day.Open)), 0
	if f.recorded != nil {
		f.recorded.lastDue = 0
	}
	f.awaitRequest()
	f.awaitNews()
}

// send gives the request last pushed its arrival time, which is never before an earlier one's. Requests are written in
// place, since copying fields that were just written stalls the processor.
func (f *inFlight) send(r *request) {
	if r.Arrival = r.Sent + f.row.Latency; f.varies {
		f.vary(r)
	}
	f.lastArrival = max(r.Arrival, f.lastArrival)
	r.Arrival, f.quietUntil = f.lastArrival, min(f.quietUntil, f.lastArrival)
}

// vary applies a recorded latency, and jitter.
func (f *inFlight) vary(r *request) {
	if f.recorded != nil {
		f.recorded.delay(r, f.row.LatencyScale)
	}
	if f.row.Jitter > 0 {
		jitter, _ := bits.Mul64(engine.Mix(f.draw), uint64(f.row.Jitter)+1)
		r.Arrival += int64(jitter)
	}
	f.draw++
}

// sendScripted keeps any arrival time that the script's next request has, unless it would overtake another.
func (f *inFlight) sendScripted() {
	r := f.requests.push()
	r.Request, f.script = f.script[0], f.script[1:]
	if r.early = r.Arrival != engine.AfterLatency; r.early {
		f.lastArrival = max(r.Arrival, f.lastArrival)
		r.Arrival, f.draw = f.lastArrival, f.draw+1
	} else {
		f.send(r)
	}
	f.awaitRequest()
}

// hasRequest reports whether a request sent by now has yet to arrive. A script's are sent one at a time, which is
// enough since none overtakes another.
func (f *inFlight) hasRequest(now int64) bool {
	if len(f.script) > 0 && f.requests.len() == 0 && f.script[0].Sent <= now {
		f.sendScripted()
	}
	return f.requests.len() > 0
}

func (f *inFlight) arrivesBefore(exchangeTime int64) bool {
	return f.quietUntil < exchangeTime && f.hasRequest(exchangeTime) && f.quietUntil < exchangeTime
}

func (f *inFlight) awaitRequest() {
	if f.quietUntil = never; f.requests.len() > 0 {
		r := f.requests.front()
		f.quietUntil = r.Arrival - count(r.early)
	} else if len(f.script) > 0 {
		f.quietUntil = f.script[0].Sent - 1
	}
}

func (f *inFlight) takeRequest() *request {
	r := f.requests.pop()
	f.awaitRequest()
	return r
}

func (f *inFlight) answer(due int64, slot int, finished, undone, surprises bool) {
	a := &f.answers[slot-takingSlot]
	if a.due, a.finished, a.undone = due, finished, undone; a.awaited || surprises || f.awaitsAll || f.reportsPileUp() {
		f.await(a)
		*f.surprised = true
	}
}

func (f *inFlight) await(a *answer) { a.awaited, f.nextNews = true, min(f.nextNews, a.due) }

// reportsPileUp has every answer taken in on time, as one left waiting might be held back when their room fills.
func (f *inFlight) reportsPileUp() bool { return f.reports.len() > 1 }

// dueOf returns when the trader hears of what happens at an exchange time.
func (f *inFlight) dueOf(exchangeTime int64) int64 {
	if f.recorded != nil {
		return f.recordedDue(exchangeTime)
	}
	return exchangeTime + f.row.ResponseLatency
}

// recordedDue is apart so that dueOf is inlined.
//
//go:noinline
func (f *inFlight) recordedDue(exchangeTime int64) int64 {
	return f.recorded.due(exchangeTime, f.row.LatencyScale)
}

// newReport returns a report to add to. With no room for more that is the last one, which holds back the answers too.
func (f *inFlight) newReport(exchangeTime int64) *report {
	due, full := f.dueOf(exchangeTime), f.reports.len() == engine.MaxReports
	for k := 0; full && k < len(f.answers); k++ {
		f.answers[k].due = max(f.answers[k].due, due)
	}
	if !full && f.eachFill {
		f.fills.push()
	}
	if !full {
		f.reports.push()
	}
	r := f.reports.back()
	if r.due, f.nextNews, *f.surprised = due, min(f.nextNews, due), true; f.reportsPileUp() {
		f.awaitNews()
	}
	return r
}

func (f *inFlight) nextReport() int64 {
	if f.reports.len() > 0 {
		return f.reports.front().due
	}
	return never
}

func (f *inFlight) awaitNews() {
	next, all := f.nextReport(), f.reportsPileUp()
	for k := range f.answers {
		if a := &f.answers[k]; a.awaited || all {
			next = min(next, a.due)
		}
	}
	f.nextNews = next
}
