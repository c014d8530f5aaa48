package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"fxt/core/fault"
	"fxt/core/feed/tablefile"
	"fxt/core/internal/column"
	"fxt/core/internal/numpyfile"
	"fxt/core/internal/unpack"
	"fxt/core/market"
)

// Recording is a table of latency or of funding. In JSON it is its Name.
type Recording struct {
	// Name, unless there is a Table, is the path of a file, or else Feed or NoFunding.
	Name  string
	Table array.RecordReader
}

// The names that are not paths.
const (
	Feed      = "feed"
	NoFunding = "none"
)

// UnmarshalText sets the Name.
func (r *Recording) UnmarshalText(text []byte) error {
	r.Name = string(text)
	return nil
}

// eachBatch passes on some columns of the table, which must have a row.
func (r Recording) eachBatch(ctx context.Context, names []string, use func(columns []arrow.Array) error) error {
	table := r.Table
	if table == nil {
		var err error
		if table, err = openTable(ctx, r.Name, names); err != nil {
			return err
		}
		defer table.Release()
	}
	var places []int
	for _, name := range names {
		at := slices.IndexFunc(table.Schema().Fields(), func(f arrow.Field) bool { return column.Canonical(f.Name) == name })
		if places = append(places, at); at < 0 {
			return fault.Data.Errorf("the table has no column %q; it needs %q", name, names)
		}
	}
	var rows int64
	for ; ctx.Err() == nil && table.Next(); rows += table.Record().NumRows() {
		var columns []arrow.Array
		for _, at := range places {
			columns = append(columns, table.Record().Column(at))
		}
		if err := use(columns); err != nil {
			return column.Shift(err, rows)
		}
	}
	if err := errors.Join(ctx.Err(), table.Err()); err != nil || rows > 0 {
		return err
	}
	return fault.Data.Errorf("the table has no rows")
}

// openTable also reads NumPy's records, in which hftbacktest keeps latency.
func openTable(ctx context.Context, path string, names []string) (array.RecordReader, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, fault.Data.Errorf("%.200q is not a file", path)
	}
	file, err := unpack.Open(path, new(atomic.Int64))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if !numpyfile.IsFile(file) {
		return tablefile.Open(ctx, path, tablefile.Options{})
	}
	records, err := numpyfile.OpenRecords(file)
	if err != nil {
		return nil, err
	}
	return tableOf(records, names)
}

// tableOf reads fields that are named "rate" as floats, and the others as integers.
func tableOf(records *numpyfile.Records, names []string) (_ array.RecordReader, err error) {
	fields, places := make([]arrow.Field, len(names)), make([]numpyfile.Field, len(names))
	for k, name := range names {
		kind := "i8"
		if fields[k] = (arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64}); name == rateColumn {
			kind, fields[k].Type = "f8", arrow.PrimitiveTypes.Float64
		}
		if places[k], err = records.Field(name, kind); err != nil {
			return nil, err
		}
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for {
		record, err := records.Next()
		if errors.Is(err, io.EOF) {
			return array.NewRecordReader(b.Schema(), []arrow.Record{b.NewRecord()})
		} else if err != nil {
			return nil, err
		}
		for k, place := range places {
			if floats, isFloat := b.Field(k).(*array.Float64Builder); isFloat {
				floats.Append(place.Float(record))
			} else {
				b.Field(k).(*array.Int64Builder).Append(place.Int(record))
			}
		}
	}
}

var errNoValue = errors.New("the value is missing")

// period is the first and last times of a table with that name.
type period struct {
	name        string
	first, last int64
}

func (p period) String() string {
	return fmt.Sprintf("%s runs from %s to %s", p.name, column.FormatTime(p.first), column.FormatTime(p.last))
}

// check refuses a table whose times miss the whole data by more than some slack.
func (p period) check(data *market.Dataset, slack time.Duration) error {
	whole := data.Tape().Whole
	begin, end := whole.Exchange[0], whole.Local[whole.Len()-1]
	if p.first > end+int64(slack) || p.last < begin-int64(slack) {
		return fault.Data.Errorf("%v, outside the data's %s to %s; check its dates and its zone, and that integer times "+
			"are nanoseconds", p, column.FormatTime(begin), column.FormatTime(end))
	}
	return nil
}

// leftOut returns the share of a view's time that is further than some slack from the table's.
func (p period) leftOut(data *market.Dataset, slack time.Duration) float64 {
	view := data.Tape()
	begin, end := view.Exchange[0], view.Exchange[view.Len()-1]
	return float64(max(0, p.first-begin-int64(slack))+max(0, end-p.last-int64(slack))) / float64(max(1, end-begin))
}
