// Package ordertable reads a user's table of orders into the requests that the
// engines replay. Errors name the column, and the row counted from 0.
package ordertable

import (
	"strconv"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/sim/engine"
)

// Table is a table of orders. It holds nothing of the table's memory.
type Table struct {
	// Requests are in the order that they reach the exchange.
	Requests []engine.Request
	// ids are the user's, for orders 1, 2 and so on.
	ids     []string
	textIDs bool
}

// Market is what reading a table needs of the dataset, whose methods have the same names.
type Market struct {
	// Tick is in units of 1e-9.
	Tick      int64
	NaiveZone *time.Location
	// ClockShift moves ts, which is on the recorder's clock, to the local clock.
	ClockShift int64
	Days       []market.Day
}

// Read reads a table with the columns ts, action, order_id, side and qty, and
// optionally price, tif and ts_arrived.
//
// Rows are sorted by ts, or by ts_arrived when every row has one; equal times
// keep the table's order.
func Read(r array.RecordReader, m Market) (*Table, error) {
	tables, err := ReadMany(r, nil, []Market{m})
	if err != nil {
		return nil, err
	}
	return tables[0], nil
}

// ReadMany returns a table for each market, of the rows whose column instrument has its name. Each has its own ids.
func ReadMany(r array.RecordReader, names []string, markets []Market) ([]*Table, error) {
	tables, err := read(r, names, markets)
	if err != nil {
		return nil, fault.Data.Errorf("orders: %w", err)
	}
	return tables, nil
}

func read(r array.RecordReader, names []string, markets []Market) ([]*Table, error) {
	t, err := readColumns(r, sharedZone(markets), names)
	if err != nil {
		return nil, err
	}
	if t.instruments == nil {
		if err := t.checkSymbols(markets[0].Days); err != nil {
			return nil, err
		}
	}
	rows, err := t.rowsOfEach(names)
	if err != nil {
		return nil, err
	}
	tables := make([]*Table, len(markets))
	for k, m := range markets {
		if tables[k], err = t.convert(rows[k], m); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

func (t *columns) convert(rows []int, m Market) (*Table, error) {
	s := &Table{Requests: make([]engine.Request, 0, len(rows)), textIDs: t.textIDs}
	c := converter{columns: t, rows: rows, tick: m.Tick, shift: m.ClockShift, orders: map[string]placement{}}
	t.sortByArrival(rows)
	for _, row := range rows {
		request, err := c.request(row)
		if err != nil {
			return nil, err
		}
		if request.Action == engine.New {
			s.ids = append(s.ids, t.ids[row])
		}
		s.Requests = append(s.Requests, request)
	}
	return s, nil
}

// IDType returns the type of the user's ids: int64 or string.
func (s *Table) IDType() arrow.DataType {
	if s.textIDs {
		return arrow.BinaryTypes.String
	}
	return arrow.PrimitiveTypes.Int64
}

// AppendID appends the user's id of a Request.Order to a builder of IDType.
// Order 0, the close, is null.
func (s *Table) AppendID(b array.Builder, order int64) {
	switch {
	case order == 0:
		b.AppendNull()
	case s.textIDs:
		b.(*array.StringBuilder).Append(s.ids[order-1])
	default:
		id, _ := strconv.ParseInt(s.ids[order-1], 10, 64) // it was written from an int64
		b.(*array.Int64Builder).Append(id)
	}
}
