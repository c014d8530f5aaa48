package sim

import (
	"math"
	"slices"

	"fxt/core/market/tape"
)

// restingOrders are one side's, in order of service: best price, then oldest.
type restingOrders struct {
	// reversed has the best price, where orders come and go most often, at its end.
	reversed []priceLevel
	// joined has the orders that joined others at their price. The rest are first at theirs.
	joined map[int64]*order
	// best is the first order to be served, or nil.
	best *order
	// queued counts the orders that may have lots ahead of them.
	queued int
	// movedTo is the first event that has yet to move the queues, if the exchange defers that.
	movedTo int
}

// priceLevel is our orders at one price, of which there is at least one.
type priceLevel struct {
	first, last *order
	queued      int
	// mostAhead is at least the lots ahead of any of them, and infinite if some are unknown.
	mostAhead float64
}

func (r *restingOrders) levels() int { return len(r.reversed) }

// level counts from the best. The pointer is good until a level comes or goes.
func (r *restingOrders) level(k int) *priceLevel { return &r.reversed[len(r.reversed)-1-k] }

// search returns the place in reversed that a price has, or would have.
func (r *restingOrders) search(price int32) (at int, found bool) {
	for end := len(r.reversed); at < end; {
		if middle := (at + end) / 2; r.reversed[middle].first.reaches(price) {
			end = middle
		} else {
			at = middle + 1
		}
	}
	return at, at < len(r.reversed) && r.reversed[at].first.price == price
}

// find returns nil unless an order rests at a price.
func (r *restingOrders) find(id int64, price int32) *order {
	if at, found := r.search(price); !found {
		return nil
	} else if first := r.reversed[at].first; first.id == id {
		return first
	}
	return r.joined[id]
}

func (r *restingOrders) insert(o *order, ahead float64) {
	o.ahead, o.previous, o.next = 0, nil, nil
	at, found := r.search(o.price)
	if found {
		if r.joined == nil {
			r.joined = map[int64]*order{}
		}
		level := &r.reversed[at]
		o.previous, level.last.next, level.last, r.joined[o.id] = level.last, o, o, o
	} else {
		if r.reversed = append(r.reversed, priceLevel{}); at < len(r.reversed)-1 {
			copy(r.reversed[at+1:], r.reversed[at:])
		}
		r.reversed[at] = priceLevel{first: o, last: o}
	}
	r.setAhead(&r.reversed[at], o, ahead)
	r.best = r.level(0).first
}

// remove leaves the order's own links, so that a loop can go on from it.
func (r *restingOrders) remove(o *order) {
	at, _ := r.search(o.price)
	level := &r.reversed[at]
	r.setAhead(level, o, 0)
	if len(r.joined) > 0 {
		delete(r.joined, o.id)
	}
	if o.previous == nil {
		level.first = o.next
	} else {
		o.previous.next = o.next
	}
	if o.next == nil {
		level.last = o.previous
	} else {
		o.next.previous = o.previous
	}
	if level.first == nil && at == len(r.reversed)-1 {
		r.reversed = r.reversed[:at]
	} else if level.first == nil {
		r.reversed = slices.Delete(r.reversed, at, at+1)
	}
	if r.best = nil; r.levels() > 0 {
		r.best = r.level(0).first
	}
}

func (r *restingOrders) setAhead(level *priceLevel, o *order, ahead float64) {
	more := int(count(ahead != 0) - count(o.ahead != 0))
	r.queued, level.queued, o.ahead = r.queued+more, level.queued+more, ahead
	if ahead == tape.Unknown {
		level.mostAhead = math.Inf(1)
	} else if ahead > level.mostAhead {
		level.mostAhead = ahead
	}
}
