package sim

import (
	"fxt/core/market/tape"
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
)

// order is an order at the exchange.
type order struct {
	id int64
	// side is that of the book on which it lies, which for a stop that waits is not the side that it trades on.
	side, slot int
	price      int32
	market     bool
	tif        engine.TimeInForce
	tag        uint8
	// filled counts across modifies.
	remaining, filled int64
	// ahead is the lots before it in the queue, or tape.Unknown.
	ahead float64
	fifoPlace
	// previous and next link the resting orders at a price, oldest first.
	previous, next *order
}

// reaches reports whether the order's limit allows a price.
func (o *order) reaches(price int32) bool {
	return o.market || tape.Direction(o.side)*(int64(o.price)-int64(price)) >= 0
}

// exchange matches our orders against the market's events.
type exchange struct {
	tape    *tape.Tape
	day     *engine.Day
	book    liquidity
	resting [program.Groups]restingOrders
	// triggeredAt is never unless a trade has reached a stop. furthest then has the lowest and the highest trade since.
	triggeredAt int64
	furthest    [2]int64
	row         *engine.Row
	ledger      *ledger
	// toTrader is nil for a script, which gets no reports.
	toTrader *inFlight
	// reported is set while the last report is that of an order's latest fill.
	reported bool
	// defers is set if queues are moved only when they are read, which most never are.
	defers bool
	// readsFalls is set if it then finds the moves in the window, and not in the books.
	readsFalls bool
	// scans is set if its orders may be of a kind that the window's reaches do not serve.
	scans  bool
	window *window
	// searchEnd is the event at which a search for a wake may stop.
	searchEnd int
	// watched has the changes that the last search for a wake looked for.
	watched engine.Changes
	// unshared is the lots of the present trade that none of our orders has got.
	unshared int64
	// spare orders save allocations.
	spare []*order
	log   *recorder
}

// closed stands for the latest event after the last.
const closed = -1

func (x *exchange) openDay(day *engine.Day) {
	x.day, x.book.dayBegin, x.book.taken = day, int(day.Begin), x.book.taken[:0]
	x.triggeredAt = never
}

// receive handles a request that arrives after an event.
func (x *exchange) receive(r *request, event int) {
	if r.Rejected != 0 {
		x.reject(r)
		x.log.answered(r)
		return
	}
	var placed *order
	rests := false
	if r.Action == engine.New {
		placed = x.newOrder(r)
	} else {
		placed, rests = x.amend(r)
	}
	if placed != nil {
		if rests = x.place(r, placed, event); !rests {
			x.spare = append(x.spare, placed)
		}
	}
	if x.toTrader == nil {
		x.log.answered(r)
		return
	}
	if r.slot == takingSlot {
		x.report(r.Arrival)
	}
	x.toTrader.answer(x.toTrader.dueOf(r.Arrival), r.slot, !rests, false, rests == (r.Action == engine.Cancel))
}

func (x *exchange) newOrder(r *request) *order {
	if len(x.spare) == 0 {
		x.spare = append(x.spare, new(order))
	}
	o := x.spare[len(x.spare)-1]
	x.spare = x.spare[:len(x.spare)-1]
	o.id, o.side, o.slot, o.tif, o.market = r.Order, r.Group()&1, r.slot, r.TIF, r.Market != 0
	o.remaining, o.filled = r.Lots, 0
	return o
}

// amend cancels or modifies. The same price and no larger a size keeps the queue place; any other modify is a cancel,
// and gives the order to place again. A policy's modify is reduced by the fills not yet reported to it.
func (x *exchange) amend(r *request) (again *order, rests bool) {
	orders := &x.resting[r.Group()]
	o, at := orders.find(r.Order, r.RestsAt)
	if o == nil {
		x.log.refused(r, "a cancel or modify came too late, and was rejected")
		return nil, false
	}
	lots := r.Lots
	if x.toTrader != nil {
		lots -= o.filled - r.seen
	}
	cancels := r.Action == engine.Cancel || lots <= 0
	if !cancels && r.Price == o.price && lots <= o.remaining {
		o.remaining = lots
		x.log.resized(o.id, lots)
		return nil, true
	}
	x.log.removed(o.id, r.Arrival)
	if orders.remove(o, at); cancels {
		x.log.end(r.Order, engine.Cancelled, "cancelled on request")
		x.spare = append(x.spare, o)
		return nil, false
	}
	x.log.end(r.Order, engine.Cancelled, "replaced by a modify")
	o.remaining = lots
	return o, false
}

// place takes available lots up to the limit. Then market, ioc and fok orders end, since depth that the data does not
// show is never invented; others rest.
func (x *exchange) place(r *request, o *order, event int) (rests bool) {
	o.price, o.tag = r.Price, r.tag
	x.ledger.outcome.Orders++
	if x.log != nil {
		x.log.begin(r, o)
	}
	switch {
	case event < int(x.day.Begin):
		x.log.end(o.id, engine.Rejected, "the market is closed")
	case !x.tape.Tradable(event):
		x.log.end(o.id, engine.Rejected, "the book is not tradable")
	case r.Stop != 0:
		stops := &x.resting[r.Group()]
		stops.add(stops.levelAt(o.price), o, 0)
		return true
	case o.tif == engine.PostOnly && o.reaches(x.tape.Touches[event].Best(1-o.side)):
		x.log.end(o.id, engine.Rejected, "a post-only order would cross")
	case o.tif == engine.PostOnly:
		x.rest(o, event)
		return true
	case o.tif == engine.FOK && x.availableTo(o, event) < o.remaining:
		x.log.end(o.id, engine.Cancelled, "too few lots available to fill it whole")
	default:
		x.take(o, event, &engine.Fill{Time: r.Arrival, Event: event})
		if o.remaining > 0 && (o.market || o.tif == engine.IOC) {
			x.log.end(o.id, engine.Cancelled, "no more lots available")
		} else if o.remaining > 0 {
			x.rest(o, event)
			return true
		}
	}
	return false
}

func (x *exchange) availableTo(o *order, event int) (lots int64) {
	x.book.moveTo(event)
	for _, level := range x.tape.Books[event].Levels(1 - o.side) {
		if o.reaches(level.Price) {
			lots += x.book.available(1-o.side, level.Price, int64(level.Size))
		}
	}
	return lots
}

// take fills an order from the other side's available lots, with one fill like the given one for each level: at the
// level's price as a taker, and at its own as a maker.
func (x *exchange) take(o *order, event int, fill *engine.Fill) {
	x.book.moveTo(event)
	for depth, level := range &x.tape.Books[event][1-o.side] {
		if o.remaining == 0 || level.Size == 0 || !o.reaches(level.Price) {
			return
		}
		if fill.Lots = min(o.remaining, x.book.available(1-o.side, level.Price, int64(level.Size))); fill.Lots == 0 {
			continue
		}
		x.book.take(1-o.side, depth, level.Price, fill.Lots)
		if fill.Price = level.Price; fill.Maker {
			fill.Price = o.price
		}
		x.fill(o, fill)
	}
}

func (x *exchange) fill(o *order, fill *engine.Fill) {
	fill.Order, fill.Side = o.id, o.side
	o.remaining -= fill.Lots
	o.filled += fill.Lots
	x.ledger.book(fill, o.tag)
	if x.log.fill(fill, o.remaining == 0); x.toTrader != nil && x.toTrader.eachFill {
		x.reported = false
		x.report(fill.Time)
		told := &x.toTrader.fills.back()[o.side]
		told.lots, told.maker, x.reported = told.lots+fill.Lots, fill.Maker, true
		told.price += float64((float64(fill.Price) - told.price) * (float64(fill.Lots) / float64(told.lots)))
	}
}

// report sends the account as it now is, in a report that the caller may add to. It returns nil for a script.
func (x *exchange) report(now int64) *report {
	if x.toTrader == nil {
		return nil
	} else if x.reported {
		x.reported = false
		return x.toTrader.reports.back()
	}
	r := x.toTrader.newReport(now)
	if r.account = x.ledger.account; x.ledger.closed.tag != 0 {
		r.closed, x.ledger.closed.tag = x.ledger.closed, 0
	}
	return r
}

// sideOf returns the side of an order for signed lots.
func sideOf(lots int64) int {
	if lots < 0 {
		return tape.Ask
	}
	return tape.Bid
}
