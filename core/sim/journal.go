package sim

import (
	"cmp"
	"slices"

	"fxt/core/sim/engine"
)

// KnownOrder is one of a session's, as it was last reported or else as it was sent. Lots are those that remain.
type KnownOrder struct {
	engine.Request
	Filled int64
	// Unanswered counts its requests that are in flight.
	Unanswered int
}

// Rests reports whether the order is of a kind that waits in a queue.
func (o *KnownOrder) Rests() bool {
	return o.Market+o.Stop == 0 && (o.TIF == engine.GTC || o.TIF == engine.PostOnly)
}

// notice is news of a script's order, with the account as it then was.
type notice struct {
	due, order, remaining int64
	price                 int32
	isAnswer, hasEnded    bool
	// fill has no lots unless the news is of one.
	fill    engine.Fill
	account account
}

// journal tells a session what has become of its orders, each piece of news when it is due.
type journal struct {
	instrument *instrument
	notices    queue[notice]
	// The rest is what has been delivered.
	account account
	working []KnownOrder
	fills   []engine.Fill
}

func (j *journal) sent(r *engine.Request) {
	if r.Action == engine.New {
		j.working = append(j.working, KnownOrder{Request: *r, Unanswered: 1})
	} else if at, found := j.find(r.Order); found {
		j.working[at].Unanswered++
	}
}

func (j *journal) find(order int64) (at int, found bool) {
	return slices.BinarySearchFunc(j.working, order, func(o KnownOrder, id int64) int { return cmp.Compare(o.Order, id) })
}

// tell sends news of an order as the recorder now has it. The close, which is order 0, has no record.
func (r *recorder) tell(order, due int64) *notice {
	n := r.journal.notices.push()
	n.due, n.order, n.account = due, order, r.journal.instrument.ledger.account
	if order != 0 {
		record := r.order(order)
		n.remaining, n.price, n.hasEnded = record.Lots-record.Filled, record.Price, record.Status != ""
	}
	return n
}

func (r *recorder) keepsJournal() bool { return r != nil && r.journal != nil }

// changed follows anything but a request or a fill that happens to an order at an exchange time.
func (r *recorder) changed(order, now int64) {
	if r.keepsJournal() {
		r.tell(order, r.journal.instrument.inFlight.dueOf(now))
	}
}

// answered follows a request. A rejected one has made its whole round trip by its arrival.
func (r *recorder) answered(sent *request) {
	if !r.keepsJournal() {
		return
	}
	due := sent.Arrival
	if sent.Rejected == 0 {
		due = r.journal.instrument.inFlight.dueOf(due)
	}
	r.tell(sent.Order, due).isAnswer = true
}

func (r *recorder) tellFill(fill *engine.Fill) {
	if r.keepsJournal() {
		r.tell(fill.Order, r.journal.instrument.inFlight.dueOf(fill.Time)).fill = *fill
	}
}

func (j *journal) deliver(now int64) {
	for j.notices.len() > 0 && j.notices.front().due <= now {
		n := j.notices.pop()
		if j.account = n.account; n.fill.Lots > 0 {
			j.fills = append(j.fills, n.fill)
		}
		if at, found := j.find(n.order); found && n.hasEnded {
			j.working = slices.Delete(j.working, at, at+1)
		} else if found {
			o := &j.working[at]
			o.Lots, o.Price, o.Filled = n.remaining, n.price, o.Filled+n.fill.Lots
			o.Unanswered -= int(count(n.isAnswer))
		}
	}
}

// forgetArrived follows a close, at which every order expires but those sent after it by the exchange's clock.
func (j *journal) forgetArrived() {
	unsent := j.instrument.inFlight.script
	j.working = slices.DeleteFunc(j.working, func(o KnownOrder) bool {
		isOwn := func(r engine.Request) bool { return r.Action == engine.New && r.Order == o.Order }
		return !slices.ContainsFunc(unsent, isOwn)
	})
}
