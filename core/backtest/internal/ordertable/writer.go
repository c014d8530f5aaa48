package ordertable

import (
	"errors"
	"strconv"

	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/market"
	"fxt/core/sim/engine"
)

// Row is one of a table. ID is read only by a cancel or a modify, and a price that is absent is NaN.
type Row struct {
	Action, Side, TIF string
	ID                int64
	Lots, Price, Stop float64
}

// Writer makes a table a row at a time, by the rules of one that is read. It numbers new orders from 1.
type Writer struct {
	Table
	converter
}

// NewWriter returns one without rows.
func NewWriter(m Market) *Writer {
	c := converter{columns: &columns{}, tick: m.Tick, shift: m.ClockShift, orders: map[string]placement{}}
	return &Writer{converter: c}
}

// Append adds a row that is sent at a time on the recorder's clock, unless it is at fault or a further check fails.
func (w *Writer) Append(sent int64, r Row, check func(engine.Request) error) (*engine.Request, error) {
	price, err := column.Price(r.Price)
	stop, stopErr := column.Price(r.Stop)
	if err = errors.Join(err, stopErr); err != nil {
		return nil, fault.Data.Errorf("%w", err)
	} else if stop == 0 { // which a table takes for none
		return nil, fault.Data.Errorf("a stop_price cannot be 0")
	}
	if r.Action == actions[engine.New] {
		r.ID = int64(len(w.orders) + 1)
	} else if r.ID < 1 || r.ID > int64(len(w.orders)) {
		return nil, fault.Data.Errorf("there is no order %d to %.20s; an id is what submit returned", r.ID, r.Action)
	}
	row, t, id := len(w.Requests), w.columns, strconv.FormatInt(r.ID, 10)
	t.sent, t.arrived = append(t.sent[:row], sent), append(t.arrived[:row], market.NoTime)
	t.prices, t.stops, t.lots = append(t.prices[:row], price), append(t.stops[:row], stop), append(t.lots[:row], r.Lots)
	t.actions, t.ids = append(t.actions[:row], r.Action), append(t.ids[:row], id)
	t.sides, t.tif = append(t.sides[:row], r.Side), append(t.tif[:row], r.TIF)
	request, err := w.request(row)
	if err != nil {
		return nil, column.Unplaced(err)
	} else if request.Action == engine.New {
		if err := check(request); err != nil {
			delete(w.orders, id)
			return nil, err
		}
		w.ids = append(w.ids, id)
	}
	w.Requests = append(w.Requests, request)
	return &w.Requests[row], nil
}
