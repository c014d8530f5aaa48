package orders

import (
	"maps"

	"fxt/core/feed/internal/source"
	"fxt/core/market/tape"
)

// trade is the latest one with an aggressor, while its fills are being read.
type trade struct {
	// left is its size that no fill has named yet.
	left int64
	// side is the one that it hit.
	side   uint8
	served bool
}

// ExpectFills says that a trade has become the latest event, which is to list the fills that follow it.
// Other fills, such as an auction's, list nothing: their lots leave when they are taken off the book.
func (b *Book) ExpectFills(r *source.Record) {
	if r.Side != 'N' {
		b.trade = trade{left: sizeOf(r), side: 1 - sideOf(r.Side)}
		b.Trades++
	}
}

func (b *Book) fill(r *source.Record) {
	o, known := b.orders[r.OrderID]
	// An order that was modified into the other side is the aggressor, and has a fill too.
	if !known || o.side != b.trade.side || b.trade.left == 0 {
		return
	}
	if !b.trade.served {
		b.trade.served, b.Served = true, b.Served+1
	}
	size := min(sizeOf(r), b.trade.left)
	shown := min(size, o.waiting())
	b.list(tape.Filled, r.OrderID, o, shown)
	b.list(tape.Filled, r.OrderID, order{price: o.price, side: o.side, since: unlisted}, size-shown)
	b.trade.left, o.filled = b.trade.left-size, o.filled+shown
	b.orders[r.OrderID] = o
}

// requeue lists the moves by which an order becomes o, and returns its since.
func (b *Book) requeue(r *source.Record, o order) int64 {
	old, known := b.orders[r.OrderID]
	if !known && b.cleared != nil {
		old, known = b.cleared[r.OrderID]
		delete(b.cleared, r.OrderID)
	}
	if known && old.side == o.side && old.price == o.price && o.size <= old.waiting() {
		b.list(tape.Left, r.OrderID, old, old.waiting()-o.size)
		return old.since
	}
	b.list(tape.Left, r.OrderID, old, old.waiting())
	if r.Flags&source.FlagSnapshot != 0 || b.cleared != nil || !known && r.Action == 'M' {
		return oldest
	}
	o.since = unlisted
	b.list(tape.Joined, r.OrderID, o, o.size)
	return unlisted
}

// setAside keeps the orders of a book that is being cleared, as those that are restated keep their places.
func (b *Book) setAside() {
	if b.cleared != nil {
		maps.Copy(b.cleared, b.orders)
	} else if len(b.orders) > 0 {
		b.cleared = b.orders
	}
	b.orders = nil
}

// followRestating gives up the orders that were set aside once the book is whole again: after a snapshot,
// or without one when something happens other than an add.
func (b *Book) followRestating(r *source.Record) {
	if r.Flags&source.FlagSnapshot != 0 {
		b.hasSnapshot = b.hasSnapshot || r.Action == 'A'
	} else if r.Action != 'R' && r.Action != 'N' && (r.Action != 'A' || b.hasSnapshot) {
		if b.cleared != nil {
			b.listLeft(b.cleared)
		}
		b.cleared, b.hasSnapshot = nil, false
	}
}
