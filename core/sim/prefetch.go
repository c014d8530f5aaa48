package sim

import (
	"fxt/core/market/tape"
	"fxt/core/sim/internal/machine"
)

// Each environment is at other events, so a step would spend most of its time waiting for memory. These fetch what the
// next few will read, in stages, as each stage says where the next lies.

const (
	// sampleEvents is how many events a sampled time stands for.
	sampleEvents = 16
	// mostPrefetched bounds the events, so that their lists stay in the cache until the step runs.
	mostPrefetched = 1024
)

// prefetchEvents fetches a few of the next window's. Few rows would otherwise wait for memory and work by turns.
func (b *backtest) prefetchEvents() {
	const events = 8
	t, from := b.first.tape, b.prefetchedTo
	b.prefetchedTo += events
	machine.Prefetch(
		machine.SpanAt(t.Books, from, events), machine.SpanAt(t.Records, from, events),
		machine.SpanAt(t.Touches, from, events),
	)
}

// sampleTimes returns every so many, which find a step's end with fewer reads.
func sampleTimes(times []int64) []int64 {
	sampled := make([]int64, 0, len(times)/sampleEvents+1)
	for event := 0; event < len(times); event += sampleEvents {
		sampled = append(sampled, times[event])
	}
	return sampled
}

// footprint is where most of an environment's backtest lies in memory.
type footprint [9]machine.Span

func (b *backtest) footprint() footprint {
	t := b.trader
	return footprint{
		machine.SpanOfOne(b), machine.SpanOfOne(b.first), machine.SpanOfOne(t), machine.SpanOfOne(t.first),
		machine.SpanOf(t.managers), machine.SpanOf(t.frame[:len(t.policy.Variables)]), machine.SpanOf(t.first.working),
		machine.SpanOf(b.first.inFlight.answers), machine.SpanOf(b.instruments),
	}
}

// stepFootprint adds what finds the end of its next step, which is fetched first.
type stepFootprint struct {
	backtest              footprint
	stepper, sampledTimes machine.Span
}

// prefetchTimes finds about where the next step ends.
func (b *backtest) prefetchTimes(t *tape.Tape, sampled []int64) {
	s, from := b.stepper, b.next-1
	s.found.nextUntil = s.Until
	if now, isTimed := s.NextTime(&s.Episode); isTimed {
		after := searchAfter(sampled, now, from/sampleEvents, len(sampled))
		s.found.nextUntil = max(s.Until, int64(after-1)*sampleEvents)
	}
	machine.Prefetch(
		machine.SpanAt(t.Local, int(s.found.nextUntil), sampleEvents+1), machine.SpanOfOne(b.window),
		machine.SpanAt(t.Local, from, sampleEvents+1), machine.SpanAt(t.Exchange, from, sampleEvents+1),
		machine.SpanAt(t.Books, from, 1),
		machine.SpanAt(t.Touches, from, 1), machine.SpanAt(t.Records, from, 1), machine.SpanAt(t.UsedAt, from, 1),
	)
}

// prefetchEnds fetches the places in the lists of the step's first event, and all that it observes of its last.
func (b *backtest) prefetchEnds(t *tape.Tape, of *batch) {
	s, w := b.stepper, b.window
	now, isTimed := s.NextTime(&s.Episode)
	if isTimed {
		until := searchAfter(b.local, now, int(s.found.nextUntil), int(s.Day.End))
		s.found = foundStep{s.Now, s.Until, now, int64(until)}
	} else {
		after := s.Episode
		s.Next(&after, b.local)
		s.found = foundStep{s.Now, s.Until, after.Now, after.Until}
	}
	last := int(s.found.nextUntil) - 1
	s.prefetchedTo = min(last+1, w.end, b.next+mostPrefetched)
	first, end, columns := b.next-w.first, s.prefetchedTo-w.first, len(of.sideBySide)/len(b.local)
	machine.Prefetch(
		machine.SpanAt(w.listedBefore, first, 1), machine.SpanAt(w.fallsAt, first, 1), machine.SpanAt(w.changes, first-1, 2),
		machine.SpanAt(w.listedBefore, end, 1), machine.SpanAt(w.fallsAt, end, 1), machine.SpanAt(t.Touches, last, 1),
		machine.SpanAt(t.Books, last, 1), machine.SpanAt(of.sideBySide, last*columns, columns),
	)
	for k := 0; columns == 0 && k < len(of.job.Columns); k++ {
		machine.Prefetch(machine.SpanAt(of.job.Columns[k], last, 1))
	}
}

// prefetchLists also fetches the parts of the backtest that come and go.
func (b *backtest) prefetchLists() {
	w, x, f, end := b.window, &b.first.exchange, &b.first.inFlight, b.stepper.prefetchedTo
	first, last := int(w.listedBefore[b.next-w.first]), int(w.listedBefore[end-w.first])
	bids, asks := &x.resting[tape.Bid], &x.resting[tape.Ask]
	machine.Prefetch(
		machine.SpanAt(w.nearReaches[tape.Bid], first, 2), machine.SpanAt(w.nearReaches[tape.Ask], first, 2),
		machine.SpanAt(w.twiceMarks, last-1, 1), machine.SpanOf(f.requests.ring), machine.SpanOf(x.spare),
		machine.SpanOf(b.segments),
		machine.SpanAt(bids.reversed, 0, 1), machine.SpanAt(asks.reversed, 0, 1),
		machine.SpanOfOne(bids.best), machine.SpanOfOne(asks.best),
	)
	if w.fallsAt != nil {
		machine.Prefetch(machine.SpanOf(w.fallsOf(tape.Bid, b.next, end)), machine.SpanOf(w.fallsOf(tape.Ask, b.next, end)))
	}
}

// prefetchReaches follows the action, and fetches the first event that is likely to reach each side's order.
func (b *backtest) prefetchReaches() {
	w, m, n := b.window, b.trader.first, b.first
	first := int(w.listedBefore[b.next-w.first])
	for side := range 2 {
		if m.firstSlots[side] == m.firstSlots[side+1] {
			continue
		}
		o := &m.working[m.firstSlots[side]]
		at, isNear := w.nearReach(side, first, tape.Direction(side)*int64(o.price))
		if event := w.first + at; isNear && o.id != 0 && event < b.stepper.prefetchedTo {
			machine.Prefetch(
				machine.SpanAt(n.tape.Records, event-1, 2), machine.SpanAt(n.tape.Touches, event, 1),
				machine.SpanAt(n.tape.Exchange, event, 1), machine.SpanAt(w.changes, at, 1),
				machine.SpanAt(w.listedBefore, at, 2), machine.SpanAt(w.fallsAt, at, 1),
				machine.SpanAt(n.tape.Local, event, sampleEvents),
				machine.SpanAt(w.nearReaches[side], first+2, 8), machine.SpanAt(n.inFlight.reports.ring, 0, 1),
			)
		}
	}
}
