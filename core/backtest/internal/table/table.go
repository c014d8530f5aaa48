// Package table builds Arrow records from functions that give their cells, on all cores.
package table

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"fxt/core/internal/slab"
	"fxt/core/market"
	"fxt/core/parallel"
)

// Allocate returns a buffer, which the caller releases, and its n items.
func Allocate[T byte | int32 | int64 | float64](mem memory.Allocator, n int) (*memory.Buffer, []T) {
	buffer := memory.NewResizableBuffer(mem)
	buffer.Resize(len(arrow.GetBytes(make([]T, 1))) * n)
	slab.PreferHugePages(buffer.Bytes())
	return buffer, arrow.GetData[T](buffer.Bytes())
}

// NewArray wraps buffers, the validity bitmap first, and retains them.
func NewArray(kind arrow.DataType, rows, nulls int, buffers []*memory.Buffer, children ...arrow.ArrayData) arrow.Array {
	data := array.NewData(kind, rows, buffers, children, nulls, 0)
	defer data.Release()
	return array.MakeFromData(data)
}

// Every column is written for a tile of rows at a time, whose sources then stay in the cache.
const tile = 512

// Builder builds a record. Columns of numbers and text are written last, straight into
// their buffers and on all cores, which the functions that give cells must allow.
type Builder struct {
	// Rows must be set before the first column is added.
	Rows int

	ctx     context.Context
	mem     memory.Allocator
	fields  []arrow.Field
	columns []arrow.Array
	writers []func(begin, end int)
}

// New returns a table without columns. The caller must call Finish or Release.
func New(ctx context.Context, mem memory.Allocator, rows int) *Builder {
	return &Builder{Rows: rows, ctx: ctx, mem: mem}
}

// Add takes over the caller's reference to a column.
func (t *Builder) Add(name string, values arrow.Array) {
	t.fields = append(t.fields, arrow.Field{Name: name, Type: values.DataType(), Nullable: true})
	t.columns = append(t.columns, values)
}

// Memory returns the columns' own buffers, which Finish writes.
func (t *Builder) Memory() (all [][]byte) {
	for _, values := range t.columns {
		for _, buffer := range values.Data().Buffers() {
			if buffer != nil {
				all = append(all, buffer.Bytes())
			}
		}
	}
	return all
}

// Release drops the columns of a table that is not to be finished. After Finish it does nothing.
func (t *Builder) Release() {
	for _, values := range t.columns {
		values.Release()
	}
	t.columns = nil
}

// Finish returns the record, unless the context ended before it was whole.
func (t *Builder) Finish() (arrow.Record, error) {
	defer t.Release()
	err := parallel.Chunks(t.ctx, t.Rows, func(begin, end int) error {
		for ; begin < end; begin += tile {
			for _, write := range t.writers {
				write(begin, min(end, begin+tile))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, values := range t.columns {
		values.NullN() // counted and stored on first use, which readers must not race to do
	}
	return array.NewRecord(arrow.NewSchema(t.fields, nil), t.columns, int64(t.Rows)), nil
}

// Null is the cell of a missing integer or time. A missing float is NaN.
const Null = market.NoTime

// Ints adds a column of int64.
func (t *Builder) Ints(name string, cell func(row int) int64) {
	addNumbers(t, name, arrow.PrimitiveTypes.Int64, cell, func(n int64) bool { return n == Null })
}

// Times adds a column of timestamps in nanoseconds.
func (t *Builder) Times(name string, cell func(row int) int64) {
	addNumbers(t, name, arrow.FixedWidthTypes.Timestamp_ns, cell, func(n int64) bool { return n == Null })
}

// Floats adds a column of float64.
func (t *Builder) Floats(name string, cell func(row int) float64) {
	addNumbers(t, name, arrow.PrimitiveTypes.Float64, cell, math.IsNaN)
}

// addNullable adds a column over buffers. write fills the rows [begin, end), and marks those that are not null.
func (t *Builder) addNullable(
	name string, kind arrow.DataType, write func(begin, end int) (valid bitmap), buffers ...*memory.Buffer,
) {
	validity, valid := Allocate[byte](t.mem, (t.Rows+7)/8)
	defer validity.Release()
	t.Add(name, NewArray(kind, t.Rows, array.UnknownNullCount, append([]*memory.Buffer{validity}, buffers...)))
	t.writers = append(t.writers, func(begin, end int) {
		own := write(begin, end)
		copy(valid[begin/8:(end+7)/8], own[:])
	})
}

// bitmap is a tile's own, as cores that set bits in the column's would contend for its cache lines.
type bitmap [tile / 8]byte

func addNumbers[T int64 | float64](
	t *Builder, name string, kind arrow.DataType, cell func(int) T, missing func(T) bool,
) {
	buffer, values := Allocate[T](t.mem, t.Rows)
	defer buffer.Release()
	t.addNullable(name, kind, func(begin, end int) (valid bitmap) {
		for row := begin; row < end; row++ {
			if values[row] = cell(row); !missing(values[row]) {
				bitutil.SetBit(valid[:], row-begin)
			}
		}
		return valid
	}, buffer)
}

// Cells adds a column of any type, whose cells are appended in order.
func (t *Builder) Cells(name string, kind arrow.DataType, appendCell func(b array.Builder, row int)) {
	builder := array.NewBuilder(t.mem, kind)
	defer builder.Release()
	builder.Reserve(t.Rows)
	for row := range t.Rows {
		appendCell(builder, row)
	}
	t.Add(name, builder.NewArray())
}

// Texts adds a column in which "" is null.
func (t *Builder) Texts(name string, cell func(row int) string) {
	t.TextsInPlace(name, func(row int) int { return len(cell(row)) }, func(text []byte, row int) { copy(text, cell(row)) })
}

// TextsInPlace adds a column of text whose cells are written in place. One of length 0 is null.
func (t *Builder) TextsInPlace(name string, length func(row int) int, write func(text []byte, row int)) {
	var bytes atomic.Int64
	parallel.Ranges(t.Rows, func(begin, end int) {
		sum := 0
		for row := begin; row < end; row++ {
			sum += length(row)
		}
		bytes.Add(int64(sum))
	})
	if bytes.Load() > math.MaxInt32 {
		addTexts[int64](t, name, arrow.BinaryTypes.LargeString, length, write)
	} else {
		addTexts[int32](t, name, arrow.BinaryTypes.String, length, write)
	}
}

func addTexts[T int32 | int64](
	t *Builder, name string, kind arrow.DataType, length func(int) int, write func([]byte, int),
) {
	places, offsets := Allocate[T](t.mem, t.Rows+1)
	defer places.Release()
	offsets[0] = 0
	for row := range t.Rows {
		offsets[row+1] = offsets[row] + T(length(row))
	}
	buffer, text := Allocate[byte](t.mem, int(offsets[t.Rows]))
	defer buffer.Release()
	t.addNullable(name, kind, func(begin, end int) (valid bitmap) {
		for row := begin; row < end; row++ {
			if from, to := offsets[row], offsets[row+1]; from < to {
				write(text[from:to], row)
				bitutil.SetBit(valid[:], row-begin)
			}
		}
		return valid
	}, places, buffer)
}
