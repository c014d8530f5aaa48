package sim

import (
	"math"
	"slices"
)

// restingOrders are one side's, in order of service: best price, then oldest.
type restingOrders struct {
	// direction is that of the side on which they lie.
	direction int64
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
	// No event before reachedAt can fill any of them. It is unknownWake until it is found for the best order.
	reachedAt int
}

// priceLevel is our orders at one price, of which there is at least one.
type priceLevel struct {
	// rank is the price times the direction.
	rank        int64
	first, last *order
	queued      int
	// mostAhead is at least the bits of the lots ahead of any of them. Those of tape.Unknown are above any number's.
	mostAhead uint64
	// movedTo is the first event that has yet to move their queues, if that is after the side's.
	movedTo int
}

func (r *restingOrders) levels() int { return len(r.reversed) }

// level counts from the best. The pointer is good until a level comes or goes.
func (r *restingOrders) level(k int) *priceLevel { return &r.reversed[len(r.reversed)-1-k] }

// search returns the place in reversed that a price has, or would have.
func (r *restingOrders) search(price int32) (at int, found bool) {
	rank := r.direction * int64(price)
	for end := len(r.reversed); at < end; {
		if middle := (at + end) >> 1; r.reversed[middle].rank == rank {
			return middle, true
		} else if r.reversed[middle].rank > rank {
			end = middle
		} else {
			at = middle + 1
		}
	}
	return at, false
}

// find returns nil unless an order rests at a price, and else also the place of its level.
func (r *restingOrders) find(id int64, price int32) (*order, int) {
	if o := r.best; o != nil && o.id == id && o.price == price {
		return o, len(r.reversed) - 1
	}
	return r.findBehind(id, price)
}

func (r *restingOrders) findBehind(id int64, price int32) (*order, int) {
	at, found := r.search(price)
	if !found {
		return nil, 0
	} else if first := r.reversed[at].first; first.id == id {
		return first, at
	}
	return r.joined[id], at
}

// levelAt returns that of a price, which is new and empty unless an order rests there. One must then be added.
func (r *restingOrders) levelAt(price int32) *priceLevel {
	at, found := r.search(price)
	if !found {
		if r.reversed = append(r.reversed, priceLevel{}); at < len(r.reversed)-1 {
			copy(r.reversed[at+1:], r.reversed[at:])
			r.reversed[at] = priceLevel{}
		}
		r.reversed[at].rank = r.direction * int64(price)
	}
	return &r.reversed[at]
}

// addFirst is for a side without orders. The order has its lots ahead.
func (r *restingOrders) addFirst(o *order, movedTo int) {
	if cap(r.reversed) == 0 {
		r.reversed = make([]priceLevel, 1)
	}
	r.reversed = r.reversed[:1]
	level, ahead := &r.reversed[0], math.Float64bits(o.ahead)
	r.queued, r.reachedAt = int(count(ahead != 0)), unknownWake
	level.rank, level.queued, level.mostAhead, level.movedTo = r.direction*int64(o.price), r.queued, ahead, movedTo
	r.best, level.first, level.last, o.previous, o.next = o, o, o, nil, nil
}

// add puts an order last at its level.
func (r *restingOrders) add(level *priceLevel, o *order, ahead float64) {
	o.ahead, o.previous, o.next = 0, level.last, nil
	if r.setAhead(level, o, ahead); level.last == nil {
		level.first, level.last = o, o
		if level == r.level(0) {
			r.best, r.reachedAt = o, unknownWake
		}
		return
	} else if r.joined == nil {
		r.joined = map[int64]*order{}
	}
	level.last.next, level.last, r.joined[o.id] = o, o, o
}

// remove is given the place of the order's level. It leaves the order's own links, so that a loop can go on from it.
func (r *restingOrders) remove(o *order, at int) {
	if len(r.reversed) == 1 && len(r.joined) == 0 && o.next == nil {
		r.reversed, r.best, r.queued, r.reachedAt = r.reversed[:0], nil, 0, math.MaxInt
	} else {
		r.removeOneOfSeveral(o, at)
	}
}

func (r *restingOrders) removeOneOfSeveral(o *order, at int) {
	level, queued := &r.reversed[at], int(count(o.ahead != 0))
	if r.queued, level.queued = r.queued-queued, level.queued-queued; len(r.joined) > 0 {
		delete(r.joined, o.id)
	}
	switch {
	case level.first == level.last && at == len(r.reversed)-1:
		r.reversed = r.reversed[:at]
	case level.first == level.last:
		r.reversed = slices.Delete(r.reversed, at, at+1)
	case o == level.first:
		level.first, o.next.previous = o.next, nil
	case o == level.last:
		level.last, o.previous.next = o.previous, nil
	default:
		o.previous.next, o.next.previous = o.next, o.previous
	}
	if r.best, r.reachedAt = nil, unknownWake; r.levels() > 0 {
		r.best = r.level(0).first
	}
}

func (r *restingOrders) setAhead(level *priceLevel, o *order, ahead float64) {
	bits := math.Float64bits(ahead)
	more := int(count(bits != 0) - count(o.ahead != 0))
	r.queued, level.queued, o.ahead = r.queued+more, level.queued+more, ahead
	level.mostAhead = max(level.mostAhead, bits)
}
