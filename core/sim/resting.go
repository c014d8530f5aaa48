package sim

import (
	"math"
	"slices"

	"fxt/internal/engine"
	"fxt/internal/tape"
)

// rest joins the back of the queue: the available lots at its price are ahead.
func (x *exchange) rest(o order) {
	switch {
	case x.row.QueueModel == engine.Front:
		o.ahead = 0
	case x.book.shown(o.side, o.price) == tape.Unknown:
		o.ahead = tape.Unknown
	default:
		o.ahead = float64(x.book.available(o.side, o.price))
	}
	x.log.rested(&o)
	at := slices.IndexFunc(x.resting, func(other order) bool {
		return other.side > o.side || other.side == o.side && !other.reaches(o.price)
	})
	if at < 0 {
		at = len(x.resting)
	}
	x.resting = slices.Insert(x.resting, at, o)
}

// match lets a tradable event's trade, then its book, act on the resting orders.
func (x *exchange) match(event int) {
	before := x.book.event
	x.book.advance(event)
	if len(x.resting) == 0 {
		return
	}
	now := x.book.tape.Exchange[event]
	x.matchTrade(&x.book.tape.Records[event], now, before)
	for k := range x.resting {
		if o := &x.resting[k]; o.remaining > 0 {
			x.moveQueue(o, before)
			remaining := o.remaining
			x.take(o, now, before, true)
			x.reportFill(o, now, remaining-o.remaining)
		}
	}
	x.resting = slices.DeleteFunc(x.resting, func(o order) bool { return o.remaining == 0 })
}

// matchTrade shares a trade among our orders. One through an order's price
// clears its queue; one at its price serves the queue first.
func (x *exchange) matchTrade(trade *tape.Record, now int64, bookBefore int) {
	side, hit := trade.SideHit()
	if !hit {
		return
	}
	left := int64(trade.Size)
	for k := range x.resting {
		o := &x.resting[k]
		price := int64(o.price) * x.book.tape.Tick
		through := trade.Price != price && (trade.Price < price) == (side == tape.Bid)
		if o.side != side || !through && (trade.Price != price || o.ahead == tape.Unknown) {
			continue
		}
		if through {
			o.ahead = 0
		}
		lots := min(o.remaining, left-int64(math.Ceil(o.ahead)))
		o.ahead = max(0, o.ahead-float64(left))
		if lots > 0 {
			left -= lots
			x.fill(o, &engine.Fill{Time: now, Lots: lots, Price: o.price, Maker: true, Event: bookBefore})
			x.reportFill(o, now, lots)
		}
	}
}

func (x *exchange) reportFill(o *order, now, lots int64) {
	if lots > 0 {
		x.report(now, report{side: o.side, filled: lots, finished: o.remaining == 0})
	}
}

// moveQueue applies cancellations. The lots ahead never exceed those shown.
func (x *exchange) moveQueue(o *order, bookBefore int) {
	shown := x.book.shown(o.side, o.price)
	switch {
	case shown == tape.Unknown || o.ahead == 0:
		return
	case o.ahead == tape.Unknown:
		o.ahead = float64(shown)
	case x.row.QueueModel == engine.Proportional:
		if rest := x.untraded(o, bookBefore); rest > shown {
			ahead, behind := power(o.ahead, x.row.QueuePower), power(max(0, float64(rest)-o.ahead), x.row.QueuePower)
			o.ahead = max(0, o.ahead-float64(rest-shown)*ahead/(ahead+behind))
		}
	}
	o.ahead = min(o.ahead, float64(shown))
}

// untraded returns what the previous book showed at an order's price, less the
// trades there up to and including this event's. It is negative out of view.
func (x *exchange) untraded(o *order, bookBefore int) int64 {
	t := x.book.tape
	rest := t.Books[bookBefore].Shown(o.side, o.price, t.Depth) - t.UsedLots(bookBefore, o.price)
	record := &t.Records[x.book.event]
	if side, hit := record.SideHit(); hit && side == o.side && record.Price == int64(o.price)*t.Tick {
		rest -= int64(record.Size)
	}
	return rest
}

func power(base float64, exponent int32) float64 {
	result := base
	for range exponent - 1 {
		result = float64(result * base)
	}
	return result
}
