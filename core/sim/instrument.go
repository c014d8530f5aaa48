package sim

import (
	"fxt/core/market/tape"
	"fxt/core/sim/engine"
)

// instrument is a backtest's dealings in one market: the exchange and the ledger, and what is on its way.
type instrument struct {
	plan *engine.Plan
	tape *tape.Tape
	row  engine.Row
	// day is its own. If it is one of several, it has a track, and that has its next days.
	day      *engine.Day
	track    *engine.Track
	days     []engine.Day
	inFlight inFlight
	ledger   ledger
	exchange exchange
	log      *recorder
	// Its last mark came after so many entries. For one of several, twiceGain is the day's there.
	twiceGain, markedEntries int64
	// If it marks late, the events from markedTo on have yet to be marked, and had the account held.
	markedTo int
	held     engine.Account
	// dueAt is the first event after the exchange time dueAfter, or the end of the search for it.
	dueAt    int
	dueAfter int64
	// wakeAt is that of one of several, which holds until then unless it has a new request.
	wakeAt int
}

// nextAt returns its own first event from one of the backtest's on.
func (n *instrument) nextAt(event int) int {
	if n.track == nil {
		return event
	}
	return int(n.track.Next[event])
}

// isBusy reports whether any request or stop is on its way.
func (n *instrument) isBusy() bool {
	return min(n.inFlight.quietUntil, n.exchange.triggeredAt) != never
}

// isUnmarked reports whether its gain may have changed although its mark has not.
func (n *instrument) isUnmarked() bool { return n.markedEntries != n.ledger.entries() }

func (n *instrument) mark(twiceMark int64) {
	n.ledger.mark(&n.ledger.Account, twiceMark)
	n.markedEntries = n.ledger.entries()
}

// markTo makes the marks of the events before one, from which on the account is as it is now.
func (n *instrument) markTo(w *window, event int) {
	if n.markedTo < event {
		n.ledger.mark(&n.held, w.twiceMarksOf(n.markedTo, event)...)
	}
	n.markedTo, n.held, n.markedEntries = event, n.ledger.Account, n.ledger.entries()
}

// mostReceivedAtOnce bounds a step, as a script may have any number.
const mostReceivedAtOnce = 16

// receiveDue applies the stops and requests that its book meets before its next event. For a quiet book that may be
// long before the backtest's clock gets there, so the report is never late.
func (n *instrument) receiveDue(event int) (received bool) {
	next := n.nextAt(event)
	last, now := closed, int64(never)
	if next < int(n.day.End) {
		last, now = next-1, n.tape.Exchange[next]
	}
	if n.exchange.triggeredAt < now {
		n.exchange.sendStops(last)
	}
	k := 0
	for ; n.inFlight.quietUntil < now && k < mostReceivedAtOnce; k++ {
		if len(n.inFlight.script) > 0 && !n.inFlight.arrivesBefore(now) {
			break
		}
		r := n.inFlight.requests.pop() // takeRequest is too long for Go to inline
		n.inFlight.awaitRequest()
		n.exchange.receive(r, last)
	}
	return k > 0
}

// quietUntil is the last exchange time at which no request, stop or funding is due.
func (n *instrument) quietUntil() int64 {
	return min(n.inFlight.quietUntil, n.exchange.triggeredAt, n.ledger.fundedUntil)
}

// applyEvent lets one of its own act on our orders.
func (n *instrument) applyEvent(event int, changes engine.Changes) {
	x := &n.exchange
	if n.ledger.fundedUntil != never {
		n.ledger.settle(n.tape.Exchange[event])
	}
	if changes&engine.Tradable == 0 {
		x.passOver(event, event+1)
	} else if x.rests() {
		x.applyEvent(event, changes)
	}
	if x.holdsStops() {
		x.watchTrade(event)
	}
}

func (n *instrument) openDay(day *engine.Day) {
	if n.track != nil {
		n.days = n.track.Days[n.track.FirstDays[day.Number]:]
		day = &n.days[0]
	}
	n.day, n.twiceGain, n.markedEntries, n.markedTo = day, 0, -1, int(day.Begin)
	n.inFlight.openDay(day)
	n.ledger.openDay(n.tape.Exchange[min(day.Begin, int64(n.tape.Len()-1))]) // a holiday may come after its last event
	n.exchange.openDay(day)
}

// roll starts the next contract, within a date.
func (n *instrument) roll() {
	n.days = n.days[1:]
	n.day = &n.days[0]
	n.exchange.openDay(n.day)
}

// close applies the stops and requests of the last event's time, ends the rest, and closes the position if it must. If
// the trader goes on in other markets, it is told of the orders that end.
func (n *instrument) close(goesOn bool) {
	x, last := &n.exchange, int(n.day.End)-1
	now := n.tape.Exchange[last]
	if x.triggeredAt != never {
		x.sendStops(last)
	}
	for n.inFlight.hasRequest(now) && n.inFlight.requests.front().Arrival <= now {
		x.receive(n.inFlight.takeRequest(), last)
	}
	for !goesOn && n.inFlight.hasRequest(now) {
		x.expireInFlight(n.inFlight.takeRequest())
	}
	x.expireResting(now, goesOn)
	if n.row.FlattenAtClose != 0 || n.day.EndsContract != 0 {
		x.closePosition(now)
	}
	for goesOn && n.inFlight.hasRequest(now) {
		x.receive(n.inFlight.takeRequest(), closed)
	}
}
