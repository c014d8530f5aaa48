package strategy

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"fxt/core/policy/elementary"
	"fxt/core/policy/program"
)

func (c *compiler) evalCall(s *syntax) value {
	callee, named := c.eval(s.children[0]), map[string]value{}
	var arguments []value
	for _, argument := range s.children[1:] {
		switch {
		case argument.kind == "named":
			named[argument.text] = c.eval(argument.children[0])
		case argument.kind == "generator" && isReduction(callee):
			arguments = append(arguments, generator{argument})
		default:
			arguments = append(arguments, c.eval(argument))
		}
	}
	c.enter(s)
	return c.call(callee, arguments, named)
}

func (c *compiler) call(callee value, arguments []value, named map[string]value) value {
	c.spend(len(arguments))
	return c.either(callee, func(callee value) value {
		switch typed := callee.(type) {
		case function:
			return c.callFunction(typed.syntax, arguments, named)
		case method:
			return c.call(typed.function, append([]value{typed.self}, arguments...), named)
		case class:
			instance := c.allocate(&object{class: typed.syntax, fields: map[string]value{}})
			if typed.members["__init__"] != nil {
				c.call(c.field(instance, "__init__"), arguments, named)
			} else if len(arguments)+len(named) > 0 {
				c.fail("%.60s takes no arguments", typed.text)
			}
			return instance
		case builtin:
			switch {
			case typed.of != nil:
				return c.marketMethod(typed.of.(market), typed.name, arguments, named)
			case isReduction(typed):
				return c.reduce(typed.name, arguments, named)
			case len(named) > 0:
				c.fail("%s takes no named arguments when it is compiled", typed.name)
			}
			return c.builtin(typed.name, arguments)
		}
		c.fail("%s cannot be called; leave out the brackets", c.describe(callee))
		return nil
	})
}

// bind gives each of a function's parameters its argument, or else its default, unless that is nil.
func (c *compiler) bind(
	function string, names []string, defaults, arguments []value, named map[string]value,
) map[string]value {
	c.spend(len(names) * (1 + len(named)/16))
	if len(arguments) > len(names) {
		c.fail("%.60s takes %d arguments, but is given %d", function, len(names), len(arguments))
	}
	for _, name := range sortedNames(named) {
		if !slices.Contains(names[len(arguments):], name) {
			c.fail("%.60s has no argument %.60s left to give", function, name)
		}
	}
	bound := map[string]value{}
	for k, name := range names {
		if bound[name] = defaults[k]; k < len(arguments) {
			bound[name] = arguments[k]
		}
	}
	maps.Copy(bound, named)
	for _, name := range names {
		if bound[name] == nil {
			c.fail("%.60s needs its argument %.60s", function, name)
		}
	}
	return bound
}

const deepestCalls = 32

// callFunction inlines one. Its children are its body, and then a local or a default value for each parameter.
func (c *compiler) callFunction(f *syntax, arguments []value, named map[string]value) value {
	if c.depth++; c.depth > deepestCalls {
		c.fail("calls go more than %d deep; write recursion as a for loop", deepestCalls)
	}
	names, defaults := make([]string, len(f.children)-1), make([]value, len(f.children)-1)
	for k, parameter := range f.children[1:] {
		if names[k] = parameter.text; parameter.kind == "named" {
			defaults[k] = c.eval(parameter.children[0])
		}
	}
	caller, outer, line := *c.now, c.exits, c.line
	c.now.locals, c.exits = c.bind(f.text, names, defaults, arguments, named), exits{}
	if c.run(f.children[0]); c.now != nil {
		c.now.result = none{}
	}
	if c.rejoin(c.returned); len(c.broke)+len(c.continued) > 0 {
		c.fail("%v", errDamaged)
	}
	c.now.locals, c.now.taken, c.exits, c.line = caller.locals, caller.taken, outer, line
	c.depth--
	return c.now.result
}

func (c *compiler) ofOneNumber(name string, x node) (_ node, known bool) {
	rounding := map[string]program.Op{
		"abs": program.OpAbs, "int": program.OpTrunc, "sqrt": program.OpSqrt, "floor": program.OpFloor,
		"ceil": program.OpCeil,
	}
	switch op, isBasic := rounding[name]; {
	case isBasic:
		return x.Apply(op), true
	case name == "round":
		return c.math.Round(x), true
	case name == "exp":
		return c.math.Exp(x), true
	case name == "log":
		return c.math.Log(x), true
	case name == "tanh":
		return c.math.Tanh(x), true
	case name == "sign":
		return c.math.Sign(x), true
	case name == "isnan":
		return x.IsNumber().Not().AsNumber(), true
	case name == "isinf":
		return x.Abs().Equal(c.Number(math.Inf(1))).AsNumber(), true
	case name == "isfinite":
		return x.Abs().Less(c.Number(math.Inf(1))).AsNumber(), true
	}
	return x, name == "float"
}

var ofTwoNumbers = map[string]func(elementary.Math, node, node) node{
	"pow": elementary.Math.Pow, "copysign": elementary.Math.CopySign,
	"minimum": elementary.Math.Minimum, "maximum": elementary.Math.Maximum,
}

// limited applies one of np.clip's bounds, which may be None.
func (c *compiler) limited(apply func(x, bound node) node, x node, bound value) node {
	return c.number(c.either(bound, func(bound value) value {
		if bound == (none{}) {
			return x
		}
		return apply(x, c.number(bound))
	}))
}

func (c *compiler) builtin(name string, arguments []value) value {
	switch ofTwo := ofTwoNumbers[name]; {
	case len(arguments) == 0:
	case ofTwo != nil && len(arguments) == 2:
		return ofTwo(c.math, c.number(arguments[0]), c.number(arguments[1]))
	case name == "require" && len(arguments) == 2:
		message, _ := arguments[1].(text)
		c.faultUnless(c.truth(arguments[0]), string(message))
		return none{}
	case name == "clip" && len(arguments) == 3:
		return c.limited(c.math.Minimum, c.limited(c.math.Maximum, c.number(arguments[0]), arguments[1]), arguments[2])
	case name == "min" || name == "max":
		return c.extreme(name, arguments)
	case name == "range" && len(arguments) <= 3:
		return c.span(arguments)
	case name == "zip":
		return c.zip(arguments...)
	case name == "round" && len(arguments) == 2:
		c.fail("round takes one argument when it is compiled; write round(x * 100) / 100")
	case name == "log" && len(arguments) == 2:
		c.fail("math.log takes one argument when it is compiled; write math.log(x) / math.log(base)")
	case len(arguments) > 1:
	case name == "enumerate":
		return c.zip(span{start: c.Number(0), stop: c.Number(float64(len(c.itemsOf(arguments[0])))), step: 1}, arguments[0])
	case name == "len":
		return c.Number(float64(len(c.itemsOf(arguments[0]))))
	case name == "list":
		return c.newList(c.itemsOf(arguments[0]))
	case name == "tuple":
		return &sequence{aTuple, c.itemsOf(arguments[0])}
	case name == "bool":
		return c.truth(arguments[0]).AsNumber()
	default:
		written, isText := arguments[0].(text)
		if number, err := strconv.ParseFloat(string(written), 64); name == "float" && isText && err == nil {
			return c.Number(number)
		} else if result, known := c.ofOneNumber(name, c.number(arguments[0])); known {
			return result
		}
	}
	c.fail("%.60s cannot be compiled with %d arguments", name, len(arguments))
	return nil
}

// extreme keeps the first of equals, and a NaN only if it comes first, as Python does.
func (c *compiler) extreme(name string, arguments []value) value {
	if len(arguments) == 1 {
		if arguments = c.itemsOf(arguments[0]); len(arguments) == 0 {
			c.fail("%s is given nothing to choose from", name)
		}
	}
	best := c.number(arguments[0])
	for _, argument := range arguments[1:] {
		best = c.number(argument).Apply(map[string]program.Op{"min": program.OpMin, "max": program.OpMax}[name], best)
	}
	return best
}

func (c *compiler) zip(lists ...value) value {
	var rows []value
	for k := range c.itemsOf(lists[0]) {
		row := &sequence{kind: aTuple}
		for _, list := range lists {
			items := c.itemsOf(list)
			if k >= len(items) {
				return &sequence{aTuple, rows}
			}
			row.items = append(row.items, items[k])
		}
		c.spend(len(lists))
		rows = append(rows, row)
	}
	return &sequence{aTuple, rows}
}

// MaxLoop is the most times that one loop runs.
const MaxLoop = 4096

func (c *compiler) span(arguments []value) span {
	s := span{start: c.Number(0), stop: c.number(arguments[0]), step: 1}
	if len(arguments) > 1 {
		s.start, s.stop = s.stop, c.number(arguments[1])
	}
	if len(arguments) > 2 {
		if s.step = float64(c.constant(c.number(arguments[2]), "the step of a range")); s.step == 0 {
			c.fail("the step of a range cannot be 0")
		}
	}
	c.faultUnless(c.isWhole(s.start).And(c.isWhole(s.stop)), "a range needs whole numbers; use int() or round()")
	reach := c.analysis.Distance(s.start, s.stop)
	most := math.Ceil(max(reach.Low/s.step, reach.High/s.step))
	if !(most <= MaxLoop) {
		c.fail("this loop may run more than %d times; bound it with a number or a parameter, as in range(min(n, 20))",
			MaxLoop)
	}
	s.most = int(max(0, most))
	return s
}
