package sim

import (
	"math"

	"fxt/core/market/tape"
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
)

// workingOrder is a resting order, as far as the trader knows it.
type workingOrder struct {
	slotPlaces
	// id is 0 when there is none.
	id                int64
	price             int32
	remaining, filled int64
	// excess is the lots that a modify on its way takes off, which may yet fill.
	excess               int64
	inFlight, cancelling bool
	// priceBefore and added let the last cancel or modify be undone.
	priceBefore int32
	added       int64
	// wanted is set within a decision that asks for its price.
	wanted bool
}

// slotPlaces has a slot's place among the instrument's, its program.Slot, and where a frame has the order wanted there.
type slotPlaces struct {
	slot, index             int
	wantedPrice, wantedLots *float64
	answer                  *answer
	// Its requests have these.
	side, stop uint8
	tif        engine.TimeInForce
}

func (l *variables) newSlots() (slots []workingOrder) {
	for group := range program.Groups {
		for k := range l.firstSlots[group+1] - l.firstSlots[group] {
			index := program.Slot(group, k)
			own := slotPlaces{
				slot: len(slots), index: index, side: uint8(program.SideOf(group)), tif: engine.PostOnly,
				wantedPrice: l.cell(program.VarQuotePrice, index), wantedLots: l.cell(program.VarQuoteLots, index),
			}
			if group >= program.SellStops {
				own.stop, own.tif = 1, engine.GTC
			}
			slots = append(slots, workingOrder{slotPlaces: own})
		}
	}
	return slots
}

func (w *workingOrder) isLive() bool { return w.id != 0 || w.inFlight }

// isAsWanted is for the only slot of a group.
func (w *workingOrder) isAsWanted() bool {
	return w.price == int32(*w.wantedPrice) && w.id != 0 && !w.cancelling && w.remaining == int64(*w.wantedLots)
}

// exposure is the most that it can still fill.
func (w *workingOrder) exposure() int64 {
	if w.id == 0 {
		return 0
	}
	return max(0, w.remaining+w.excess)
}

func (w *workingOrder) onFill(fill *orderFill) {
	if w.remaining, w.filled = w.remaining-fill.lots, w.filled+fill.lots; fill.finished {
		w.id = 0
	}
}

// takeAnswer does so if there is one by a time.
func (w *workingOrder) takeAnswer(due int64) {
	a := w.answer
	if a.due > due {
		return
	} else if a.undone {
		w.price, w.remaining = w.priceBefore, w.remaining-w.added
	}
	if w.inFlight, w.cancelling, w.excess = false, false, 0; a.finished {
		w.id = 0
	}
	a.due, a.awaited = never, false
}

// want is a resting order that a decision asks for. from is its program.Slot there.
type want struct {
	price int32
	lots  int64
	from  int
	// has is the trader's slot of the order at that price, or -1.
	has int
}

// room is how many more lots a side may have within max_lots: to want, and to send while others may still fill.
type room struct{ toWant, toSend int64 }

// wantsToTake returns the signed lots of the order that takes, which may be on its way.
func (m *orderManager) wantsToTake() int64 {
	if m.takes && m.taking == 0 {
		return int64(m.result(program.VarTake, 0))
	}
	return m.taking
}

// sendRequests gives the room under max_lots first to the order that takes, then to stops, and then to quotes.
func (m *orderManager) sendRequests(take int64) {
	if m.take = take; m.cuts {
		m.findRooms(take)
	}
	if m.quotes && m.trader.function == m.trader.restsIn {
		if m.bid == nil {
			m.keepGroups()
		} else {
			if !m.bid.isAsWanted() {
				m.keepOnly(m.bid)
			}
			if !m.ask.isAsWanted() {
				m.keepOnly(m.ask)
			}
		}
	}
	if m.take != m.taking {
		m.sendTaking(m.take)
	}
}

func (m *orderManager) keepGroups() {
	for _, g := range m.groups {
		if m.cuts || g.end > g.first+1 {
			m.keep(g.number)
		} else if o := &m.working[g.first]; !o.isAsWanted() {
			m.keepOnly(o)
		}
	}
}

func (m *orderManager) sendTaking(take int64) {
	if m.cuts && m.rooms[sideOf(take)].toSend < 0 {
		m.trader.kept = false
		return
	}
	m.trader.orders++
	m.taking, m.trader.stale, m.trader.settled = take, true, false
	r := m.inFlight.requests.push()
	r.Order, r.Side, r.Lots, r.slot, r.Market = m.trader.orders, uint8(sideOf(take)), abs(take), takingSlot, 1
	if limit := m.result(program.VarLimit, 0); m.has(program.VarLimit) && !math.IsNaN(limit) {
		r.Market, r.TIF, r.Price = 0, engine.IOC, int32(limit)
	}
	m.send(r)
	m.explain(m.trader.orders, 0)
}

func (m *orderManager) findRooms(take int64) {
	rooms := &m.rooms
	for side := range rooms {
		direction := tape.Direction(side)
		lots := int64(m.row.MaxLots) - direction*m.known.Position - max(0, direction*take)
		rooms[side] = room{lots, lots}
	}
	for k := range m.working {
		rooms[program.SideOf(m.working[k].index%program.Groups)].toSend -= m.working[k].exposure()
	}
}

// readWants returns a group's, nearest first, with one for each price.
func (m *orderManager) readWants(group int, room *room) []want {
	wants, direction := m.wants[:0], int32(tape.Direction(group&1))
	for slot := m.firstSlots[group]; slot < m.firstSlots[group+1]; slot++ {
		from := &m.working[slot].slotPlaces
		w := want{lots: int64(*from.wantedLots), from: from.index, has: -1}
		if w.lots == 0 {
			continue
		}
		w.price = int32(*from.wantedPrice)
		at := len(wants)
		for at > 0 && direction*wants[at-1].price < direction*w.price {
			at--
		}
		if at > 0 && wants[at-1].price == w.price {
			wants[at-1].lots = min(engine.MaxLots, wants[at-1].lots+w.lots)
			continue
		}
		if wants = append(wants, w); at < len(wants)-1 {
			copy(wants[at+1:], wants[at:])
			wants[at] = w
		}
	}
	m.wants = wants
	for k := range wants {
		if room.toWant <= 0 {
			return wants[:k]
		}
		wants[k].lots = min(wants[k].lots, room.toWant)
		room.toWant -= wants[k].lots
	}
	return wants
}

// keep brings a group's orders to the prices and sizes wanted. One at a wanted price stays there. The others move to
// the prices that are left, nearest to nearest, or are cancelled. A new one is sent only while there are fewer than are
// wanted, counting those with a request in flight, which must wait for its answer.
func (m *orderManager) keep(group int) {
	room := &room{never, never}
	if m.cuts {
		room = &m.rooms[program.SideOf(group)]
	}
	wants, first := m.readWants(group, room), m.firstSlots[group]
	orders, live, spare, waits := m.working[first:m.firstSlots[group+1]], 0, 0, false
	for slot := range orders {
		o := &orders[slot]
		o.takeAnswer(m.trader.at.now)
		if o.wanted = false; !o.isLive() {
			continue
		}
		for k := 0; k < len(wants) && o.id != 0 && !o.cancelling && !o.wanted; k++ {
			if wants[k].price == o.price {
				o.wanted, wants[k].has = true, slot
			}
		}
		if live++; !o.wanted && !o.inFlight {
			spare++
		} else if !o.wanted && !o.cancelling {
			waits = true
		}
	}
	for _, w := range wants {
		slot := w.has
		if slot < 0 && spare > 0 {
			slot, spare = nearestSpare(orders, group), spare-1
		} else if slot < 0 && live < len(wants) && room.toSend > 0 {
			for slot, live = 0, live+1; orders[slot].isLive(); {
				slot++
			}
		}
		if slot < 0 || orders[slot].inFlight {
			waits = waits || slot < 0 || orders[slot].remaining != w.lots
			continue
		}
		o := &orders[slot]
		growth := min(w.lots-o.exposure(), max(0, room.toSend))
		if o.id == 0 || growth != 0 || o.price != w.price {
			room.toSend -= max(0, growth)
			m.request(o, w.price, o.exposure()+growth)
			m.explain(o.id, 1+w.from)
		}
	}
	for ; spare > 0; spare-- {
		m.request(&orders[nearestSpare(orders, group)], 0, 0)
	}
	for slot := 0; waits && slot < len(orders); slot++ {
		if orders[slot].inFlight {
			m.inFlight.await(orders[slot].answer)
		}
	}
}

// keepOnly is what keep comes to for a group of one order that is not as wanted, without a limit.
func (m *orderManager) keepOnly(o *workingOrder) {
	o.takeAnswer(m.trader.at.now)
	switch lots := int64(*o.wantedLots); {
	case lots == 0 && (o.cancelling || !o.isLive()):
	case o.inFlight:
		m.inFlight.await(o.answer)
	default:
		if m.request(o, int32(*o.wantedPrice), lots); lots != 0 {
			m.explain(o.id, 1+o.index)
		}
	}
}

// nearestSpare returns the slot of the nearest order that is not wanted where it is, and is free to move.
func nearestSpare(orders []workingOrder, group int) int {
	nearest, direction := -1, int32(tape.Direction(group&1))
	for slot := range orders {
		if o := &orders[slot]; o.id != 0 && !o.wanted && !o.inFlight &&
			(nearest < 0 || direction*o.price > direction*orders[nearest].price) {
			nearest = slot
		}
	}
	return nearest
}

// request places, modifies or, with 0 lots, cancels a slot's order.
func (m *orderManager) request(w *workingOrder, price int32, lots int64) {
	r := m.inFlight.requests.push()
	r.Action, r.TIF, r.Price, r.RestsAt, r.Lots, r.slot = engine.Modify, w.tif, price, w.price, lots, w.slot
	if w.id == 0 {
		m.trader.orders++
		r.Action, w.id, w.price, w.remaining, w.filled = engine.New, m.trader.orders, 0, 0, 0
		w.excess, w.cancelling, w.wanted = 0, false, false
	} else if lots == 0 {
		r.Action, w.cancelling = engine.Cancel, true
	}
	if w.inFlight, w.priceBefore, w.added = true, w.price, 0; lots != 0 {
		w.added = lots - w.remaining
		w.price, w.remaining, w.excess = price, lots, max(0, w.remaining-lots)
	}
	r.Order, r.Side, r.Stop, r.seen = w.id, w.side, w.stop, w.filled
	m.send(r)
}

// send sets off the request last pushed.
func (m *orderManager) send(r *request) {
	t := m.trader
	if r.Sent = t.at.now; !t.declares {
		r.tag = uint8(m.result(program.VarTag, int(r.Side)))
	}
	t.stale, t.settled = t.stale || t.holdsOrders, t.settled && !t.policy.ReadsOrders
	m.inFlight.send(r)
}
