package strategy

import (
	"math"
	"slices"
	"strconv"
)

// generator is a generator expression, whose children are its item, its target, its source and its condition.
type generator struct{ *syntax }

func isReduction(callee value) bool {
	f, _ := callee.(builtin)
	return f.of == nil && slices.Contains([]string{"sum", "any", "all"}, f.name)
}

// reduce is sum, any or all.
func (c *compiler) reduce(name string, arguments []value, named map[string]value) value {
	names, total := []string{"items"}, c.Truth(name == "all")
	if name == "sum" {
		names = append(names, "start")
	}
	bound := c.bind(name, names, []value{nil, total}, arguments, named)
	if name == "sum" {
		total = c.number(bound["start"])
	}
	if g, is := bound["items"].(generator); is {
		return c.reduceLazily(name, g, total)
	}
	for _, item := range c.itemsOf(bound["items"]) {
		switch name {
		case "sum":
			total = total.Add(c.number(item))
		case "any":
			total = c.truth(total).Or(c.truth(item)).AsNumber()
		default:
			total = c.truth(total).And(c.truth(item)).AsNumber()
		}
	}
	return total
}

// reduceLazily is a loop, so its range may be swept, and any and all stop at the item that decides them.
func (c *compiler) reduceLazily(name string, g generator, start node) value {
	total, nothing := "total "+strconv.Itoa(c.nesting), func() value { return nil } // no local has such a name
	decide := func() value {
		c.now.locals[total] = c.Truth(name == "any")
		c.broke, c.now = append(c.broke, c.now), nil
		return nil
	}
	take := func() value {
		switch item := c.eval(g.children[0]); name {
		case "sum":
			number := c.number(item)
			c.now.locals[total] = c.number(c.now.locals[total]).Add(number)
		case "any":
			c.branch(c.truth(item), decide, nothing)
		default:
			c.branch(c.truth(item), nothing, decide)
		}
		return nil
	}
	over := c.eval(g.children[2])
	c.now.locals[total] = start
	c.loop(g.children[1], over, func() value { return c.branch(c.truth(c.eval(g.children[3])), take, nothing) }, nothing)
	return c.now.locals[total]
}

// contains is `in`.
func (c *compiler) contains(list, wanted value) node {
	found := c.Truth(false)
	for _, item := range c.itemsOf(list) {
		if x, is := item.(node); is {
			if number, isKnown := x.Literal(); isKnown && math.IsNaN(number) {
				c.fail("Python finds a NaN in a list only if it is the same object; test with math.isnan")
			}
		}
		c.spend(1)
		found = found.Or(c.comparison("==", wanted, item))
	}
	return found
}
