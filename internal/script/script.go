// Package script reads a user's table of orders into the requests that the
// engines replay. Errors name the column, and the row counted from 0.
package script

import (
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/fault"
	"fxt/internal/engine"
)

// Script is a table of orders. It holds nothing of the table's memory.
type Script struct {
	// Requests are in the order that they reach the exchange.
	Requests []engine.Request
	// Naive is set if times without a zone were read as UTC.
	Naive bool
	// StopColumn, unless empty, is an unread column that tells of stop orders.
	StopColumn string
	// ids are the user's, for orders 1, 2 and so on.
	ids     []string
	textIDs bool
}

// Read reads a table with the columns ts, action, order_id, side and qty, and
// optionally price, tif and ts_arrived. The tick is in units of 1e-9.
//
// Rows are sorted by ts, or by ts_arrived when every row has one; equal times
// keep the table's order.
func Read(r array.RecordReader, tick int64) (*Script, error) {
	s, err := read(r, tick)
	if err != nil {
		return nil, fault.Data.Errorf("orders: %w", err)
	}
	return s, nil
}

func read(r array.RecordReader, tick int64) (*Script, error) {
	t, err := readTable(r)
	if err != nil {
		return nil, err
	}
	s := &Script{
		Requests: make([]engine.Request, 0, len(t.sent)), Naive: t.naive, StopColumn: t.stopColumn, textIDs: t.textIDs,
	}
	c := converter{table: t, tick: tick, orders: map[string]placement{}}
	for _, row := range t.order() {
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
func (s *Script) IDType() arrow.DataType {
	if s.textIDs {
		return arrow.BinaryTypes.String
	}
	return arrow.PrimitiveTypes.Int64
}

// AppendID appends the user's id of a Request.Order to a builder of IDType.
// Order 0, the close, is null.
func (s *Script) AppendID(b array.Builder, order int64) {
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
