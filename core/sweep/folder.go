package sweep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"fxt/core/backtest"
	"fxt/core/fault"
	"fxt/core/parallel"
)

// Folder reads back the finished backtests of a run, a sweep or a saved result.
type Folder struct {
	dir  string
	plan *plan
	done finished
}

func notARun(dir string) error {
	return fault.Data.Errorf("%s has no %s, so it is not the output of a run or a sweep", dir, manifestFile)
}

func readPlan(ctx context.Context, dir string) (*plan, error) {
	m, err := readManifest(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notARun(dir)
	} else if err != nil {
		return nil, err
	}
	var p *plan
	if m.hasOtherRules() {
		p, err = readOnlyPlan(*m)
	} else {
		p, err = newPlan(ctx, *m)
	}
	if fault.KindOf(err) == fault.Setting {
		return nil, fault.Data.Errorf("%s in %s: %w", manifestFile, dir, err)
	} else if err != nil {
		return nil, err
	}
	p.Backtests = min(p.Backtests, p.firsts[len(p.Cells)])
	return p, nil
}

// Open reads a folder's manifest, and finds its finished backtests.
func Open(dir string) (*Folder, error) {
	ctx := context.Background()
	p, err := readPlan(ctx, dir)
	if err != nil {
		return nil, err
	}
	done, err := p.readFinished(ctx, dir)
	if p.hasOtherRules() {
		p.Warnings = append(p.Warnings, p.otherRules())
	}
	return &Folder{dir, p, done}, err
}

// Manifest returns, for encoding as JSON, what run.json says once it has taken in every
// finished part. A run under other rules has one more warning, which says so.
func (f *Folder) Manifest() any { return &f.plan.manifest }

func (f *Folder) read(ctx context.Context, wanted func(name string) bool) ([]arrow.Record, error) {
	records := make([]arrow.Record, len(f.done.blocks))
	return records, parallel.Each(ctx, len(records), func(i int) (err error) {
		records[i], err = f.done.read(ctx, i, wanted)
		return err
	})
}

// Summary returns the rows of the aggregate, which need not have been written.
func (f *Folder) Summary(ctx context.Context, mem memory.Allocator) (arrow.Record, error) {
	records, err := f.read(ctx, inSummary)
	if err != nil {
		return nil, err
	}
	chunks := make([][]arrow.Array, records[0].NumCols())
	for _, record := range records {
		for c := range chunks {
			chunks[c] = append(chunks[c], record.Column(c))
		}
	}
	return joinColumns(mem, records[0].Schema(), chunks)
}

// Periods is Result.Periods for the rows of Summary, if they all ran on the same data.
func (f *Folder) Periods(ctx context.Context, mem memory.Allocator) (arrow.Record, error) {
	markets := map[string]bool{}
	for _, parts := range f.done.blocks {
		for _, p := range parts {
			markets[fmt.Sprint(p.Fingerprints.Data, p.About.Instruments)] = true
		}
	}
	if len(markets) > 1 {
		return nil, fault.Data.Errorf("the cells ran on different data, so their periods cannot be compared")
	}
	records, err := f.read(ctx, func(name string) bool { return name == periodsColumn })
	if err != nil {
		return nil, err
	}
	periods := records[0].Column(0).(*array.Binary).ValueLen(0) / arrow.Float64SizeBytes
	lists := array.NewFixedSizeListBuilder(mem, int32(periods), arrow.PrimitiveTypes.Float64)
	defer lists.Release()
	values := lists.ValueBuilder().(*array.Float64Builder)
	values.Reserve(f.done.rows.count() * periods)
	for _, record := range records {
		lists.AppendValues(slices.Repeat([]bool{true}, int(record.NumRows())))
		values.AppendValues(arrow.GetData[float64](record.Column(0).(*array.Binary).ValueBytes()), nil)
	}
	column := lists.NewArray()
	defer column.Release()
	schema := arrow.NewSchema([]arrow.Field{{Name: "pnl_usd", Type: column.DataType()}}, nil)
	return array.NewRecord(schema, []arrow.Array{column}, int64(column.Len())), nil
}

// Replay runs the backtest of that name again, if its inputs are where they were, and unchanged.
func (f *Folder) Replay(ctx context.Context, runner backtest.Runner, name string) (result *backtest.Result, err error) {
	row, found := f.plan.row(name)
	if !found || f.done.rows.within(row, row+1) == nil {
		return nil, fault.Setting.Errorf("%s has no finished backtest named %.60q", f.dir, name)
	}
	c := f.plan.cellOf(row)
	in := &inputs{plan: f.plan, dir: f.dir}
	defer in.close()
	if err := in.reopen(ctx, f.plan.Cells[c].Source); err != nil {
		return nil, err
	}
	o := f.plan.options(f.plan.Cells[c])
	o.Rows, o.Settings = []int{row - f.plan.firsts[c]}, map[string]any{}
	maps.Copy(o.Settings, f.plan.Cells[c].Settings)
	delete(o.Settings, "device") // this machine need not have it
	if f.plan.Sources[f.plan.Cells[c].Source].ModelOn == onCPU {
		o.Settings["device"] = onCPU
	}
	err = in.signal.lend(ctx, in.data, func(instruments []backtest.Instrument) (err error) {
		if in.data.Names != nil {
			result, err = runner.RunMany(ctx, instruments, o)
		} else {
			o.Alphas, o.Recordings = instruments[0].Alphas, instruments[0].Recordings
			result, err = runner.Run(ctx, instruments[0].Data, o)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := f.done.confirm(ctx, spans{{row, row + 1}}, result); err != nil {
		result.Close()
		return nil, err
	}
	return result, nil
}
