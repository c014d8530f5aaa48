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
	taking int64
	// take is that of the decision in progress.
	take    int64
	working []workingOrder
	// bid and ask are nil unless they are its only slots, and are not cut.
	bid, ask *workingOrder
	wants    []want
	rooms    [2]room
	// complete says that no order of the last decision had to wait for a request in flight, or for room, and that the
	// program would not notice its answers.
	complete bool
}

func newOrderManager(t *trader, n *instrument, number int) *orderManager {
	m := &orderManager{instrument: n, number: number, trader: t, variables: variables{&t.own[number], t.frame}}
	m.working, m.cuts = m.newSlots(), n.row.MaxLotsGiven != 0 && t.declares && m.quotes
	// So few orders cannot hold back an answer by filling the room for reports.
	m.mayComplete = !m.cuts && !t.holdsOrders && len(m.working) <= engine.MaxReports/2
	if !m.cuts && m.firstSlots == [...]int{0, 1, 2, 2, 2} {
		m.bid, m.ask = &m.working[0], &m.working[1]
	}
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

func (m *orderManager) deliver() {
	switch now := m.trader.at.now; {
	case m.nextNews() > now:
		m.takeAnswers(now)
	case m.readsAnswers || m.taking != 0 || m.inFlight.nextReport() <= now:
		m.trader.rewind()
		m.deliverBy(now)
	default:
		m.takeAnswers(now)
		m.inFlight.awaitSurprise()
		m.trader.settled, m.trader.kept, m.complete = false, false, false
	}
}

func (m *orderManager) deliverBy(due int64) {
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
			m.trader.onFill(m.number, *f.fills.pop())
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
