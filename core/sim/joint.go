package sim

import (
	"slices"

	"fxt/core/sim/engine"
)

// This file has what a backtest does only if it trades several instruments.

// mark values one of them at its own event, and with that the whole.
func (b *backtest) mark(n *instrument, event int) {
	if n.isUnmarked() || !n.tape.ShowsNoPrice(event) {
		twiceMark := n.twiceMarkAt(event)
		n.mark(twiceMark)
		gain := n.ledger.twiceGain(twiceMark)
		b.twiceGain, n.twiceGain = b.twiceGain+gain-n.twiceGain, gain
		b.joined.Mark(b.twiceGain)
	}
	n.log.marked(event, &n.ledger, n.twiceGain)
}

func (n *instrument) twiceMarkAt(event int) int64 {
	return n.tape.TwiceMark(n.tape.LastPriced(int(n.day.Begin), event))
}

// closeInstrument follows the last event of an instrument's day, or of its contract.
func (b *backtest) closeInstrument(n *instrument, goesOn bool) {
	last := int(n.day.End) - 1
	n.close(goesOn)
	if b.mark(n, last); n.day.Rolls == 0 {
		n.ledger.closeDay(n.tape.Exchange[last], n.twiceMarkAt(last))
	} else {
		n.roll()
	}
}

// closeJointDay sums the instruments. The one that had the last event has yet to close.
func (b *backtest) closeJointDay(last *instrument) {
	b.closeInstrument(last, false)
	for _, n := range b.instruments {
		for n.inFlight.hasRequest(never) {
			n.exchange.expireInFlight(n.inFlight.takeRequest())
		}
		b.joined.AddTrading(&n.ledger.outcome)
	}
	b.joined.DayPnl.Add(float64(b.twiceGain) / 2)
}

// firstWaitingFor returns the first of the backtest's events [from, end) at which no earlier one of its own is left.
func (n *instrument) firstWaitingFor(own, from, end int) int {
	reach := 4 // as it is mostly near
	for ; from+reach < end && n.nextAt(from+reach) < own; reach *= 2 {
		from += reach
	}
	before, _ := slices.BinarySearch(n.track.Next[from:min(end, from+reach)], int32(own))
	return from + before
}

// nextJointWake returns the next event before which a request arrives, or that can act on an order or change the
// equity.
func (b *backtest) nextJointWake() int {
	wake := b.end
	for k, n := range b.instruments {
		if n.wakeAt < b.next || n.quietUntil() != n.dueAfter {
			n.findJointWake(b.first.exchange.window.changesOf[k], b.first.exchange.window.first, b.next, b.end)
		}
		wake = min(wake, n.wakeAt)
	}
	return wake
}

// findJointWake is given its own changes, from the event first on.
func (n *instrument) findJointWake(changes []engine.Changes, first, from, end int) {
	next, x, watched := n.nextAt(from), &n.exchange, engine.Changes(0)
	if quiet := n.quietUntil(); quiet != n.dueAfter {
		if n.dueAfter, n.dueAt = quiet, end; quiet != never {
			n.dueAt = n.firstWaitingFor(searchAfter(n.tape.Exchange, quiet, next, int(n.day.End)), from, end)
		}
	}
	if x.rests() || x.holdsStops() {
		watched = x.changesThatMatter(next)
	} else if n.ledger.Position != 0 {
		watched = engine.Moved
	}
	if n.isUnmarked() {
		watched |= engine.Tradable | engine.Moved
	}
	if n.wakeAt = max(from, n.dueAt); watched != 0 {
		n.wakeAt = first + firstWith(changes, watched, from-first, n.wakeAt-first)
	}
}
