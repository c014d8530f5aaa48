package market

import (
	"math"

	"fxt/core/fault"
	"fxt/core/market/tape"
)

// OrderMove is a tape.OrderMove whose Price is in units of 1/PriceScale.
type OrderMove struct {
	Price      int64
	Lots, Age  uint32
	Side, Kind uint8
}

// HasOrders reports whether the dataset follows each real order, as exact queues need.
func (d *Dataset) HasOrders() bool { return d.view.HasOrders() }

// AddMoves adds to the moves of the latest event, from which their ages count. The layout must be ByOrder.
func (b *Builder) AddMoves(moves ...OrderMove) error {
	s := &b.store
	switch {
	case len(moves) == 0:
		return nil
	case s.orderMovesAt.Len() == 0:
		return fault.Data.Errorf("the moves of orders need a layout that is by order, and an event to belong to")
	case s.orderMoves.Len()+len(moves) >= math.MaxUint32:
		return fault.Data.Errorf("the data holds too many orders for one dataset; load it in parts")
	}
	first := s.orderMoves.Len() - 1 // over the end of the event's list
	if at := &s.orderMovesAt.Items()[b.Len()-1]; int(*at) == first {
		first++ // an empty list shares the end of the one before
		*at++
	}
	if err := b.extendMoves(first + len(moves) + 1 - s.orderMoves.Len()); err != nil {
		return err
	}
	for k, m := range moves {
		if m.Kind < tape.Joined || m.Kind > tape.Filled || m.Side > tape.Ask {
			return fault.Data.Errorf("an order's move has kind %d and side %d", m.Kind, m.Side)
		}
		s.orderMoves.Items()[first+k] = tape.OrderMove{Lots: m.Lots, Age: m.Age, Side: m.Side, Kind: m.Kind}
		b.movePrices.Items()[first+k] = m.Price
	}
	return nil
}

func (b *Builder) extendMoves(count int) error {
	if _, err := b.store.orderMoves.Extend(count); err != nil {
		return err
	}
	_, err := b.movePrices.Extend(count)
	return err
}

// startMoves gives a new event an empty list.
func (b *Builder) startMoves() error {
	if !b.layout.ByOrder {
		return nil
	}
	if b.store.orderMoves.Len() == 0 {
		if err := b.extendMoves(1); err != nil {
			return err
		}
	}
	return b.store.orderMovesAt.Append(uint32(b.store.orderMoves.Len() - 1))
}

// priceMoves puts the moves' prices in ticks, once the tick is settled. Orders that never
// came into view have no say in it, so a price may be off the tick or out of range.
func (b *Builder) priceMoves() {
	moves := b.store.orderMoves.Items()
	for i, price := range b.movePrices.Items() {
		moves[i].Price = int32(min(max(roundAway(int(moves[i].Side), price, b.Tick()), -maxTicks), maxTicks))
	}
}

// StillOpen reports whether an exchange time is within the latest event's day, and within its session of that day.
func (b *Builder) StillOpen(tsEvent int64) (inDay, inSession bool) {
	exchange := max(b.exchange, tsEvent)
	inDay = b.Len() > 0 && exchange < b.days[len(b.days)-1].Close
	return inDay, inDay && exchange < b.sessionEnd
}

// DropMoves makes the dataset one of levels only. No event may follow.
func (b *Builder) DropMoves() {
	b.layout.ByOrder = false
	b.store.orderMovesAt.Clear()
	b.store.orderMoves.Clear()
	b.movePrices.Free()
}

// ByLevel returns a new reference to the same events, without their orders.
func (d *Dataset) ByLevel() *Dataset {
	levels := d.Retain()
	levels.view.OrderMovesAt, levels.view.OrderMoves = nil, nil
	return levels
}
