package strategy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"fxt/core/policy/program"
)

// Version is that of the tree. Run folders hold trees, so a later fxt must read every earlier one.
const Version = 1

// Strategy is a class and the values of its parameters, as Strategy.to_tree() in Python gives them.
type Strategy struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	// Params are the defaults, and Whole names those that are annotated as int or bool.
	Params map[string]Number `json:"params"`
	Whole  []string          `json:"whole"`
	// Required names those without a default, which the call must give.
	Required []string `json:"required"`
	Source
	// Host is program.Policy.Host. With one, the tree has only the names of the methods.
	Host int64 `json:"host,omitempty"`
	// Names are then the texts in its code, any of which may name an instrument.
	Names []string `json:"names,omitempty"`
	// Unhosted may then have the tree that it would otherwise have, which tells whose timed rows it decides at.
	Unhosted *Source `json:"unhosted,omitempty"`
	// Actions is nil unless it is an agent.
	Actions *Actions `json:"actions,omitempty"`

	onlyShows bool
}

// Source is a class's tree, and the lines that it quotes.
type Source struct {
	// Code is the tree, as JSON.
	Code  string         `json:"code"`
	Lines []program.Line `json:"lines"`
}

const mostParams = 2048

// Number may be infinite or NaN, which JSON has as text.
type Number float64

// UnmarshalJSON reads a number, or text that is one.
func (n *Number) UnmarshalJSON(text []byte) error {
	number, err := strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	*n = Number(number)
	return err
}

// MarshalJSON writes what UnmarshalJSON reads.
func (n Number) MarshalJSON() ([]byte, error) {
	if math.IsNaN(float64(n)) || math.IsInf(float64(n), 0) {
		return json.Marshal(n.String())
	}
	return json.Marshal(float64(n))
}

func (n Number) String() string {
	return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(float64(n), 'g', -1, 64), "+"))
}

// FromValue reads a strategy from decoded JSON, and checks the form of its tree.
func FromValue(v any) (*Strategy, error) {
	if reference, isText := v.(string); isText {
		return nil, fmt.Errorf("%.100q names Python code, which only fxt.sweep and the command line load; "+
			"give the strategy itself, or its to_tree()", reference)
	}
	encoded, err := json.Marshal(v)
	decoder, s := json.NewDecoder(bytes.NewReader(encoded)), &Strategy{}
	decoder.DisallowUnknownFields()
	const usage = `a strategy is "file.py:Class", or what its to_tree() returns`
	switch err = cmp.Or(err, decoder.Decode(s)); {
	case s.Version > Version:
		return nil, fmt.Errorf("its tree has version %d, and this fxt reads up to %d; upgrade fxt", s.Version, Version)
	case err != nil:
		return nil, fmt.Errorf("%s: %.200s", usage, err.Error())
	case s.Version < 1:
		return nil, errors.New(usage)
	case len(s.Params) > mostParams:
		return nil, fmt.Errorf("%.60s has more than %d parameters; keep weights in an array", s.Name, mostParams)
	case s.Actions != nil && s.Host != 0:
		return nil, errors.New("an agent is always compiled")
	case s.Actions != nil:
		err = s.Actions.check()
	}
	if err == nil {
		_, err = parse(s.Code, len(s.Lines))
	}
	return s, err
}

// String is as it is written in Python.
func (s *Strategy) String() string {
	var params []string
	for _, name := range sortedNames(s.Params) {
		params = append(params, name+"="+s.Params[name].String())
	}
	return s.Name + "(" + strings.Join(params, ", ") + ")"
}

// With returns the strategy with those of some values that are its parameters'.
func (s *Strategy) With(values map[string]float64) *Strategy {
	changed := *s
	changed.Params = maps.Clone(s.Params)
	for name := range s.Params {
		if value, given := values[name]; given {
			changed.Params[name] = Number(value)
		}
	}
	return &changed
}

// Unplaced returns the strategy without its lines. The tree refers to them, and would tell how a statement is wrapped.
func (s *Strategy) Unplaced() *Strategy {
	var globals []any
	_ = json.Unmarshal([]byte(s.Code), &globals) // FromValue has checked it
	var unplace func([]any)
	unplace = func(all []any) {
		for _, one := range all {
			if fields, _ := one.([]any); len(fields) >= 3 {
				fields[1] = -1
				unplace(fields[3:])
			}
		}
	}
	unplace(globals)
	code, _ := json.Marshal(globals) // it came from JSON
	moved := *s
	moved.Code, moved.Lines = string(code), nil
	return &moved
}

// ParamNames lists the parameters.
func (s *Strategy) ParamNames() []string { return sortedNames(s.Params) }

// Texts lists the text in its code, which includes the name of each column that it reads.
func (s *Strategy) Texts() (texts []string) {
	globals, _ := parse(s.Code, len(s.Lines)) // FromValue reports the error
	var visit func([]*syntax)
	visit = func(all []*syntax) {
		for _, one := range all {
			if visit(one.children); one.kind == "text" {
				texts = append(texts, one.text)
			}
		}
	}
	visit(globals)
	return texts
}

// HasMember reports whether the code uses an attribute of the class that is no parameter.
func (s *Strategy) HasMember(name string) bool {
	globals, err := parse(s.Code, len(s.Lines))
	return err == nil && globals[0].members[name] != nil
}

// Scope says what a strategy may read.
type Scope struct {
	Horizons        int
	Columns, Params []string
	// Instruments are the names of the call's datasets, if they have any.
	Instruments []string
	// Values returns those that one of Params has in the rows.
	Values func(param string) []float64
}

func (s *Strategy) rangeIn(scope Scope, param string) program.Range {
	values := s.valuesIn(scope, param)
	return program.Range{Low: slices.Min(values), High: slices.Max(values)}
}

func (s *Strategy) valuesIn(scope Scope, param string) []float64 {
	if slices.Contains(scope.Params, param) {
		return scope.Values(param)
	}
	return []float64{float64(s.Params[param])}
}

// Compiled is a strategy that can be run.
type Compiled struct {
	program.Policy
	// ReadsHours says which of its instruments' opens and closes must be known.
	ReadsHours [program.MaxInstruments]bool
	// Warnings quote the lines that are probably mistakes.
	Warnings []string
	read     map[string]bool
	lost     []string
}

// Lost names a number in self that stays NaN through any day that starts without one instrument's book, or is "".
func (c *Compiled) Lost(instrument int) string {
	if instrument >= len(c.lost) {
		return ""
	}
	return c.lost[instrument]
}

// Reads reports whether the code may read a parameter.
func (c *Compiled) Reads(param string) bool { return c.read[param] }

type compiled struct {
	*program.Program
	consulted  map[string]program.Range
	readsHours [program.MaxInstruments]bool
	read       map[string]bool
	doubts     []doubt
	lost       []string
}

// Cache shares a program among strategies that differ only in their parameters. It is safe for concurrent use.
type Cache struct{ classes sync.Map }

// variants are the programs of one class in one scope. They differ in how long its loops and lists are.
type variants struct {
	sync.Mutex
	all []*compiled
}

// Compile returns an error that quotes the line at fault.
func (c *Cache) Compile(s *Strategy, scope Scope) (*Compiled, error) {
	for _, name := range s.Required {
		if !slices.Contains(scope.Params, name) {
			return nil, fmt.Errorf("%.60s.%.60s has no value; give it a default, or put it in the call or the grid",
				s.Name, name)
		}
	}
	isFraction := func(x float64) bool { return x != math.Trunc(x) || math.IsInf(x, 0) }
	for _, name := range s.Whole {
		values := s.valuesIn(scope, name)
		if at := slices.IndexFunc(values, isFraction); at >= 0 {
			return nil, fmt.Errorf("%.60s.%.60s is a whole number, so it cannot be %v; annotate it as float",
				s.Name, name, values[at])
		}
	}
	key := fmt.Sprintf("%q %d %t %q %d %q %q %q %q %v", s.Code, len(s.Lines), s.Host != 0, s.ParamNames(), scope.Horizons,
		scope.Columns, scope.Params, scope.Instruments, s.Names, s.Actions)
	entry, _ := c.classes.LoadOrStore(key, &variants{})
	found, err := entry.(*variants).find(s, scope)
	if err != nil {
		return nil, err
	}
	warnings, err := s.judge(found.doubts, scope)
	if err != nil {
		return nil, err
	}
	policy := program.Policy{Program: found.Program, Lines: s.Lines, Host: s.Host}
	for _, name := range s.ParamNames() {
		policy.Constants = append(policy.Constants, float64(s.Params[name]))
	}
	for h := range policy.Horizons {
		policy.Horizons[h] = uint8(h)
	}
	policy.Unread = c.unreadInputs(s, scope, found.Program)
	return &Compiled{policy, found.readsHours, warnings, found.read, found.lost}, nil
}

func (v *variants) find(s *Strategy, scope Scope) (*compiled, error) {
	v.Lock()
	defer v.Unlock()
	suits := func(p *compiled) bool {
		differs := func(name string) bool { return p.consulted[name] != s.rangeIn(scope, name) }
		return !slices.ContainsFunc(sortedNames(p.consulted), differs)
	}
	if at := slices.IndexFunc(v.all, suits); at >= 0 {
		return v.all[at], nil
	}
	globals, err := parse(s.Code, len(s.Lines))
	if err != nil {
		return nil, err
	}
	made, err := s.compile(scope, globals)
	if err == nil {
		v.all = append(v.all, made)
	}
	return made, err
}
