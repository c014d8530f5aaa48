package levels

import "slices"

// AddTrade puts a trade before the books that already show it. After them it
// would move a queue twice: once as the level fell, and again by itself. A book must have come before.
func (m *Merger) AddTrade(stamp Stamp, trade Level, aggressor byte) {
	m.EndGroup()
	e := Event{Stamp: stamp, clock: stamp.Time, kind: tradeEvent, trade: trade, aggressor: aggressor}
	at := m.placeByClock(e)
	if e.Time == e.LocalTime && at == len(m.waiting) {
		at = m.placeBySize(e)
	}
	switch {
	case e.aggressor == UnknownSide:
		at = len(m.waiting)
	case m.isTooLate(e, at):
		e.aggressor, at = UnknownSide, len(m.waiting)
		m.Counts.tradesTooLate++
	case at < len(m.waiting):
		m.Counts.tradesMoved++
	}
	m.insert(at, e)
}

// isTooLate reports whether a trade at its place would have no book before it, or only one that shows it.
func (m *Merger) isTooLate(trade Event, place int) bool {
	if slices.ContainsFunc(m.waiting[place:], func(e Event) bool { return e.isFirst }) {
		return true
	}
	return m.gone.book != nil && m.gone.clock >= trade.Time
}

// placeByClock returns the place of the first book stamped no earlier than a trade.
func (m *Merger) placeByClock(trade Event) int {
	place := len(m.waiting)
	for at := place - 1; at >= 0; at-- {
		e := &m.waiting[at]
		if e.clock < trade.Time || e.clock == trade.Time && e.book == nil && e.aggressor != UnknownSide {
			break
		}
		if e.book != nil || place == at+1 && place < len(m.waiting) {
			place = at
		}
	}
	return place
}

// placeBySize is for a trade without the exchange's time, for which a recorder
// writes its own. It returns the place of the latest book that changed the
// trade's level, if that was a fall large enough and no trade accounts for it.
// Where there are quotes it goes by those, which show a fall first.
func (m *Merger) placeBySize(trade Event) int {
	side, price := int(Bid+Ask-min(trade.aggressor, Ask)), trade.trade.Price
	place, after, explained := len(m.waiting), 0.0, 0.0
	for at := len(m.waiting) - 1; at >= -1; at-- {
		e := &m.gone
		if at >= 0 {
			e = &m.waiting[at]
		}
		if e.book == nil {
			if e.trade.Price == price && place < len(m.waiting) {
				explained += e.trade.Amount
			}
			continue
		}
		if at >= 0 && m.isQuoted && (e.kind != quoteEvent || e.book[side][0] == unquoted) {
			continue
		}
		before := e.book.amountAt(side, price)
		if place < len(m.waiting) && before != after {
			if fall := before - after - explained; fall >= trade.trade.Amount*(1-1e-9) {
				return place
			}
			break
		}
		place, after, explained = at, before, 0
	}
	return len(m.waiting)
}

// placeQuote returns the place of the first event that happened after a quote. Behind
// that, the exchange's clock would pass the quote's time on a touch that was gone.
func (m *Merger) placeQuote(quote Event) int {
	m.isQuoted, m.Counts.quotes = true, m.Counts.quotes+1
	at := len(m.waiting)
	if quote.Time < m.goneClock {
		m.Counts.quotesTooLate++
		return at
	}
	for at > 0 && m.waiting[at-1].clock > quote.Time && !m.waiting[at-1].isFirst {
		at--
	}
	if at < len(m.waiting) {
		m.Counts.quotesMoved++
	}
	return at
}
