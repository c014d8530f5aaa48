package sweep

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/unicode/norm"

	"fxt/core/fault"
	"fxt/core/internal/spelling"
	"fxt/core/internal/yamlfile"
	"fxt/core/setting"
)

// sweepFile turns the contents of a sweep file into a manifest.
type sweepFile struct {
	// dir is what paths are relative to.
	dir string
	// keys returns a mapping's keys in the order that they were written.
	keys func(grid map[string]any) []string
	// policyGrids and places spare many cells from reading one file, or listing one source, many times.
	policyGrids map[string][]any
	places      map[string]int
	// strategies are those of Options. onMissing, unless nil, is told of any other.
	strategies map[string]any
	onMissing  func(reference string)
	manifest
}

// readYAML reads no further than it takes to see that a file is too large.
func readYAML(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Data.Errorf("%w", err)
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, yamlfile.MaxBytes+1))
}

// read returns the manifest that the options describe.
func (o Options) read(onMissing func(string)) (_ manifest, err error) {
	f := &sweepFile{
		policyGrids: map[string][]any{}, places: map[string]int{}, strategies: o.Strategies, onMissing: onMissing,
	}
	defaults := NewOutput("")
	f.CurvePoints, f.MaxFolders = defaults.CurvePoints, defaults.MaxFolders
	if f.dir, err = filepath.Abs(filepath.Dir(o.File)); err != nil {
		return manifest{}, err
	}
	var contents any = o.Contents
	f.keys = func(grid map[string]any) []string {
		keys := slices.Sorted(maps.Keys(grid))
		slices.SortStableFunc(keys, func(a, b string) int { return slices.Index(o.Axes, a) - slices.Index(o.Axes, b) })
		return keys
	}
	if o.File != "" {
		text, err := readYAML(o.File)
		if err != nil {
			return manifest{}, err
		}
		if contents, f.keys, err = yamlfile.ParseAsWritten(text); err != nil {
			return manifest{}, err
		}
	}
	err = f.readContents(contents)
	return f.manifest, err
}

func (f *sweepFile) readContents(contents any) error {
	sections, ok := contents.(map[string]any)
	if !ok {
		return fault.Setting.Errorf("a sweep must be a mapping with base, cells or grid")
	}
	known := []string{"base", "cells", "grid"}
	for _, key := range slices.Sorted(maps.Keys(sections)) {
		if !slices.Contains(known, key) {
			return fault.Setting.Errorf("a sweep has base, cells and grid, but no %.60q%s", key, spelling.Hint(key, known))
		}
	}
	if err := f.readGrid(sections["grid"]); err != nil {
		return err
	}
	base, err := readOptions(sections["base"], baseKeys, nil)
	if err == nil {
		err = setFields(&f.limits, base)
	}
	if err != nil {
		return fmt.Errorf("base: %w", err)
	}
	entries, ok := sections["cells"].([]any)
	if !ok && sections["cells"] != nil {
		return fault.Setting.Errorf(`cells must be a list, with "- " before each cell`)
	}
	if len(entries) == 0 {
		return f.addCell("", base)
	}
	for i, entry := range entries {
		if err := f.readCell(i, entry, base); err != nil {
			return fmt.Errorf("cells[%d]: %w", i, err)
		}
	}
	return nil
}

func (f *sweepFile) readGrid(value any) error {
	grid, ok := value.(map[string]any)
	if !ok && value != nil {
		return fault.Setting.Errorf("grid must map settings to lists of values")
	}
	for _, key := range f.keys(grid) {
		stem, _, _ := setting.SplitKey(key)
		name := plainKey(stem)
		values, ok := grid[key].([]any)
		switch {
		case slices.Contains(inputKeys, name) && !slices.Contains(fieldNames[recordings](), name): // or a parameter's
			return fault.Setting.Errorf("%s cannot be in the grid; make a cell for each value", name)
		case !ok:
			return fault.Setting.Errorf("grid[%.60q] must be a list of values, such as [1, 2]", key)
		case name == setting.PolicyAxis:
			values = f.withStrategies(f.dir, values)
		case !slices.Contains(settingKeys, name):
			name = stem // a parameter's name is case-sensitive
		}
		f.Grid.Axes = append(f.Grid.Axes, setting.Axis{Name: name + key[len(stem):], Values: values})
	}
	return nil
}

func (f *sweepFile) readCell(index int, entry any, base map[string]any) error {
	own, err := readOptions(entry, cellKeys, base[setting.PolicyAxis])
	if err != nil {
		return err
	}
	for _, axis := range f.Grid.Axes {
		name, instrument, isOwn := setting.SplitKey(axis.Name)
		if byName, _ := own[name].(map[string]any); own[axis.Name] != nil || isOwn && byName[instrument] != nil {
			return fault.Setting.Errorf("%s is in the grid too, which would replace this value", axis.Name)
		}
	}
	name := numbered(index)
	if own["name"] != nil {
		if name, err = asText("name", own["name"]); err != nil {
			return err
		}
	}
	name = norm.NFC.String(name) // as editors on macOS may not
	if err := checkName(name); err != nil {
		return err
	}
	return f.addCell(name, inherit(base, own))
}

func (f *sweepFile) addCell(name string, options map[string]any) (err error) {
	c := cell{Name: name, Settings: map[string]any{}, Policy: f.withStrategy(f.dir, options[setting.PolicyAxis])}
	for _, key := range settingKeys {
		if options[key] != nil {
			c.Settings[key] = options[key]
		}
	}
	if c.Policies, err = f.policies(options["policy_grid"]); err != nil {
		return err
	}
	s, err := f.readSource(options)
	if err != nil {
		return err
	}
	c.Source = placeOf(&f.Sources, f.places, s)
	f.Cells = append(f.Cells, c)
	return nil
}

// placeOf returns a source's place in a list, adding it if it is new.
func placeOf(sources *[]source, places map[string]int, s source) int {
	key, _ := json.Marshal(s) // it holds only finite numbers and text
	place, known := places[string(key)]
	if !known {
		place = len(*sources)
		places[string(key)], *sources = place, append(*sources, s)
	}
	return place
}
