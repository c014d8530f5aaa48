package hft

import (
	"fmt"
	"math"

	"fxt/core/fault"
	"fxt/core/feed/internal/levels"
	"fxt/core/internal/column"
	"fxt/core/internal/numpyfile"
	"fxt/core/internal/unpack"
	"fxt/core/market"
)

// The bits of a row's ev, above its kind.
const (
	atExchange = 1 << 31
	atLocal    = 1 << 30
	isBuy      = 1 << 29
	isSell     = 1 << 28
	kindBits   = 0xff
)

type kind uint8

// Any other kind is the user's own.
const (
	depthRow    kind = 1
	tradeRow    kind = 2
	clearRow    kind = 3
	snapshotRow kind = 4
	quoteRow    kind = 5
	addRow      kind = 10
	cancelRow   kind = 11
	modifyRow   kind = 12
	fillRow     kind = 13
)

// row is an event as the file has it.
type row struct {
	levels.Stamp
	ev       int64
	px, qty  float64
	orderID  uint64
	position int64
}

func (r *row) kind() kind { return kind(r.ev & kindBits) }

func (r *row) side() uint8 {
	switch r.ev & (isBuy | isSell) {
	case isBuy:
		return levels.Bid
	case isSell:
		return levels.Ask
	}
	return levels.UnknownSide
}

func (r *row) where() string { return fmt.Sprintf("%s, row %d", r.From, r.position) }

// level returns the price and the quantity of a row that needs both.
func (r *row) level() (levels.Level, error) {
	price, err := column.Price(r.px)
	if err != nil {
		return levels.Level{}, fault.Data.Errorf("%s: %w", r.where(), err)
	}
	if price == market.NoPrice || !(r.qty >= 0) || math.IsInf(r.qty, 0) {
		return levels.Level{}, fault.Data.Errorf("%s needs a px, and a qty of 0 or more", r.where())
	}
	return levels.Level{Price: price, Amount: r.qty}, nil
}

// restingLevel is level for a row that needs a side too.
func (r *row) restingLevel() (levels.Level, error) {
	if r.side() == levels.UnknownSide {
		return levels.Level{}, fault.Data.Errorf("%s needs one of BUY_EVENT and SELL_EVENT in its ev", r.where())
	}
	return r.level()
}

// table reads one file's rows.
type table struct {
	*numpyfile.Records
	path                                  string
	ev, exchTs, localTs, px, qty, orderID numpyfile.Field
}

func openTable(content *unpack.File) (*table, error) {
	records, err := numpyfile.OpenRecords(content)
	t := &table{Records: records, path: content.Path}
	find := func(out *numpyfile.Field, name string, kinds ...string) {
		if err == nil {
			*out, err = records.Field(name, kinds...)
		}
	}
	find(&t.ev, "ev", "u8", "i8")
	find(&t.exchTs, "exch_ts", "i8")
	find(&t.localTs, "local_ts", "i8")
	find(&t.px, "px", "f8")
	find(&t.qty, "qty", "f8")
	find(&t.orderID, "order_id", "u8", "i8")
	return t, err
}

// read returns io.EOF after the last row.
func (t *table) read(out *row) error {
	record, err := t.Next()
	if err == nil {
		*out = row{
			Stamp: levels.Stamp{Time: t.exchTs.Int(record), LocalTime: t.localTs.Int(record), From: t.path},
			ev:    t.ev.Int(record), px: t.px.Float(record), qty: t.qty.Float(record),
			orderID: uint64(t.orderID.Int(record)), position: t.Done - 1,
		}
	}
	return err
}
