package policy

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"fxt/core/fault"
	"fxt/core/internal/yamlfile"
	"fxt/core/policy/bytecode"
	"fxt/core/policy/strategy"
	"fxt/core/setting"
)

var kinds = []string{"leaf", "ensemble", "regime_switch", "portfolio", "target", "quote", "strategy"}

// FromValue reads a tree from decoded JSON or YAML, and checks all of it that
// does not depend on a Scope. A tree is a number, or one of
//
//	{leaf: horizon}
//	{ensemble: {children: [tree...], method: name}}
//	{regime_switch: {cases: {regime: tree...}, default: tree}}
//	{portfolio: {children: [tree...], weights: [number...], conflict: name}}
//	{target: expression}
//	{quote: {bid, ask, size, bid_size, ask_size, flatten_when, cooldown}}
//	{strategy: what Strategy.to_tree() in Python has there}
//
// A null field is an absent one.
func FromValue(v any) (*Policy, error) {
	var d decoder
	p, err := d.tree(v)
	if err != nil {
		return nil, refusal(err)
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	return p, nil
}

// ParseGrid reads a YAML list of trees, which may be empty.
func ParseGrid(yaml []byte) ([]*Policy, error) {
	return ParseGridWith(yaml, func(entry any) any { return entry })
}

// ParseGridWith lets each entry be replaced before it is read.
func ParseGridWith(yaml []byte, replace func(entry any) any) ([]*Policy, error) {
	value, err := yamlfile.Parse(yaml)
	if err != nil {
		return nil, fault.Setting.Errorf("policy grid: %w%s", err, quotingHint(yaml))
	}
	entries, ok := value.([]any)
	if !ok && value != nil {
		return nil, fault.Setting.Errorf(`a policy grid must be a list, with "- " before each policy`)
	}
	policies := make([]*Policy, len(entries))
	for i, entry := range entries {
		if policies[i], err = FromValue(replace(entry)); err != nil {
			return nil, fault.Setting.Errorf("policy grid, entry %d (counting from 0): %w%s", i, err, quotingHint(yaml))
		}
	}
	return policies, nil
}

// bareCall matches a call or an index in a {...} mapping, with no quotation mark before it on its line.
var bareCall = regexp.MustCompile(`\{[^"'#\n]*\w(\[|\([^)\n]*,)`)

func quotingHint(yaml []byte) string {
	if !bareCall.Match(yaml) {
		return ""
	}
	return "; inside {...}, put quotes around an expression that holds a comma or a square bracket"
}

// decoder counts nodes: each takes an instruction, so the count stops a tree
// that is huge, or holds itself, before it is built.
type decoder struct{ nodes int }

func (d *decoder) tree(v any) (*Policy, error) {
	if d.nodes++; d.nodes >= bytecode.MaxInstructions {
		return nil, errTooLong
	}
	entry, ok := mapping(v)
	if !ok {
		number, err := setting.ParseNumber("", v)
		if err != nil {
			return nil, fmt.Errorf("expected a number of lots or a policy such as {leaf: 0} or {target: expression}, not %s",
				shown(v))
		}
		return Lots(number), nil
	}
	if len(entry) == 1 {
		for kind, body := range entry {
			if !slices.Contains(kinds, kind) {
				return nil, notAmong("kind", kind, kinds)
			}
			p, err := d.ofKind(kind, body)
			return p, within(kind, err)
		}
	}
	return nil, fmt.Errorf("a policy has exactly one of the keys %s, but this has %.100s",
		strings.Join(kinds, ", "), fmt.Sprint(slices.Sorted(maps.Keys(entry))))
}

func (d *decoder) ofKind(kind string, body any) (*Policy, error) {
	switch kind {
	case "leaf":
		horizon, err := wholeNumber("the horizon", body)
		return Leaf(horizon), err
	case "target":
		source, err := expressionText(body)
		return Target(source), err
	case "strategy":
		s, err := strategy.FromValue(body)
		return &Policy{root: strategyRoot{s}}, err
	case "ensemble":
		return d.ensemble(body)
	case "portfolio":
		return d.portfolio(body)
	case "regime_switch":
		return d.regimeSwitch(body)
	}
	return decodeQuote(body)
}

func (d *decoder) ensemble(body any) (*Policy, error) {
	fields, err := fieldsOf(body, 2, "children", "method")
	if err != nil {
		return nil, err
	}
	children, err := listOf("children", fields["children"], d.tree)
	return Ensemble(children, fmt.Sprint(fields["method"])), err
}

func (d *decoder) portfolio(body any) (*Policy, error) {
	fields, err := fieldsOf(body, 2, "children", "weights", "conflict")
	if err != nil {
		return nil, err
	}
	children, err := listOf("children", fields["children"], d.tree)
	if err != nil {
		return nil, err
	}
	weights, err := listOf("weights", fields["weights"], func(v any) (float64, error) {
		return setting.ParseNumber("a weight", v)
	})
	conflict := "net"
	if fields["conflict"] != nil {
		conflict = fmt.Sprint(fields["conflict"])
	}
	return Portfolio(children, weights, conflict), err
}

func (d *decoder) regimeSwitch(body any) (*Policy, error) {
	fields, err := fieldsOf(body, 1, "cases", "default")
	if err != nil {
		return nil, err
	}
	given, ok := mapping(fields["cases"])
	if !ok {
		return nil, fmt.Errorf("cases must map regimes to policies, but is %s", shown(fields["cases"]))
	}
	cases := map[int]*Policy{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		regime, err := wholeNumber("a regime", key)
		if err == nil && cases[regime] != nil {
			err = fmt.Errorf("regime %d is given twice", regime)
		}
		if err != nil {
			return nil, within("cases", err)
		}
		if cases[regime], err = d.tree(given[key]); err != nil {
			return nil, within(item("cases", regime), err)
		}
	}
	var fallback *Policy
	if fields["default"] != nil {
		fallback, err = d.tree(fields["default"])
	}
	return RegimeSwitch(cases, fallback), within("default", err)
}

func decodeQuote(body any) (*Policy, error) {
	fields, err := fieldsOf(body, 2, quoteKeys[:]...)
	if err != nil {
		return nil, err
	}
	var q Quotes
	for i, field := range q.fields() {
		if v := fields[quoteKeys[i]]; v != nil {
			if *field, err = expressionText(v); err != nil {
				return nil, within(quoteKeys[i], err)
			}
		}
	}
	return Quote(q), nil
}

// mapping also takes the keys of any type that YAML libraries give.
func mapping(v any) (map[string]any, bool) {
	loose, ok := v.(map[any]any)
	if !ok {
		named, ok := v.(map[string]any)
		return named, ok
	}
	named := make(map[string]any, len(loose))
	for key, value := range loose {
		named[fmt.Sprint(key)] = value
	}
	return named, len(named) == len(loose)
}

// fieldsOf reads a mapping of known keys, of which the first few are required.
func fieldsOf(v any, required int, keys ...string) (map[string]any, error) {
	fields, ok := mapping(v)
	if !ok {
		return nil, fmt.Errorf("expected a mapping of %s, not %s", strings.Join(keys, ", "), shown(v))
	}
	var unknown []string
	for key := range fields {
		if !slices.Contains(keys, key) {
			unknown = append(unknown, key)
		}
	}
	if unknown != nil {
		return nil, notAmong("key", slices.Min(unknown), keys)
	}
	for _, key := range keys[:required] {
		if fields[key] == nil {
			return nil, fmt.Errorf("%s is missing", key)
		}
	}
	return fields, nil
}

func listOf[T any](name string, v any, read func(any) (T, error)) ([]T, error) {
	list, ok := v.([]any)
	if !ok {
		return nil, fmt.Errorf("%s must be a list, not %s", name, shown(v))
	}
	items := make([]T, len(list))
	for i := range list {
		var err error
		if items[i], err = read(list[i]); err != nil {
			return nil, within(item(name, i), err)
		}
	}
	return items, nil
}

func wholeNumber(what string, v any) (int, error) {
	number, err := setting.ParseNumber(what, v)
	if err != nil || !isIndex(number) {
		return 0, fmt.Errorf("%s must be a small whole number, not %s", what, shown(v))
	}
	return int(number), nil
}

func expressionText(v any) (string, error) {
	if text, ok := v.(string); ok {
		if strings.TrimSpace(text) == "" {
			return "", errors.New("the expression is empty")
		}
		return text, nil
	}
	number, err := setting.ParseNumber("", v)
	if err != nil {
		return "", fmt.Errorf("expected an expression or a finite number, not %s", shown(v))
	}
	return numberText(number), nil
}

func shown(v any) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case string:
		return fmt.Sprintf("%.60q", v)
	case []any:
		return "a list"
	case map[string]any, map[any]any:
		return "a mapping"
	}
	return fmt.Sprintf("%.60s", fmt.Sprint(v))
}
