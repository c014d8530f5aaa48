package sim

import (
	"math"

	"fxt/core/market/tape"
	"fxt/core/sim/engine"
)

// never is the time of what is not due, and the time since which an account is flat before the day's first trip.
const never = math.MaxInt64

// backtest is one row of a job on its way through a day.
type backtest struct {
	plan     *engine.Plan
	tape     *tape.Tape
	row      engine.Row
	inFlight inFlight
	ledger   ledger
	exchange exchange
	// trader is nil when a script is replayed.
	trader *trader
	log    *recorder
	skips  bool

	day *engine.Day
	// next is the first event that has yet to be applied, and segment is its.
	next, segment int
	// periodGains has twice the day's gain at the end of each of its periods so far.
	periodGains []int64
	kellyCaps   []float64
	// accounts has the day's changes, if they are logged, up to so many fills.
	accounts    []engine.AccountChange
	logs        bool
	loggedFills int64
}

// mostSteps bounds the work of one call of advance, which a short decision_interval could make endless.
const mostSteps = 1 << 16

// advance is the event loop. It applies the events before until, which the window holds, unless that takes too many
// steps.
func (b *backtest) advance(w *window, until int) {
	for steps := 0; b.next < until && steps < mostSteps; steps++ {
		segment := &b.plan.Segments[b.segment]
		end := min(until, int(segment.End))
		if b.skips {
			b.skipTo(w, b.nextWake(w, end))
		}
		if b.next < end {
			event := b.next
			b.step(w)
			b.logAccount(2 * event)
		}
		if b.next == int(segment.End) {
			b.endSegment(w, segment)
			b.logAccount(2*b.next - 1)
		}
	}
	b.exchange.passOver(b.next, b.next) // while those books are in the cache
}

// step applies the next event, or stops, a request or a timer that come before it.
func (b *backtest) step(w *window) {
	event, t := b.next, b.trader
	if b.exchange.triggeredAt < b.tape.Exchange[event] {
		b.exchange.sendStops(event - 1)
	}
	if b.inFlight.arrivesBefore(b.tape.Exchange[event]) {
		b.exchange.receive(b.inFlight.takeRequest(), event-1)
		return
	}
	if t != nil && t.nextTimer() < b.tape.Local[event] {
		if t.onTimer(w, event-1); b.skips || b.log != nil { // a replay needs every event, but not every timer
			b.skipIdleTimers()
		}
		return
	}
	if changes := w.changesAt(event); changes&engine.Tradable == 0 {
		b.exchange.passOver(event, event+1)
	} else if b.exchange.rests() {
		b.exchange.applyEvent(event, changes)
	}
	if b.exchange.holdsStops() {
		b.exchange.watchTrade(event)
	}
	b.ledger.mark(w.twiceMark(event))
	if t != nil {
		t.onEvent(w, event)
	}
	b.next++
}

func (b *backtest) logAccount(mark int) {
	if l := &b.ledger; b.logs && l.outcome.Fills != b.loggedFills {
		b.accounts = append(b.accounts, engine.AccountChange{Mark: int64(mark), Account: l.Account})
		b.loggedFills = l.outcome.Fills
	}
}

func (b *backtest) openDay(day *engine.Day) {
	b.accounts, b.loggedFills = b.accounts[:0], 0
	b.day, b.next, b.segment, b.periodGains = day, int(day.Begin), int(day.FirstSegment), b.periodGains[:0]
	b.inFlight.openDay(day)
	b.ledger.openDay(b.tape.Exchange[day.Begin])
	b.exchange.openDay(day)
	if b.trader != nil {
		b.trader.openDay(day, b.ledger.account)
	}
}

func (b *backtest) endSegment(w *window, segment *engine.Segment) {
	if segment.Sample != engine.NoSlot && b.trader != nil {
		b.kellyCaps[segment.Sample] = b.trader.sizer.meanScale()
	} else if segment.Sample != engine.NoSlot {
		b.kellyCaps[segment.Sample] = 0
	}
	if segment.End == b.day.End {
		b.closeDay(w)
	}
	if segment.Period != engine.NoSlot {
		b.periodGains = append(b.periodGains, b.ledger.twiceGain(w.twiceMark(b.next-1)))
	}
	b.segment++
}

// closeDay applies the stops and requests of the last event's time, expires the rest, closes the position if it
// must, and marks once more.
func (b *backtest) closeDay(w *window) {
	last, t := b.next-1, b.trader
	now := b.tape.Exchange[last]
	if t != nil && min(t.timer, t.wake) == b.tape.Local[last] {
		t.onTimer(w, last)
	}
	if b.exchange.triggeredAt != never {
		b.exchange.sendStops(last)
	}
	for b.inFlight.hasRequest(now) {
		if r := b.inFlight.takeRequest(); r.Arrival <= now {
			b.exchange.receive(r, last)
		} else {
			b.exchange.expireInFlight(r)
		}
	}
	b.exchange.expireResting()
	if b.row.FlattenAtClose != 0 || b.day.EndsContract != 0 {
		b.exchange.closePosition(now)
	}
	if t != nil {
		if t.closeDay(moment{w, last, b.tape.Local[last], true}, now); t.faulted {
			b.ledger.outcome.Status = engine.Faulted
		}
	}
	b.inFlight.lastArrival = 0 // what has expired holds nothing back
	for b.day.EndsData != 0 && b.inFlight.hasRequest(never) {
		b.exchange.receive(b.inFlight.takeRequest(), closed)
	}
	b.ledger.closeDay(now, w.twiceMark(last))
}
