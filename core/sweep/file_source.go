package sweep

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"fxt/core/backtest"
	"fxt/core/fault"
	"fxt/core/feed"
	"fxt/core/synth"
)

// readSource reads the data and the signals of a cell.
func (f *sweepFile) readSource(options map[string]any) (s source, err error) {
	if err := checkAlternatives(options); err != nil {
		return s, err
	}
	entries, isNamed := f.namedEntries(options["data"])
	switch {
	case isNamed && options["instruments"] != nil:
		return s, fault.Setting.Errorf("instruments picks books from one source, but data names several; give each of " +
			"those its own instrument")
	case isNamed:
		return f.readNamed(entries, options)
	}
	if s, err = readDataset(options, f.dir); err != nil || options["instruments"] == nil {
		return s, err
	}
	return s, s.readInstruments(options["instruments"])
}

func checkAlternatives(options map[string]any) error {
	for _, pair := range alternatives {
		if options[pair[0]] != nil && options[pair[1]] != nil {
			return fault.Setting.Errorf("give %s or %s, not both", pair[0], pair[1])
		}
	}
	return nil
}

// namedEntries returns a mapping of datasets as the list that may also be written, in which each has its name.
func (f *sweepFile) namedEntries(data any) (entries []any, isNamed bool) {
	byName, isNamed := data.(map[string]any)
	if !isNamed {
		entries, _ = data.([]any)
		return entries, slices.ContainsFunc(entries, func(entry any) bool { _, is := entry.(map[string]any); return is })
	}
	for _, name := range f.keys(byName) {
		entry := map[string]any{"data": byName[name]}
		if options, hasOptions := byName[name].(map[string]any); hasOptions {
			entry = maps.Clone(options)
		}
		entry["name"], entries = name, append(entries, entry)
	}
	return entries, true
}

func (f *sweepFile) readNamed(entries []any, cell map[string]any) (s source, err error) {
	shared := maps.Clone(cell)
	delete(shared, "data")
	if s.signal, err = readSignal(shared, f.dir); err != nil {
		return s, err
	}
	for k, entry := range entries {
		fields, _ := entry.(map[string]any)
		if fields["name"] == nil {
			return s, fault.Setting.Errorf("data[%d] has no name; write each dataset as in {name: spot, data: PATH}", k)
		}
		name, err := asText("the name of a dataset", fields["name"])
		if err != nil {
			return s, err
		}
		own, err := f.readEntry(fields, shared)
		if err != nil {
			return s, ofDataset(name, err)
		}
		if s.add(name, own.origin); own.signal != s.signal {
			s.setSignal(name, own.signal)
		}
	}
	return s, backtest.CheckInstrumentNames(s.names())
}

func (f *sweepFile) readEntry(fields, shared map[string]any) (source, error) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if name := plainKey(key); slices.Contains(settingKeys, name) {
			return source{}, fault.Setting.Errorf("%s is a setting; give it beside data, as in %[1]s: {%.60q: ...}",
				name, fmt.Sprint(fields["name"]))
		}
	}
	own, err := readOptions(fields, append(slices.Clip(datasetKeys), "name"), nil)
	if err == nil {
		err = checkAlternatives(own)
	}
	if err != nil {
		return source{}, err
	}
	return readDataset(inherit(shared, own), f.dir)
}

// readInstruments turns one dataset into several books of its files.
func (o *origin) readInstruments(value any) error {
	list, isList := value.([]any)
	if o.Synthetic != nil {
		return fault.Setting.Errorf("a synthetic market is one instrument; name several, as in " +
			"data: {a: {synthetic: {events: N, seed: 1}}, b: ...}")
	} else if o.AllInstruments = value == "all"; o.AllInstruments {
		return nil
	} else if !isList || len(list) == 0 {
		return fault.Setting.Errorf("instruments must be a list of names, such as [ESH4, NQH4], or all")
	}
	load := o.Load
	for _, entry := range list {
		name, err := asText("each of instruments", entry)
		if err != nil {
			return err
		}
		load.Instrument = name
		o.add(name, origin{Load: load})
	}
	o.Load = feed.Options{}
	return backtest.CheckInstrumentNames(o.names())
}

func readSignal(options map[string]any, dir string) (s signal, err error) {
	for _, key := range append(fieldNames[recordings](), "alphas", "checkpoint") {
		if _, byName := options[key].(map[string]any); byName {
			return s, fault.Setting.Errorf("%s is one path; an instrument's own goes with its data, as in "+
				"data: {spot: {data: PATH, %[1]s: PATH}}", key)
		}
	}
	err = errors.Join(setFields(&s, options), setFields(&s.recordings, options))
	s.recordings = s.from(dir)
	if s.Checkpoint = resolve(dir, s.Checkpoint); strings.EqualFold(s.Alphas, imbalance) {
		s.Alphas = imbalance
	} else {
		s.Alphas = resolve(dir, s.Alphas)
	}
	return s, err
}

// readDataset reads the options of one dataset and its signal.
func readDataset(options map[string]any, dir string) (s source, err error) {
	s.signal, err = readSignal(options, dir)
	if err := errors.Join(setFields(&s.Load, options), err); err != nil {
		return s, err
	}
	s.Load.CacheDir = resolve(dir, s.Load.CacheDir)
	if options["synthetic"] != nil {
		return s, s.readSynthetic(options["synthetic"])
	}
	paths, isList := options["data"].([]any)
	if !isList && options["data"] != nil {
		paths = []any{options["data"]}
	}
	if len(paths) == 0 {
		return s, fault.Setting.Errorf("there is no data; give data: PATH, or synthetic: {events: N}")
	}
	for _, value := range paths {
		path, err := asText("data", value)
		if err != nil {
			return s, err
		}
		s.Data = append(s.Data, resolveGlob(dir, path))
	}
	return s, nil
}

func (s *source) readSynthetic(value any) error {
	s.Load.CacheDir = ""
	if !reflect.ValueOf(s.Load).IsZero() {
		return fault.Setting.Errorf("the options that read files, such as max_events, do not apply to a synthetic market")
	}
	s.Synthetic = &synth.Options{Days: 5, Edge: 1}
	options, err := readOptions(value, fieldNames[synth.Options](), nil)
	if err == nil {
		err = setFields(s.Synthetic, options)
	}
	if err != nil {
		return fmt.Errorf("synthetic: %w", err)
	}
	return nil
}
