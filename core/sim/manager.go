package sim

import "fxt/core/sim/engine"

// orderManager is the trader's side of one instrument: the account and the orders, as far as they have been reported.
type orderManager struct {
	*instrument
	variables
	number int
	trader *trader
	// cuts is set if orders are cut to max_lots, and mayComplete if complete can ever be.
	cuts, mayComplete bool
	// readsAnswers is set if an answer about a resting order may change what the program wants.
	readsAnswers bool

	known account
	// knownAt is when the last report was delivered.
	knownAt int64
	// taking is the signed lots of the order that takes, while its final report is due.
	taking  int64
	working []workingOrder
	wants   []want
	rooms   [2]room
	// complete says that no order of the last decision had to wait for a request in flight, or for room, and that the
	// program would not notice its answers.
	complete bool
}

func newOrderManager(t *trader, n *instrument, number int) *orderManager {
	m := &orderManager{instrument: n, number: number, trader: t, variables: variables{&t.own[number], t.frame}}
	m.working, m.cuts = m.newSlots(), n.row.MaxLotsGiven != 0 && t.declares && m.quotes
	// So few orders cannot hold back an answer by filling the room for reports.
	m.mayComplete = !m.cuts && !t.holdsOrders && len(m.working) <= engine.MaxReports/2
	m.readsAnswers = !t.declares || t.holdsOrders || t.readsQueues
	n.inFlight.manager = m
	return m
}

func (m *orderManager) idle() bool {
	for k := range m.working {
		if m.working[k].isLive() {
			return false
		}
	}
	return m.known.Position == 0 && m.taking == 0
}

// nextNews returns when any is next due that may change a decision. After a complete one, an answer that an order is as
// it was wanted does not, and so can wait for a step.
func (m *orderManager) nextNews() int64 {
	next := m.inFlight.nextNews
	if surprise := m.inFlight.nextSurprise; m.complete {
		next = surprise
	}
	return next
}

func (m *orderManager) deliver(at moment) {
	f, t := &m.inFlight, m.trader
	switch {
	case m.nextNews() > at.now:
		m.takeAnswers(at.now)
	case m.readsAnswers || m.taking != 0 || f.nextReport() <= at.now:
		t.rewind(at)
		m.deliverBy(at.now, at)
	default:
		m.takeAnswers(at.now)
		f.awaitSurprise()
		t.settled, t.kept, m.complete = false, false, false
	}
}

func (m *orderManager) deliverBy(due int64, at moment) {
	f := &m.inFlight
	for m.knownAt = due; f.nextReport() <= due; {
		r := f.reports.pop()
		m.known = r.account
		if r.closed.tag != 0 {
			m.trader.sizer.learn(r.closed)
		}
		for range r.orders {
			fill := f.orderFills.pop()
			m.working[fill.slot].onFill(fill)
		}
		if f.eachFill {
			// The last fill comes with its order's answer, so that on_fill can send another.
			if f.nextReport() > due {
				m.takeAnswers(due)
			}
			m.trader.onFill(at, m.number, *f.fills.pop())
		}
	}
	m.takeAnswers(due)
	f.awaitSurprise()
	t := m.trader
	t.stale, t.settled, t.kept, m.complete = true, false, false, false
}

func (m *orderManager) takeAnswers(due int64) {
	f := &m.inFlight
	next := f.nextReport()
	for answers := &f.answers; answers.len() > 0; answers.head++ {
		if a := answers.front(); a.due > due {
			next = min(next, a.due)
			break
		} else if a.slot == takingSlot {
			m.taking = 0
		} else {
			m.working[a.slot].onAnswer(a)
		}
	}
	f.nextNews = next
}
