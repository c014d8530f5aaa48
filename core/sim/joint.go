package sim

import (
	"slices"

	"fxt/core/policy/program"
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

// nextJointWake returns the next event before which a request arrives, or that can act on an order or change the
// equity.
func (b *backtest) nextJointWake(w *window, end int) int {
	var watched [program.MaxInstruments]engine.Changes
	var all engine.Changes
	for k, n := range b.instruments {
		next, x := n.nextAt(b.next), &n.exchange
		if quiet := n.quietUntil(); quiet != never {
			own := int32(searchAfter(n.tape.Exchange, quiet, next, int(n.day.End)))
			before, _ := slices.BinarySearch(n.track.Next[b.next:end], own)
			end = b.next + before
		}
		if watched[k] = engine.Moved; x.rests() || x.holdsStops() {
			watched[k] = x.changesThatMatter(next)
		}
		if n.isUnmarked() {
			watched[k] |= engine.Tradable
		}
		all |= watched[k]
	}
	event := w.firstWith(all, b.next, end)
	for event < end && w.changesAt(event)&watched[b.joint.Instrument[event]] == 0 {
		event = w.firstWith(all, event+1, end)
	}
	return event
}
