// Package lobster reads LOBSTER's pairs of files: Nasdaq's messages for one
// ticker and day, and row for row the book after each.
package lobster

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/fault"
	"fxt/core/feed/internal/rows"
	"fxt/core/feed/internal/source"
	"fxt/core/feed/tablefile"
	"fxt/core/internal/column"
	"fxt/core/market"
)

const (
	// nasdaq is Databento's publisher id for the feed that LOBSTER is made from.
	nasdaq = 2
	// priceUnit is a ten-thousandth of a dollar.
	priceUnit = market.PriceScale / 10_000
	// absentPrice, with either sign, fills the levels that a book lacks.
	absentPrice = 9_999_999_999
)

// The columns of a message file. Some have a seventh, the market participant.
const (
	timeColumn = iota
	typeColumn
	orderColumn
	sizeColumn
	priceColumn
	directionColumn
	messageWidth
)

// The types of message.
const (
	submission = iota + 1
	partialCancel
	deletion
	visibleTrade
	hiddenTrade
	crossTrade
	haltIndicator
)

// Reader is a source.Source.
type Reader struct {
	messages, books half
	book            *source.Book
	midnight        int64
	lots            rows.Lots
	halted          bool
	halts           int

	times, types, ids, prices, directions []int64
	levelPrices                           [2][market.MaxDepth][]int64
	sizes                                 [len(rows.Sizes{})][]float64
}

// half is one of the two files. Its columns are known by their place, after any index.
type half struct {
	*rows.Cursor
	columns []int
}

func newHalf(batches array.RecordReader) half {
	if file, ok := batches.(*tablefile.Reader); ok {
		file.ByPlace()
	}
	h := half{Cursor: rows.New(batches)}
	for i, field := range batches.Schema().Fields() {
		if !tablefile.IsIndex(field) {
			h.columns = append(h.columns, i)
		}
	}
	return h
}

// NewReader reads a pair whose files are open as messages and books. The caller still owns those.
func NewReader(pair Pair, messages, books array.RecordReader, lotSize float64) (*Reader, error) {
	r := &Reader{messages: newHalf(messages), books: newHalf(books), lots: rows.Lots{Size: lotSize}}
	if width := len(r.messages.columns); width != messageWidth && width != messageWidth+1 {
		return nil, fault.Data.Errorf("%s has %d columns, but a LOBSTER message has 6: "+
			"time, type, order id, size, price and direction", pair.Messages, width)
	}
	width := len(r.books.columns)
	if width == 0 || width%4 != 0 {
		return nil, fault.Data.Errorf("%s has %d columns, but a LOBSTER book has 4 for each level; "+
			"without a header, it cannot have an index column", pair.Books, width)
	}
	err := cmp.Or(r.messages.checkOrder(messageWidth, messageOrder), r.books.checkOrder(width, levelOrder))
	if err != nil {
		return nil, err
	}
	name := fileName.FindStringSubmatch(filepath.Base(pair.Messages))
	newYork, err := column.Zone("LOBSTER", "America/New_York")
	if err != nil {
		return nil, err
	}
	midnight, err := time.ParseInLocation(time.DateOnly, name[date], newYork)
	if err != nil || midnight.Year() < 1970 || midnight.Year() >= 2200 {
		return nil, fault.Data.Errorf("%s: %s in its name is not a date from 1970 to 2199", pair.Messages, name[date])
	}
	r.midnight = midnight.UnixNano()
	r.book = &source.Book{
		Publisher: nasdaq, Symbols: []string{name[ticker]}, Depth: min(width/4, market.MaxDepth), NamesOrders: true,
	}
	r.books.Only(r.books.columns[:4*r.book.Depth])
	return r, nil
}

func (r *Reader) convertMessages() error {
	m := r.messages
	rows.Read(m.Cursor, m.columns[timeColumn], &r.times, column.Prices) // seconds, in units of 1e-9
	rows.Read(m.Cursor, m.columns[typeColumn], &r.types, integers)
	rows.Read(m.Cursor, m.columns[orderColumn], &r.ids, integers)
	rows.Read(m.Cursor, m.columns[sizeColumn], &r.sizes[rows.TradeSlot], column.Sizes)
	rows.Read(m.Cursor, m.columns[priceColumn], &r.prices, prices)
	rows.Read(m.Cursor, m.columns[directionColumn], &r.directions, integers)
	return nil
}

func (r *Reader) convertBooks() error {
	for k := range r.book.Depth {
		for side := range r.levelPrices {
			at := r.books.columns[4*k+2*(1-side):] // the ask comes first
			rows.Read(r.books.Cursor, at[0], &r.levelPrices[side][k], prices)
			rows.Read(r.books.Cursor, at[1], &r.sizes[rows.LevelSlot(side, k)], column.Sizes)
		}
	}
	return nil
}

func integers(name string, cells arrow.Array) ([]int64, error) {
	return column.Integers(name, cells, 0)
}

func prices(name string, cells arrow.Array) ([]int64, error) {
	values, err := column.Integers(name, cells, absentPrice)
	for row, value := range values {
		switch {
		case value == absentPrice || value == -absentPrice:
			values[row] = market.NoPrice
		case math.Abs(float64(value)) > absentPrice:
			return nil, column.CellError(name, row, fmt.Errorf("%d is too large for dollars × 10,000", value))
		default:
			values[row] = value * priceUnit
		}
	}
	return values, err
}

// nextRow moves on in both files.
func (r *Reader) nextRow() error {
	messageErr, bookErr := r.messages.Next(r.convertMessages), r.books.Next(r.convertBooks)
	for _, err := range []error{messageErr, bookErr} {
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	shorter, longer := r.messages, r.books
	if (messageErr == nil) == (bookErr == nil) {
		return messageErr
	} else if messageErr == nil {
		shorter, longer = longer, shorter
	}
	return fault.Data.Errorf("%s ends after %d rows, but %s goes on; it is truncated, or they are not a pair",
		shorter.Name(), shorter.Index(), longer.Name())
}

// Next implements source.Source.
func (r *Reader) Next(out *source.Record) error {
	if err := r.nextRow(); err != nil {
		return err
	}
	if at, err := r.readMessage(out); err != nil {
		return r.messages.CellError(r.messages.columns[at], err)
	}
	sizes, row := rows.Sizes{rows.TradeSlot: r.sizes[rows.TradeSlot][r.messages.Row]}, r.books.Row
	for k := range r.book.Depth {
		out.Bids[k].Price, out.Asks[k].Price = r.levelPrices[0][k][row], r.levelPrices[1][k][row]
		for _, slot := range [...]int{rows.LevelSlot(0, k), rows.LevelSlot(1, k)} {
			sizes[slot] = r.sizes[slot][row]
		}
	}
	if _, err := r.lots.Fill(out, &sizes, r.book.Depth); err != nil && r.book.Fault == nil {
		r.book = rows.Faulty(r.book, fault.Data.Errorf("%s: %w", r.Where(), err))
	}
	out.Book = r.book
	return nil
}

// readMessage returns the column at fault with an error.
func (r *Reader) readMessage(out *source.Record) (int, error) {
	row := r.messages.Row
	sinceMidnight, direction := r.times[row], r.directions[row]
	if sinceMidnight < 0 || sinceMidnight > int64(24*time.Hour) {
		return timeColumn, errors.New("the time must be seconds after midnight, from 0 to 86400")
	}
	out.TsEvent, out.TsRecv, out.Price, out.Flags = r.midnight+sinceMidnight, market.NoTime, r.prices[row], 0
	out.OrderID = uint64(max(0, r.ids[row]))
	switch kind := r.types[row]; kind {
	case submission, partialCancel, deletion, visibleTrade:
		if direction != 1 && direction != -1 {
			return directionColumn, fmt.Errorf("the direction is %d; it must be 1 (buy) or -1 (sell)", direction)
		}
		// The direction is the resting order's, and a trade's side is the aggressor's.
		if out.Action, out.Side = "ACCT"[kind-submission], 'A'; (direction == 1) != (kind == visibleTrade) {
			out.Side = 'B'
		}
	case hiddenTrade, crossTrade:
		out.Action, out.Side = 'T', 'N'
	case haltIndicator:
		// The price is -1 at a halt, 0 when only quoting resumes, and 1 when trading does.
		if !r.halted && out.Price != priceUnit {
			r.halts++
		}
		out.Action, out.Side, out.Price, r.halted = 'N', 'N', market.NoPrice, out.Price != priceUnit
	default:
		return typeColumn, fmt.Errorf("the type is %d; LOBSTER's are 1 to 7", kind)
	}
	out.Halted = r.halted
	return 0, nil
}

// Where implements source.Source.
func (r *Reader) Where() string { return r.messages.Where() }

// Info implements source.Source.
func (r *Reader) Info() source.Info {
	assumed := r.messages.Assumed()
	maps.Copy(assumed, r.books.Assumed())
	assumed["ts_recv"] = "equal to ts_event, as LOBSTER has only the exchange's times: the feed has no latency"
	if levels := len(r.books.columns) / 4; levels > r.book.Depth {
		assumed["depth"] = fmt.Sprintf("the best %d of the file's %d levels", r.book.Depth, levels)
	}
	details := map[string]any{"format": "lobster", "orderbook": r.books.Name(), "halts": r.halts}
	return source.Info{Name: r.messages.Name(), Details: details, Assumed: assumed}
}
