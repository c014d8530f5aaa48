package feed

import (
	"cmp"

	"fxt/core/feed/internal/orders"
	"fxt/core/market"
)

// followOrder applies l.record, which is of a book by order, and reports whether it is an event.
func (l *loader) followOrder(book *candidate) (isEvent bool, err error) {
	if book.orders == nil {
		book.orders = entryOf(l.rebuilt, bookID{book.Publisher, book.ID})
		book.orders.Lots.Size = l.request.lotSize
	}
	// Moves that made no event go on the one before, or an order that we sent after them would pass them.
	if at, moved := book.orders.MovedAt(); moved && at < l.record.TsEvent {
		if err := l.listMoves(book, &book.orders.Queues); err != nil {
			return false, err
		}
	}
	return book.orders.Apply(&l.record)
}

// listMovesOf lists the moves that l.record completes, given whether it became the latest event.
func (l *loader) listMovesOf(book *candidate, stored bool) error {
	r := &l.record
	switch {
	case book.ByOrder && (stored || r.Action == 'F'):
		if r.Action == 'T' {
			book.orders.ExpectFills(r)
		}
		return l.listMoves(book, &book.orders.Queues)
	case book.ByOrder:
	case book.NamesOrders && l.terms.layout.ByOrder:
		if l.view.source != l.sources {
			l.view.source = l.sources
			l.view.Forget()
		}
		l.view.Apply(r, stored)
		return l.listMoves(book, &l.view.Queues)
	default:
		l.lacksOrders = l.lacksOrders || stored
	}
	return nil
}

// listMoves gives moves to the latest event. Those of a break wait for the next, as our orders rest through it.
func (l *loader) listMoves(book *candidate, queues *orders.Queues) error {
	at, _ := queues.MovedAt()
	switch inDay, inSession := l.builder.StillOpen(at); {
	case !inDay || l.chain.book.orders != book.orders:
		queues.DropMoves()
	case inSession:
		lot := 1.0
		if book.FineSizes {
			lot = market.PriceScale * cmp.Or(l.request.lotSize, l.lot.size())
		}
		return l.builder.AddMoves(queues.TakeMoves(l.builder.Len()-1, lot)...)
	}
	return nil
}

// settleOrders keeps only the levels of data that does not say which orders its trades filled.
// Exact queues would fill nothing at their own price there.
func (l *loader) settleOrders() {
	trades, served := l.view.Trades, l.view.Served
	for _, book := range l.rebuilt {
		trades, served = trades+book.Trades, served+book.Served
	}
	if l.terms.layout.ByOrder && (l.lacksOrders || 2*served < trades) {
		l.builder.DropMoves()
		l.report.assumed["orders"] = "only their levels are kept, as too many trades do not name the orders that they filled"
	}
}

// orderView follows the orders of the source with this number.
type orderView struct {
	orders.View
	source int
}
