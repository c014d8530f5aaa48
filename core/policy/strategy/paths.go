package strategy

import (
	"maps"
	"slices"

	"fxt/core/policy/program"
)

// path is all that a method has done on one way to a statement, and whether that way is taken.
type path struct {
	taken  node
	locals map[string]value
	heap   []*object
	// result is what the function in progress returns, or the value of a branch.
	result value
	asks
}

// asks is what a method has asked of the engine.
type asks struct {
	wake, fault node
	of          [program.MaxInstruments]orders
}

// orders are those asked of one instrument.
type orders struct {
	take, limit, line node
	resting           [program.Groups][]program.Quote
}

func (c *compiler) fork(p *path, condition node) *path {
	c.spend(1 + len(p.locals) + len(p.heap)/8)
	forked := *p
	forked.taken, forked.locals, forked.heap = p.taken.And(condition), maps.Clone(p.locals), slices.Clone(p.heap)
	return &forked
}

// branch runs both sides of a condition, and chooses between their effects and values. A side may end its path.
func (c *compiler) branch(condition node, yes, no func() value) value {
	if holds, isKnown := condition.Literal(); isKnown && holds == 1 {
		return yes()
	} else if isKnown {
		return no()
	}
	before, isWhole := c.now, true
	run := func(condition node, side func() value) *path {
		c.now = c.fork(before, condition)
		taken := c.now.taken
		result := side()
		if isWhole = isWhole && c.now != nil && c.now.taken == taken; c.now != nil {
			c.now.result = result
		}
		return c.now
	}
	if c.now = c.join(condition, run(condition, yes), run(condition.Not(), no)); c.now == nil {
		return nil
	} else if isWhole {
		c.now.taken = before.taken
	}
	return c.now.result
}

// join is one path where a condition holds, and another elsewhere. Either may have ended, and be nil.
func (c *compiler) join(condition node, yes, no *path) *path {
	if yes == nil {
		return no
	} else if no == nil {
		return yes
	}
	joined := &path{
		taken: yes.taken.Or(no.taken), locals: c.chooseNamed(condition, yes.locals, no.locals),
		heap: make([]*object, max(len(yes.heap), len(no.heap))), result: c.choose(condition, yes.result, no.result),
		asks: c.chooseAsks(condition, yes.asks, no.asks),
	}
	c.spend(len(joined.heap) / 8)
	copy(joined.heap, no.heap)
	for k, a := range yes.heap {
		switch b := joined.heap[k]; {
		case a == nil || a == b:
		case b == nil:
			joined.heap[k] = a
		default:
			joined.heap[k] = &object{
				c.chooseItems(condition, a.items, b.items), a.class, c.chooseNamed(condition, a.fields, b.fields),
			}
		}
	}
	return joined
}

// rejoin takes in the paths that left early, oldest first.
func (c *compiler) rejoin(left []*path) {
	for _, p := range slices.Backward(left) {
		c.now = c.join(p.taken, p, c.now)
	}
}

func (c *compiler) chooseAsks(condition node, yes, no asks) asks {
	chosen := asks{wake: condition.Select(yes.wake, no.wake), fault: condition.Select(yes.fault, no.fault)}
	for k := range c.rules {
		chosen.of[k] = c.chooseOrders(condition, yes.of[k], no.of[k])
	}
	return chosen
}

// chooseOrders pairs off the two sides', so that a program has room only for as many as one decision can want.
func (c *compiler) chooseOrders(condition node, yes, no orders) orders {
	chosen := orders{
		take: condition.Select(yes.take, no.take), limit: condition.Select(yes.limit, no.limit),
		line: condition.Select(yes.line, no.line),
	}
	at := func(orders []program.Quote, k int) program.Quote {
		if k < len(orders) {
			return orders[k]
		}
		return c.noOrder()
	}
	for group := range chosen.resting {
		for k := range max(len(yes.resting[group]), len(no.resting[group])) {
			a, b := at(yes.resting[group], k), at(no.resting[group], k)
			chosen.resting[group] = append(chosen.resting[group], program.Quote{
				Price: condition.Select(a.Price, b.Price), Lots: condition.Select(a.Lots, b.Lots),
				Line: condition.Select(a.Line, b.Line),
			})
		}
	}
	return chosen
}

func (c *compiler) noOrder() program.Quote {
	return program.Quote{Price: c.Number(0), Lots: c.Number(0), Line: c.Number(0)}
}

// faultUnless fails the backtest where a condition does not hold, or fails now if that is certain.
func (c *compiler) faultUnless(holds node, message string) {
	if fails := c.now.taken.And(holds.Not()); fails == c.Truth(true) {
		c.fail("%s", message)
	} else if fails == c.Truth(false) {
		return
	}
	c.spend(len(c.faults) / 64)
	fault := program.Fault{Line: c.line, Message: message}
	if !slices.Contains(c.faults, fault) {
		c.faults = append(c.faults, fault)
	}
	isFirst := c.now.fault.Equal(c.Number(0)).And(holds.Not())
	c.now.fault = isFirst.Select(c.Number(float64(1+slices.Index(c.faults, fault))), c.now.fault)
}
