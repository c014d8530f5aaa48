package simtest

import (
	"slices"
	"time"

	"fxt/core/market"
	"fxt/core/market/tape"
)

// OrderMarket returns a market like Market's that is simulated order by order, so that its moves agree with its books
// and trades. It has orders out of view, icebergs, sweeps, orders served out of turn, halts and one-sided books.
func (r Random) OrderMarket(events int) *Market {
	m := &Market{Rolls: map[int]bool{}, Moves: map[int][]market.OrderMove{}, Layout: market.Layout{
		Instrument: market.Instrument{Tick: tick, Multiplier: pick(r, 50, 1, 4e-9)}, Depth: pick(r, 1, 2, 3, 10, 10),
		ByOrder: true,
	}}
	b := orderBook{
		Random: r, market: m, now: start, centre: pick[int64](r, 20000, 100, 2), crowd: pick(r, 6, 20, 60),
		showsTradesAtOnce: r.oneIn(3),
	}
	m.Layout.Instrument.Inverse = b.centre > 100 && r.oneIn(3)
	days := pick(r, 1, 1, 3, 40)
	for range b.crowd {
		b.add()
	}
	b.show(market.Event{Action: 'A'})
	for len(m.Events) < events {
		b.now += pick(r, 0, 0, 1, millisecond, millisecond, 3*millisecond)
		if days > 1 && r.oneIn(events/days+1) {
			b.now += int64(24 * time.Hour)
		}
		m.Rolls[len(m.Events)] = r.oneIn(2 * events)
		if r.oneIn(80) {
			b.haltedFor = pick(r, 1, 1, 2, 40)
		}
		b.advance()
	}
	m.Events = m.Events[:events]
	return m
}

type realOrder struct {
	side  uint8
	price int64
	// filled is the part of lots that has traded but is still shown, and hidden is an iceberg's reserve.
	lots, filled, hidden uint32
	since                int
}

type orderBook struct {
	Random
	market *Market
	// orders are oldest first.
	orders            []*realOrder
	now, centre       int64
	crowd, haltedFor  int
	showsTradesAtOnce bool
}

func (b *orderBook) advance() {
	if len(b.orders) == 0 || b.IntN(2*b.crowd) >= len(b.orders)+b.crowd/3 {
		b.add()
		b.show(market.Event{Action: 'A'})
		return
	}
	switch o := pick(b.Random, b.orders...); b.IntN(10) {
	case 0, 1:
		b.trade(o.side)
	case 2:
		b.show(market.Event{Action: 'T', Side: 'N', Price: o.price*tick + pick[int64](b.Random, 0, tick/2), Size: 2})
	case 3:
		b.cancel(o, uint32(1+b.IntN(int(o.lots))))
		b.show(market.Event{Action: 'C'})
	case 4, 5:
		lots := o.lots
		b.cancel(o, lots)
		b.join(o.side, pick(b.Random, o.price, b.priceFor(o.side)), lots+1, 0)
		b.show(market.Event{Action: 'M'})
	case 6:
		b.cancel(o, o.lots)
		b.show(market.Event{Action: 'C'})
	default:
		b.add()
		b.show(market.Event{Action: 'A'})
	}
}

// queue returns a side's orders as they are served.
func (b *orderBook) queue(side uint8) []*realOrder {
	queue := slices.DeleteFunc(slices.Clone(b.orders), func(o *realOrder) bool { return o.side != side })
	slices.SortStableFunc(queue, func(x, y *realOrder) int { return int(tape.Direction(int(side)) * (y.price - x.price)) })
	return queue
}

func (b *orderBook) priceFor(side uint8) int64 {
	if other := b.queue(1 - side); len(other) > 0 {
		b.centre = other[0].price
	}
	return b.centre - tape.Direction(int(side))*pick(b.Random, 1, 1, 1, 2, 2, 3, int64(1+b.IntN(14)))
}

func (b *orderBook) add() {
	side := uint8(b.IntN(2))
	b.join(side, b.priceFor(side), uint32(1+b.IntN(4)), pick[uint32](b.Random, 0, 0, 0, 0, 0, 7))
}

func (b *orderBook) join(side uint8, price int64, lots, hidden uint32) {
	o := &realOrder{side: side, price: price, lots: lots, hidden: hidden, since: len(b.market.Events)}
	b.orders = append(b.orders, o)
	b.list(o, tape.Joined, lots, o.since)
}

func (b *orderBook) cancel(o *realOrder, lots uint32) {
	b.list(o, tape.Left, lots, o.since)
	o.lots -= lots
	b.orders = slices.DeleteFunc(b.orders, func(o *realOrder) bool { return o.lots == 0 })
}

// list adds a move to the next event.
func (b *orderBook) list(o *realOrder, kind uint8, lots uint32, since int) {
	event := len(b.market.Events)
	b.market.Moves[event] = append(b.market.Moves[event],
		market.OrderMove{Price: o.price * tick, Lots: lots, Age: uint32(event - since), Side: o.side, Kind: kind})
}

// trade sends an aggressor against a side, with a trade for each price that it reaches.
func (b *orderBook) trade(side uint8) {
	left, queue := uint32(1+b.IntN(pick(b.Random, 3, 9, 30))), b.queue(side)
	for left > 0 && len(queue) > 0 {
		count := 1
		for count < len(queue) && queue[count].price == queue[0].price {
			count++
		}
		size := b.serve(queue[:count], left)
		if b.showsTradesAtOnce {
			b.removeFilled()
		}
		b.show(market.Event{Action: 'T', Side: "AB"[side], Price: queue[0].price * tick, Size: size})
		left, queue = left-size, queue[count:]
	}
	if !b.showsTradesAtOnce {
		b.removeFilled()
		b.show(market.Event{Action: 'C'})
	}
}

// serve fills up to so many lots of one price's orders, and returns how many it filled.
func (b *orderBook) serve(level []*realOrder, most uint32) (size uint32) {
	if b.oneIn(20) {
		slices.Reverse(level)
	}
	for _, o := range level {
		if o.filled = min(o.lots, most-size); o.filled > 0 {
			b.list(o, tape.Filled, o.filled, o.since)
			size += o.filled
		}
	}
	for _, o := range level {
		if lots := min(o.hidden, most-size); lots > 0 {
			b.list(o, tape.Filled, lots, len(b.market.Events))
			o.hidden, size = o.hidden-lots, size+lots
		}
	}
	return size
}

func (b *orderBook) removeFilled() {
	for _, o := range b.orders {
		if o.lots, o.filled = o.lots-o.filled, 0; o.lots == 0 && o.hidden > 0 {
			b.join(o.side, o.price, min(o.hidden, 2), o.hidden-min(o.hidden, 2))
		}
	}
	b.orders = slices.DeleteFunc(b.orders, func(o *realOrder) bool { return o.lots == 0 })
}

func (b *orderBook) show(e market.Event) {
	e.TsEvent, e.TsRecv = b.now, b.now+pick(b.Random, 0, 0, millisecond)
	e.Halted, b.haltedFor = b.haltedFor > 0, max(0, b.haltedFor-1)
	for side, levels := range [2]*[market.MaxDepth]market.Level{&e.Bids, &e.Asks} {
		k := 0
		for _, o := range b.queue(uint8(side)) {
			if levels[k].Size != 0 && levels[k].Price != o.price*tick {
				if k++; k == len(levels) {
					break
				}
			}
			levels[k] = market.Level{Price: o.price * tick, Size: levels[k].Size + o.lots}
		}
	}
	b.market.Events = append(b.market.Events, e)
}
