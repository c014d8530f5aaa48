package backtest

import (
	"context"
	"maps"
	"math"
	"slices"

	"fxt/core/backtest/input"
	"fxt/core/fault"
	"fxt/core/setting"
)

// columnAxis is a column of which each row reads one of several, as an axis of the grid says.
type columnAxis struct {
	*setting.Dimension
	// column is its place in the policies' scope, and places has the job's column for each of its choices.
	column int
	places []uint16
}

// allColumns returns the columns that any instrument has. A later one's takes the place of an earlier one's.
func allColumns(instruments []Instrument) map[string]Input {
	all := map[string]Input{}
	for _, one := range instruments {
		maps.Copy(all, one.Columns)
	}
	return all
}

func columnNames(inputs map[string]Input) (names []string) {
	for input := range inputs {
		name, _, _ := setting.SplitKey(input)
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// offerColumns gives each axis that chooses among columns their keys.
func offerColumns(grid setting.Grid, inputs map[string]Input) error {
	for _, input := range slices.Sorted(maps.Keys(inputs)) {
		name, key, isChoice := setting.SplitKey(input)
		axis := slices.IndexFunc(grid.Axes, func(a setting.Axis) bool { return a.Name == name })
		switch _, isAlone := inputs[name]; {
		case !isChoice:
		case isAlone:
			return fault.Setting.Errorf("the column %.60q is given both alone and as one of several", name)
		case axis < 0:
			return fault.Setting.Errorf("columns[%.60q] holds several columns, so the grid must list their keys under "+
				"that name; a table of timed rows needs available_at", name)
		default:
			grid.Axes[axis].Choices = append(slices.Clip(grid.Axes[axis].Choices), key)
		}
	}
	return nil
}

const (
	// mostTimedChoices is how many columns have a bit of their own in program.InputBit.
	mostTimedChoices = 63
	mostColumnSets   = 1 << 18
)

// readColumns checks the columns of a scope, and gives the job the first so many. Further choices come after those.
func (c *call) readColumns(
	ctx context.Context, inputs map[string]Input, names []string, needed int,
) (timed []*input.TimedRows, _ error) {
	c.columnsRead = needed
	c.job.Columns, timed = make([][]float64, needed), make([]*input.TimedRows, needed)
	for column, name := range names {
		own := []string{name}
		at := slices.IndexFunc(c.space.Dimensions(), func(d setting.Dimension) bool { return d.Name == name })
		if at >= 0 && c.space.Dimensions()[at].Choices != nil {
			own = nil
			for _, key := range c.space.Dimensions()[at].Choices {
				own = append(own, name+"["+key+"]")
			}
		}
		var places []uint16
		for k, choice := range own {
			values, rows, err := input.Column(ctx, c.job.Data, name, choice, inputs)
			switch {
			case err != nil:
				return nil, err
			case column >= needed:
			case values == nil && !c.isJoint():
				return nil, fault.Setting.Errorf("a policy reads the column %.60q, but it is given only for other instruments",
					choice)
			case k == 0:
				c.job.Columns[column], timed[column], places = values, rows, []uint16{uint16(column)}
			default:
				places = append(places, uint16(len(c.job.Columns)))
				c.job.Columns, timed = append(c.job.Columns, values), append(timed, rows)
			}
		}
		if len(places) > 1 {
			c.columnAxes = append(c.columnAxes, columnAxis{&c.space.Dimensions()[at], column, places})
		}
		if len(c.job.Columns) > math.MaxUint16 || c.columnSets() > mostColumnSets {
			return nil, fault.Setting.Errorf("the grid chooses among too many columns; cut it into parts")
		}
	}
	isTimed := func(rows *input.TimedRows) bool { return rows != nil }
	if c.columnAxes != nil && slices.ContainsFunc(timed[min(len(timed), mostTimedChoices-1):], isTimed) {
		return nil, fault.Setting.Errorf("a grid of timed columns reads at most %d columns; cut it into parts",
			mostTimedChoices-1)
	}
	return timed, nil
}

// columnSets counts the ways to choose one column on each axis.
func (c *call) columnSets() int {
	sets := 1
	for _, axis := range c.columnAxes {
		sets *= len(axis.places)
	}
	return sets
}

// columnSetOf numbers a row's way, first axis slowest.
func (c *call) columnSetOf(row int) (set int) {
	for _, axis := range c.columnAxes {
		set = set*len(axis.places) + axis.Chosen[axis.Index(c.gridRow(row))]
	}
	return set
}

// columnsOfSet is program.Policy.Columns.
func (c *call) columnsOfSet(set int) []uint16 {
	if c.columnAxes == nil {
		return nil
	}
	columns := make([]uint16, c.columnsRead)
	for k := range columns {
		columns[k] = uint16(k)
	}
	for _, axis := range slices.Backward(c.columnAxes) {
		columns[axis.column], set = axis.places[set%len(axis.places)], set/len(axis.places)
	}
	return columns
}
