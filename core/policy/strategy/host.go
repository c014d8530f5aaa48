package strategy

import (
	"fmt"
	"slices"

	"fxt/core/market/tape"
	"fxt/core/policy/program"
)

// mostHostedOfSeveral is how many orders a host may rest in each group of each of several instruments.
const mostHostedOfSeveral = 16

// unreadInputs returns the alphas and columns that a host is shown, and that the same strategy would not read if it
// were compiled. There is no telling for one that cannot be.
func (c *Cache) unreadInputs(s *Strategy, scope Scope, hosted *program.Program) (unread []int) {
	if s.Unhosted == nil {
		return nil
	}
	own := *s
	own.Host, own.Names, own.Unhosted, own.Source = 0, nil, nil, *s.Unhosted
	compiled, err := c.Compile(&own, scope)
	if err != nil {
		return nil
	}
	for at, v := range hosted.Variables {
		isSame := func(read program.Variable) bool {
			return read.Kind == v.Kind && read.Index == v.Index && (compiled.Instruments == nil ||
				hosted.Instruments == nil || compiled.Instruments[read.Instrument] == hosted.Instruments[v.Instrument])
		}
		if program.InputBit(v) != 0 && !slices.ContainsFunc(compiled.Variables, isSame) {
			unread = append(unread, at)
		}
	}
	return unread
}

func (c *compiler) answer(index int) node { return c.Load(program.VarAnswer, index) }

// askHost returns a program that shows a program.Host all of m, and does what it answers.
func (c *compiler) askHost() *program.Strategy {
	given := func(index int, apply func()) {
		c.branch(c.answer(index).IsTrue(), func() value { apply(); return nil }, func() value { return nil })
	}
	asked, slots := map[string]asks{}, program.Groups*MaxOrders
	if len(c.named) > 1 {
		slots = program.Groups * mostHostedOfSeveral
	}
	for _, name := range methods {
		if name != onStart && name != onEvent && c.globals[0].members[name] == nil {
			continue
		}
		c.begin(name)
		given(program.AnswerWakes, func() { c.wakeAt(market{now, unnamed}, c.answer(program.AnswerWake)) })
		for k, rules := range c.rules {
			first := k * (program.AnswerOrders + 2*slots)
			own := func(index int) node { return c.answer(first + index) }
			given(first+program.AnswerTargets, func() {
				limit := c.choose(own(program.AnswerLimits).IsTrue(), own(program.AnswerLimit), none{})
				c.either(limit, func(limit value) value { return c.target(k, own(program.AnswerLots), limit) })
			})
			for slot := 0; name == onEvent && slot < slots; slot++ {
				group, at := slot%program.Groups, program.AnswerOrders+2*slot
				order := rules.Order(group, own(at), own(at+1))
				order.Line = c.Number(0)
				c.now.of[k].resting[group] = append(c.now.of[k].resting[group], order)
			}
		}
		asked[name] = c.now.asks
	}
	return c.showing(asked)
}

// showing returns a strategy without state that shows all of m.
func (c *compiler) showing(asked map[string]asks) *program.Strategy {
	c.lookbacks = []node{c.rules[0].Lookback(c.answer(program.AnswerArgument))}
	s := c.strategy(asked, func(string) []node { return nil })
	c.showHost(func(name string, x node) { s.Names, s.Shown = append(s.Names, name), append(s.Shown, x) })
	return s
}

func (c *compiler) showHost(add func(name string, x node)) {
	for k := range c.named {
		add("instrument."+c.nameOf(k), c.Number(float64(k)))
	}
	if c.named == nil || len(c.scope.Instruments) == 1 {
		c.showInstrument(unnamed, add)
	} else {
		for _, name := range jointNames {
			add(name, c.marketNumber(market{now, unnamed}, name))
		}
	}
	for k := range c.named {
		addOwn, open := func(name string, x node) { add(fmt.Sprintf("%d:%s", k, name), x) }, c.Number(0)
		if c.showInstrument(k, addOwn); len(c.named) > 1 {
			open = c.rules[k].Load(program.VarHours, 0).FromNano()
		}
		addOwn("_open", open)
	}
	for _, name := range fillNames {
		add("fill."+name, c.fillNumber(name))
	}
	for _, name := range sortedNames(c.Params) {
		add("param."+name, c.param(name))
	}
}

func (c *compiler) showInstrument(instrument int, add func(name string, x node)) {
	for lookback, prefix := range []string{"", "ago."} {
		m := market{now + lookback, instrument}
		for _, name := range bookNames {
			add(prefix+name, c.marketNumber(m, name))
		}
		for _, name := range levelNames {
			for k := range tape.MaxDepth {
				add(fmt.Sprintf("%s%s[%d]", prefix, name, k), c.level(m, name, k))
			}
		}
	}
	m := market{now, instrument}
	for _, name := range presentNames {
		add(name, c.marketNumber(m, name))
	}
	rules := c.rulesOf(m)
	lots, ahead := rules.Working(c.orders[c.placeOf(m)], c.answer(program.AnswerArgument))
	add("working", lots)
	add("queue_ahead", ahead)
	for h := range c.scope.Horizons {
		add(fmt.Sprintf("alpha[%d]", h), rules.Alpha(h))
	}
	for k, name := range c.scope.Columns {
		add("column."+name, rules.Load(program.VarColumn, k))
	}
}
