package setting

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fxt/core/fault"
	"fxt/core/internal/spelling"
)

// SplitKey reads a name such as "latency_ns[spot]" or "flow[2]".
func SplitKey(text string) (name, key string, hasKey bool) {
	if name, key, hasKey = strings.Cut(text, "["); !hasKey || !strings.HasSuffix(key, "]") {
		return text, "", false
	}
	return name, strings.TrimSuffix(key, "]"), true
}

// UnknownInstrument is the error for a name, in what, that is not among those of a call's datasets.
func UnknownInstrument(what, name string, known []string) error {
	if known == nil {
		return fault.Setting.Errorf("%s names the instrument %.60q, but the data is one dataset; pass a dict of them",
			what, name)
	}
	return fault.Setting.Errorf("%s names the instrument %.60q, which the data does not have%s", what, name,
		cmp.Or(spelling.Hint(name, known), fmt.Sprintf("; it has %.200s", strings.Join(known, ", "))))
}

func errShared(spec *Spec) error {
	return fault.Setting.Errorf("%s must be the same for every instrument; only fees, latencies, the queue model and "+
		"max_lots may differ", spec.Name)
}

// takeDicts reads the settings that are given by instrument, and returns the others.
func (s *Space) takeDicts(settings map[string]any) (shared map[string]any, err error) {
	shared, s.dicts = maps.Clone(settings), map[*Spec]map[string]any{}
	for i := range table {
		spec := &table[i]
		dict, isDict := settings[spec.Name].(map[string]any)
		switch {
		case !isDict:
			continue
		case !spec.ByInstrument:
			return nil, errShared(spec)
		case len(dict) == 0:
			return nil, fault.Setting.Errorf("%s is an empty dict", spec.Name)
		}
		delete(shared, spec.Name)
		s.dicts[spec] = maps.Clone(dict)
		for _, name := range slices.Sorted(maps.Keys(dict)) {
			if dict[name] == nil {
				continue
			} else if s.dicts[spec][name], err = spec.parse(dict[name]); err != nil {
				return nil, fmt.Errorf("instrument %.60q: %w", name, err)
			}
		}
	}
	return shared, nil
}

// varies reports whether instruments may have different values of a setting.
func (s *Space) varies(spec *Spec) bool {
	return s.dicts[spec] != nil || slices.ContainsFunc(s.dimensions, func(d Dimension) bool { return d.own == spec })
}

// Differs is varies for a setting by name, which may be following another.
func (s *Space) Differs(name string) bool {
	spec := find(name)
	return spec != nil && (s.varies(spec) || !s.given[name] && s.Differs(spec.Follows))
}

// VariesByInstrument reports whether any setting does.
func (s *Space) VariesByInstrument() bool {
	return len(s.dicts) > 0 || slices.ContainsFunc(s.dimensions, func(d Dimension) bool { return d.own != nil })
}

// CheckInstruments refuses settings for an instrument that is not among the names of a call's datasets, which are nil
// for a dataset alone.
func (s *Space) CheckInstruments(names []string) error {
	known := map[string]bool{}
	for _, name := range names {
		known[name] = true
	}
	for _, d := range s.dimensions {
		if d.own != nil && !known[d.instrument] {
			return UnknownInstrument("the grid's "+d.own.Name, d.instrument, names)
		}
	}
	for i := range table {
		spec, dict := &table[i], s.dicts[&table[i]]
		for _, name := range slices.Sorted(maps.Keys(dict)) {
			if !known[name] {
				return UnknownInstrument(spec.Name, name, names)
			}
		}
	}
	return nil
}

// CheckComplete refuses a dict that leaves out one of the instruments that run.
func (s *Space) CheckComplete(names []string) error {
	for i := range table {
		spec, dict := &table[i], s.dicts[&table[i]]
		if dict == nil || spec.Follows != "" || s.given[spec.Name] {
			continue
		}
		for _, name := range names {
			if _, has := dict[name]; !has && !s.given[spec.Name+"["+name+"]"] {
				return fault.Setting.Errorf("%s leaves out the instrument %.60q; give each a value, or None for the default",
					spec.Name, name)
			}
		}
	}
	return nil
}

// Of returns the same rows with one instrument's settings. Its own axes have their settings' plain names there.
func (s *Space) Of(instrument string) (*Space, error) {
	own := *s
	own.dicts, own.given, own.dimensions = nil, map[string]bool{}, slices.Clone(s.dimensions)
	settings := map[string]any{}
	for i := range table {
		spec := &table[i]
		if s.dicts[spec] != nil {
			settings[spec.Name] = s.dicts[spec][instrument]
		} else if s.given[spec.Name] {
			settings[spec.Name] = s.base.get(spec)
		}
		own.given[spec.Name] = s.given[spec.Name] || settings[spec.Name] != nil || s.given[spec.Name+"["+instrument+"]"]
	}
	if err := own.setBase(settings); err != nil {
		return nil, err
	}
	for i := range own.dimensions {
		switch d := &own.dimensions[i]; {
		case d.own != nil && d.instrument == instrument:
			d.Name, d.settings = d.own.Name, own.withFollowers(d.own)
		case d.settings != nil && s.given[d.Name+"["+instrument+"]"]:
			d.Name, d.settings = "", nil
		case d.settings != nil:
			d.settings = own.withFollowers(d.settings[0])
		}
		own.dimensions[i].own = nil
	}
	return &own, own.checkLots()
}
