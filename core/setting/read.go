package setting

import (
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/parallel"
)

// ReadGrid reads a table whose rows are the backtests to run. A "policy"
// column holds JSON text. The caller still releases the reader.
func ReadGrid(r array.RecordReader) (Grid, error) {
	grid := Grid{Rows: true}
	for _, field := range r.Schema().Fields() {
		grid.Axes = append(grid.Axes, Axis{Name: field.Name})
	}
	if len(grid.Axes) == 0 {
		return Grid{}, fault.Setting.Errorf("the grid's table has no columns")
	}
	for r.Next() {
		if len(grid.Axes[0].Values)+int(r.Record().NumRows()) > MaxBacktests {
			return Grid{}, errTooMany
		}
		for c := range grid.Axes {
			axis := &grid.Axes[c]
			values, err := cells(axis.Name, r.Record().Column(c))
			if err != nil {
				return Grid{}, fault.Setting.Errorf("grid: %w", column.Shift(err, int64(len(axis.Values))))
			}
			if axis.Values == nil {
				axis.Values = values
			} else {
				axis.Values = append(axis.Values, values...)
			}
		}
	}
	if err := r.Err(); err != nil {
		return Grid{}, fault.Setting.Errorf("cannot read the grid's table: %w", err)
	}
	return grid, nil
}

// cells returns a column's values in the forms that settings are read from,
// with nil for null. Integers and durations do not pass through floats.
func cells(name string, a arrow.Array) ([]any, error) {
	var cell func(row int) any
	switch typed := a.(type) {
	case *array.Dictionary:
		distinct, err := cells(name, typed.Dictionary())
		if err != nil {
			return nil, err
		}
		cell = func(row int) any { return distinct[typed.GetValueIndex(row)] }
	case *array.Duration:
		unit := typed.DataType().(*arrow.DurationType).Unit.Multiplier()
		cell = func(row int) any { return scaledDuration(int64(typed.Value(row)), unit) }
	case *array.Boolean:
		cell = func(row int) any { return typed.Value(row) }
	case *array.Int64:
		cell = func(row int) any { return typed.Value(row) }
	case *array.Uint64:
		cell = func(row int) any { return typed.Value(row) }
	case *array.String, *array.LargeString, *array.StringView:
		texts, err := column.Texts(name, a)
		if err != nil {
			return nil, err
		}
		cell = func(row int) any { return texts[row] }
	default:
		floats, err := column.Decimals(name, a)
		if err != nil {
			return nil, err
		}
		cell = func(row int) any { return floats[row] }
	}
	values := make([]any, a.Len())
	parallel.Spans(len(values), 1<<12, func(begin, end int) {
		for row := begin; row < end; row++ {
			if a.IsValid(row) {
				values[row] = cell(row)
			}
		}
	})
	return values, nil
}

// scaledDuration falls back on a float, which is then out of range, if the
// product overflows.
func scaledDuration(count int64, unit time.Duration) any {
	if product := time.Duration(count) * unit; product/unit == time.Duration(count) {
		return product
	}
	return float64(count) * float64(unit)
}
