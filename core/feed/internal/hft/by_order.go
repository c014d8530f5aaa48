package hft

import (
	"errors"
	"io"
	"math"
	"slices"

	"fxt/core/fault"
	"fxt/core/feed/internal/levels"
	"fxt/core/feed/internal/source"
	"fxt/core/market"
)

const (
	// flagLast is Databento's, for the record that ends an exchange event.
	flagLast = 128
	// largestQty fits a record's FineSize.
	largestQty = 9e9
)

// resting is what a cancel or a modification need not repeat of its order.
type resting struct {
	price, size int64
	side        uint8
}

// orderRecord is a row as Databento would have sent it.
type orderRecord struct {
	row
	resting
	action byte
}

// byOrder is the state of a reader of orders.
type byOrder struct {
	resting map[uint64]resting
	// coming holds records until the next shows whether they end an exchange event, which is a run of equal times.
	coming    []orderRecord
	lastOrder row
}

func (r *Reader) nextOrder(out *source.Record) error {
	for len(r.coming) < 2 {
		var next row
		err := r.next(&next)
		if errors.Is(err, io.EOF) && len(r.coming) > 0 {
			break
		}
		if err == nil {
			err = r.translate(&next)
		}
		if err != nil {
			return err
		}
	}
	first := r.coming[0]
	if len(r.coming) == 2 { // nearly always, and this keeps the slice's memory
		r.coming = append(r.coming[:0], r.coming[1])
	} else {
		r.coming = r.coming[1:]
	}
	*out = source.Record{Book: r.book, OrderID: first.orderID, FineSize: first.size}
	out.TsEvent, out.TsRecv, out.Price = first.Time, first.LocalTime, first.price
	out.Action, out.Side, r.lastOrder = first.action, "BAN"[first.resting.side], first.row
	if len(r.coming) == 0 || r.coming[0].Time != first.Time || r.coming[0].LocalTime != first.LocalTime {
		out.Flags = flagLast
	}
	return nil
}

var actions = map[kind]byte{addRow: 'A', modifyRow: 'M', tradeRow: 'T', fillRow: 'F'}

func (r *Reader) translate(next *row) error {
	switch action := actions[next.kind()]; {
	case next.kind() == clearRow:
		r.clear(next)
	case next.kind() == cancelRow:
		r.cancel(next)
	case action == 0:
		r.others++
	default:
		return r.place(next, action)
	}
	return nil
}

func fineSize(qty float64) int64 {
	whole, fraction := math.Modf(qty)
	return int64(whole)*1e9 + int64(math.Round(fraction*1e9))
}

// place takes a row that has a price and a size of its own.
func (r *Reader) place(next *row, action byte) error {
	level, err := next.level()
	if err != nil {
		return err
	}
	if level.Amount > largestQty {
		return fault.Data.Errorf("%s has a qty above %v; scale the sizes down", next.where(), largestQty)
	}
	order := resting{level.Price, fineSize(level.Amount), next.side()}
	if known, found := r.resting[next.orderID]; found && order.side == levels.UnknownSide && action != 'T' {
		order.side = known.side
	}
	if (action == 'A' || action == 'M') && order.side != levels.UnknownSide {
		r.resting[next.orderID] = order
	}
	r.hasTrades, r.coming = r.hasTrades || action == 'T', append(r.coming, orderRecord{*next, order, action})
	return nil
}

// cancel removes the whole order, unless the row names a part of it.
func (r *Reader) cancel(next *row) {
	order, found := r.resting[next.orderID]
	if !found {
		order = resting{price: market.NoPrice, side: next.side()}
	}
	if left := order; next.qty > 0 && next.qty <= largestQty && fineSize(next.qty) < order.size {
		order.size = fineSize(next.qty)
		left.size -= order.size
		r.resting[next.orderID] = left
	} else {
		delete(r.resting, next.orderID)
	}
	r.coming = append(r.coming, orderRecord{*next, order, 'C'})
}

func (r *Reader) clear(next *row) {
	side, ids := next.side(), []uint64{}
	for id, order := range r.resting {
		if order.side == side {
			ids = append(ids, id)
		}
	}
	if side == levels.UnknownSide || len(ids) == len(r.resting) {
		clear(r.resting)
		r.coming = append(r.coming, orderRecord{*next, resting{price: market.NoPrice, side: levels.UnknownSide}, 'R'})
		return
	}
	if slices.Sort(ids); len(ids) == 0 {
		r.others++
	}
	for _, id := range ids {
		next.orderID, next.qty = id, 0
		r.cancel(next)
	}
}
