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

// awaitsOnlyConfirmations reports whether all the news on its way says that orders are as they were wanted. That
// changes no decision, so it can wait for a step.
func (m *orderManager) awaitsOnlyConfirmations() bool { return m.complete && !m.inFlight.surprises }

func (m *orderManager) deliver(at moment) {
	if m.awaitsOnlyConfirmations() {
		m.takeAnswers(at.now)
		m.inFlight.awaitNews()
		return
	}
	m.trader.rewind(at)
	m.deliverBy(at.now, at)
}

func (m *orderManager) deliverBy(due int64, at moment) {
	f := &m.inFlight
	for m.knownAt = due; f.nextReport() <= due; {
		r := f.reports.pop()
		m.known = r.account
		m.trader.sizer.learn(r.closed)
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
	f.awaitNews()
	t := m.trader
	t.stale, t.settled, t.kept, m.complete = true, false, false, false
}

func (m *orderManager) takeAnswers(due int64) {
	for answers := &m.inFlight.answers; answers.len() > 0 && answers.front().due <= due; {
		if a := answers.pop(); a.slot == takingSlot {
			m.taking = 0
		} else {
			m.working[a.slot].onAnswer(a)
		}
	}
}
