// Package levels makes one run of events from the separate streams of a feed by
// level: the depth, the quotes of the touch, and the trades.
//
// Rows come in the order they were received. A trade or a quote that came late
// is put before the events that happened after it. Those then count as received
// with it, so the exchange has each in time and a strategy sees none early.
package levels

import (
	"slices"
	"time"

	"fxt/core/feed/internal/rows"
	"fxt/core/feed/internal/source"
	"fxt/core/market"
)

const (
	// An event is held back this long, and among so many, for the trades and quotes that belong before it.
	longestWait = int64(time.Second)
	mostWaiting = 1 << 13
)

// Stamp is a row's times, and its file.
type Stamp struct {
	Time, LocalTime int64
	From            string
}

type kind uint8

const (
	noEvent kind = iota
	bookEvent
	quoteEvent
	tradeEvent
)

// Event is a book, a quote or a trade on its way out.
type Event struct {
	Stamp
	// clock is the exchange time of its place, which among quotes is after its own if it came late and stays there.
	clock int64
	kind  kind
	// book is nil in a trade. Until the event leaves it is that of its own stream alone.
	book *Top
	// changes are kept if the depth is fused.
	changes []Change
	// earlyQuote was received before this depth, and made no event.
	earlyQuote *Event
	// isFirst marks a book that follows no other, or only a stale one.
	isFirst   bool
	trade     Level
	aggressor byte
}

// Merger merges one instrument's streams. It needs Counts.
type Merger struct {
	// Fuses must be set from the start if there may be quotes, and then rules out AddBook.
	Fuses  bool
	Counts *Counts

	depth  depth
	fusion fusion
	// isQuoted says that a quote has come.
	isQuoted   bool
	earlyQuote *Event
	// group is the event that the rows of one local time are making.
	group   Event
	waiting []Event
	// gone is the latest book to leave. goneLocal and goneClock are those of the latest event.
	gone                 Event
	goneLocal, goneClock int64
}

// AddBook takes a whole book.
func (m *Merger) AddBook(at Stamp, book *Top, isFirst bool) {
	m.waiting = append(m.waiting, Event{Stamp: at, clock: at.Time, kind: bookEvent, book: book, isFirst: isFirst})
}

// join makes a row part of the group, which it first ends if that is of another kind or local time.
func (m *Merger) join(at Stamp, k kind) (isNew bool) {
	if m.group.kind != k || m.group.LocalTime != at.LocalTime || k == quoteEvent && m.group.Time != at.Time {
		m.EndGroup()
	}
	isNew, at.Time = m.group.kind == noEvent, max(at.Time, m.group.Time)
	m.group.Stamp, m.group.kind = at, k
	return isNew
}

// AddChanges takes one row of the depth. The rows of one local time make one event.
func (m *Merger) AddChanges(at Stamp, isFirst bool, changes ...Change) {
	if !m.join(at, bookEvent) {
		m.Counts.Merged++
	}
	for _, c := range changes {
		m.depth.apply(c, at.LocalTime)
	}
	if m.group.isFirst = m.group.isFirst || isFirst; m.Fuses {
		m.group.changes = append(m.group.changes, changes...)
	}
}

// ClearAll returns the changes that empty the book.
func ClearAll() []Change {
	return []Change{{Level{Price: Worst(Bid)}, Bid, ClearTo}, {Level{Price: Worst(Ask)}, Ask, ClearTo}}
}

// AddQuote takes a row with the best level of one side or of both. One without
// an amount says that nothing is left up to its price.
func (m *Merger) AddQuote(at Stamp, isFirst bool, sides ...Change) {
	if m.join(at, quoteEvent) {
		m.group.book, m.group.isFirst = &Top{{unquoted}, {unquoted}}, isFirst
	} else {
		m.Counts.Merged++
	}
	for _, c := range sides {
		if best := &m.group.book[c.Side][0]; c.Amount != 0 || best.Amount == 0 || best.Price == c.Price {
			*best = c.Level
		}
	}
}

// Remember makes no event of the latest quote, which has no depth. It counts against the first that comes.
func (m *Merger) Remember() {
	for side := range m.group.book {
		if before := m.earlyQuote; before != nil && before.Time == m.group.Time && m.group.book[side][0] == unquoted {
			m.group.book[side] = before.book[side]
		}
	}
	m.earlyQuote, m.group = new(m.group), Event{}
}

// EndGroup ends the event that rows are being added to.
func (m *Merger) EndGroup() {
	if m.group.kind == noEvent {
		return
	}
	e, at := m.group, len(m.waiting)
	m.group, e.clock = Event{}, e.Time
	if e.kind == quoteEvent {
		at = m.placeQuote(e)
	} else {
		m.Counts.Crossed += m.depth.settle()
		e.book, e.earlyQuote, m.earlyQuote = m.depth.top(), m.earlyQuote, nil
	}
	m.insert(at, e)
}

func (m *Merger) insert(at int, e Event) {
	if m.isQuoted {
		before := m.goneClock
		if at > 0 {
			before = m.waiting[at-1].clock
		}
		e.clock = max(e.clock, before)
	}
	m.waiting = slices.Insert(m.waiting, at, e)
}

// Waiting counts the events that have yet to leave.
func (m *Merger) Waiting() int { return len(m.waiting) }

// MayLeave reports whether the oldest event has waited long enough by a local time.
func (m *Merger) MayLeave(now int64) bool {
	return len(m.waiting) > mostWaiting || len(m.waiting) > 0 && now-m.waiting[0].LocalTime > longestWait
}

// Leave takes out the oldest event. One that waited for a trade or a quote is received no earlier than it.
func (m *Merger) Leave() Event {
	e := m.waiting[0]
	m.waiting[0], m.waiting = Event{}, m.waiting[1:]
	if m.Fuses && e.kind != tradeEvent {
		if e.kind == quoteEvent {
			m.fusion.addQuote(&e)
		} else {
			m.fusion.addDepth(&e)
		}
		e.book, e.changes = m.fusion.top(), nil
	}
	if e.book != nil {
		m.gone = e
	}
	if m.goneLocal-e.LocalTime <= longestWait { // more is an unsorted file, which loading refuses
		e.LocalTime = max(e.LocalTime, m.goneLocal)
	}
	m.goneLocal, m.goneClock = e.LocalTime, max(m.goneClock, e.clock)
	return e
}

// Write makes a record of the event that has just left. A trade has the book as
// it was before, as Databento's has. Without hasTrades a book's action is 'N',
// so that a table of these events is as silent on trades.
func (m *Merger) Write(out *source.Record, e *Event, depth int, hasTrades bool, lots *rows.Lots) error {
	*out = source.Record{}
	out.TsEvent, out.TsRecv, out.Price, out.Action, out.Side = e.Time, e.LocalTime, market.NoPrice, 'M', 'N'
	if !hasTrades {
		out.Action = 'N'
	}
	var sizes rows.Sizes
	if e.kind == tradeEvent {
		out.Action, out.Side, out.Price, sizes[rows.TradeSlot] = 'T', "BAN"[e.aggressor], e.trade.Price, e.trade.Amount
	}
	for k := range depth {
		bid, ask := m.gone.book[Bid][k], m.gone.book[Ask][k]
		out.Bids[k].Price, sizes[rows.LevelSlot(Bid, k)] = bid.Price, bid.Amount
		out.Asks[k].Price, sizes[rows.LevelSlot(Ask, k)] = ask.Price, ask.Amount
	}
	_, err := lots.Fill(out, &sizes, depth)
	return err
}
