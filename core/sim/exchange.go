package sim

import (
	"slices"

	"fxt/internal/engine"
	"fxt/internal/tape"
)

// order is an order at the exchange.
type order struct {
	id     int64
	side   int
	price  int32
	market bool
	tif    engine.TimeInForce
	credit uint8
	// filled counts across modifies.
	remaining, filled int64
	// ahead is the lots before it in the queue, or tape.Unknown.
	ahead float64
}

// reaches reports whether the order's limit allows a price.
func (o *order) reaches(price int32) bool {
	return o.market || tape.Direction(o.side)*(int64(o.price)-int64(price)) >= 0
}

// exchange matches our orders against the market's events.
type exchange struct {
	book liquidity
	// tradable is whether the latest event is.
	tradable bool
	// resting is in order of service: buys, then best price, then oldest.
	resting []order
	row     *engine.Row
	ledger  *ledger
	// link is nil for a script, which hears no reports.
	link *link
	log  *recorder
}

// receive handles a request as it arrives. The market is not open before a
// day's first event or after its last.
func (x *exchange) receive(r *request, open bool) {
	if r.Action == engine.New {
		x.place(r, order{id: r.Order, side: int(r.Side), tif: r.TIF, market: r.Market != 0}, r.Lots, open)
	} else {
		x.amend(r, open)
	}
	if x.link != nil {
		x.report(r.Arrival, report{market: r.Market != 0, side: int(r.Side), answers: true, finished: x.find(r.Order) < 0})
	}
}

func (x *exchange) find(id int64) int {
	return slices.IndexFunc(x.resting, func(o order) bool { return o.id == id })
}

// amend cancels or modifies. The same price and no larger a size keeps the queue
// place; any other modify is a cancel and a new order. A policy's modify is
// reduced by the fills that it had not heard of.
func (x *exchange) amend(r *request, open bool) {
	at := x.find(r.Order)
	if at < 0 {
		x.log.tooLate(r)
		return
	}
	o, lots := x.resting[at], r.Lots
	if x.link != nil {
		lots -= o.filled - r.seen
	}
	cancels := r.Action == engine.Cancel || lots <= 0
	if !cancels && r.Price == o.price && lots <= o.remaining {
		x.resting[at].remaining = lots
		x.log.resized(o.id, lots)
		return
	}
	x.resting = slices.Delete(x.resting, at, at+1)
	if cancels {
		x.log.end(o.id, engine.Cancelled, "cancelled on request")
		return
	}
	x.log.end(o.id, engine.Cancelled, "replaced by a modify")
	x.place(r, o, lots, open)
}

// place takes available lots up to the limit. Then market, ioc and fok orders
// end, since depth that the data does not show is never invented; others rest.
func (x *exchange) place(r *request, o order, lots int64, open bool) {
	o.price, o.remaining, o.credit = r.Price, lots, r.credit
	x.ledger.outcome.Orders++
	x.log.begin(r, &o)
	switch {
	case !open:
		x.log.end(o.id, engine.Rejected, "the market is closed")
	case !x.tradable:
		x.log.end(o.id, engine.Rejected, "the book is not tradable")
	case o.tif == engine.PostOnly && o.reaches(x.book.levels(1 - o.side)[0].Price):
		x.log.end(o.id, engine.Rejected, "a post-only order would cross")
	case o.tif == engine.FOK && x.availableTo(&o) < lots:
		x.log.end(o.id, engine.Cancelled, "too few lots available to fill it whole")
	default:
		x.take(&o, r.Arrival, x.book.event, false)
		if o.remaining > 0 && (o.market || o.tif == engine.IOC) {
			x.log.end(o.id, engine.Cancelled, "no more lots available")
		} else if o.remaining > 0 {
			x.rest(o)
		}
	}
}

func (x *exchange) availableTo(o *order) (lots int64) {
	for _, level := range x.book.levels(1 - o.side) {
		if o.reaches(level.Price) {
			lots += x.book.available(1-o.side, level.Price)
		}
	}
	return lots
}

// take fills an order from the other side's available lots, one fill per level:
// at the level's price as a taker, and at its own as a maker.
func (x *exchange) take(o *order, now int64, bookBefore int, maker bool) {
	for _, level := range &x.book.tape.Books[x.book.event][1-o.side] {
		if o.remaining == 0 || level.Size == 0 || !o.reaches(level.Price) {
			return
		}
		lots := min(o.remaining, x.book.availableOf(1-o.side, level.Price, int64(level.Size)))
		if lots == 0 {
			continue
		}
		x.book.take(1-o.side, level.Price, lots)
		fill := engine.Fill{Time: now, Lots: lots, Price: level.Price, Maker: maker, Event: bookBefore}
		if maker {
			fill.Price = o.price
		}
		x.fill(o, &fill)
	}
}

func (x *exchange) fill(o *order, fill *engine.Fill) {
	fill.Order, fill.Side = o.id, o.side
	o.remaining -= fill.Lots
	o.filled += fill.Lots
	x.ledger.book(fill, o.credit)
	x.log.fill(fill, o.remaining == 0)
}

func (x *exchange) report(now int64, r report) {
	if x.link != nil {
		r.account, r.closed = x.ledger.account, x.ledger.takeClosed()
		x.link.report(now, r)
	}
}

func (x *exchange) expireInFlight(r *request) {
	if r.Action == engine.New {
		x.ledger.outcome.Orders++
		x.log.begin(r, nil)
		x.log.end(r.Order, engine.Expired, "in flight at the close")
	}
}

func (x *exchange) expireResting() {
	for _, o := range x.resting {
		x.log.end(o.id, engine.Expired, "resting at the close")
	}
	x.resting = x.resting[:0]
}

// closePosition trades as a taker against the last tradable book. The worst
// level's fill includes any remainder.
func (x *exchange) closePosition(now int64) {
	position := x.ledger.position
	if position == 0 {
		return
	}
	o := order{side: sideOf(-position), remaining: max(position, -position)}
	levels := x.book.levels(1 - o.side)
	for k, level := range levels {
		lots := o.remaining
		if k < len(levels)-1 {
			lots = min(lots, x.book.available(1-o.side, level.Price))
		}
		if lots > 0 {
			x.fill(&o, &engine.Fill{Time: now, Lots: lots, Price: level.Price, Event: x.book.event})
		}
	}
	x.report(now, report{market: true})
}

// sideOf returns the side of an order for signed lots.
func sideOf(lots int64) int {
	if lots < 0 {
		return tape.Ask
	}
	return tape.Bid
}
