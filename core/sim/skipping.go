package sim

import (
	"math"
	"sort"

	"fxt/core/market/tape"
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
)

// nextWake returns the next event at which this backtest can act, or else the end. At the events before it, step would
// only mark the position, move queues, deliver reports that lead to nothing, and update the program's state. The last
// two it does itself.
func (b *backtest) nextWake(w *window, end int) int {
	t, horizon := b.trader, end
	if b.joint != nil {
		end = b.nextJointWake(w, end)
	} else {
		n := b.instruments[0]
		x := &n.exchange
		if end = firstAfter(n.tape.Exchange, n.quietUntil(), b.next, end); end == b.next {
			return end
		}
		if x.watched = 0; x.holdsStops() || !x.defers && x.rests() {
			x.watched = x.changesThatMatter(b.next)
			end = w.firstWith(x.watched&^queueChanges, b.next, end)
		} else if x.rests() {
			end = x.firstReached(b.next, end)
		}
	}
	if t == nil {
		return end
	} else if t.opens && b.next <= int(b.day.FirstTradable) {
		end = min(end, int(b.day.FirstTradable))
	}
	if t.hasTimers && t.declares {
		end = firstAfter(b.local, t.nextTimer()-1, b.next, end)
	} else if t.hasTimers {
		end = firstAfter(b.local, t.timer, b.next, end)
	}
	for from := b.next; from < end; t.deliver(moment{w, from, b.local[from], false}) {
		wake := firstAfter(b.local, t.nextNews()-1, from, end)
		if from < wake && b.row.Interval == 0 && t.canAct() {
			if decision := t.nextDecision(w, from, wake, horizon); decision < wake {
				return decision
			}
		}
		if from = wake; from == end {
			break
		}
	}
	return end
}

// skipIdleTimers passes over the timers that could only repeat the one that has just fired.
func (b *backtest) skipIdleTimers(w *window) {
	t, updates := b.trader, b.trader.job.Updates.Times
	if b.row.Interval == 0 || w.isTradable(b.next-1) && t.canAct() && (!t.settled || t.readsClock) {
		return
	}
	change := min(b.local[b.next], t.nextNews(), t.wake)
	for _, n := range b.instruments {
		change = min(change, n.inFlight.quietUntil)
	}
	if t.updates < len(updates) {
		change = min(change, updates[t.updates])
	}
	if change > t.timer {
		t.setTimer(change - 1)
	}
}

// skipTo passes over the events before the one that nextWake gave.
func (b *backtest) skipTo(wake int) {
	if x := &b.instruments[0].exchange; x.watched&queueChanges != 0 {
		x.moveQueuesInTurn(b.next, wake)
	}
	b.next = wake
}

func (x *exchange) moveQueuesInTurn(from, end int) {
	for side := range 2 {
		own, orders := x.watched&((engine.TouchFell|engine.QueueChanged)<<side), &x.resting[side]
		for event := from; own != 0 && orders.queued > 0; event++ {
			if event = x.window.firstWith(own, event, end); event == end {
				break
			}
			x.moveQueues(orders, event, event+1)
		}
	}
}

// firstReached returns the first of the events [from, end) that can fill a resting order, or else the end.
func (x *exchange) firstReached(from, end int) int {
	bid, ask := int64(math.MinInt32-1), int64(math.MaxInt32+1)
	if o := x.resting[tape.Bid].best; o != nil {
		bid = int64(o.price)
	}
	if o := x.resting[tape.Ask].best; o != nil {
		ask = int64(o.price)
	}
	if touch := x.tape.Touches[from-1]; bid >= int64(touch.Ask) || ask <= int64(touch.Bid) {
		return from
	}
	return x.window.firstReaching(bid, ask, from, end)
}

const queueChanges = 3 * (engine.TouchFell | engine.QueueChanged)

// changesThatMatter returns those by which an event can act on a resting order, until the touch moves.
func (x *exchange) changesThatMatter(event int) engine.Changes {
	changes, touch := engine.Moved, x.tape.Touches[event-1]
	if x.holdsStops() {
		changes |= 3 * engine.Traded
	}
	bid, ask := x.resting[tape.Bid].best, x.resting[tape.Ask].best
	if bid != nil {
		changes |= watchedOn(tape.Bid, bid.price >= touch.Bid, bid.price >= touch.Ask)
	}
	if ask != nil {
		changes |= watchedOn(tape.Ask, ask.price <= touch.Ask, ask.price <= touch.Bid)
	}
	for side := 0; !x.defers && side < 2; side++ {
		if orders := &x.resting[side]; orders.queued == 1 && orders.best.ahead != 0 && orders.best.price == touch.Best(side) {
			changes |= engine.TouchFell << side
		} else if orders.queued > 0 {
			changes |= engine.QueueChanged << side
		}
	}
	return changes
}

func watchedOn(side int, isAtTouch, crosses bool) engine.Changes {
	return engine.Changes(count(isAtTouch))*engine.Traded<<side | engine.Changes(count(crosses))*engine.Tradable
}

// nextDecision returns the first of the events [from, end) at which the program may want something new, or else the
// end or an event after it. It may look as far as the horizon.
func (t *trader) nextDecision(w *window, from, end, horizon int) int {
	// A program that has changed its state is likely to again.
	searches := t.Functions[program.FnActs].Exists() && t.result(program.VarChanged, 0) == 0
	switch {
	case from < t.followedTo:
		return t.followedTo
	case t.settled && t.onlyReadsTouch:
		return w.firstWith(engine.Moved, from, end)
	case searches:
	case t.canFollow && (t.kept || !t.declares || !t.quotes):
		return t.follow(w, from, end, horizon)
	default:
		return min(end, t.nextOnStride(from))
	}
	const block = engine.BlockEvents
	at, stop, mayAct := t.nextOnStride(from)-w.first, end-w.first, &t.Functions[program.FnMayAct]
	for at < stop {
		t.refresh()
		blockEnd := min(stop, at|(block-1)+1)
		if at = t.Functions[program.FnActs].Find(t.frame, w.planes, t.starts, at, blockEnd); at < blockEnd {
			return min(end, t.nextOnStride(w.firstWith(engine.Tradable, w.first+at, end)))
		}
		at = block * mayAct.Find(t.frame, w.planes, t.starts, (at+block-1)/block, (stop+block-1)/block)
	}
	return end
}

// follow updates the state up to the first of the events [from, end) at which the program wants something new. Most
// events that end a search concern only the exchange, so it goes on past them as far as rewind can take back.
func (t *trader) follow(w *window, from, end, horizon int) int {
	t.refresh()
	code := &t.Functions[program.FnFollow]
	end = w.firstUntradable(from, min(horizon, end+code.MostRewound()))
	planes := w.planes
	if t.followsPast {
		planes = t.planesWithPast(w, from, end)
	}
	if t.settled = false; t.followsQueues {
		t.followedTo = t.followQueues(w, planes, from, end)
	} else {
		t.followedTo = w.first + code.Find(t.frame, planes, t.starts, from-w.first, end-w.first)
	}
	return t.followedTo
}

// followQueues goes one event at a time, as it must ask the exchange at each.
func (t *trader) followQueues(w *window, planes []float64, event, end int) int {
	for code := &t.Functions[program.FnFollow]; event < end; event++ {
		t.deliver(moment{w, event, t.local[event], false}) // a place shows once its order is confirmed
		for _, m := range t.managers {
			m.readQueues(event)
		}
		if at := event - w.first; code.Find(t.frame, planes, t.starts, at, at+1) == at {
			break
		}
	}
	return event
}

// rewind leaves the state as it is at a moment, before anything that the program reads changes there.
func (t *trader) rewind(at moment) {
	if next := at.event + int(count(at.between)); next < t.followedTo {
		t.Functions[program.FnFollow].Rewind(t.frame, t.followedTo-next)
		t.followedTo = next
	}
}

// firstAfter returns the first of the items [from, end) whose time is after a limit, or else the end. It is quickest
// when that is near.
func firstAfter(times []int64, limit int64, from, end int) int {
	if limit >= never-1 {
		return end
	}
	return searchAfter(times, limit, from, end)
}

// searchAfter is apart so that firstAfter is inlined.
func searchAfter(times []int64, limit int64, from, end int) int {
	for near := min(end, from+8); from < near; from++ {
		if times[from] > limit {
			return from
		}
	}
	reach := 8
	for ; from+reach < end && times[from+reach] <= limit; reach *= 2 {
		from += reach
	}
	return from + sort.Search(min(reach, end-from), func(k int) bool { return times[from+k] > limit })
}
