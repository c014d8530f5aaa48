package sim

import (
	"math"

	"fxt/core/sim/engine"
)

// never is the time of what is not due, and the time since which an account is flat before the day's first trip.
const never = math.MaxInt64

// backtest is one row of a job on its way through a day.
type backtest struct {
	segments []engine.Segment
	// local has the time of each event, and row the settings that all instruments share.
	local       []int64
	row         *engine.Row
	instruments []*instrument
	// first is the first of them.
	first *instrument
	// joint is nil if there is one. With several, joined has the day's outcome, and twiceGain their gain so far.
	joint     *engine.Joint
	joined    engine.Outcome
	twiceGain int64
	// trader is nil when a script is replayed.
	trader *trader
	// stepper is nil unless the policy is an agent, and window unless it runs an episode.
	stepper *stepper
	window  *window
	log     *recorder
	skips   bool
	// marksLate is set if the marks wait until the account changes, or the loop ends.
	marksLate bool
	// interleaves is set if timers, or other instruments' requests, may come before an event.
	interleaves bool
	// surprised says that an exchange has sent news which may bring the trader's wake forward.
	surprised bool

	day *engine.Day
	// next is the first event that has yet to be applied, and segment is its.
	next, segment int
	// stepTo goes up to the event end, or for so many steps. The exchange and the trader have nothing to do before their
	// wakes, each of which is unknown if it is before the next event.
	end, stepsLeft, exchangeAt, traderAt int
	// Its steps prefetch the events [prefetchedTo, prefetchEnd), for the next window.
	prefetchedTo, prefetchEnd int
	// periodGains has twice the day's gain at the end of each of its periods so far.
	periodGains []int64
	kellyCaps   []float64
	// accounts has the day's changes, if they are logged, up to so many entries.
	accounts      []engine.AccountChange
	logs          bool
	loggedEntries int64
}

// mostSteps bounds the work of one call of advance, which a short decision_interval could make endless.
const mostSteps = 1 << 16

// advance is the event loop. It applies the events before until, which the window holds, unless that takes too many
// steps.
func (b *backtest) advance(w *window, until int) {
	n := b.first
	if n.exchange.window = w; b.marksInRuns() {
		n.markTo(w, b.next) // a pause may have changed the account
	}
	if b.trader != nil {
		b.trader.at.w = w
	}
	for b.stepsLeft = mostSteps; b.next < until && b.stepsLeft > 0; {
		segment := &b.segments[b.segment]
		if b.stepTo(min(until, int(segment.End))); b.marksInRuns() {
			n.markTo(w, b.next)
		}
		if b.next == int(segment.End) {
			b.endSegment(w, segment)
			b.logAccount(2*b.next - 1)
		}
	}
	if b.trader != nil {
		b.trader.releasePlanes()
		b.trader.releaseList()
		if b.next == w.end {
			b.trader.follower.DropSeries()
		}
	}
	for k := 0; b.next == w.end && k < len(b.instruments); k++ {
		n := b.instruments[k]
		n.exchange.passOver(n.nextAt(b.next), n.nextAt(b.next))
	}
}

// marksInRuns is false for an episode, which has no use for its peaks and drawdowns.
func (b *backtest) marksInRuns() bool { return b.marksLate && b.window == nil }

// stepTo goes towards the end of a segment. A step applies the next event, or stops, requests or a timer that come
// before it. The exchange and the trader each skip to their own next event, as most concern only one of them.
//
// The hot loops keep their variables in fields, since Go reloads every local one after each call.
func (b *backtest) stepTo(end int) {
	b.end, b.exchangeAt = end, unknownWake
	b.forgetTraderWake()
	for _, n := range b.instruments {
		n.forgetWakes(b.next, end)
	}
	for ; b.next < b.end && b.stepsLeft > 0; b.stepsLeft-- {
		if b.skips {
			if b.joint != nil {
				b.exchangeAt = b.nextJointWake()
			} else {
				b.exchangeAt = b.first.nextWake(b.next)
			}
			if b.traderAt < b.next {
				b.traderAt = b.trader.nextWake(b.next, b.exchangeAt, b.end)
			}
			if b.first.exchange.watched&queueChanges != 0 {
				b.exchangeAt = min(b.exchangeAt, b.traderAt)
				b.first.exchange.moveQueuesInTurn(b.next, b.exchangeAt)
			}
			if b.prefetchedTo < b.prefetchEnd {
				b.prefetchEvents()
			}
			if b.next = min(b.exchangeAt, b.traderAt); b.next == b.end {
				return
			}
		}
		if b.interleaves && b.beforeEvent(b.first.exchange.window, b.local[b.next]) {
			b.forgetTraderWake()
			b.settleAccount()
			continue
		}
		if b.next >= b.exchangeAt {
			if b.next >= b.first.dueAt && b.receiveDue() {
				continue
			}
			b.applyEvent()
		}
		if b.next >= b.traderAt {
			b.trader.onEvent(b.next)
		}
		b.next++
	}
}

func (b *backtest) forgetTraderWake() {
	if b.traderAt = unknownWake; b.trader == nil {
		b.traderAt = math.MaxInt
	}
}

// receiveDue reports whether any request came before the next event.
func (b *backtest) receiveDue() bool {
	if b.interleaves || !b.first.receiveDue(b.next) {
		return false
	}
	// Unless it has followed its state to its wake, the trader only waited for the exchange.
	if t := b.trader; t != nil && (b.surprised || b.traderAt > t.followedTo) {
		b.traderAt, b.surprised = unknownWake, false
	}
	if b.first.isUnmarked() {
		b.settleAccount()
	}
	return true
}

// applyEvent lets the next act on our orders, and marks the position unless that can wait.
func (b *backtest) applyEvent() {
	if b.marksLate {
		b.first.applyEvent(b.next, b.first.exchange.window.changesAt(b.next))
	} else {
		b.applyAndMark(b.first.exchange.window, b.next)
	}
	if b.logs || b.first.isUnmarked() {
		b.settleAccount()
	}
	if b.surprised {
		b.surprised = false
		b.traderAt = firstAfter(b.local, b.trader.nextNews()-1, b.next, max(b.next, b.traderAt))
	}
}

func (b *backtest) applyAndMark(w *window, event int) {
	n, own := b.instrumentOf(event)
	if n.applyEvent(own, w.changesAt(event)); b.joint != nil {
		b.mark(n, own)
	} else {
		n.mark(w.twiceMark(event))
	}
}

// settleAccount follows a step that may have changed it.
func (b *backtest) settleAccount() {
	if n := b.first; b.marksInRuns() && n.isUnmarked() {
		n.markTo(n.exchange.window, b.next)
	} else if b.marksLate {
		n.markedEntries = n.ledger.entries()
	}
	b.logAccount(2 * b.next)
}

// beforeEvent applies stops or requests that come before the next event, or else a timer before a local time. It
// reports whether there were any.
func (b *backtest) beforeEvent(w *window, limit int64) bool {
	for _, n := range b.instruments {
		if n.dueAt <= b.next && n.isBusy() && n.receiveDue(b.next) {
			return true
		}
	}
	if t := b.trader; t == nil || !t.hasTimers || t.nextTimer() >= limit {
		return false
	}
	if b.trader.onTimer(w, b.next-1); b.skips || b.log != nil { // a replay needs every event, but not every timer
		b.skipIdleTimers(w)
	}
	return true
}

// instrumentOf returns whose an event is, and its row there.
func (b *backtest) instrumentOf(event int) (*instrument, int) {
	if b.joint == nil {
		return b.first, event
	}
	return b.instruments[b.joint.Instrument[event]], int(b.joint.Event[event])
}

// outcome returns the day's.
func (b *backtest) outcome() *engine.Outcome {
	if b.joint == nil {
		return &b.first.ledger.outcome
	}
	return &b.joined
}

func (b *backtest) logAccount(mark int) {
	if !b.logs {
		return
	} else if l := &b.first.ledger; l.entries() != b.loggedEntries {
		b.accounts = append(b.accounts, engine.AccountChange{Mark: int64(mark), Account: l.Account})
		b.loggedEntries = l.entries()
	}
}

func (b *backtest) openDay(day *engine.Day) {
	b.accounts, b.loggedEntries, b.joined, b.twiceGain = b.accounts[:0], 0, engine.Outcome{}, 0
	b.day, b.next, b.segment, b.periodGains = day, int(day.Begin), int(day.FirstSegment), b.periodGains[:0]
	for _, n := range b.instruments {
		n.openDay(day)
	}
	if b.trader != nil {
		b.trader.openDay(day)
	}
	if s := b.stepper; s != nil && s.chosen != nil {
		b.openEpisode(engine.WholeDay(b.first.tape, day))
		s.actions = s.chosen[day.Number]
	}
}

func (b *backtest) endSegment(w *window, segment *engine.Segment) {
	if segment.Sample != engine.NoSlot && b.trader != nil {
		b.kellyCaps[segment.Sample] = b.trader.sizer.meanScale()
	} else if segment.Sample != engine.NoSlot {
		b.kellyCaps[segment.Sample] = 0
	}
	n, last := b.instrumentOf(b.next - 1)
	if segment.End == b.day.End {
		b.closeDay(w, n)
	} else if last+1 == int(n.day.End) {
		b.closeInstrument(n, true)
	}
	if segment.Period != engine.NoSlot && b.joint == nil {
		b.periodGains = append(b.periodGains, n.ledger.twiceGain(w.twiceMark(last)))
	} else if segment.Period != engine.NoSlot {
		b.periodGains = append(b.periodGains, b.twiceGain)
	}
	b.segment++
}

// closeDay fires a timer of the last event's time, closes that event's instrument, and marks once more.
func (b *backtest) closeDay(w *window, n *instrument) {
	last, t, now := b.next-1, b.trader, n.tape.Exchange[n.day.End-1]
	if t != nil && min(t.timer, t.wake) == b.local[last] {
		t.onTimer(w, last)
	}
	if b.joint != nil {
		b.closeJointDay(n)
	} else {
		n.close(false)
		n.inFlight.lastArrival = 0 // what has expired holds nothing back
		for b.day.EndsData != 0 && n.inFlight.hasRequest(never) {
			n.exchange.receive(n.inFlight.takeRequest(), closed)
		}
		n.ledger.closeDay(now, w.twiceMark(last))
	}
	if t != nil && (b.stepper == nil || b.stepper.chosen != nil) { // an environment has yet to observe
		if t.closeDay(moment{w, last, b.local[last], true}, now); t.faulted {
			b.outcome().Status = engine.Faulted
		}
	}
}
