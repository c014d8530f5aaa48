package sim

import (
	"math"
	"slices"

	"fxt/core/sim/internal/screen"
	"fxt/internal/engine"
	"fxt/internal/tape"
	"fxt/internal/vm"
)

// taker is a backtest that sends only market orders. It repeats one cycle: it looks for an event at which to act,
// decides, waits for its order to arrive, and waits for the report. With one order at a time it needs no queues,
// and the ledger serves as the report.
type taker struct {
	*backtest
	// lookout is nil unless the policy is linear.
	lookout           *screen.Lookout
	isDefault, steady bool
	leastLots         float64

	order  order
	flying bool
}

func newTaker(b *backtest) *taker {
	program, horizons := b.trader.program, b.trader.sizer.horizons
	k := &taker{backtest: b, steady: program.Steady(), leastLots: min(b.row.MinLots, b.row.MaxLots)}
	if form, linear := program.Linear(); linear {
		k.lookout, k.isDefault = screen.NewLookout(form, &b.row, horizons), slices.Equal(program, vm.Default(horizons))
	}
	return k
}

func (k *taker) runEvents(o *screen.Outline, day *engine.Segment, from, end int) {
	k.aim(true)
	marked := from
	for next := from; next < end; {
		if !k.trader.waiting {
			next = k.act(o, day, next, end)
		}
		if k.flying {
			if next = firstAfter(k.tape.Exchange, k.link.lastArrival, next, end); next == end {
				break
			}
			k.ledger.markEvents(o, marked, next)
			marked = next
			k.arrive(o, day, next-1)
		}
		if next = firstAfter(k.tape.Local, k.link.lastArrival+k.row.ResponseLatency-1, next, end); next < end {
			k.hear()
		}
	}
	k.ledger.markEvents(o, marked, end)
	k.exchange.sleep(o, from, end)
	if end == int(day.DayEnd) {
		k.handOver()
	}
}

// act decides wherever the policy may act, until it sends an order. It returns the next event, or else the end.
func (k *taker) act(o *screen.Outline, day *engine.Segment, next, end int) int {
	t := k.trader
	for ; next < end; next++ {
		if k.lookout != nil {
			if next = k.lookout.Next(o, next, end); next == end {
				break
			}
		}
		if !o.Tradable(next) || !k.onStride(day, next) {
			continue
		}
		var wish entry
		if t.alphaAt = o.AlphaAt(next); k.isDefault {
			wish = k.ensemble()
		} else {
			wish = t.evaluate(next)[0]
		}
		if lots := t.lotsToTarget(wish.value); lots != 0 {
			t.orders++
			side := sideOf(lots)
			tape.PrefetchTouches(&k.tape.Books[next][1-side][0])
			k.order = order{id: t.orders, side: side, market: true, credit: wish.votes.on(side), remaining: abs(lots)}
			k.link.dispatch(k.link.afterLatency(k.tape.Local[next]))
			t.waiting, k.flying = true, true
			return next + 1
		} else if k.steady {
			next = o.Next(next+1, end, moved) - 1
		}
	}
	return end
}

func moved(block *engine.Block) uint32 { return block.Moved }

// ensemble is the default policy without the machine, and without the branches that alphas would make hard to predict.
func (k *taker) ensemble() entry {
	t, row := k.trader, &k.row
	longGate, shortGate := k.lookout.Gates()
	var sum, weights float64
	var voted votes
	for h, weight := range t.sizer.weights[:t.sizer.horizons] {
		alpha, lots := t.alphas[t.alphaAt+h*screen.Lanes], k.leastLots
		if scale := t.sizer.scales[h]; scale > lots {
			lots = min(row.MaxLots, max(lots, math.Abs(float64(2*float64(alpha))-1)*scale))
		}
		if lots != 0 {
			long, short := screen.Bit(alpha >= longGate), screen.Bit(alpha <= shortGate)
			voted |= votes(long|short<<8) << (h % vm.MaxHorizons)
			sum += float64(weight * lots * float64(int32(long-short)))
		}
		weights += weight
	}
	return entry{value: sum / weights, votes: voted}
}

// arrive has the order meet the book of an event.
func (k *taker) arrive(o *screen.Outline, day *engine.Segment, event int) {
	k.flying = false
	k.ledger.outcome.Orders++
	if event >= int(day.DayBegin) && (event == k.exchange.book.event || event >= o.First && o.Tradable(event)) {
		k.exchange.book.skipTo(o, event)
		k.exchange.take(&k.order, k.link.lastArrival, event, false)
	}
}

func (k *taker) hear() {
	t := k.trader
	t.known, t.waiting = k.ledger.account, false
	k.aim(t.sizer.learn(k.ledger.takeClosed()))
}

func (k *taker) aim(resized bool) {
	if t := k.trader; k.lookout != nil {
		if resized {
			k.lookout.Weigh(&t.sizer.scales, &t.sizer.weights)
		}
		k.lookout.Aim(t.known.position)
	}
}

// handOver leaves the link as the plain rules would have, for the close.
func (k *taker) handOver() {
	if o := &k.order; k.flying {
		sent := engine.Request{Arrival: k.link.lastArrival, Order: o.id, Lots: o.remaining, Side: uint8(o.side), Market: 1}
		k.link.requests.push(request{Request: sent, credit: o.credit})
	} else if k.trader.waiting {
		k.exchange.report(k.link.lastArrival, report{market: true})
	}
	k.flying = false
}
