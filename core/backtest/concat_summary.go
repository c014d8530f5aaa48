package backtest

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/backtest/internal/table"
	"fxt/core/fault"
	"fxt/core/parallel"
	"fxt/core/setting"
	"fxt/core/stats"
)

// memberColumn says which of the concatenated results a row came from.
const memberColumn = "result"

// concatSummary has the grid columns of every member, and one for each other choice that differs between rows.
func (r *Result) concatSummary(ctx context.Context) (arrow.Record, error) {
	axes, others, err := r.choiceNames()
	if err != nil {
		return nil, err
	}
	names := slices.Concat(axes, others)
	cells, err := r.choices(ctx, names)
	if err != nil {
		return nil, err
	}
	isShown := func(c int) bool { return c < len(axes) || differ(cells[c]) }
	var shown []string
	for c, name := range names {
		if isShown(c) {
			shown = append(shown, name)
		}
	}
	policies := cells[slices.Index(names, setting.PolicyAxis)]
	parallel.Spans(r.rows, 1024, func(begin, end int) {
		for row := begin; row < end && ctx.Err() == nil; row++ {
			own, ownRow := r.ranOn(row)
			policies[row] = own.concatPolicy(ownRow, shown)
		}
	})
	if c := slices.Index(names, memberColumn); c >= 0 && isShown(c) {
		return nil, fault.Setting.Errorf("the summary has its own column %q; rename the parameter", memberColumn)
	}
	kellyLists, err := r.concatKellyLists()
	if err != nil {
		return nil, err
	}
	t := table.New(ctx, r.memory, r.rows)
	t.TextsInPlace(cellColumn, cellNameLength, func(name []byte, row int) { appendCellName(name[:0], row) })
	t.Ints(memberColumn, func(row int) int64 { return int64(r.origins[row].member) })
	for c, name := range names {
		if isShown(c) {
			addCells(t, name, cells[c])
		}
	}
	addStatistics(t, kellyLists, r.statistics())
	return t.Finish()
}

// choiceNames returns the members' grid columns, and the other settings and parameters that any was given.
func (r *Result) choiceNames() (axes, others []string, _ error) {
	given := map[string]bool{setting.PolicyAxis: true}
	for _, member := range r.members {
		for _, name := range member.gridColumns() {
			if !slices.Contains(axes, name) {
				axes = append(axes, name)
			}
		}
		settings, err := member.Settings(0)
		if err != nil {
			return nil, nil, err
		}
		for name, value := range settings {
			isGiven := slices.ContainsFunc(member.pieces(), func(piece *Result) bool { return piece.space.Given(name) })
			switch own := value.(type) {
			case map[string]float64:
				for param := range own {
					given[param] = true
				}
			case map[string]any:
				for instrument := range own {
					given[name+"["+instrument+"]"] = true
				}
			default:
				given[name] = given[name] || isGiven
			}
		}
	}
	maps.DeleteFunc(given, func(name string, isGiven bool) bool {
		return !isGiven || name == "n_parallel" || slices.Contains(axes, name) ||
			slices.ContainsFunc(stats.All(), func(s stats.Statistic) bool { return s.Name == name }) || name == cellColumn
	})
	return axes, slices.Sorted(maps.Keys(given)), nil
}

// choices returns each row's value of some names: that in its own summary, or else the one that acts on it, or nil.
func (r *Result) choices(ctx context.Context, names []string) ([][]any, error) {
	cells := make([][]any, len(names))
	for c := range cells {
		cells[c] = make([]any, r.rows)
	}
	return cells, parallel.Chunks(ctx, r.rows, func(begin, end int) error {
		for row := begin; row < end && ctx.Err() == nil; row++ {
			own, ownRow := r.ranOn(row)
			settings, err := own.readSettings(ownRow)
			if err != nil {
				return err
			}
			for c, name := range names {
				if at := own.summary.Schema().FieldIndices(name); at != nil {
					cells[c][row] = own.summary.Column(at[0]).GetOneForMarshal(ownRow)
				} else {
					cells[c][row] = valueNamed(settings, name)
				}
			}
		}
		return nil
	})
}

// valueNamed looks up a parameter, a setting, or an instrument's such as "latency_ns[spot]".
func valueNamed(settings map[string]any, key string) any {
	params, _ := settings[paramsKey].(map[string]float64)
	if value, isParam := params[key]; isParam {
		return value
	}
	name, instrument, _ := setting.SplitKey(key)
	if byInstrument, differs := settings[name].(map[string]any); differs {
		return byInstrument[instrument]
	} else if name == paramsKey {
		return nil
	}
	return settings[name]
}

// differ reports whether the cells that are not nil have several values.
func differ(cells []any) bool {
	first := slices.IndexFunc(cells, func(cell any) bool { return cell != nil })
	return slices.ContainsFunc(cells, func(cell any) bool { return cell != nil && cell != cells[first] })
}

func allAre[T any](cells []any) bool {
	return !slices.ContainsFunc(cells, func(cell any) bool { _, is := cell.(T); return cell != nil && !is })
}

func cellOr[T any](cells []any, null T) func(row int) T {
	return func(row int) T {
		if value, is := cells[row].(T); is {
			return value
		}
		return null
	}
}

// addCells writes cells of several types as text: one name may be a parameter here and a choice of columns there.
func addCells(t *table.Builder, name string, cells []any) {
	switch {
	case allAre[int64](cells):
		t.Ints(name, cellOr[int64](cells, table.Null))
	case allAre[float64](cells):
		t.Floats(name, cellOr(cells, math.NaN()))
	case allAre[bool](cells):
		t.Cells(name, arrow.FixedWidthTypes.Boolean, func(b array.Builder, row int) {
			if cells[row] == nil {
				b.AppendNull()
			} else {
				b.(*array.BooleanBuilder).Append(cells[row].(bool))
			}
		})
	default:
		t.Texts(name, func(row int) string {
			if cells[row] == nil {
				return ""
			}
			return fmt.Sprint(cells[row])
		})
	}
}

// concatKellyLists is nil if no member has that column, as a walk forward does not.
func (r *Result) concatKellyLists() (arrow.Array, error) {
	var runs []arrow.Array
	defer func() {
		for _, run := range runs {
			run.Release()
		}
	}()
	hasLists := false
	for begin, end := 0, 1; begin < r.rows; begin, end = end, end+1 {
		first := r.origins[begin]
		for end < r.rows && r.origins[end] == (origin{first.member, first.row + end - begin}) {
			end++
		}
		summary := r.members[first.member].summary
		if at := summary.Schema().FieldIndices(stats.KellyCapHistory); at != nil {
			runs = append(runs, array.NewSlice(summary.Column(at[0]), int64(first.row), int64(first.row+end-begin)))
			hasLists = true
		} else {
			runs = append(runs, nullLists(r.memory, end-begin))
		}
	}
	if !hasLists {
		return nil, nil
	}
	return array.Concatenate(runs, r.memory)
}
