package market

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"fxt/core/fault"
	"fxt/core/internal/eventtable"
	"fxt/core/internal/spelling"
	"fxt/core/parallel"
	"fxt/core/progress"
)

// exportBlock rows of books stay in the cache while every column reads them.
// It is a multiple of 8, so no two blocks share a byte of a validity bitmap.
const exportBlock = 2048

// ToArrow copies the events into a record that the caller must release. The
// columns have Databento's names, with prices as floats and null where absent;
// no names means all of them. The schema's metadata holds the instrument and
// the hours, so that feed.FromTable reads the record back unchanged.
func (d *Dataset) ToArrow(ctx context.Context, mem memory.Allocator, columns []string) (arrow.Record, error) {
	chosen, err := chooseColumns(d.exportColumns(), columns)
	if err != nil {
		return nil, err
	}
	metadata, err := d.description().Metadata()
	if err != nil {
		return nil, err
	}
	writers := make([]columnWriter, len(chosen))
	for i, column := range chosen {
		writers[i] = column.start(mem, d.Len())
		defer writers[i].data.Release()
	}
	if err := fillColumns(ctx, writers, d.Len()); err != nil {
		return nil, err
	}
	fields, arrays := make([]arrow.Field, len(chosen)), make([]arrow.Array, len(chosen))
	for i, writer := range writers {
		arrays[i] = array.MakeFromData(writer.data)
		defer arrays[i].Release()
		fields[i] = arrow.Field{Name: chosen[i].name, Type: writer.data.DataType(), Nullable: true}
	}
	return array.NewRecord(arrow.NewSchema(fields, &metadata), arrays, int64(d.Len())), nil
}

func (d *Dataset) description() eventtable.Description {
	instrument := d.Instrument()
	var funding []eventtable.Funding
	for _, settlement := range d.FundingToClose() {
		funding = append(funding, eventtable.Funding(settlement))
	}
	return eventtable.Description{
		Symbol: instrument.Symbol, TickSize: instrument.TickSize(), Multiplier: instrument.Multiplier,
		LotSize: instrument.LotSize, Inverse: instrument.Inverse, Hours: d.Hours().String(), Depth: d.Depth(),
		Chain: d.isChain(), TradesUnknown: new(d.TradesUnknown()), NeverShuts: d.NeverShuts(),
		CloseUnknown: d.CloseUnknown(), Currency: instrument.Currency, Funding: funding,
	}
}

func chooseColumns(all []exportColumn, wanted []string) ([]exportColumn, error) {
	if len(wanted) == 0 {
		return slices.DeleteFunc(all, func(column exportColumn) bool { return column.onRequest }), nil
	}
	names := make([]string, len(all))
	for i, column := range all {
		names[i] = column.name
	}
	var chosen []exportColumn
	for i, name := range wanted {
		at := slices.Index(names, name)
		if at < 0 {
			return nil, fault.Setting.Errorf("columns: the dataset has no column %q%s", name, spelling.Hint(name, names))
		}
		if slices.Contains(wanted[:i], name) {
			return nil, fault.Setting.Errorf("columns: %q is listed twice", name)
		}
		chosen = append(chosen, all[at])
	}
	return chosen, nil
}

func fillColumns(ctx context.Context, writers []columnWriter, rows int) error {
	var done atomic.Int64
	return parallel.Each(ctx, (rows+exportBlock-1)/exportBlock, func(block int) error {
		begin, end := block*exportBlock, min(rows, (block+1)*exportBlock)
		for _, writer := range writers {
			writer.fill(begin, end)
		}
		progress.Advance(ctx, "exporting", done.Add(int64(end-begin)), int64(rows))
		return nil
	})
}

// isChain reports whether the days name contracts other than the instrument.
func (d *Dataset) isChain() bool {
	return slices.ContainsFunc(d.days, func(day Day) bool { return day.Symbol != d.Instrument().Symbol })
}

// DaysTable returns the trading days as a record that the caller must release:
// date, symbol, start (the first row) and events.
func (d *Dataset) DaysTable(mem memory.Allocator) arrow.Record {
	table := array.NewRecordBuilder(mem, arrow.NewSchema([]arrow.Field{
		{Name: "date", Type: arrow.FixedWidthTypes.Date32},
		{Name: "symbol", Type: arrow.BinaryTypes.String},
		{Name: "start", Type: arrow.PrimitiveTypes.Int64},
		{Name: "events", Type: arrow.PrimitiveTypes.Int64},
	}, nil))
	defer table.Release()
	for _, day := range d.days {
		table.Field(0).(*array.Date32Builder).Append(arrow.Date32(day.Date))
		table.Field(1).(*array.StringBuilder).Append(day.Symbol)
		table.Field(2).(*array.Int64Builder).Append(int64(day.Start))
		table.Field(3).(*array.Int64Builder).Append(int64(day.Events))
	}
	return table.NewRecord()
}
