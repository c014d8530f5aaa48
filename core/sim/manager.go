package sim

import (
	"slices"

	"fxt/core/sim/engine"
)

// orderManager is the trader's side of one instrument: the account and the orders, as far as they have been reported.
type orderManager struct {
	*instrument
	variables
	number int
	trader *trader
	// cuts is set if orders are cut to max_lots.
	cuts bool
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
}

func newOrderManager(t *trader, n *instrument, number int, skips bool) *orderManager {
	m := &orderManager{instrument: n, number: number, trader: t, variables: variables{&t.own[number], t.frame}}
	m.working, m.cuts = m.newSlots(), n.row.MaxLotsGiven != 0 && t.declares && m.quotes
	// So few orders cannot hold back an answer by filling the room for reports.
	n.inFlight.awaitsAll = !skips || m.cuts || t.holdsOrders || t.readsQueues || len(m.working) > engine.MaxReports/2
	n.inFlight.answers = slices.Repeat([]answer{{due: never}}, 1+len(m.working))
	for k := range m.working {
		m.working[k].answer = &n.inFlight.answers[k-takingSlot]
	}
	if !m.cuts && m.firstSlots == [...]int{0, 1, 2, 2, 2} {
		m.bid, m.ask = &m.working[0], &m.working[1]
	}
	m.readsAnswers = !skips || !t.declares || t.holdsOrders || t.readsQueues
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

func (m *orderManager) deliver() {
	now := m.trader.at.now
	if m.readsAnswers || m.taking != 0 || m.inFlight.nextReport() <= now {
		m.trader.rewind()
		m.deliverBy(now)
		return
	}
	m.takeAnswers(now)
	m.trader.settled, m.trader.kept = false, false
}

func (m *orderManager) deliverBy(due int64) {
	f := &m.inFlight
	for m.knownAt = due; f.nextReport() <= due; {
		r := f.reports.pop()
		m.known = r.account
		if r.closed.tag != 0 {
			m.trader.sizer.learn(r.closed)
			m.trader.readSizes()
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
	t := m.trader
	t.stale, t.settled, t.kept = true, false, false
}

func (m *orderManager) takeAnswers(due int64) {
	if a := &m.inFlight.answers[0]; a.due <= due {
		m.taking, *a = 0, answer{due: never}
	}
	for k := range m.working {
		m.working[k].takeAnswer(due)
	}
	m.inFlight.awaitNews()
}
