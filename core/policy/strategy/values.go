package strategy

import (
	"fmt"
	"maps"
	"slices"

	"fxt/core/policy/program"
)

type node = *program.Node

// value is a node, or one of the types below. nil is that of a name that has not been set.
type value any

type (
	none struct{}
	text string
	// sequence never changes.
	sequence struct {
		kind  string
		items []value
	}
	// ref is the place of a list or an instance in a path's heap.
	ref int
	// choice is two values that cannot be made one number.
	choice struct {
		condition node
		yes, no   value
	}
	// builtin is a function by its name, with what it is a method of.
	builtin struct {
		name string
		of   value
	}
	function struct{ *syntax }
	class    struct{ *syntax }
	method   struct{ function, self value }
	// span is a range, which has at most so many items.
	span struct {
		start, stop node
		step        float64
		most        int
	}
	// market is m or m[name], now or as of a lookback.
	market struct{ lookback, instrument int }
	fill   struct{}
)

// The kinds of sequence. Only the first two can be joined and repeated.
const (
	aTuple        = "a tuple"
	aConstantList = "a constant list"
	anArray       = "an array"
)

const theMarket = "the market"

// object is a list, or an instance of a class. It is replaced, not changed, as paths share it.
type object struct {
	items  []value
	class  *syntax
	fields map[string]value
}

// self is the strategy.
const self ref = 0

func (c *compiler) allocate(o *object) ref {
	c.spend(1 + len(o.items) + (c.objects-len(c.now.heap))/8)
	c.objects++
	c.now.heap = append(c.now.heap, make([]*object, c.objects-len(c.now.heap))...)
	c.now.heap[c.objects-1] = o
	return ref(c.objects - 1)
}

func (c *compiler) newList(items []value) ref { return c.allocate(&object{items: items}) }

// listOf returns nil unless a value is a list.
func (c *compiler) listOf(v value) *object {
	if r, is := v.(ref); is && c.now.heap[r].class == nil {
		return c.now.heap[r]
	}
	return nil
}

func (c *compiler) describe(v value) string {
	switch v := v.(type) {
	case node:
		return "a number"
	case none:
		return "None"
	case text:
		return "text"
	case *sequence:
		return v.kind
	case ref:
		if o := c.now.heap[v]; o.class != nil {
			return fmt.Sprintf("an instance of %.60s", o.class.text)
		}
		return "a list"
	case *choice:
		c.spend(1)
		return c.describe(v.yes)
	case class:
		return "a class"
	case span:
		return "a range"
	case market:
		return theMarket
	case fill:
		return "a fill"
	case generator:
		return "a generator"
	}
	return "a function"
}

// choose is yes where a condition holds.
func (c *compiler) choose(condition node, yes, no value) value {
	a, isA := yes.(node)
	b, isB := no.(node)
	switch holds, isKnown := condition.Literal(); {
	case yes == no, isKnown && holds == 1:
		return yes
	case isKnown:
		return no
	case !isA || !isB:
		return &choice{condition, yes, no}
	}
	// These keep `and` and `or` as truths, which are cheaper than numbers.
	x, isX := a.AsTruth()
	y, isY := b.AsTruth()
	if isX && isY && y == condition {
		return condition.And(x).AsNumber()
	} else if isX && isY && x == condition {
		return condition.Or(y).AsNumber()
	}
	return condition.Select(a, b)
}

// either applies an operation to each side of a choice, where that side is chosen.
func (c *compiler) either(v value, apply func(value) value) value {
	c.spend(1)
	c.nest()
	defer c.unnest()
	if both, is := v.(*choice); is {
		return c.branch(both.condition, func() value { return c.either(both.yes, apply) },
			func() value { return c.either(both.no, apply) })
	}
	return apply(v)
}

func (c *compiler) mayBeUnset(v value) bool {
	c.spend(1)
	both, is := v.(*choice)
	return v == nil || is && (c.mayBeUnset(both.yes) || c.mayBeUnset(both.no))
}

func (c *compiler) number(v value) node {
	return c.either(v, func(v value) value {
		switch v.(type) {
		case node:
		case none:
			c.fail("a number is needed, but this may be None; use math.nan for no value, and test it with math.isnan")
		case function, method, builtin:
			c.fail("a number is needed, not a function; call it")
		default:
			c.fail("a number is needed, not %s", c.describe(v))
		}
		return v
	}).(node)
}

// truth is Python's, by which NaN is true.
func (c *compiler) truth(v value) node {
	n := c.either(v, func(v value) value {
		switch v.(type) {
		case node:
			return v
		case none:
			return c.Number(0)
		case *sequence, ref:
			c.fail("%s is no condition; compare its items, or its len()", c.describe(v))
		}
		return c.number(v)
	}).(node)
	if truth, is := n.AsTruth(); is {
		return truth
	}
	return n.Equal(c.Number(0)).Not()
}

// itemsOf returns the items that a list or a sequence has now.
func (c *compiler) itemsOf(v value) []value {
	switch typed := v.(type) {
	case *sequence:
		return typed.items
	case *choice:
		c.spend(1)
		yes, no := c.itemsOf(typed.yes), c.itemsOf(typed.no)
		if len(yes) != len(no) {
			c.fail("this has %d items or %d, depending on a condition, but a length must be fixed", len(yes), len(no))
		}
		return c.chooseItems(typed.condition, yes, no)
	case span:
		var items []value
		for k := range c.constant(typed.stop.Sub(typed.start).Div(c.Number(typed.step)).Apply(program.OpCeil), "a length") {
			items = append(items, typed.start.Add(c.Number(float64(k)*typed.step)))
			c.spend(1)
		}
		return items
	}
	if c.listOf(v) == nil {
		c.fail("a list or a tuple is needed, not %s", c.describe(v))
	}
	return c.listOf(v).items
}

func (c *compiler) chooseItems(condition node, yes, no []value) []value {
	c.spend(len(yes))
	items := make([]value, len(yes))
	for k := range items {
		items[k] = c.choose(condition, yes[k], no[k])
	}
	return items
}

func (c *compiler) chooseNamed(condition node, yes, no map[string]value) map[string]value {
	c.spend(len(yes) + len(no))
	named := map[string]value{}
	maps.Copy(named, no)
	maps.Copy(named, yes)
	for name := range named {
		named[name] = c.choose(condition, yes[name], no[name])
	}
	return named
}

func sortedNames[T any](named map[string]T) []string { return slices.Sorted(maps.Keys(named)) }
