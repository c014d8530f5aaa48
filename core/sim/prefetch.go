package sim

import "fxt/core/sim/internal/machine"

// Each environment is at other events, so a step would spend most of its time waiting for memory. These fetch what the
// next few will read, in stages, as each stage says where the next lies. They are spread over the present step, since a
// core waits once it has too many on their way.

const (
	// timesPrefetched serves to find the end of most steps.
	timesPrefetched = 136
	// mostPrefetched bounds the events, so that their lists stay in the cache until the step runs.
	mostPrefetched = 1024
)

// upcoming has the backtest that steps next, and those after it. Any may be nil.
type upcoming [4]*backtest

func (u *upcoming) beforeAct() {
	if u[3] != nil {
		machine.PrefetchOne(u[3])
	}
	if b := u[2]; b != nil {
		machine.PrefetchOne(b.stepper)
		machine.PrefetchOne(b.trader)
		machine.PrefetchOne(b.window)
		machine.Prefetch(b.instruments)
		machine.Prefetch(b.local[b.next-1 : min(len(b.local), b.next+timesPrefetched)])
	}
}

func (u *upcoming) beforeAdvance() {
	if b := u[0]; b != nil && !b.stepper.IsOver() {
		b.prefetchLists()
	}
	if b := u[1]; b != nil {
		machine.PrefetchOne(b.first)
		machine.PrefetchOne(b.trader.managers[0])
		machine.Prefetch(b.trader.frame[:len(b.trader.policy.Variables)])
	}
}

func (u *upcoming) beforeObserve() {
	if b := u[1]; b != nil && !b.stepper.IsOver() {
		b.prefetchEnds()
	}
}

// prefetchEnds fetches the step's first event, at which its orders mostly arrive, and its last, which it observes.
func (b *backtest) prefetchEnds() {
	s, t, w := b.stepper, b.first.tape, b.window
	after := s.Episode
	s.Next(&after, b.local)
	s.found = foundStep{s.Now, s.Until, after.Now, after.Until}
	from, last := b.next-1, int(after.Until)-1
	s.prefetchedTo = min(last+1, w.end, b.next+mostPrefetched)
	for _, event := range [...]int{from, last} {
		at := min(event, s.prefetchedTo-1) - w.first
		if machine.Prefetch(w.listedBefore[at:][:2]); w.fallsAt != nil {
			machine.PrefetchOne(&w.fallsAt[at+1])
		}
		machine.PrefetchOne(&w.changes[at])
		machine.PrefetchOne(&t.Touches[event])
		machine.PrefetchOne(&t.Books[event])
	}
	machine.Prefetch(t.Exchange[from:min(from+9, t.Len())])
	machine.PrefetchOne(&t.Records[from])
	machine.PrefetchOne(&t.UsedAt[from])
	if b.trader.sideBySide != nil {
		machine.Prefetch(b.trader.sideBySideAt(last))
		return
	}
	for _, column := range b.trader.job.Columns {
		machine.PrefetchOne(&column[last])
	}
}

// prefetchLists also fetches the small parts of the backtest.
func (b *backtest) prefetchLists() {
	// An environment that resets runs no stage for the others, so prefetchEnds may not have come first.
	w, n, end := b.window, b.first, max(b.next, b.stepper.prefetchedTo)
	first, last := w.listedBefore[b.next-w.first], w.listedBefore[end-w.first]
	machine.PrefetchOne(&w.twiceMarks[max(last, 1)-1])
	for side := 0; side < 2 && w.reaches[side] != nil; side++ {
		machine.Prefetch(w.reaches[side][first : last+1])
		if machine.Prefetch(n.exchange.resting[side].reversed); w.fallsAt != nil {
			machine.Prefetch(w.fallsOf(side, b.next, end))
		}
		machine.PrefetchOne(n.exchange.resting[side].best)
	}
	machine.Prefetch(b.trader.managers[0].working)
	machine.Prefetch(n.inFlight.requests.ring)
	machine.Prefetch(n.inFlight.answers)
	machine.PrefetchOne(n.inFlight.reports.at(n.inFlight.reports.tail))
}

// prefetchEvent is for one within a step, so that the waits for its parts overlap.
func (n *instrument) prefetchEvent(w *window, event int) {
	machine.PrefetchOne(&n.tape.Records[event])
	machine.PrefetchOne(&n.tape.Touches[event])
	machine.PrefetchOne(&n.tape.Exchange[event])
	machine.PrefetchOne(&w.changes[event-w.first])
	if machine.PrefetchOne(&w.listedBefore[event-w.first]); w.fallsAt != nil {
		machine.PrefetchOne(&w.fallsAt[event-w.first])
	}
}
