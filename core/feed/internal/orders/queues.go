package orders

import (
	"maps"
	"math"
	"slices"

	"fxt/core/market"
	"fxt/core/market/tape"
)

// The values of an order's since that are not rows.
const (
	// unlisted is that of an order whose joining has yet to be given to an event.
	unlisted = -1
	// oldest is that of an order whose place is not known, so that it is ahead of all of ours.
	oldest = -2
)

type order struct {
	price, size int64
	// filled is the part of size that has traded, but that no record has yet taken off the book.
	filled int64
	// since is the row of the event at which it took its place in the queue.
	since int64
	side  uint8
}

func (o order) waiting() int64 { return o.size - o.filled }

type move struct {
	order
	id   uint64
	kind uint8
}

// Queues is the orders of one instrument, with their moves that have yet to be given to an event.
type Queues struct {
	// Trades counts those with an aggressor, and Served those of them that name an order that they filled.
	Trades, Served int64

	orders map[uint64]order
	moves  []move
	// movedAt is the exchange time of the latest record.
	movedAt int64
	listed  []market.OrderMove
}

// MovedAt returns the exchange time of the latest moves, and false if there are none to take.
func (q *Queues) MovedAt() (int64, bool) { return q.movedAt, len(q.moves) > 0 }

// TakeMoves gives the moves to the event of a row, in lots of so many of the records' units of size.
// They are valid until the next call.
func (q *Queues) TakeMoves(row int, lot float64) []market.OrderMove {
	const tolerance = 1e-4
	q.listed = q.listed[:0]
	for _, m := range q.moves {
		listed := market.OrderMove{
			Price: m.price, Lots: uint32(min(float64(m.size)/lot+tolerance, math.MaxUint32)), Side: m.side, Kind: m.kind,
		}
		if m.since == oldest {
			listed.Age = tape.Oldest
		} else if m.since != unlisted {
			listed.Age = uint32(min(int64(row)-m.since, tape.Oldest))
		}
		q.listed = append(q.listed, listed)
	}
	q.settle(int64(row))
	return q.listed
}

// DropMoves forgets moves that no order of ours could be there to see.
func (q *Queues) DropMoves() { q.settle(oldest) }

func (q *Queues) settle(since int64) {
	for _, m := range q.moves {
		if m.kind != tape.Joined {
			continue
		}
		if o, known := q.orders[m.id]; known && o.since == unlisted {
			o.since = since
			q.orders[m.id] = o
		}
	}
	q.moves = q.moves[:0]
}

// list notes that so much of an order has moved. One without a price is in no queue.
func (q *Queues) list(kind uint8, id uint64, o order, size int64) {
	if o.size = size; size > 0 && o.price != market.NoPrice {
		q.moves = append(q.moves, move{o, id, kind})
	}
}

// listLeft notes that orders are gone, in an order that does not vary from run to run.
func (q *Queues) listLeft(orders map[uint64]order) {
	for _, id := range slices.Sorted(maps.Keys(orders)) {
		q.list(tape.Left, id, orders[id], orders[id].waiting())
	}
}

func (q *Queues) put(id uint64, o order) {
	if q.orders == nil {
		q.orders = map[uint64]order{}
	}
	q.orders[id] = o
}

func sideOf(letter byte) uint8 {
	if letter == 'A' {
		return tape.Ask
	}
	return tape.Bid
}
