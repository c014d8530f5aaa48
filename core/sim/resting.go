package sim

import (
	"math"

	"fxt/core/market/tape"
	"fxt/core/sim/engine"
)

func (x *exchange) rests() bool {
	return x.resting[tape.Bid].best != nil || x.resting[tape.Ask].best != nil
}

// remove leaves the order as it is until another is placed.
func (x *exchange) remove(orders *restingOrders, o *order) {
	at, _ := orders.search(o.price)
	orders.remove(o, at)
	x.spare = append(x.spare, o)
}

// rest joins the back of the queue: the available lots at its price are ahead.
func (x *exchange) rest(o *order, event int) {
	x.book.moveTo(event)
	o.ahead = float64(x.book.availableAt(o.side, o.price))
	if x.row.QueueModel == engine.Front {
		o.ahead = 0
	}
	if x.log.rested(o); x.row.QueueModel == engine.Fifo {
		o.fifoPlace, o.ahead = fifoPlace{joinedAfter: x.book.event, countedTo: x.book.event}, 0
	}
	orders := &x.resting[o.side&1]
	if orders.best == nil {
		orders.addFirst(o, x.book.event+1)
		return
	}
	level := orders.levelAt(o.price)
	if level.queued > 0 {
		x.catchUp(orders, level, x.book.event+1)
	}
	level.movedTo = x.book.event + 1
	orders.add(level, o, o.ahead)
}

// applyEvent lets a tradable event's trade, then its book, act on the resting orders.
func (x *exchange) applyEvent(event int, changes engine.Changes) {
	if hits := changes / engine.Traded & 3; hits == 1<<tape.Bid || hits == 1<<tape.Ask {
		x.applyTrade(&x.resting[hits/2], event)
	}
	bids, asks, touch := &x.resting[tape.Bid], &x.resting[tape.Ask], x.tape.Touches[event]
	if !x.defers {
		x.moveQueues(bids, event)
		x.moveQueues(asks, event)
	}
	if bids.best != nil && bids.best.price >= touch.Ask {
		x.applyCross(bids, touch.Ask, event)
	}
	if asks.best != nil && asks.best.price <= touch.Bid {
		x.applyCross(asks, touch.Bid, event)
	}
}

// applyCross fills the orders that the other side has reached.
func (x *exchange) applyCross(orders *restingOrders, price int32, event int) {
	for orders.best != nil && orders.best.reaches(price) {
		o, fill := orders.best, x.makerFill(event)
		remaining := o.remaining
		x.take(o, event, &fill)
		if x.reportFill(o, fill.Time, remaining-o.remaining); o.remaining > 0 {
			break // it has taken all that the orders after it could
		}
	}
}

func (x *exchange) makerFill(event int) engine.Fill {
	return engine.Fill{Time: x.tape.Exchange[event], Maker: true, Event: x.tape.LastTradable(0, event)}
}

// applyTrade shares a trade among our orders. One through an order's price clears its queue; one at its price serves
// the queue first, unless that is unknown.
func (x *exchange) applyTrade(orders *restingOrders, event int) {
	trade := &x.tape.Records[event]
	x.unshared = int64(trade.Size)
	for passed := 0; passed < orders.levels() && (x.unshared > 0 || orders.queued > 0); {
		level, levels := orders.level(passed), orders.levels()
		through := level.rank*x.tape.Tick - orders.direction*trade.Price
		if through < 0 {
			return
		}
		if x.serveLevel(orders, level, event, through > 0); through == 0 {
			return
		}
		passed += int(count(orders.levels() == levels))
	}
}

func (x *exchange) serveLevel(orders *restingOrders, level *priceLevel, event int, through bool) {
	if !through && level.queued > 0 {
		x.catchUp(orders, level, event)
	}
	for o := level.first; o != nil && (x.unshared > 0 || through && level.queued > 0); o = o.next {
		ahead, stays := int64(0), 0.0
		if !through && o.ahead == tape.Unknown {
			continue
		} else if !through {
			ahead, stays = roundedUp(o.ahead), notNegative(o.ahead-float64(x.unshared))
		}
		if orders.setAhead(level, o, stays); !through && x.row.QueueModel == engine.Fifo {
			ahead = x.servedAhead(o, event)
		}
		if x.unshared > ahead {
			x.fillFromTrade(o, event, min(o.remaining, x.unshared-ahead))
		}
	}
}

func (x *exchange) fillFromTrade(o *order, event int, lots int64) {
	fill := x.makerFill(event)
	fill.Lots, fill.Price, x.unshared = lots, o.price, x.unshared-lots
	x.fill(o, &fill)
	x.reportFill(o, fill.Time, lots)
}

// reportFill also removes an order that is complete.
func (x *exchange) reportFill(o *order, now, lots int64) {
	if lots == 0 {
		return
	}
	if x.reportOrder(o, now, lots, o.remaining == 0); o.remaining == 0 {
		x.remove(&x.resting[o.side], o)
	}
}

func (x *exchange) reportOrder(o *order, now, lots int64, finished bool) {
	if r := x.report(now); r != nil {
		r.orders++
		*x.toTrader.orderFills.push() = orderFill{o.slot, lots, finished}
	}
}

// aheadOf returns the lots before an order that has rested, which are none once it has gone.
func (x *exchange) aheadOf(side int, id int64, price int32, event int) float64 {
	orders := &x.resting[side]
	o, at := orders.find(id, price)
	if o == nil {
		return 0
	} else if x.row.QueueModel == engine.Fifo {
		return x.exactlyAhead(o, event)
	} else if level := &orders.reversed[at]; level.queued > 0 {
		x.catchUp(orders, level, event+1)
	}
	if o.ahead != tape.Unknown {
		return o.ahead
	}
	return math.NaN()
}

// catchUp makes a level's deferred moves of the events before end, which are tradable.
func (x *exchange) catchUp(orders *restingOrders, level *priceLevel, end int) {
	from, o := max(orders.movedTo, level.movedTo), level.first
	if !x.defers || from >= end {
		return
	}
	var shown int64
	if level.movedTo = end; x.readsFalls {
		shown = leastFallen(x.window.fallsOf(o.side, from, end), o.price)
	} else {
		shown = x.leastShown(o.side, o.price, from, end)
	}
	if shown != tape.Unknown && level.mostAhead > math.Float64bits(float64(shown)) {
		x.shorten(orders, level, 0, shown)
	}
}

// passOver makes the deferred moves before some events, and leaves those out.
func (x *exchange) passOver(event, end int) {
	for side := range 2 {
		orders := &x.resting[side]
		for k, queued := 0, orders.queued; x.defers && queued > 0 && orders.movedTo < event; k++ {
			level := orders.level(k)
			// The books show where the view ends, which spares a look at each of many orders beyond it.
			isChecked := k >= 2*tape.MaxDepth && k&(k-1) == 0
			if isChecked && x.leastShown(side, level.first.price, orders.movedTo, event) == tape.Unknown {
				break
			} else if level.queued > 0 {
				queued -= level.queued
				x.catchUp(orders, level, event)
			}
		}
		orders.movedTo = end
	}
}

// moveQueues applies the cancellations of a tradable event to the orders in view.
func (x *exchange) moveQueues(orders *restingOrders, event int) {
	for k, queued := 0, orders.queued; queued > 0; k++ {
		level := orders.level(k)
		if level.queued == 0 {
			continue
		}
		queued -= level.queued
		shown, rest := x.tape.Books[event].Shown(level.first.side, level.first.price, x.tape.Depth), int64(0)
		if shown == tape.Unknown {
			return
		} else if x.row.QueueModel == engine.Proportional {
			rest = x.untraded(level.first, event)
		}
		if rest > shown || level.mostAhead > math.Float64bits(float64(shown)) {
			x.shorten(orders, level, rest, shown)
		}
	}
}

// shorten keeps the lots ahead from exceeding those shown.
func (x *exchange) shorten(orders *restingOrders, level *priceLevel, rest, shown int64) {
	level.mostAhead = 0
	for o := level.first; o != nil && level.queued > 0; o = o.next {
		orders.setAhead(level, o, x.aheadAfter(o.ahead, rest, shown))
	}
}

// leastShown is tape.Unknown only if the price is out of view at all of the events [from, end).
func (x *exchange) leastShown(side int, price int32, from, end int) int64 {
	books, least := x.tape.Books[from:end], uint64(math.MaxUint64) // which tape.Unknown is too
	// In a book without gaps, the price is as many levels down as ticks.
	depth := min(tape.MaxDepth-1, uint64(tape.Direction(side)*(int64(books[0][side][0].Price)-int64(price))))
	for len(books) > 0 {
		size, run := tape.LeastAt(books, side, int(depth), price)
		if least, books = min(least, size), books[run:]; len(books) > 0 {
			least, books = min(least, uint64(books[0].Shown(side, price, x.tape.Depth))), books[1:]
		}
	}
	return int64(least)
}

// aheadAfter returns the lots ahead of an order once its level shows so many. Under the proportional model, rest is
// what it would have shown without cancellations.
func (x *exchange) aheadAfter(ahead float64, rest, shown int64) float64 {
	if ahead == tape.Unknown {
		return float64(shown)
	} else if ahead > 0 && rest > shown {
		before, behind := power(ahead, x.row.QueuePower), power(max(0, float64(rest)-ahead), x.row.QueuePower)
		ahead = max(0, ahead-float64(rest-shown)*before/(before+behind))
	}
	return math.Float64frombits(min(math.Float64bits(ahead), math.Float64bits(float64(shown)))) // as neither is negative
}

// untraded returns what the previous book showed at an order's price, less the trades there up to and including this
// event's. It is negative out of view.
func (x *exchange) untraded(o *order, event int) int64 {
	bookBefore := x.tape.LastTradable(0, event)
	rest := x.tape.Books[bookBefore].Shown(o.side, o.price, x.tape.Depth) - x.tape.UsedLots(bookBefore, o.price)
	record := &x.tape.Records[event]
	if side, hit := record.SideHit(); hit && side == o.side && record.Price == int64(o.price)*x.tape.Tick {
		rest -= int64(record.Size)
	}
	return rest
}

// roundedUp is math.Ceil without the call that it may make.
func roundedUp(lots float64) int64 { return int64(lots) + count(float64(int64(lots)) < lots) }

// notNegative is max(0, lots) for a number, without the cost of a test for NaN.
func notNegative(lots float64) float64 {
	bits := math.Float64bits(lots)
	return math.Float64frombits(bits &^ uint64(int64(bits)>>63))
}

func power(base float64, exponent int32) float64 {
	result := base
	for range exponent - 1 {
		result = float64(result * base)
	}
	return result
}
