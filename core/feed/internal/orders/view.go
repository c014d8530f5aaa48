package orders

import (
	"cmp"
	"slices"

	"fxt/core/feed/internal/source"
	"fxt/core/market"
	"fxt/core/market/tape"
)

// View follows the orders of a source that gives the levels after each message, and only the messages within them,
// as LOBSTER does. It knows an order's place only if it has been in view since it came. The zero value is empty.
type View struct {
	Queues
	// prices have the orders whose places are known, worst first.
	prices [2][]queue
}

// queue has the ids that joined a price, of which so many are still there.
type queue struct {
	price   int64
	ids     []uint64
	waiting int
}

// Apply takes in a record, and whether it became an event.
func (v *View) Apply(r *source.Record, isEvent bool) {
	v.movedAt = r.TsEvent
	switch {
	case r.Side == 'N':
	case r.Action == 'A':
		v.join(r)
	case r.Action == 'C':
		v.take(r, tape.Left, sideOf(r.Side))
	case !isEvent:
		v.take(r, tape.Left, 1-sideOf(r.Side))
	default:
		v.take(r, tape.Filled, 1-sideOf(r.Side))
		if v.Trades++; r.OrderID != 0 {
			v.Served++
		}
	}
	for side, last := range [2]market.Level{r.Bids[r.Book.Depth-1], r.Asks[r.Book.Depth-1]} {
		if !last.Absent() {
			at, _ := v.find(uint8(side), last.Price)
			v.forget(side, at)
		}
	}
}

// Forget gives up every order's place, as the messages have a gap.
func (v *View) Forget() {
	for side := range v.prices {
		v.forget(side, len(v.prices[side]))
	}
}

// forget gives up the places at a side's worst prices. Their orders could be cancelled unseen.
func (v *View) forget(side, prices int) {
	for _, q := range v.prices[side][:prices] {
		for _, id := range q.ids {
			if o, known := v.orders[id]; known && o.price == q.price && int(o.side) == side {
				v.list(tape.Left, id, o, o.size)
				delete(v.orders, id)
			}
		}
	}
	v.prices[side] = slices.Delete(v.prices[side], 0, prices)
}

func (v *View) find(side uint8, price int64) (int, bool) {
	return slices.BinarySearchFunc(v.prices[side], price, func(q queue, price int64) int {
		return int(tape.Direction(int(side))) * cmp.Compare(q.price, price)
	})
}

func (v *View) join(r *source.Record) {
	o := order{price: r.Price, size: int64(r.Size), side: sideOf(r.Side), since: unlisted}
	if _, known := v.orders[r.OrderID]; known || r.OrderID == 0 {
		return
	}
	at, found := v.find(o.side, o.price)
	if !found {
		v.prices[o.side] = slices.Insert(v.prices[o.side], at, queue{price: o.price})
	}
	q := &v.prices[o.side][at]
	q.ids, q.waiting = append(q.ids, r.OrderID), q.waiting+1
	v.put(r.OrderID, o)
	v.list(tape.Joined, r.OrderID, o, o.size)
}

// take removes a record's lots from its order.
func (v *View) take(r *source.Record, kind, side uint8) {
	o, known := v.orders[r.OrderID]
	size := int64(r.Size)
	if !known || o.side != side {
		v.list(kind, r.OrderID, order{price: r.Price, side: side, since: oldest}, size)
		return
	}
	v.list(kind, r.OrderID, o, min(size, o.size))
	if o.size -= size; o.size > 0 {
		v.orders[r.OrderID] = o
		return
	}
	delete(v.orders, r.OrderID)
	at, _ := v.find(side, o.price)
	if v.prices[side][at].waiting--; v.prices[side][at].waiting == 0 {
		v.prices[side] = slices.Delete(v.prices[side], at, at+1)
	}
}
