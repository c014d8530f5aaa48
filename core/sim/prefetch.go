package sim

import "fxt/core/sim/internal/machine"

// Each environment is at other events, so a step would spend most of its time waiting for memory. These fetch what the
// next few will read, in stages, as each stage says where the next lies.

// mostPrefetched is about how many of a step's events stay in the cache until it runs.
const mostPrefetched = 160

// booksPrefetched is fewer: a book is large, and most are never read.
const booksPrefetched = 16

// prefetch is given the backtests that are yet to step, in order.
func (e *episodes) prefetch(next []*backtest) {
	if len(next) > 3 {
		machine.PrefetchOne(next[3])
	}
	if len(next) > 2 {
		b := next[2]
		machine.PrefetchOne(b.stepper)
		machine.PrefetchOne(b.trader)
		machine.Prefetch(b.instruments)
		machine.Prefetch(b.local[b.next-1 : min(len(b.local), b.next+mostPrefetched)])
	}
	if len(next) > 1 {
		e.prefetchEvents(next[1])
	}
}

func (e *episodes) prefetchEvents(b *backtest) {
	after, t := b.stepper.Episode, e.job.Tape()
	if after.IsOver() {
		return
	}
	machine.PrefetchOne(b.instruments[0])
	machine.PrefetchOne(b.trader.managers[0])
	machine.Prefetch(b.trader.frame[:len(b.trader.policy.Variables)])
	e.schedule.Next(&after, b.local)
	from, last, w := b.next-1, int(after.Until)-1, e.windowOf(b, b.next)
	end := min(last+1, from+mostPrefetched, w.end)
	machine.Prefetch(w.changes[from-w.first : end-w.first])
	machine.Prefetch(w.index[from-w.first : end-w.first])
	machine.Prefetch(t.Exchange[from:end])
	machine.Prefetch(t.Touches[from:end])
	machine.Prefetch(t.Records[from:end])
	machine.PrefetchOne(&t.UsedAt[from])
	machine.Prefetch(t.Books[from:min(end, from+booksPrefetched)])
	machine.PrefetchOne(&t.Books[last])
	for _, column := range e.job.Columns {
		machine.PrefetchOne(&column[last])
	}
}
