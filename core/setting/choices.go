package setting

import (
	"fmt"
	"slices"
	"strings"

	"fxt/core/fault"
)

// choose reads an axis of columns. Its keys are numbers if all of them can be, and otherwise text.
func (d *Dimension) choose(axis Axis) error {
	d.Type, d.Choices = Number, axis.Choices
	if slices.ContainsFunc(axis.Choices, func(key string) bool { _, isNumber := toFloat(key); return !isNumber }) {
		d.Type = Text
	}
	read := func(value any) any {
		if number, isNumber := toFloat(value); isNumber && d.Type == Number {
			return number
		}
		return fmt.Sprint(value)
	}
	places := map[any]int{}
	for place, key := range axis.Choices {
		if _, twice := places[read(key)]; twice {
			return fault.Setting.Errorf("columns[%.60q] has the key %.60s twice", axis.Name, key)
		}
		places[read(key)] = place
	}
	for k, value := range axis.Values {
		place, known := places[read(value)]
		if !known {
			return fault.Setting.Errorf("grid[%q][%d] is %s, but that column's keys are %.200s", axis.Name, k, shown(value),
				strings.Join(axis.Choices, ", "))
		}
		d.Values, d.Chosen = append(d.Values, read(value)), append(d.Chosen, place)
	}
	return nil
}
