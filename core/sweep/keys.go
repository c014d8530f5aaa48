package sweep

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fxt/core/fault"
	"fxt/core/feed"
	"fxt/core/internal/spelling"
	"fxt/core/policy"
	"fxt/core/setting"
)

// The keys of base and of a cell.
var (
	settingKeys = settingNames()
	datasetKeys = slices.Concat(fieldNames[feed.Options](), fieldNames[recordings](),
		[]string{"data", "synthetic", "alphas", "checkpoint"})
	inputKeys = slices.Concat(datasetKeys, []string{"instruments", "policy_grid"})
	baseKeys  = slices.Concat(settingKeys, inputKeys, fieldNames[limits](), []string{setting.PolicyAxis})
	cellKeys  = slices.Concat(settingKeys, inputKeys, []string{"name", setting.PolicyAxis})
	// Of each pair only one is given, and a cell's choice replaces the base's.
	alternatives = [][2]string{
		{"data", "synthetic"}, {"instrument", "instruments"}, {"alphas", "checkpoint"}, {setting.PolicyAxis, "policy_grid"},
	}
)

// inherit returns the options of a base, with those that a cell or a dataset has of its own.
func inherit(base, own map[string]any) map[string]any {
	options := maps.Clone(base)
	for _, pair := range alternatives {
		if own[pair[0]] != nil || own[pair[1]] != nil {
			delete(options, pair[0])
			delete(options, pair[1])
		}
	}
	maps.Copy(options, own)
	return options
}

func settingNames() (names []string) {
	for _, spec := range setting.Table() {
		names = append(names, spec.Name)
	}
	return names
}

func fieldNames[T any]() (names []string) {
	for field := range reflect.TypeFor[T]().Fields() {
		names = append(names, jsonName(field))
	}
	return names
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

// plainKey lets a key be spelt as its flag is.
func plainKey(key string) string {
	if key = strings.ReplaceAll(key, "-", "_"); key == "predecoded_dir" {
		return "cache_dir"
	}
	return key
}

// readOptions returns a mapping of known keys. Its policy is the inherited one, unless it has its own.
func readOptions(value any, known []string, inherited any) (map[string]any, error) {
	written, ok := value.(map[string]any)
	if !ok && value != nil {
		return nil, fault.Setting.Errorf("a mapping of options is needed, such as {max_lots: 2}")
	}
	options := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(written)) {
		name := plainKey(key)
		if _, twice := options[name]; twice {
			return nil, fault.Setting.Errorf("%s is given twice", name)
		}
		if !slices.Contains(known, name) {
			return nil, fault.Setting.Errorf("there is no option %.60q here%s%s", key, spelling.Hint(name, known),
				parameterHint(key, written[setting.PolicyAxis], inherited))
		}
		options[name] = written[key]
	}
	return options, nil
}

// setFields sets those fields of a struct that options names, reading numbers as settings are read.
func setFields(target any, options map[string]any) error {
	for field, place := range reflect.ValueOf(target).Elem().Fields() {
		if name := jsonName(field); options[name] != nil {
			if err := setField(name, place, options[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

func setField(name string, place reflect.Value, value any) error {
	switch place.Kind() {
	case reflect.Pointer:
		place.Set(reflect.New(place.Type().Elem()))
		return setField(name, place.Elem(), value)
	case reflect.String:
		text, err := asText(name, value)
		place.SetString(text)
		return err
	case reflect.Float64:
		number, err := setting.ParseNumber(name, value)
		place.SetFloat(number)
		return err
	case reflect.Bool:
		truth, known := truths[strings.ToLower(fmt.Sprint(value))]
		if place.SetBool(truth); !known {
			return fault.Setting.Errorf("%s must be true or false, not %.60q", name, fmt.Sprint(value))
		}
		return nil
	case reflect.Map:
		pairs, err := asPairs(name, value)
		place.Set(reflect.ValueOf(pairs))
		return err
	default:
		number, err := asInteger(name, value)
		place.SetInt(number)
		return err
	}
}

var truths = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func asText(name string, value any) (string, error) {
	switch value.(type) {
	case string, json.Number:
		return fmt.Sprint(value), nil
	}
	return "", fault.Setting.Errorf("%s must be text; put it in quotes", name)
}

func asInteger(name string, value any) (int64, error) {
	if exact, err := strconv.ParseInt(fmt.Sprint(value), 10, 64); err == nil {
		return exact, nil
	}
	number, err := setting.ParseNumber(name, value)
	if err != nil || number != math.Trunc(number) || math.Abs(number) >= 1<<63 {
		return 0, fault.Setting.Errorf("%s must be a whole number, not %.60q", name, fmt.Sprint(value))
	}
	return int64(number), nil
}

func asPairs(name string, value any) (pairs map[string]string, err error) {
	written, ok := value.(map[string]any)
	if !ok {
		return nil, fault.Setting.Errorf("%s must be a mapping, such as {time: ts_event}", name)
	}
	pairs = map[string]string{}
	for key := range written {
		if pairs[key], err = asText("each value of "+name, written[key]); err != nil {
			return nil, err
		}
	}
	return pairs, nil
}

// resolve returns the absolute form of a path that was written in a file in dir.
func resolve(dir, path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path+"/", "~/") {
		return home + path[1:]
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil && strings.Contains(path, "..") {
		dir = resolved // Join would step back over a link's name, where the system steps out of its target
	}
	return filepath.Join(dir, path)
}

var globCharacter = regexp.MustCompile(`[*?\[\]{}\\]`)

// resolveGlob keeps a folder named like "runs [old]" from becoming part of a pattern.
func resolveGlob(dir, pattern string) string {
	path := resolve(dir, pattern)
	if _, err := os.Stat(path); err == nil || !globCharacter.MatchString(pattern) {
		return path
	}
	return resolve(globCharacter.ReplaceAllString(dir, `\$0`), pattern)
}

// policies reads a policy grid that is written in place, or else named by its path.
func (f *sweepFile) policies(value any) ([]any, error) {
	if list, isList := value.([]any); isList || value == nil {
		return f.withStrategies(f.dir, list), nil
	}
	path, err := asText("policy_grid", value)
	if known, wasRead := f.policyGrids[path]; err != nil || wasRead {
		return known, err
	}
	text, err := readYAML(resolve(f.dir, path))
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(resolve(f.dir, path))
	trees, err := policy.ParseGridWith(text, func(entry any) any { return f.withStrategy(dir, entry) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	list := make([]any, len(trees))
	for i, tree := range trees {
		list[i] = tree
	}
	f.policyGrids[path] = list
	return list, nil
}
