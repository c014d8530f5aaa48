package strategy

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"fxt/core/internal/spelling"
	"fxt/core/policy/program"
)

func (c *compiler) eval(s *syntax) value {
	c.enter(s)
	c.nest()
	defer c.unnest()
	parts := s.children
	evaluating := func(k int) func() value { return func() value { return c.eval(parts[k]) } }
	switch s.kind {
	case "number":
		return c.Number(s.number)
	case "none":
		return none{}
	case "text":
		return text(s.text)
	case "builtin":
		return builtin{name: s.text}
	case "refused":
		c.fail("%s", s.text)
	case "local":
		if c.mayBeUnset(c.now.locals[s.text]) {
			c.fail("%.60s may be read before it is set; give it a value first, outside any if or for", s.text)
		}
		return c.now.locals[s.text]
	case "global":
		return c.global(s.number)
	case "attribute":
		return c.attribute(c.eval(parts[0]), s.text)
	case "bound":
		return method{c.eval(parts[0]), c.eval(parts[1])}
	case "index":
		return c.index(c.eval(parts[0]), c.eval(parts[1]))
	case "slice":
		return c.slice(c.eval(parts[0]), c.eval(parts[1]), c.eval(parts[2]))
	case "list":
		return c.newList(c.evalAll(parts))
	case "tuple":
		return &sequence{aTuple, c.evalAll(parts)}
	case "constants":
		return &sequence{s.text, c.evalAll(parts)}
	case "comprehension":
		var items []value
		for _, item := range c.itemsOf(c.eval(parts[2])) {
			c.place(parts[1]).set(item)
			items = append(items, c.eval(parts[0]))
		}
		return c.newList(items)
	case "generator":
		c.fail("a generator can be compiled only in sum, any or all; write a for loop, or put it in square brackets")
	case "unary":
		return c.unary(s.text, c.eval(parts[0]))
	case "binary":
		return c.binary(s.text, c.eval(parts[0]), c.eval(parts[1]))
	case "and":
		first := c.eval(parts[0])
		return c.branch(c.truth(first), evaluating(1), func() value { return first })
	case "or":
		first := c.eval(parts[0])
		return c.branch(c.truth(first), func() value { return first }, evaluating(1))
	case "compare":
		return c.compare(strings.Split(s.text, ","), c.eval(parts[0]), parts[1:])
	case "choose":
		return c.branch(c.truth(c.eval(parts[0])), evaluating(1), evaluating(2))
	case "call":
		return c.evalCall(s)
	case "function":
		return function{s}
	case "class":
		return class{s}
	}
	c.fail("%v", errDamaged)
	return nil
}

func (c *compiler) evalAll(all []*syntax) []value {
	values := make([]value, len(all))
	for k, s := range all {
		values[k] = c.eval(s)
	}
	return values
}

func (c *compiler) global(number float64) value {
	if !(number >= 0 && number < float64(len(c.globals))) {
		c.fail("%v", errDamaged)
	}
	s := c.globals[int(number)]
	if _, known := c.constants[s]; !known {
		if !isConstant(s) {
			c.fail("%v", errDamaged)
		}
		c.constants[s] = c.eval(s)
	}
	return c.constants[s]
}

func isConstant(s *syntax) bool {
	return s.kind == "constants" && !slices.ContainsFunc(s.children, func(s *syntax) bool { return !isConstant(s) }) ||
		slices.Contains([]string{"number", "none", "text", "builtin", "refused", "function", "class"}, s.kind)
}

func (c *compiler) attribute(of value, name string) value {
	return c.either(of, func(of value) value {
		switch typed := of.(type) {
		case market:
			return c.marketAttribute(typed, name)
		case fill:
			return c.fillAttribute(name)
		case ref:
			if c.now.heap[typed].class != nil {
				return c.field(typed, name)
			}
			c.fail("a list has a fixed length, and no methods; make it whole, as [0.0] * 8, and assign to its items")
		}
		c.fail("%s has no attribute %.60s that can be compiled", c.describe(of), name)
		return nil
	})
}

func (c *compiler) field(r ref, name string) value {
	o := c.now.heap[r]
	v, member := o.fields[name], o.class.members[name]
	_, isParam := c.Params[name]
	switch {
	case !c.mayBeUnset(v):
		return v
	case r == self && isParam:
		return c.param(name)
	case v == nil && member == nil && r == self && slices.Contains(marketNames, name):
		c.fail("self has no %s; write m.%[1]s, or for state of your own give it a value in on_day", name)
	case v != nil || member == nil:
		hint := ""
		if v == nil && r == self {
			hint = spelling.Hint(name, append(sortedNames(o.fields), c.params...))
		}
		c.fail("the state %.60s may be read before it is set; give it a value in on_day, outside any if%s", name, hint)
	case member.kind == "static":
		return c.eval(member.children[0])
	case member.kind == "property":
		return c.call(c.eval(member.children[0]), []value{r}, nil)
	}
	if f, is := c.eval(member).(function); is {
		return method{f, r}
	}
	return c.eval(member)
}

// position checks an index, and counts a negative one from the end.
func (c *compiler) position(index node, length int) node {
	zero, end := c.Number(0), c.Number(float64(length))
	index = index.Less(zero).Select(index.Add(end), index)
	c.faultUnless(zero.LessEqual(index).And(index.Less(end)).And(c.isWhole(index)),
		fmt.Sprintf("an index is out of range, or is not a whole number; there are %d items", length))
	return index
}

func (c *compiler) index(of, at value) value {
	if c.describe(of) == theMarket {
		return c.either(of, func(m value) value {
			return c.either(at, func(name value) value { return c.instrumentOf(m, name) })
		})
	}
	if several, is := at.(*sequence); is && c.describe(of) == anArray {
		for _, one := range several.items {
			of = c.index(of, c.number(one))
		}
		return of
	}
	items := c.itemsOf(of)
	if len(items) == 0 {
		c.fail("this is empty, and so has no item to read")
	}
	index, found := c.position(c.number(at), len(items)), items[0]
	if k, isKnown := index.Literal(); isKnown && k >= 0 && k < float64(len(items)) {
		return items[int(k)]
	}
	c.spend(len(items))
	for k, item := range items[1:] {
		found = c.choose(index.Equal(c.Number(float64(k+1))), item, found)
	}
	return found
}

func (c *compiler) slice(of, from, to value) value {
	items := c.itemsOf(of)
	end := func(v value, otherwise int) int {
		if v == (none{}) {
			return otherwise
		}
		k := c.constant(c.number(v), "the end of a slice")
		if k < 0 {
			k += len(items)
		}
		return min(max(k, 0), len(items))
	}
	first := end(from, 0)
	return c.like(of, items[first:max(first, end(to, len(items)))])
}

// like returns a new list, tuple or array.
func (c *compiler) like(v value, items []value) value {
	if kind := c.describe(v); kind == aTuple || kind == anArray {
		c.spend(len(items))
		return &sequence{kind, items}
	}
	return c.newList(items)
}

func (c *compiler) unary(operator string, v value) value {
	switch operator {
	case "not":
		return c.truth(v).Not().AsNumber()
	case "-":
		return c.number(v).Neg()
	}
	return c.number(v)
}

var arithmetic = map[string]program.Op{"+": program.OpAdd, "-": program.OpSub, "*": program.OpMul, "/": program.OpDiv}

func (c *compiler) binary(operator string, a, b value) value {
	joins := func(v value) bool { return slices.Contains([]string{"a list", aTuple, aConstantList}, c.describe(v)) }
	_, isA := a.(node)
	_, isB := b.(node)
	switch {
	case isA && isB:
	case c.describe(a) == anArray || c.describe(b) == anArray:
		c.fail("arithmetic on a whole array cannot be compiled; loop over its items")
	case operator == "+" && joins(a) && joins(b):
		return c.like(a, slices.Concat(c.itemsOf(a), c.itemsOf(b)))
	case operator == "*" && joins(b) && isA:
		return c.binary(operator, b, a)
	case operator == "*" && joins(a):
		items, times := c.itemsOf(a), max(0, c.constant(c.number(b), "a length"))
		c.spend(len(items) * times)
		return c.like(a, slices.Repeat(items, times))
	}
	x, y := c.number(a), c.number(b)
	if op, is := arithmetic[operator]; is {
		return x.Apply(op, y)
	} else if operator == "**" {
		return c.math.Pow(x, y)
	}
	quotient, remainder := c.math.DivMod(x, y)
	if operator == "//" {
		return quotient
	}
	return remainder
}

// compare works along a chain, and stops where a comparison fails.
func (c *compiler) compare(operators []string, left value, rest []*syntax) value {
	c.nest()
	defer c.unnest()
	right := c.eval(rest[0])
	holds := c.comparison(operators[0], left, right)
	if len(rest) == 1 {
		return holds.AsNumber()
	}
	return c.branch(holds, func() value { return c.compare(operators[1:], right, rest[1:]) },
		func() value { return holds.AsNumber() })
}

func (c *compiler) comparison(operator string, a, b value) node {
	switch operator {
	case "in":
		return c.contains(b, a)
	case "not in":
		return c.contains(b, a).Not()
	case "is not":
		return c.comparison("is", a, b).Not()
	case "is":
		if b != (none{}) {
			c.fail("`is` can be compiled only as `is None`; write ==")
		}
		return c.truth(c.either(a, func(v value) value { return c.Truth(v == none{}) }))
	case "!=":
		return c.comparison("==", a, b).Not()
	case "==":
		if c.describe(a) == "text" || c.describe(b) == "text" {
			c.checkFillName(a, b)
			c.checkFillName(b, a)
			return c.truth(c.either(a, func(x value) value {
				return c.either(b, func(y value) value { return c.sameText(x, y) })
			}))
		}
		return c.number(a).Equal(c.number(b))
	case "<":
		return c.number(a).Less(c.number(b))
	case ">":
		return c.number(b).Less(c.number(a))
	case "<=":
		return c.number(a).LessEqual(c.number(b))
	}
	return c.number(b).LessEqual(c.number(a))
}

// constant returns a whole number that must be the same in every row and at every event.
func (c *compiler) constant(x node, what string) int {
	r := c.analysis.Range(x)
	if r.Low != r.High {
		c.fail("%s must be fixed, and not follow the market, the state or a parameter in the grid; "+
			"make room for the most, and loop over the part in use", what)
	} else if r.Low != math.Trunc(r.Low) || math.Abs(r.Low) > mostWork {
		c.fail("%s must be a small whole number, not %v", what, r.Low)
	}
	return int(r.Low)
}
