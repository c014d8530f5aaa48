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
}

func (l *variables) newSlots() (slots []workingOrder) {
	for group := range program.Groups {
		for k := range l.firstSlots[group+1] - l.firstSlots[group] {
			index := program.Slot(group, k)
			own := slotPlaces{len(slots), index, l.cell(program.VarQuotePrice, index), l.cell(program.VarQuoteLots, index)}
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

func (w *workingOrder) onAnswer(a *answer) {
	if a.undone {
		w.price, w.remaining = w.priceBefore, w.remaining-w.added
	}
	if w.inFlight, w.cancelling, w.excess = false, false, 0; a.finished {
		w.id = 0
	}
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

// sendRequests gives the room under max_lots first to the order that takes, then to stops, and then to quotes.
func (m *orderManager) sendRequests(function program.Function, at moment, take int64) {
	if m.cuts {
		m.findRooms(take)
	}
	if m.quotes && function == m.trader.restsIn {
		m.complete = m.mayComplete
		for _, g := range m.groups {
			if m.cuts || g.end > g.first+1 {
				m.keep(function, at, g.number)
			} else if o := &m.working[g.first]; !o.isAsWanted() && m.keepOnly(at.now, o) {
				m.explain(function, at, o.id, 1+g.number)
			}
		}
	}
	if take != 0 && m.taking == 0 {
		m.sendTaking(function, at, take)
	}
}

func (m *orderManager) sendTaking(function program.Function, at moment, take int64) {
	if m.cuts && m.rooms[sideOf(take)].toSend < 0 {
		m.trader.kept = false
		return
	}
	m.trader.orders++
	m.taking, m.trader.stale, m.trader.settled = take, true, false
	r := m.send(at.now, m.trader.orders, sideOf(take), abs(take))
	r.slot, r.Market = takingSlot, 1
	if limit := m.result(program.VarLimit, 0); m.has(program.VarLimit) && !math.IsNaN(limit) {
		r.Market, r.TIF, r.Price = 0, engine.IOC, int32(limit)
	}
	m.explain(function, at, m.trader.orders, 0)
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
func (m *orderManager) keep(function program.Function, at moment, group int) {
	room := &room{never, never}
	if m.cuts {
		room = &m.rooms[program.SideOf(group)]
	}
	wants, first := m.readWants(group, room), m.firstSlots[group]
	orders, live, spare := m.working[first:m.firstSlots[group+1]], 0, 0
	for slot := range orders {
		o := &orders[slot]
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
			m.complete = false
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
			m.complete = m.complete && slot >= 0 && orders[slot].remaining == w.lots
			continue
		}
		o := &orders[slot]
		growth := min(w.lots-o.exposure(), max(0, room.toSend))
		if o.id == 0 || growth != 0 || o.price != w.price {
			room.toSend -= max(0, growth)
			m.request(at.now, o, w.price, o.exposure()+growth)
			m.explain(function, at, o.id, 1+w.from)
		}
	}
	for ; spare > 0; spare-- {
		m.request(at.now, &orders[nearestSpare(orders, group)], 0, 0)
	}
}

// keepOnly is what keep comes to for a group of one order that is not as wanted, without a limit. It reports a new
// order or a modify.
func (m *orderManager) keepOnly(now int64, o *workingOrder) (asked bool) {
	switch lots := int64(*o.wantedLots); {
	case lots == 0 && (o.cancelling || !o.isLive()):
	case o.inFlight:
		m.complete = false
	default:
		asked = lots != 0
		m.request(now, o, int32(*o.wantedPrice), lots)
	}
	return asked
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
func (m *orderManager) request(now int64, w *workingOrder, price int32, lots int64) {
	action, restsAt, group := engine.Modify, w.price, w.index%program.Groups
	if w.id == 0 {
		m.trader.orders++
		action, *w = engine.New, workingOrder{slotPlaces: w.slotPlaces, id: m.trader.orders}
	} else if lots == 0 {
		action, w.cancelling = engine.Cancel, true
	}
	if w.inFlight, w.priceBefore, w.added = true, w.price, 0; lots != 0 {
		w.added = lots - w.remaining
		w.price, w.remaining, w.excess = price, lots, max(0, w.remaining-lots)
	}
	r := m.send(now, w.id, program.SideOf(group), lots)
	r.Action, r.TIF, r.Price, r.RestsAt, r.seen, r.slot = action, engine.PostOnly, price, restsAt, w.filled, w.slot
	if group >= program.SellStops {
		r.Stop, r.TIF = 1, engine.GTC
	}
}

// send returns a request that is on its way, for the caller to complete.
func (m *orderManager) send(now, order int64, side int, lots int64) *request {
	r := m.inFlight.requests.push()
	r.Sent, r.Arrival, r.Order, r.Side, r.Lots = now, engine.AfterLatency, order, uint8(side), lots
	if !m.trader.declares {
		r.tag = uint8(m.result(program.VarTag, side))
	}
	m.inFlight.send(r)
	t := m.trader
	t.stale, t.settled = t.stale || t.holdsOrders, t.settled && !t.policy.ReadsOrders
	return r
}
