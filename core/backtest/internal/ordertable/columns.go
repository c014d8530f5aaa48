package ordertable

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/backtest/internal/localclock"
	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/internal/spelling"
	"fxt/core/market"
)

var (
	requiredColumns = []string{"ts", "action", "order_id", "side", "qty"}
	optionalColumns = []string{"price", "tif", "ts_arrived", stopColumn}
)

const stopColumn = "stop_price"

// columns is the user's columns in the user's order of rows. Absent columns are null.
type columns struct {
	sent, arrived, prices, stops []int64
	lots                         []float64
	actions, ids, sides, tif     []string
	textIDs                      bool
	symbols                      map[string]bool
	// instruments is nil unless the datasets have names, and the table has that column.
	instruments []string
}

func readColumns(r array.RecordReader, zone *time.Location, names []string) (*columns, error) {
	positions, err := findColumns(r.Schema())
	if err != nil {
		return nil, err
	}
	named, err := findInstruments(r.Schema(), names, positions)
	if err != nil {
		return nil, err
	}
	t := &columns{textIDs: holdsText(r.Schema().Field(positions["order_id"]).Type), symbols: map[string]bool{}}
	times := func(name string, a arrow.Array) ([]int64, error) { return localclock.Read(name, a, zone) }
	for r.Next() {
		b := batch{record: r.Record(), positions: positions}
		first := len(t.sent)
		extend(&b, &t.sent, "ts", times)
		extend(&b, &t.actions, "action", column.Texts)
		extend(&b, &t.ids, "order_id", readIDs)
		extend(&b, &t.sides, "side", words)
		extend(&b, &t.lots, "qty", column.Sizes)
		extend(&b, &t.prices, "price", column.Prices)
		extend(&b, &t.stops, stopColumn, column.Prices)
		extend(&b, &t.tif, "tif", words)
		extend(&b, &t.arrived, "ts_arrived", times)
		if named {
			extend(&b, &t.instruments, instrumentColumn, column.Texts)
		}
		if b.err == nil {
			b.err = t.checkOtherColumns(b.record, first)
		}
		if b.err != nil {
			return nil, column.Shift(b.err, int64(first))
		}
	}
	if err := r.Err(); err != nil {
		return nil, fault.Data.Errorf("the table cannot be read: %w", err)
	}
	return t, nil
}

// findColumns lets other columns pass, as a log of live orders has many. One
// that is a letter or two from an absent column is refused: ignoring "prices"
// would turn every limit order into a market order.
func findColumns(schema *arrow.Schema) (map[string]int, error) {
	known := slices.Concat(requiredColumns, optionalColumns)
	positions := map[string]int{}
	var others []string
	for position, field := range schema.Fields() {
		name := column.Canonical(field.Name)
		if !slices.Contains(known, name) {
			others = append(others, field.Name)
			continue
		}
		if _, twice := positions[name]; twice {
			return nil, fault.Data.Errorf("there are two columns named %q", name)
		}
		positions[name] = position
	}
	for _, name := range known {
		if _, found := positions[name]; found {
			continue
		}
		if slices.Contains(requiredColumns, name) {
			return nil, fault.Data.Errorf("the column %q is missing; the table needs %s, and may have %s",
				name, strings.Join(requiredColumns, ", "), strings.Join(optionalColumns, ", "))
		}
		for _, other := range others {
			if resembles(strings.ToLower(other), name) {
				return nil, fault.Data.Errorf("there is a column %.60q but no %q; rename it, or drop it", other, name)
			}
		}
	}
	return positions, nil
}

func resembles(other, name string) bool {
	switch name {
	case "tif": // too short for spelling to tell
		return slices.Contains([]string{"timeinforce", "postonly"}, strings.ReplaceAll(other, "_", ""))
	case stopColumn: // checkOtherColumns refuses those that hold any
		return false
	case "price":
		inOther := func(part string) bool { return strings.Contains(other, part) }
		if slices.ContainsFunc([]string{name, "px", "limit", "lmt"}, inOther) {
			return true
		}
	}
	return len(other) >= len(name)-2 && spelling.Hint(other, []string{name}) != ""
}

// batch is one record, with the first error met in reading it.
type batch struct {
	record    arrow.Record
	positions map[string]int
	err       error
}

func extend[T any](b *batch, values *[]T, name string, read func(string, arrow.Array) ([]T, error)) {
	if b.err != nil {
		return
	}
	var cells arrow.Array
	if position, found := b.positions[name]; found {
		cells = b.record.Column(position)
	} else {
		cells = array.NewNull(int(b.record.NumRows()))
		defer cells.Release()
	}
	var added []T
	added, b.err = read(name, cells)
	*values = append(*values, added...)
}

// words reads text that may be absent throughout, which pandas holds as floats.
func words(name string, a arrow.Array) ([]string, error) {
	if arrow.IsFloating(a.DataType().ID()) {
		numbers, err := column.Floats(name, a)
		if err == nil && !slices.ContainsFunc(numbers, func(x float64) bool { return !math.IsNaN(x) }) {
			return make([]string, a.Len()), nil
		}
	}
	return column.Texts(name, a)
}

func holdsText(ids arrow.DataType) bool {
	kind := column.ValueType(ids).ID()
	return !arrow.IsInteger(kind) && !arrow.IsFloating(kind) && !arrow.IsDecimal(kind)
}

// readIDs reads whole numbers as their text, so that all ids are matched alike.
func readIDs(name string, a arrow.Array) ([]string, error) {
	if holdsText(a.DataType()) {
		return column.Texts(name, a)
	}
	const null = math.MinInt64
	numbers, err := column.Integers(name, a, null)
	ids := make([]string, len(numbers))
	for row, number := range numbers {
		if number != null {
			ids[row] = strconv.FormatInt(number, 10)
		}
	}
	return ids, err
}

// isStop takes 0 for no stop price, as logs of live orders have it.
func (t *columns) isStop(row int) bool { return t.stops[row] != market.NoPrice && t.stops[row] != 0 }

// sortByArrival puts rows in the order that they reach the exchange.
func (t *columns) sortByArrival(rows []int) {
	by := t.arrived
	if slices.ContainsFunc(rows, func(row int) bool { return by[row] == market.NoTime }) {
		by = t.sent
	}
	slices.SortFunc(rows, func(a, b int) int { return cmp.Or(cmp.Compare(by[a], by[b]), a-b) })
}

func cellError(name string, row int, format string, args ...any) error {
	return column.CellError(name, row, fmt.Errorf(format, args...))
}
