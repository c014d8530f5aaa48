package strategy

import (
	"maps"
	"slices"

	"fxt/core/policy/program"
)

// exits are the paths that have left a function or its innermost loop early.
type exits struct{ returned, broke, continued []*path }

// run carries out a statement, after which the path may have ended.
func (c *compiler) run(s *syntax) {
	c.enter(s)
	c.nest()
	defer c.unnest()
	switch parts := s.children; s.kind {
	case "block":
		for k := 0; k < len(parts) && c.now != nil; k++ {
			c.run(parts[k])
		}
	case "assign":
		v := c.eval(parts[0])
		for _, target := range parts[1:] {
			c.place(target).set(v)
		}
	case "update":
		place := c.place(parts[0])
		old := place.get()
		if _, is := old.(node); !is && c.describe(old) == "a list" {
			c.fail("a list has a fixed length, so it cannot grow; change its items")
		}
		place.set(c.binary(s.text, old, c.eval(parts[1])))
	case "if":
		c.branch(c.truth(c.eval(parts[0])), c.running(parts[1]), c.running(parts[2]))
	case "for":
		c.loop(parts[0], c.eval(parts[1]), c.running(parts[2]), c.running(parts[3]))
	case "break":
		c.broke, c.now = append(c.broke, c.now), nil
	case "continue":
		c.continued, c.now = append(c.continued, c.now), nil
	case "return":
		result := c.eval(parts[0])
		if c.depth == 1 {
			c.either(result, c.refuseResult)
		}
		c.now.result = result
		c.returned, c.now = append(c.returned, c.now), nil
	default:
		c.eval(s)
	}
}

func (c *compiler) refuseResult(v value) value {
	if v != (none{}) && c.method != observe {
		c.fail("%s returns %s, which nothing reads; to trade, call m.target(lots)", c.method, c.describe(v))
	}
	return nil
}

func (c *compiler) running(s *syntax) func() value {
	return func() value {
		c.run(s)
		return nil
	}
}

// loop is unrolled. A range of unknown length ends its path early, as a break does.
func (c *compiler) loop(target *syntax, over value, body, otherwise func() value) {
	outer, taken := c.exits, c.now.taken
	var ended []*path
	c.broke = nil
	steps, isRange := over.(span)
	if !isRange {
		steps.most = len(c.itemsOf(over))
	}
	for k := 0; k < steps.most && c.now != nil; k++ {
		var item value
		if isRange {
			at := steps.start.Add(c.Number(float64(k) * steps.step))
			item = at
			goesOn := c.signed(steps.step, at).Less(c.signed(steps.step, steps.stop))
			if goesOn.IsFixed() && c.alwaysReaches(steps, k) {
				goesOn = c.Truth(true)
			}
			c.branch(goesOn, func() value { return nil }, func() value {
				ended, c.now = append(ended, c.now), nil
				return nil
			})
		} else {
			item = c.itemsOf(over)[k] // the body may have changed it
		}
		if c.continued = nil; c.now != nil {
			before, left := c.now.taken, len(c.broke)+len(c.returned)
			c.place(target).set(item)
			body()
			if c.rejoin(c.continued); left == len(c.broke)+len(c.returned) {
				c.now.taken = before
			}
		}
	}
	broke := c.broke
	c.broke, c.continued = outer.broke, outer.continued
	if c.rejoin(ended); c.now != nil {
		otherwise()
	}
	c.rejoin(broke)
	if len(c.returned)+len(c.broke)+len(c.continued) == len(outer.returned)+len(outer.broke)+len(outer.continued) {
		c.now.taken = taken
	}
}

// alwaysReaches reports whether a range has an item k in every row.
func (c *compiler) alwaysReaches(s span, k int) bool {
	start, stop := c.analysis.Range(s.start), c.analysis.Range(s.stop)
	if s.step < 0 {
		return start.Low+float64(float64(k)*s.step) > stop.High
	}
	return start.High+float64(float64(k)*s.step) < stop.Low
}

func (c *compiler) signed(sign float64, x node) node {
	if sign < 0 {
		return x.Neg()
	}
	return x
}

// place is what can be assigned to.
type place struct {
	get func() value
	set func(value)
}

func (c *compiler) place(s *syntax) place {
	c.enter(s)
	get := func() value { return c.eval(s) }
	switch parts := s.children; s.kind {
	case "local":
		return place{get, func(v value) { c.now.locals[s.text] = v }}
	case "attribute":
		of := c.eval(parts[0])
		return place{func() value { return c.attribute(of, s.text) }, func(v value) { c.setAttribute(of, s.text, v) }}
	case "index":
		of, at := c.eval(parts[0]), c.eval(parts[1])
		return place{func() value { return c.index(of, at) }, func(v value) { c.setItem(of, at, v) }}
	case "tuple", "list":
		return place{get, func(v value) {
			items := c.itemsOf(v)
			if len(items) != len(parts) {
				c.fail("%d values cannot be assigned to %d names", len(items), len(parts))
			}
			for k, part := range parts {
				c.place(part).set(items[k])
			}
		}}
	case "refused":
		c.fail("%s", s.text)
	}
	c.fail("only a name, an attribute or one item of a list can be assigned to")
	return place{}
}

func (c *compiler) setAttribute(of value, name string, v value) {
	c.either(of, func(of value) value {
		r, _ := of.(ref)
		if of != r || c.now.heap[r].class == nil {
			c.fail("%s has no attributes to set; keep your own numbers in self", c.describe(of))
		}
		o := *c.now.heap[r]
		if _, isParam := c.Params[name]; isParam && r == self {
			c.fail("%.60s is a parameter, which cannot change; copy it to state of another name in on_day", name)
		} else if r == self && o.class.members[name] != nil {
			c.fail("%.60s is set in the class, so it is a constant; to make it state, set it in on_day instead", name)
		}
		c.spend(len(o.fields))
		o.fields = maps.Clone(o.fields)
		o.fields[name], c.now.heap[r] = v, &o
		if r == self {
			c.setAt[name] = c.line
		}
		return nil
	})
}

func (c *compiler) setItem(of, at, v value) {
	c.either(of, func(of value) value {
		list := c.listOf(of)
		if list == nil {
			c.fail("the items of %s cannot be changed; make a list in on_day, such as self.x = [0.0] * 8", c.describe(of))
		}
		items, index := slices.Clone(list.items), c.position(c.number(at), len(list.items))
		if k, isKnown := index.Literal(); isKnown && k >= 0 && k < float64(len(items)) {
			c.spend(len(items) / 8)
			items[int(k)] = v
		} else if !isKnown {
			c.spend(len(items))
			for k := range items {
				items[k] = c.choose(index.Equal(c.Number(float64(k))), v, items[k])
			}
		}
		c.now.heap[of.(ref)] = &object{items: items}
		return nil
	})
}

func (c *compiler) isWhole(x node) node { return x.Apply(program.OpFloor).Equal(x) }
