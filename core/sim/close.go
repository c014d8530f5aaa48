package sim

import (
	"math"

	"fxt/core/market/tape"
	"fxt/core/sim/engine"
)

func (x *exchange) expireInFlight(r *request) {
	if r.Action == engine.New {
		x.ledger.outcome.Orders++
		x.log.begin(r, nil)
		x.log.end(r.Order, engine.Expired, "in flight at the close")
	}
}

// expireResting reports each order's end, if asked to.
func (x *exchange) expireResting(now int64, reports bool) {
	for side := range x.resting {
		for orders := &x.resting[side]; orders.levels() > 0; {
			o := orders.level(0).first
			x.log.removed(o.id, now)
			x.log.end(o.id, engine.Expired, "resting at the close")
			if x.remove(orders, o); reports {
				x.reportOrder(o, now, 0, true)
			}
		}
	}
}

// closePosition trades as a taker against the last tradable book. If the day ends with only the side that it needs,
// that side serves instead. If with only the other, no fill is better than one tick beyond that side's best.
//
// R lots beyond a book that shows D lots a tick are one more fill, ceil((R / D + 1) / 2) ticks past its last level,
// which is the mean price of walking on. In a market that has always been above zero, the walk ends at one tick.
func (x *exchange) closePosition(now int64) {
	position := x.ledger.Position
	if position == 0 {
		return
	}
	o := order{side: sideOf(-position), remaining: abs(position)}
	side, direction := 1-o.side, tape.Direction(o.side)
	last := &x.tape.Books[x.tape.LastPriced(int(x.day.Begin), int(x.day.End-1))]
	x.book.moveTo(int(x.day.LastTradable))
	levels, isFresh, bestCost := x.tape.Books[x.day.LastTradable].Levels(side), false, int64(math.MinInt64)
	if needed, other := last[side][0], last[o.side][0]; needed.Size != 0 && other.Size == 0 {
		levels, isFresh = last.Levels(side), true
	} else if needed.Size == 0 && other.Size != 0 {
		bestCost = direction*int64(other.Price) + 1
	}
	fill := func(lots, cost int64) {
		if lots > 0 {
			price := x.ledger.possible(direction * max(cost, bestCost))
			x.fill(&o, &engine.Fill{Time: now, Lots: lots, Price: price, Event: x.book.event})
		}
	}
	var shown, cost int64
	for _, level := range levels {
		lots := int64(level.Size)
		shown, cost = shown+lots, direction*int64(level.Price)
		if !isFresh {
			lots = x.book.available(side, level.Price, lots)
		}
		fill(min(o.remaining, lots), cost)
	}
	ticks := float64(cost - direction*int64(levels[0].Price) + 1)
	beyond := math.Ceil((float64(float64(o.remaining)*ticks) + float64(shown)) / float64(2*shown))
	further := int64(min(beyond, math.MaxUint32))
	if direction < 0 && x.ledger.terms.LowestMid > 0 {
		further = min(further, max(0, -cost-1))
	}
	fill(o.remaining, cost+further)
	x.report(now)
}
