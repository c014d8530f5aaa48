package backtest

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"fxt/core/backtest/internal/table"
	"fxt/core/fault"
	"fxt/core/setting"
	"fxt/core/sim/engine"
	"fxt/core/stats"
)

const cellColumn, copyColumn = "cell", "copy"

func appendCellName(name []byte, row int) []byte {
	name = append(name, "cell_"...)
	for limit := 1000; limit > max(row, 1); limit /= 10 {
		name = append(name, '0')
	}
	return strconv.AppendInt(name, int64(row), 10)
}

func cellNameLength(row int) int {
	length := len("cell_0000")
	for limit := 10_000; limit <= row; limit *= 10 {
		length++
	}
	return length
}

// checkColumnNames refuses a parameter whose column would repeat a summary's own.
func checkColumnNames(space *setting.Space) error {
	for _, d := range space.Dimensions() {
		isStatistic := slices.ContainsFunc(stats.All(), func(s stats.Statistic) bool { return s.Name == d.Name })
		if isStatistic || d.Name == cellColumn || d.Name == copyColumn {
			return fault.Setting.Errorf("the summary has its own column %q; rename the parameter", d.Name)
		}
	}
	return nil
}

// addSummary adds the summary's columns, which read the results only once the table is finished.
func (c *call) addSummary(
	ctx context.Context, t *table.Builder, mem memory.Allocator, out *engine.Results, kellyCaps *memory.Buffer,
) {
	t.TextsInPlace(cellColumn, func(row int) int { return cellNameLength(c.gridRow(row)) },
		func(name []byte, row int) { appendCellName(name[:0], c.gridRow(row)) })
	c.addGridColumns(ctx, t)
	addStatistics(t, c.kellyLists(mem, kellyCaps), c.backtests(out.Outcomes, out.Periods))
}

// addStatistics takes over kellyLists, and leaves out that column if it is nil.
func addStatistics(t *table.Builder, kellyLists arrow.Array, backtest func(row int) stats.Backtest) {
	backtests := make([]stats.Backtest, t.Rows) // once, and not for each statistic
	for row := range backtests {
		backtests[row] = backtest(row)
	}
	for _, s := range stats.All() {
		switch {
		case s.Count != nil:
			t.Ints(s.Name, func(row int) int64 { return s.Count(backtests[row]) })
		case s.Figure != nil:
			t.Floats(s.Name, func(row int) float64 { return finite(s.Figure(backtests[row])) })
		case kellyLists != nil:
			t.Add(s.Name, kellyLists)
		}
	}
}

func finite(figure float64) float64 {
	if math.IsInf(figure, 0) {
		return math.NaN()
	}
	return figure
}

func (c *call) addGridColumns(ctx context.Context, t *table.Builder) {
	for _, d := range c.space.Dimensions() {
		value := func(row int) any {
			if given := d.Values[d.Index(c.gridRow(row))]; given != nil {
				return given
			}
			return c.inForce(row, new(c.values(row)))[d.Name] // of a sweep's cell that leaves it out
		}
		switch d.Type {
		case setting.Duration, setting.Integer:
			isReplaced := c.replacesAxis(d.Name)
			t.Ints(d.Name, func(row int) int64 {
				if n, isSet := value(row).(int64); isSet && !isReplaced {
					return n
				}
				return table.Null // or a max_lots that follows the policy
			})
		case setting.Number:
			t.Floats(d.Name, func(row int) float64 { return value(row).(float64) })
		case setting.Text:
			t.Texts(d.Name, func(row int) string { return value(row).(string) })
		case setting.Bool:
			t.Cells(d.Name, arrow.FixedWidthTypes.Boolean, func(b array.Builder, row int) {
				b.(*array.BooleanBuilder).Append(value(row).(bool))
			})
		default:
			c.addPolicyColumn(ctx, t)
		}
	}
	if copies := c.space.Base().Copies; copies > 1 {
		t.Ints(copyColumn, func(row int) int64 { return int64(c.gridRow(row)) % copies })
	}
	if c.policies != nil && c.policies.perCopy {
		c.addPolicyColumn(ctx, t)
	}
}

func (c *call) addPolicyColumn(ctx context.Context, t *table.Builder) {
	texts, axes := make([]string, len(c.policies.trees)), c.axisNames()
	_ = c.policies.each(ctx, func(i int) error { // the table reports an ended context
		texts[i] = c.textBeside(i, axes)
		return nil
	})
	t.Texts(setting.PolicyAxis, func(row int) string { return texts[c.policyIndex(row)] })
}

// kellyLists wraps the engine's samples, which mean nothing without alphas, or for several instruments.
// The most rows and samples together stay within 32-bit offsets.
func (c *call) kellyLists(mem memory.Allocator, kellyCaps *memory.Buffer) arrow.Array {
	kind, rows, samples := arrow.ListOf(arrow.PrimitiveTypes.Float64), c.job.Rows, c.job.Plan.Samples
	if c.job.Horizons() == 0 {
		return nullLists(mem, rows)
	}
	buffer, offsets := table.Allocate[int32](mem, rows+1)
	defer buffer.Release()
	for row := range offsets {
		offsets[row] = int32(row * samples)
	}
	values := floatsIn(kellyCaps)
	defer values.Release()
	return table.NewArray(kind, rows, 0, []*memory.Buffer{nil, buffer}, values.Data())
}

func nullLists(mem memory.Allocator, rows int) arrow.Array {
	builder := array.NewListBuilder(mem, arrow.PrimitiveTypes.Float64)
	defer builder.Release()
	builder.AppendNulls(rows)
	return builder.NewArray()
}

func periodsRecord(buffer *memory.Buffer, rows, periods int) arrow.Record {
	values := floatsIn(buffer)
	defer values.Release()
	kind := arrow.FixedSizeListOf(int32(periods), arrow.PrimitiveTypes.Float64)
	lists := table.NewArray(kind, rows, 0, []*memory.Buffer{nil}, values.Data())
	defer lists.Release()
	schema := arrow.NewSchema([]arrow.Field{{Name: "pnl_usd", Type: kind}}, nil)
	return array.NewRecord(schema, []arrow.Array{lists}, int64(rows))
}

func floatsIn(buffer *memory.Buffer) arrow.Array {
	rows := buffer.Len() / arrow.Float64SizeBytes
	return table.NewArray(arrow.PrimitiveTypes.Float64, rows, 0, []*memory.Buffer{nil, buffer})
}
