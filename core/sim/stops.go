package sim

import (
	"fxt/core/market/tape"
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
)

func (x *exchange) holdsStops() bool {
	return x.resting[program.SellStops].levels()+x.resting[program.BuyStops].levels() > 0
}

// triggers reports whether a trade is at or through the nearest stop that lies on a side.
func (x *exchange) triggers(side int, price int64) bool {
	stops := &x.resting[program.SellStops+side]
	return stops.levels() > 0 && tape.Direction(side)*(int64(stops.level(0).first.price)*x.tape.Tick-price) >= 0
}

// watchTrade lets any trade trigger stops, whatever its side and its book.
func (x *exchange) watchTrade(event int) {
	trade := &x.tape.Records[event]
	switch {
	case trade.Action != 'T':
	case x.triggeredAt != never:
		x.furthest = [2]int64{min(x.furthest[0], trade.Price), max(x.furthest[1], trade.Price)}
	case x.triggers(tape.Bid, trade.Price) || x.triggers(tape.Ask, trade.Price):
		x.triggeredAt, x.furthest = x.tape.Exchange[event], [2]int64{trade.Price, trade.Price}
	}
}

// sendStops makes market orders of those triggered, after the last event of their exchange time. Sells go first, and
// of a side the nearest, then the oldest.
func (x *exchange) sendStops(event int) {
	for side, price := range x.furthest {
		for stops := &x.resting[program.SellStops+side]; x.triggers(side, price); {
			o := stops.level(0).first
			x.log.removed(o.id, x.triggeredAt)
			x.remove(stops, o)
			o.side, o.market = 1-side, true
			remaining := o.remaining
			if !x.tape.Tradable(event) {
				x.log.end(o.id, engine.Rejected, "triggered while the book was not tradable")
			} else if x.take(o, event, &engine.Fill{Time: x.triggeredAt, Event: event}); o.remaining > 0 {
				x.log.end(o.id, engine.Cancelled, "no more lots available")
			}
			x.log.changed(o.id, x.triggeredAt)
			x.reportOrder(o, x.triggeredAt, remaining-o.remaining, true)
		}
	}
	x.triggeredAt = never
}
