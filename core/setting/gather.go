package setting

import (
	"maps"
	"slices"
)

// Varying returns, without their values, the dimensions of a table that holds
// every row of some spaces with one grid: the settings on which they disagree,
// then the grid's axes.
func Varying(spaces []*Space) []Dimension {
	first := spaces[0]
	given := &Space{given: map[string]bool{}}
	for _, s := range spaces {
		for name, isGiven := range s.given {
			given.given[name] = given.given[name] || isGiven
		}
	}
	var columns []Dimension
	for i := range table {
		spec := &table[i]
		isAxis := slices.ContainsFunc(first.dimensions, func(d Dimension) bool { return d.Name == spec.Name })
		if spec.Fixed || isAxis || !given.given[spec.Name] {
			continue
		}
		axis, value := first.origin(spec)
		if slices.ContainsFunc(spaces, func(s *Space) bool { a, v := s.origin(spec); return a != axis || v != value }) {
			columns = append(columns, Dimension{Name: spec.Name, Type: spec.Type, settings: given.withFollowers(spec)})
		}
	}
	for _, d := range first.dimensions {
		if d.Values = nil; d.settings != nil {
			d.settings = given.withFollowers(d.settings[0])
		}
		columns = append(columns, d)
	}
	return columns
}

// origin returns the place of the axis that sets a setting, or else -1 and its one value.
func (s *Space) origin(spec *Spec) (axis int, value any) {
	axis = slices.IndexFunc(s.dimensions, func(d Dimension) bool { return slices.Contains(d.settings, spec) })
	if axis >= 0 {
		return axis, nil
	}
	return -1, s.base.get(spec)
}

// Pick is one row of a space.
type Pick struct {
	Space *Space
	Row   int
}

// Gather returns a space whose rows are the picks. Its columns are those of
// Varying, and any others that come with a value for each pick.
func Gather(columns []Dimension, picks []Pick) *Space {
	gathered := *picks[0].Space
	gathered.rows, gathered.base.Copies, gathered.dimensions = len(picks), 1, slices.Clone(columns)
	for c := range gathered.dimensions {
		column := &gathered.dimensions[c]
		if column.stride = 1; column.Values != nil {
			continue
		}
		column.Values = make([]any, len(picks))
		var axis int
		var value any
		for i, pick := range picks {
			switch s := pick.Space; {
			case i > 0 && s == picks[i-1].Space:
			case column.isParam:
				axis = slices.IndexFunc(s.dimensions, func(d Dimension) bool { return d.Name == column.Name })
			default:
				axis, value = s.origin(column.settings[0])
			}
			if axis >= 0 {
				d := &pick.Space.dimensions[axis]
				value = d.Values[d.Index(pick.Row)]
			}
			column.Values[i] = value
		}
	}
	return &gathered
}

// Arguments returns what NewSpace takes to make this space again, with every
// value in the one form that it is read into.
func (s *Space) Arguments() (settings, params map[string]any, grid Grid) {
	settings, params = map[string]any{}, map[string]any{}
	for i := range table {
		if s.given[table[i].Name] {
			settings[table[i].Name] = s.base.get(&table[i])
		}
	}
	for spec, dict := range s.dicts {
		settings[spec.Name] = maps.Clone(dict)
	}
	for i, name := range s.paramNames {
		params[name] = s.params[i]
	}
	for i, d := range s.dimensions {
		if !d.isParam {
			delete(settings, d.Name)
		}
		grid.Axes = append(grid.Axes, Axis{Name: d.Name, Values: d.Values, Choices: d.Choices})
		grid.Rows = grid.Rows || i > 0 && len(d.Values) > 1 && d.stride == s.dimensions[0].stride
	}
	return settings, params, grid
}
