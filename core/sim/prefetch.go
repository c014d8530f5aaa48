package sim

import "fxt/core/sim/internal/machine"

// Each environment is at other events, so a step would spend most of its time waiting for memory. These fetch what the
// next few will read, in stages, as each stage says where the next lies.

const (
	prefetchStages = 4
	// timesPrefetched serves to find the end of most steps.
	timesPrefetched = 136
	// mostPrefetched bounds the events, so that their lists stay in the cache until the step runs.
	mostPrefetched = 1024
)

// prefetch comes before the k-th of some backtests steps, and for each of the prefetchStages before the first.
func (e *episodes) prefetch(backtests []*backtest, k int) {
	has := func(ahead int) bool { return k+ahead >= 0 && k+ahead < len(backtests) }
	if has(4) {
		machine.PrefetchOne(backtests[k+4])
	}
	if has(3) {
		b := backtests[k+3]
		machine.PrefetchOne(b.stepper)
		machine.PrefetchOne(b.trader)
		machine.Prefetch(b.instruments)
		machine.Prefetch(b.local[b.next-1 : min(len(b.local), b.next+timesPrefetched)])
	}
	if has(2) && !backtests[k+2].stepper.IsOver() {
		e.prefetchEnds(backtests[k+2])
	}
	if has(1) && !backtests[k+1].stepper.IsOver() {
		e.prefetchLists(backtests[k+1])
	}
}

// prefetchEnds fetches the step's first event, at which its orders mostly arrive, and its last, which it observes.
func (e *episodes) prefetchEnds(b *backtest) {
	after, t := b.stepper.Episode, e.job.Tape()
	e.schedule.Next(&after, b.local)
	from, last, w := b.next-1, int(after.Until)-1, e.windowOf(b, b.next)
	b.stepper.prefetchedTo = min(last+1, w.end, b.next+mostPrefetched)
	for _, event := range [...]int{from, last} {
		at := min(event, b.stepper.prefetchedTo-1) - w.first
		machine.Prefetch(w.index[at:][:2])
		if e.listsFalls {
			machine.PrefetchOne(&w.fallsAt[at+1])
		}
		machine.Prefetch(t.Exchange[event:min(event+9, t.Len())])
		machine.PrefetchOne(&t.Touches[event])
		machine.PrefetchOne(&t.Books[event])
	}
	machine.Prefetch(w.changes[from-w.first : b.stepper.prefetchedTo-w.first])
	machine.PrefetchOne(&t.Records[from])
	machine.PrefetchOne(&t.UsedAt[from])
	for _, column := range e.job.Columns {
		machine.PrefetchOne(&column[last])
	}
	machine.PrefetchOne(b.instruments[0])
	machine.PrefetchOne(b.trader.managers[0])
	machine.Prefetch(b.trader.frame[:len(b.trader.policy.Variables)])
}

// prefetchEvent is for one within a step, so that the waits for its parts overlap.
func (n *instrument) prefetchEvent(w *window, event int) {
	machine.PrefetchOne(&w.index[event-w.first])
	machine.PrefetchOne(&n.tape.Records[event])
	if n.exchange.readsFalls {
		machine.PrefetchOne(&w.fallsAt[event-w.first])
	}
	machine.PrefetchOne(&n.tape.Touches[event])
	machine.PrefetchOne(&n.tape.Exchange[event])
}

func (e *episodes) prefetchLists(b *backtest) {
	w := e.windowOf(b, b.next)
	from, end := &w.index[b.next-w.first], &w.index[b.stepper.prefetchedTo-w.first]
	machine.Prefetch(w.twiceMarks[from.mark : end.mark+1])
	for side := range 2 {
		machine.Prefetch(w.reaches[side][from.reaches[side] : end.reaches[side]+1])
		if e.listsFalls {
			machine.Prefetch(w.fallsOf(side, b.next, b.stepper.prefetchedTo))
		}
	}
	machine.Prefetch(b.trader.managers[0].working)
}
