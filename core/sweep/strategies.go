package sweep

import (
	"fmt"
	"slices"
	"strings"
)

// MissingStrategies lists the references to Python code, such as "/work/file.py:Class", that the sweep has and
// Options.Strategies lacks. Any mistake in the sweep is left for New to report.
func (o Options) MissingStrategies() []string {
	missing := []string{}
	_, _ = o.read(func(reference string) { missing = append(missing, reference) })
	slices.Sort(missing)
	return slices.Compact(missing)
}

// withStrategy puts its tree in the place of a policy that names Python code, whose path starts at dir.
func (f *sweepFile) withStrategy(dir string, entry any) any {
	fields, _ := entry.(map[string]any)
	reference, isText := fields["strategy"].(string)
	if !isText || len(fields) > 1 {
		return entry
	}
	path, call, hasCall := strings.Cut(reference, ".py:")
	if !hasCall {
		reference = resolve(dir, path)
	} else { // the call may hold text that looks like a path
		reference = resolve(dir, path+".py") + ":" + call
	}
	if tree := f.strategies[reference]; tree != nil {
		return tree
	} else if f.onMissing == nil {
		return entry
	}
	f.onMissing(reference)
	return 0 // any policy lets the reading go on
}

func (f *sweepFile) withStrategies(dir string, entries []any) []any {
	entries = slices.Clone(entries)
	for k, entry := range entries {
		entries[k] = f.withStrategy(dir, entry)
	}
	return entries
}

// parameterHint follows the news of an unknown option, if the first of some policies that is given is a strategy.
func parameterHint(key string, policies ...any) string {
	at := slices.IndexFunc(policies, func(entry any) bool { return entry != nil })
	if fields, _ := policies[max(at, 0)].(map[string]any); fields["strategy"] == nil {
		return ""
	}
	return fmt.Sprintf(` (a strategy's parameter goes in the grid, or in brackets, as in "file.py:Class(%.60s=2)")`, key)
}
