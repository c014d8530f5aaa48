package sim

import (
	"math"

	"fxt/core/market/tape"
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
	"fxt/core/sim/internal/machine"
)

// unknownWake is before every event.
const unknownWake = -1

// forgetWakes drops those that an earlier search may have cut short at its end.
func (n *instrument) forgetWakes(from, end int) {
	for side := range 2 {
		if orders := &n.exchange.resting[side]; orders.reachedAt <= from {
			orders.reachedAt = unknownWake
		}
	}
	n.exchange.searchEnd, n.dueAt, n.dueAfter = end, 0, math.MinInt64
}

// nextWake returns the first event from one on before which something is due, or that can act on an order. At those
// before it, the exchange would only mark the position and move queues.
func (n *instrument) nextWake(from int) int {
	x := &n.exchange
	if quiet := n.quietUntil(); quiet != n.dueAfter {
		if n.dueAfter, n.dueAt = quiet, x.searchEnd; quiet != never {
			n.dueAt = searchAfter(n.tape.Exchange, quiet, from, x.searchEnd)
		}
	}
	if x.scans {
		if x.watched = 0; x.holdsStops() || !x.defers && x.rests() {
			x.watched = x.changesThatMatter(from)
			return x.window.firstWith(x.watched&^queueChanges, from, max(from, n.dueAt))
		}
	}
	if n.dueAt <= from {
		return from
	}
	if x.resting[tape.Bid].reachedAt < from {
		x.findReach(tape.Bid, from)
	}
	if x.resting[tape.Ask].reachedAt < from {
		x.findReach(tape.Ask, from)
	}
	return min(n.dueAt, x.resting[tape.Bid].reachedAt, x.resting[tape.Ask].reachedAt)
}

// nextWake returns the first of the events [from, end) at which the trader may have to act, unless the exchange
// surprises it from its own next event on. On the way it updates the state, and delivers reports that lead to nothing.
func (t *trader) nextWake(from, exchangeAt, end int) int {
	if end = min(end, t.opensAt); t.hasTimers {
		if t.row.Interval > 0 {
			t.skipTimers(from, min(end, exchangeAt))
		}
		end = t.firstAfterTimer(from, end)
	}
	if !t.followsQuotes || !t.kept || t.faulted {
		return t.searchAndDeliver(from, exchangeAt, end)
	}
	news := firstAfter(t.local, t.nextNews()-1, from, end)
	if from >= t.followedTo && from < news {
		t.follow(from, min(news, exchangeAt), end)
	}
	return min(news, max(from, t.followedTo))
}

func (t *trader) firstAfterTimer(from, end int) int {
	if t.declares {
		return firstAfter(t.local, t.nextTimer()-1, from, end)
	}
	return firstAfter(t.local, t.timer, from, end)
}

func (t *trader) searchAndDeliver(from, exchangeAt, end int) int {
	for {
		news := firstAfter(t.local, t.nextNews()-1, from, end)
		if from < news && t.row.Interval == 0 && t.canAct() {
			if decision := t.nextDecision(t.at.w, from, min(news, exchangeAt), end); decision < news {
				return decision
			}
		}
		if from = news; from >= min(end, exchangeAt) || t.restates {
			return from
		}
		t.moveTo(from)
		t.deliver()
	}
}

// skipIdleTimers passes over the timers that could only repeat the one that has just fired.
func (b *backtest) skipIdleTimers(w *window) {
	t, updates := b.trader, b.trader.job.Updates.Times
	if t.busyTimers++; b.row.Interval == 0 || w.isTradable(b.next-1) && t.canAct() && (!t.settled || t.readsClock) {
		return
	}
	t.busyTimers = 0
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

func (x *exchange) moveQueuesInTurn(from, end int) {
	for side := range 2 {
		own, orders := x.watched&((engine.TouchFell|engine.QueueChanged)<<side), &x.resting[side]
		for event := from; own != 0 && orders.queued > 0; event++ {
			if event = x.window.firstWith(own, event, end); event == end {
				break
			}
			x.moveQueues(orders, event)
		}
	}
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
	switch {
	case from < t.followedTo:
		return t.followedTo
	case t.settled && t.onlyReadsTouch:
		return w.firstWith(engine.Moved, from, end)
	case t.searches():
	case t.canFollow && t.isAsDecided():
		t.follow(from, end, horizon)
		return t.followedTo
	default:
		return t.followOnStride(from, end)
	}
	const block = engine.BlockEvents
	at, stop, mayAct := t.nextOnStride(from)-w.first, end-w.first, &t.Functions[program.FnMayAct]
	for blocks := 1; at < stop; {
		t.refresh()
		blockEnd := min(stop, (at/block+blocks)*block)
		if at = t.Functions[program.FnActs].Find(t.frame, w.planes, t.starts, at, blockEnd); at < blockEnd {
			return min(end, t.nextOnStride(w.firstWith(engine.Tradable, w.first+at, end)))
		}
		at = block * mayAct.Find(t.frame, w.planes, t.starts, (at+block-1)/block, (stop+block-1)/block)
		// While the bounds rule nothing out, ever more blocks are searched before they are asked again.
		if blocks *= 2; at > blockEnd {
			blocks = 1
		}
	}
	return end
}

// searches is false after a decision that changed the state, as the next is likely to again.
func (t *trader) searches() bool { return *t.changedCell == 0 && t.Functions[program.FnActs].Exists() }

// isAsDecided is false if Follow would take the last decision's orders for ones that need no request.
func (t *trader) isAsDecided() bool { return t.kept || !t.declares || !t.quotes }

// follow updates the state up to the first of the events [from, end) at which the program wants something new. Most
// events that end a search concern only the exchange, so it goes on past them as far as rewind can take back.
func (t *trader) follow(from, end, horizon int) {
	t.refresh()
	w := t.at.w
	if t.settled = false; len(w.untradable) > 0 || t.followsPast || t.followsQueues {
		t.followUpTo(w, from, end, w.firstUntradable(from, horizon))
		return
	}
	found := t.follower.Follow(w.planes, from-w.first, end-w.first, horizon-w.first)
	t.followedTo = t.at.w.first + found
}

// followUpTo is for a horizon before which all is tradable, and serves any program.
func (t *trader) followUpTo(w *window, from, end, horizon int) {
	planes := w.planes
	if t.followsPast {
		planes = t.planesWithPast(w, from, min(horizon, end+machine.MostRewound))
	}
	if t.followsQueues {
		t.followedTo = t.followQueues(w, planes, from, min(end, horizon))
	} else {
		t.followedTo = w.first + t.follower.Follow(planes, from-w.first, end-w.first, horizon-w.first)
	}
}

// followQueues must ask the exchange again at each event that may change a place in a queue.
func (t *trader) followQueues(w *window, planes []float64, event, end int) int {
	for event < end {
		t.moveTo(event)
		stop := min(end, event+64) // which bounds the search of a quiet side
		for _, m := range t.managers {
			m.readQueues()
			stop = m.exchange.firstShortening(event+1, stop)
		}
		if event = w.first + t.follower.Follow(planes, event-w.first, stop-w.first, stop-w.first); event < stop {
			break
		}
	}
	return event
}

// rewind leaves the state as it is now, before anything that the program reads changes.
func (t *trader) rewind() {
	at := &t.at
	if next := at.event + int(count(at.between)); next < t.followedTo {
		t.follower.Rewind(next - at.w.first)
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

// searchAfter is apart so that firstAfter is inlined. It has few branches, which the times would defeat.
func searchAfter(times []int64, limit int64, from, end int) int {
	if from+16 > len(times) {
		for from < end && times[from] <= limit {
			from++
		}
		return from
	} else if near := (*[16]int64)(times[from:]); near[15] > limit {
		k := 4 * (count(near[3] <= limit) + count(near[7] <= limit) + count(near[11] <= limit)) & 12
		return min(end, from+int(k+count(near[k] <= limit)+count(near[k+1] <= limit)+count(near[k+2] <= limit)))
	}
	step := 16
	for ; from+step < end && times[from+step] <= limit; step *= 2 {
		from += step
	}
	// The item at from is not after the limit, and that a step later is, or is past the end.
	for step /= 2; step > 0; step /= 2 {
		from += step & -int(count(times[min(from+step, len(times)-1)] <= limit))
	}
	return min(end, from+1)
}
