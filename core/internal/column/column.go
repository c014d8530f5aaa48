// Package column reads users' Arrow columns, whatever ordinary type pyarrow,
// pandas or polars gave them. Results are copies that outlive the array.
//
// Errors are of kind fault.Data and name the column, and the row counted from 0.
package column

import (
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/fault"
)

// These equal market.NoPrice and market.NoTime, which imports this package.
const (
	noPrice = 1<<63 - 1
	noTime  = -1 << 63
)

type cellError struct {
	column string
	row    int64
	cause  error
}

func (e cellError) Error() string {
	return fmt.Sprintf("column %q, row %d: %v", e.column, e.row, e.cause)
}

// CellError returns an error about one value of a column.
func CellError(name string, row int, cause error) error {
	return fault.Data.Errorf("%w", cellError{name, int64(row), cause})
}

// Shift restates an error about a batch that starts at a table's row first,
// so that it names the table's row. Other errors, and nil, pass unchanged.
func Shift(err error, first int64) error {
	var cell cellError
	if !errors.As(err, &cell) {
		return err
	}
	cell.row += first
	return fault.Data.Errorf("%w", cell)
}

// Unplaced restates an error about a value that was given alone, and so has no row.
func Unplaced(err error) error {
	if cell, isCell := errors.AsType[cellError](err); isCell {
		return fault.Data.Errorf("%s: %w", cell.column, cell.cause)
	}
	return err
}

// Locate is Shift for an error, not nil, about a file, whose rows may have better names.
func Locate(err error, first int64, file string, where func(row int64) string) error {
	var cell cellError
	if !errors.As(err, &cell) {
		return fault.Data.Errorf("%s: %w", file, err)
	}
	return fault.Data.Errorf("%s, column %q: %w", where(first+cell.row), cell.column, cell.cause)
}

// Canonical returns the form of a column's name by which it is looked up: "Order ID" is order_id.
func Canonical(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), "_")) }

// ValueType returns the type of a column's values, looking through a dictionary.
func ValueType(t arrow.DataType) arrow.DataType {
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		return dictionary.ValueType
	}
	return t
}

// cells returns a function that converts one valid row of a plain array, or
// nil if the array's type will not do.
type cells[T any] func(a arrow.Array) func(row int) (T, error)

// read converts a column, dealing with nulls and dictionaries.
func read[T any](name string, a arrow.Array, wanted string, null T, cellsOf cells[T]) ([]T, error) {
	out := make([]T, a.Len())
	plain := a
	dictionary, encoded := a.(*array.Dictionary)
	if encoded {
		plain = dictionary.Dictionary()
	}
	// An array of the null type has no bitmap, so its IsNull is always false.
	if plain.DataType().ID() == arrow.NULL || a.NullN() == a.Len() {
		for row := range out {
			out[row] = null
		}
		return out, nil
	}
	cell := cellsOf(plain)
	if cell == nil {
		return nil, fault.Data.Errorf("column %q has type %s; it must hold %s", name, a.DataType(), wanted)
	}
	hasNulls := a.NullN() > 0
	if encoded && !hasNulls && plain.NullN() == 0 {
		if indices, ok := dictionary.Indices().(*array.Int32); ok {
			if err := readRuns(name, out, indices.Int32Values(), cell); err != nil {
				return nil, err
			}
			return out, nil
		}
	}
	for row := range out {
		at, isNull := row, hasNulls && a.IsNull(row)
		if encoded && !isNull {
			at = dictionary.GetValueIndex(row)
			isNull = plain.IsNull(at)
		}
		if isNull {
			out[row] = null
			continue
		}
		var err error
		if out[row], err = cell(at); err != nil {
			return nil, CellError(name, row, err)
		}
	}
	return out, nil
}

// readRuns converts a run of equal indices once. It is what makes a CSV file of books quick.
func readRuns[T any](name string, out []T, indices []int32, cell func(int) (T, error)) (err error) {
	var value T
	previous := int32(-1)
	for row, at := range indices {
		if at != previous {
			if value, err = cell(int(at)); err != nil {
				return CellError(name, row, err)
			}
			previous = at
		}
		out[row] = value
	}
	return nil
}

// converting returns cells that pass each value of get through convert.
func converting[From, To any](get func(int) From, convert func(From) (To, error)) func(int) (To, error) {
	return func(row int) (To, error) { return convert(get(row)) }
}
