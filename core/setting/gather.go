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
		candidates := ownColumns(spaces, spec)
		if !spec.Fixed && given.given[spec.Name] {
			plain := Dimension{Name: spec.Name, Type: spec.Type, settings: given.withFollowers(spec)}
			candidates = slices.Insert(candidates, 0, plain)
		}
		for _, column := range candidates {
			axis, value := first.originOf(&column)
			differs := func(s *Space) bool { a, v := s.originOf(&column); return a != axis || v != value }
			if first.axisNamed(column.Name) < 0 && slices.ContainsFunc(spaces, differs) {
				columns = append(columns, column)
			}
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

// ownColumns returns one for each instrument that any of the spaces gives its own value of a setting.
func ownColumns(spaces []*Space, spec *Spec) (columns []Dimension) {
	named := map[string]any{}
	for _, s := range spaces {
		maps.Copy(named, s.dicts[spec])
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		columns = append(columns, Dimension{Name: spec.Name + "[" + name + "]", Type: spec.Type, own: spec, instrument: name})
	}
	return columns
}

func (s *Space) axisNamed(name string) int {
	return slices.IndexFunc(s.dimensions, func(d Dimension) bool { return d.Name == name })
}

// several is the value of a setting that is given by instrument.
type several struct{}

// originOf is origin for a column of Varying.
func (s *Space) originOf(column *Dimension) (axis int, value any) {
	if column.isParam {
		return s.axisNamed(column.Name), nil
	} else if column.own != nil {
		own, _ := s.Of(column.instrument) // only limits can be wrong, and running finds those
		return own.origin(column.own)
	}
	if axis, value = s.origin(column.settings[0]); s.axisNamed(column.Name) < 0 && s.Differs(column.Name) {
		return -1, several{}
	}
	return axis, value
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
// Varying, and any others that come with a value for each pick. A column is blank where its setting is
// given by instrument, and if its instrument is not among the names.
func Gather(columns []Dimension, picks []Pick, names []string, blanks map[Type]any) *Space {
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
			case column.own != nil && !slices.Contains(names, column.instrument):
				axis, value = -1, blanks[column.Type]
			default:
				if axis, value = s.originOf(column); value == (several{}) {
					value = blanks[column.Type]
				}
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
