package sim

import "slices"

// pristine is an environment's backtest as it was made. Going back to that spares each episode its
// allocations, whose collection would stop all the cores.
type pristine struct {
	backtest   backtest
	instrument instrument
	trader     trader
	manager    orderManager
	sizer      sizer
	frame      []float64
	working    []workingOrder
}

// pristineOf is for a backtest of one instrument that has yet to open a day.
func pristineOf(b *backtest) *pristine {
	t := b.trader
	variables := t.frame[:len(t.policy.Variables)]
	return &pristine{*b, *b.first, *t, *t.first, *t.sizer, slices.Clone(variables), slices.Clone(t.first.working)}
}

// restore keeps only the room that the backtest has grown.
func (p *pristine) restore(b *backtest) {
	n, t := b.first, b.trader
	f, x := &p.instrument.inFlight, &p.instrument.exchange
	f.requests.ring, f.reports.ring = n.inFlight.requests.ring, n.inFlight.reports.ring
	f.orderFills.ring, f.fills.ring = n.inFlight.orderFills.ring, n.inFlight.fills.ring
	x.spare, x.book.taken, p.manager.wants = n.exchange.spare, n.exchange.book.taken[:0], t.first.wants
	for group := range x.resting {
		x.resting[group].reversed = n.exchange.resting[group].reversed[:0]
	}
	*b, *n, *t, *t.first, *t.sizer = p.backtest, p.instrument, p.trader, p.manager, p.sizer
	copy(t.frame, p.frame)
	copy(t.first.working, p.working)
	for k := range f.answers {
		f.answers[k] = answer{due: never}
	}
}
