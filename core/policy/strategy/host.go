package strategy

import (
	"fmt"

	"fxt/core/market/tape"
	"fxt/core/policy/program"
)

// askHost returns a program that shows a program.Host all of m, and does what it answers.
func (c *compiler) askHost() *program.Strategy {
	answer := func(index int) node { return c.Load(program.VarAnswer, index) }
	given := func(index int, apply func()) {
		c.branch(answer(index).IsTrue(), func() value { apply(); return nil }, func() value { return nil })
	}
	asked := map[string]asks{}
	for _, name := range methods {
		if name != onStart && name != onEvent && c.globals[0].members[name] == nil {
			continue
		}
		c.begin(name)
		given(program.AnswerTargets, func() {
			limit := c.choose(answer(program.AnswerLimits).IsTrue(), answer(program.AnswerLimit), none{})
			c.either(limit, func(limit value) value { return c.target(answer(program.AnswerLots), limit) })
		})
		given(program.AnswerWakes, func() { c.now.wake, c.wakes = c.rules.WakeTime(answer(program.AnswerWake)), true })
		for slot := 0; name == onEvent && slot < program.Groups*MaxOrders; slot++ {
			group, at := slot%program.Groups, program.AnswerOrders+2*slot
			order := c.rules.Order(group, answer(at), answer(at+1))
			order.Line = c.Number(0)
			c.now.orders[group] = append(c.now.orders[group], order)
		}
		asked[name] = c.now.asks
	}
	c.lookbacks = []node{c.rules.Lookback(answer(program.AnswerArgument))}
	s := c.strategy(asked, func(string) []node { return nil })

	add := func(name string, x node) { s.Names, s.Shown = append(s.Names, name), append(s.Shown, x) }
	for lookback, prefix := range []string{"", "ago."} {
		m := market{now + lookback}
		for _, name := range bookNames {
			add(prefix+name, c.marketNumber(m, name))
		}
		for _, name := range levelNames {
			for k := range tape.MaxDepth {
				add(fmt.Sprintf("%s%s[%d]", prefix, name, k), c.level(m, name, k))
			}
		}
	}
	for _, name := range presentNames {
		add(name, c.marketNumber(market{now}, name))
	}
	lots, ahead := c.rules.Working(c.orders, answer(program.AnswerArgument))
	add("working", lots)
	add("queue_ahead", ahead)
	for _, name := range fillNames {
		add("fill."+name, c.fillNumber(name))
	}
	for h := range c.scope.Horizons {
		add(fmt.Sprintf("alpha[%d]", h), c.rules.Alpha(h))
	}
	for k, name := range c.scope.Columns {
		add("column."+name, c.Load(program.VarColumn, k))
	}
	for _, name := range sortedNames(c.Params) {
		add("param."+name, c.param(name))
	}
	return s
}
