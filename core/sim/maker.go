package sim

import (
	"fxt/core/sim/internal/screen"
	"fxt/internal/engine"
	"fxt/internal/tape"
)

// maker is a backtest that may rest orders. It sleeps between the events that could matter to it.
type maker struct {
	*backtest
	// A steady policy that has decided is settled until the touch moves or a report comes.
	steady, settled bool
	heard           int
}

func newMaker(b *backtest) *maker {
	return &maker{backtest: b, steady: b.trader != nil && b.trader.program.Steady()}
}

func (m *maker) runEvents(o *screen.Outline, day *engine.Segment, from, end int) {
	m.settled = false
	for i := from; i < end; i++ {
		wake := m.nextWake(o, i, end)
		if wake > i {
			tape.Prefetch(m.tape, wake)
			m.ledger.markEvents(o, i, wake)
			m.exchange.sleep(o, i, wake)
		}
		if i = wake; i < end {
			m.step(o, day, i)
		}
	}
}

func (m *maker) step(o *screen.Outline, day *engine.Segment, i int) {
	m.meet(day, i)
	t := m.trader
	if t == nil {
		return
	}
	if t.heard != m.heard || m.settled && o.Moved(i) {
		m.settled, m.heard = false, t.heard
	}
	if !m.settled && m.decidesAt(day, i) {
		t.decide(i, o.AlphaAt(i))
		m.settled = m.steady && m.tape.Local[i] >= t.stop.resumeAt
	}
}

// nextWake returns the first of the events [from, end) that may matter, or else the end.
func (m *maker) nextWake(o *screen.Outline, from, end int) int {
	if m.trader != nil && !m.settled {
		return from
	} else if m.trader != nil || len(m.exchange.resting) > 0 {
		end = o.Next(from, end, m.disturbances)
	}
	end = firstAfter(m.tape.Exchange, m.link.quietUntil(), from, end)
	if !m.link.reports.empty() {
		end = firstAfter(m.tape.Local, m.link.reports.front().due-1, from, end)
	}
	return end
}

// disturbances returns the events of a block that may move the touch, or before that act on a resting order.
func (m *maker) disturbances(block *engine.Block) uint32 {
	events := block.Moved
	for k := range m.exchange.resting {
		o, touch := &m.exchange.resting[k], m.tape.Touches[m.exchange.book.event]
		best := [2]int32{touch.Bid, touch.Ask}
		events |= block.Traded[o.side]
		switch {
		case o.reaches(best[1-o.side]):
			return block.Tradable
		case o.ahead == 0:
		case o.price == best[o.side]:
			events |= block.Fell[o.side]
		default:
			events |= block.Stirred[o.side]
		}
	}
	return events
}
