package strategy

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"fxt/core/policy/program"
)

// MaxState is the most numbers that a strategy keeps between calls of its methods.
const MaxState = 512

// shape is what an attribute of self holds between calls: a number, a constant, or a tuple, list or instance of shapes.
type shape struct {
	// name is as in Python, such as "sizes[2]" or "trend.value".
	name     string
	number   node
	constant value
	// kind describes it, and keys are an instance's.
	kind  string
	class *syntax
	keys  []string
	parts []*shape
}

// state is how the attributes of self are kept.
type state struct {
	// known has those that are certainly set, by the methods compiled so far.
	known map[string]*shape
	// slots names each VarState.
	slots []string
	// fixed has the numbers that never change once they are set, and so need no slot.
	fixed map[string]node
	// setAt has the line that last set each attribute.
	setAt map[string]int
	// temporary lists the slots of numbers that are set in a decision, and kept only to be shown.
	temporary []int
}

// shapeOf refuses a list that can be reached in two ways, as it would come back as two.
func (c *compiler) shapeOf(name string, v value, reached map[ref]string) *shape {
	c.spend(1 + len(name)/32)
	s := &shape{name: name, kind: c.describe(v)}
	var items []value
	switch typed := v.(type) {
	case node:
		s.number = typed
	case *choice:
		c.spend(len(reached) / 8)
		other := maps.Clone(reached)
		yes, no := c.shapeOf(name, typed.yes, reached), c.shapeOf(name, typed.no, other)
		maps.Copy(reached, other)
		c.pair(yes, no, func(a, b *shape) { a.number = typed.condition.Select(a.number, b.number) })
		return yes
	case ref:
		if first, twice := reached[typed]; twice {
			c.fail("self.%.60s is the same object as %.60s; make each anew, as in [[0.0] * 3 for _ in range(2)]", name, first)
		}
		reached[typed] = "self." + name
		o := c.now.heap[typed]
		s.class, s.keys, items = o.class, sortedNames(o.fields), o.items
		for _, key := range s.keys {
			if c.mayBeUnset(o.fields[key]) {
				c.fail("self.%.60s.%.60s is not always set; give it a value in __init__", name, key)
			}
			s.parts = append(s.parts, c.shapeOf(name+"."+key, o.fields[key], reached))
		}
	case *sequence:
		items = typed.items
	case none, text, function, class:
		s.constant = v
	default:
		c.fail("self.%.60s cannot keep %s; keep numbers, or lists of them", name, s.kind)
	}
	for k, item := range items {
		s.parts = append(s.parts, c.shapeOf(fmt.Sprintf("%s[%d]", name, k), item, reached))
	}
	return s
}

// pair visits the numbers of two shapes, which must be alike.
func (c *compiler) pair(a, b *shape, visit func(a, b *shape)) {
	switch {
	case a.kind != b.kind && (a.constant == none{} || b.constant == none{}):
		c.fail("self.%.60s is None at one time and not at another; use math.nan for no value, and math.isnan", a.name)
	case a.kind != b.kind || a.class != b.class:
		c.fail("self.%.60s is %s at one time and %s at another; keep it one kind", a.name, a.kind, b.kind)
	case a.constant != b.constant && a.kind == "text":
		c.fail("self.%.60s is text, which cannot change; use numbers with named constants, as in FLAT, LONG = 0, 1", a.name)
	case a.constant != b.constant:
		c.fail("self.%.60s is %s, which cannot change; keep a number in its place", a.name, a.kind)
	case len(a.parts) != len(b.parts) || !slices.Equal(a.keys, b.keys):
		c.fail("self.%.60s has %d parts at one time and %d at another; keep its size fixed",
			a.name, len(a.parts), len(b.parts))
	case a.number != nil:
		visit(a, b)
	}
	for k := range a.parts {
		c.pair(a.parts[k], b.parts[k], visit)
	}
}

// restore returns an attribute as a method finds it.
func (c *compiler) restore(s *shape) value {
	var parts []value
	for _, part := range s.parts {
		parts = append(parts, c.restore(part))
	}
	switch {
	case s.constant != nil:
		return s.constant
	case s.number != nil && c.fixed[s.name] != nil:
		return c.fixed[s.name]
	case s.number != nil:
		return c.Load(program.VarState, c.slot(s.name))
	case s.class != nil:
		fields := map[string]value{}
		for k, key := range s.keys {
			fields[key] = parts[k]
		}
		return c.allocate(&object{class: s.class, fields: fields})
	case s.kind == "a list":
		return c.newList(parts)
	}
	return &sequence{s.kind, parts}
}

func (c *compiler) slot(name string) int {
	if !slices.Contains(c.slots, name) {
		if c.slots = append(c.slots, name); len(c.slots) > MaxState {
			c.fail("the strategy keeps more than %d numbers in self; for a window of the past, use m.ago", MaxState)
		}
	}
	return slices.Index(c.slots, name)
}

// listOfNumber names the outermost list that holds a number, or else the number. Its items all change, or none do.
func listOfNumber(name string) string {
	list, _, _ := strings.Cut(name, "[")
	return list
}

// save returns the next value of each slot that a method has set.
func (c *compiler) save() map[int]node {
	next, fields, reached := map[int]node{}, c.now.heap[self].fields, map[ref]string{self: "self"}
	for _, name := range sortedNames(fields) {
		v := fields[name]
		c.line = c.setAt[name]
		if c.known[name] == nil && (c.mayBeUnset(v) || c.method != onStart && c.method != onDay) {
			if c.holdsNumber(v) {
				slot := c.slot(name)
				next[slot], c.temporary = c.orElse(v, c.Load(program.VarState, slot)), append(c.temporary, slot)
			}
			continue
		}
		s, isNew := c.shapeOf(name, v, reached), c.known[name] == nil
		if isNew {
			c.known[name] = s
		}
		c.pair(c.known[name], s, func(_, s *shape) {
			switch fixed := c.fixed[s.name]; {
			case isNew && s.number.IsFixed() && !c.changing[listOfNumber(s.name)] && !c.changing[everything]:
				c.fixed[s.name] = s.number
			case fixed == nil:
				next[c.slot(s.name)] = s.number
			case fixed != s.number:
				c.changing[listOfNumber(s.name)] = true
			}
		})
	}
	return next
}

// everything stands for all the state, among that which changes.
const everything = ""

func (c *compiler) holdsNumber(v value) bool {
	c.spend(1)
	both, isChoice := v.(*choice)
	_, isNumber := v.(node)
	return v == nil || isNumber || isChoice && c.holdsNumber(both.yes) && c.holdsNumber(both.no)
}

func (c *compiler) orElse(v value, unset node) node {
	if both, is := v.(*choice); is {
		return both.condition.Select(c.orElse(both.yes, unset), c.orElse(both.no, unset))
	} else if v == nil {
		return unset
	}
	return v.(node)
}

// nextState lists every slot. Those that are only shown start each day as NaN.
func (c *compiler) nextState(set map[int]node, opensDay bool) []node {
	next := make([]node, len(c.slots))
	for slot := range next {
		if next[slot] = set[slot]; next[slot] == nil && opensDay && slices.Contains(c.temporary, slot) &&
			c.known[c.slots[slot]] == nil {
			next[slot] = c.Number(math.NaN())
		} else if next[slot] == nil {
			next[slot] = c.Load(program.VarState, slot)
		}
	}
	return next
}
