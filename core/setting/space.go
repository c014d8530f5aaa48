package setting

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"fxt/core/fault"
	"fxt/core/internal/spelling"
	"fxt/core/parallel"
)

// PolicyAxis names the axis whose values are policies, which this package
// passes on unread.
const PolicyAxis = "policy"

var errTooMany = fault.Setting.Errorf("a call runs at most %s backtests; cut the grid into parts",
	grouped(MaxBacktests))

// Space is the checked settings of every backtest in a call. It makes a row
// when asked, so its size is that of the axes and not of their product. It is
// safe for concurrent use.
type Space struct {
	base       Values
	given      map[string]bool
	paramNames []string
	params     []float64
	dimensions []Dimension
	rows       int
	// dicts has the settings that are given by instrument, which only Of applies.
	dicts map[*Spec]map[string]any
}

// Dimension is a checked axis.
type Dimension struct {
	Name string
	// Type is Number for a parameter, and empty for the policy.
	Type Type
	// Values are int64, float64, bool or string, according to Type.
	Values []any
	// Choices are the axis's, and Chosen has each value's place among them.
	Choices []string
	Chosen  []int

	// stride is the number of consecutive rows that share a value.
	stride int
	// settings are the axis's own and those that follow it.
	settings []*Spec
	isParam  bool
	param    int
	// own is the setting of an axis that is one instrument's, which sets nothing until Of applies it.
	own        *Spec
	instrument string
}

// IsParam reports whether the axis is a parameter's.
func (d *Dimension) IsParam() bool { return d.isParam }

// Index returns the place in Values of a row's value.
func (d *Dimension) Index(row int) int { return row / d.stride % len(d.Values) }

// NewSpace checks a call's settings, parameters and grid. An axis overrides a
// setting or parameter of the same name, and may also be one of free: the
// names that the policies read and nothing else defines.
func NewSpace(settings, params map[string]any, grid Grid, free []string) (*Space, error) {
	s := &Space{given: map[string]bool{}}
	settings, err := s.takeDicts(settings)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if find(name) == nil {
			hint := spelling.Hint(name, names())
			if slices.Contains(free, name) {
				hint = "; a name that a policy reads goes in params or the grid"
			} else if plain, key, hasKey := SplitKey(name); hasKey && find(plain) != nil {
				hint = fmt.Sprintf("; outside a grid write a dict, as in %s={%.60q: ...}", plain, key)
			}
			return nil, fault.Setting.Errorf("there is no setting %.60q%s", name, hint)
		}
		s.given[name] = settings[name] != nil
	}
	for _, axis := range grid.Axes {
		s.given[axis.Name] = s.given[axis.Name] || !axis.IsParam
	}
	if err := s.setBase(settings); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		value, err := ParseNumber("the parameter "+name, params[name])
		if err != nil {
			return nil, err
		}
		s.paramNames, s.params = append(s.paramNames, name), append(s.params, value)
	}
	if err := s.setShape(grid); err != nil {
		return nil, err
	}
	for i, axis := range grid.Axes {
		if err := s.setDimension(&s.dimensions[i], axis, free); err != nil {
			return nil, err
		}
	}
	return s, cmp.Or(s.checkLots(), s.checkInterval())
}

func (s *Space) setBase(settings map[string]any) error {
	parsed := map[string]any{}
	for i := range table {
		spec := &table[i]
		value := settings[spec.Name]
		if value == nil && spec.Otherwise != "" {
			s.base.set(spec, nil)
			continue
		} else if value == nil {
			value = cmp.Or(spec.Default, parsed[spec.Follows])
		}
		var err error
		if parsed[spec.Name], err = spec.parse(value); err != nil {
			return err
		}
		s.base.set(spec, parsed[spec.Name])
	}
	return nil
}

// setShape counts the rows, before any time goes into reading the values.
func (s *Space) setShape(grid Grid) error {
	s.dimensions = make([]Dimension, len(grid.Axes))
	s.rows = int(s.base.Copies)
	seen := map[string]bool{}
	for i, axis := range slices.Backward(grid.Axes) {
		switch first := grid.Axes[0]; {
		case len(axis.Values) == 0:
			return fault.Setting.Errorf("the grid has no values for %.60q", axis.Name)
		case seen[axis.Name]:
			return fault.Setting.Errorf("the grid has %.60q twice", axis.Name)
		case grid.Rows && len(axis.Values) != len(first.Values):
			return fault.Setting.Errorf("the grid's table has %d rows of %.60q but %d of %.60q",
				len(first.Values), first.Name, len(axis.Values), axis.Name)
		}
		seen[axis.Name] = true
		if grid.Rows {
			s.rows = int(s.base.Copies)
		}
		s.dimensions[i] = Dimension{Name: axis.Name, stride: s.rows}
		if s.rows *= len(axis.Values); s.rows > MaxBacktests {
			return errTooMany
		}
	}
	return nil
}

func (s *Space) setDimension(d *Dimension, axis Axis, free []string) error {
	spec, param := find(axis.Name), slices.Index(s.paramNames, axis.Name)
	var parse func(value any) (any, error)
	if axis.IsParam {
		spec = nil
	}
	if name, instrument, hasKey := SplitKey(axis.Name); hasKey {
		d.own, d.instrument = find(name), instrument
	}
	switch {
	case d.own != nil && !d.own.ByInstrument:
		return errShared(d.own)
	case d.own != nil:
		d.Type, parse = d.own.Type, d.own.parse
	case axis.Choices != nil && (spec != nil || axis.Name == PolicyAxis):
		return fault.Setting.Errorf("the grid's %q could be the setting or the column; rename the column", axis.Name)
	case axis.Choices != nil:
		return d.choose(axis)
	case param >= 0 && (spec != nil || axis.Name == PolicyAxis):
		return fault.Setting.Errorf("the grid's %q could be the setting or the parameter; rename the parameter", axis.Name)
	case axis.Name == PolicyAxis:
		d.Values = axis.Values
		return nil
	case spec != nil && spec.Fixed:
		return fault.Setting.Errorf("%s is the same for a whole call, so it cannot be in the grid", spec.Name)
	case spec != nil:
		d.Type, d.settings, parse = spec.Type, s.withFollowers(spec), spec.parse
	case param >= 0 || slices.Contains(free, axis.Name):
		if param < 0 {
			param = len(s.params)
			s.paramNames, s.params = append(s.paramNames, axis.Name), append(s.params, 0)
		}
		d.Type, d.isParam, d.param = Number, true, param
		parse = func(value any) (any, error) {
			if truth, is := value.(bool); is { // for a strategy's switch
				return map[bool]float64{true: 1}[truth], nil
			}
			return ParseNumber(axis.Name, value)
		}
	default:
		plain, _, _ := SplitKey(axis.Name)
		if plain == "latency" {
			return fault.Setting.Errorf(`latency cannot be in the grid; did you mean "latency_ns"? For a table or the ` +
				"feed, sweep latency_scale, or make a call or a sweep's cell for each")
		}
		return fault.Setting.Errorf("the grid's %.60q is not a setting, a parameter or %q%s", axis.Name, PolicyAxis,
			spelling.Hint(plain, slices.Concat(names(), s.paramNames, free, []string{PolicyAxis})))
	}
	d.Values = make([]any, len(axis.Values))
	return parallel.Chunks(context.Background(), len(d.Values), func(begin, end int) (err error) {
		for i := begin; i < end; i++ {
			if d.Values[i], err = parse(axis.Values[i]); err != nil {
				return fault.Setting.Errorf("grid[%q][%d]: %w", axis.Name, i, err)
			}
		}
		return nil
	})
}

func (s *Space) withFollowers(leader *Spec) []*Spec {
	specs := []*Spec{leader}
	for i := range table {
		if table[i].Follows == leader.Name && !s.given[table[i].Name] {
			specs = append(specs, &table[i])
		}
	}
	return specs
}

// checkInterval refuses a decision_interval that was meant in another unit, or that leaves decision_stride unused.
// A product of the two may still hold some rows with both, where the interval wins.
func (s *Space) checkInterval() error {
	for _, taken := range s.Taken("decision_interval") {
		if interval := taken.(int64); TooShort(interval) {
			return fault.Setting.Errorf(`decision_interval is %d nanoseconds; for another unit write "%[1]dms" or "%[1]ds"`,
				interval)
		}
	}
	if !slices.Contains(s.Taken("decision_interval"), any(int64(0))) &&
		slices.ContainsFunc(s.Taken("decision_stride"), func(stride any) bool { return stride.(int64) > 1 }) {
		return fault.Setting.Errorf("a policy decides on a decision_stride or on a decision_interval; give only one")
	}
	return nil
}

// checkLots refuses a min_lots that no row can honour. A product of the two
// may still hold some such rows, where max_lots wins.
func (s *Space) checkLots() error {
	least, most := int64(math.MaxInt64), int64(0)
	for _, lots := range s.Taken("min_lots") {
		least = min(least, lots.(int64))
	}
	for _, lots := range s.Taken("max_lots") {
		most = max(most, lots.(int64))
	}
	if least > most && !s.varies(find("max_lots")) {
		return fault.Setting.Errorf("min_lots (%d) is above max_lots (%d); for a fixed size make them equal", least, most)
	}
	return nil
}

// Rows returns the number of backtests. A row's copies are consecutive.
func (s *Space) Rows() int { return s.rows }

// Base returns the settings that the grid starts from.
func (s *Space) Base() Values { return s.base }

// Given reports whether the caller chose a setting, directly or in the grid.
func (s *Space) Given(name string) bool { return s.given[name] }

// Taken returns the values that a setting has, unless it follows another.
func (s *Space) Taken(name string) []any {
	for _, d := range s.dimensions {
		if d.Name == name && !d.isParam {
			return d.Values
		}
	}
	return []any{s.base.Map()[name]}
}

// Params returns the names of the parameters, in the order that Row writes them.
func (s *Space) Params() []string { return s.paramNames }

// ParamValues returns those that one of Params has.
func (s *Space) ParamValues(name string) []float64 {
	for _, d := range s.dimensions {
		if d.Name == name && d.isParam {
			values := make([]float64, len(d.Values))
			for k, value := range d.Values {
				values[k] = value.(float64)
			}
			return values
		}
	}
	return []float64{s.params[slices.Index(s.paramNames, name)]}
}

// Dimensions returns the grid's axes, in order. They must not be changed.
func (s *Space) Dimensions() []Dimension { return s.dimensions }

// Row writes a backtest's settings to values, and its parameters to params
// unless that is nil.
func (s *Space) Row(row int, values *Values, params []float64) {
	*values = s.base
	copy(params, s.params)
	for i := range s.dimensions {
		d := &s.dimensions[i]
		value := d.Values[d.Index(row)]
		for _, spec := range d.settings {
			values.set(spec, value)
		}
		if d.isParam && params != nil {
			params[d.param] = value.(float64)
		}
	}
}
