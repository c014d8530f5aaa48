package strategy

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"fxt/core/policy/elementary"
	"fxt/core/policy/lower"
	"fxt/core/policy/program"
)

const onStart, onDay, onEvent, onFill = "on_start", "on_day", "on_event", "on_fill"

var methods = []string{onStart, onDay, onEvent, onFill}

// Methods names the method that each function of a program comes from.
var Methods = map[program.Function]string{
	program.FnStart: onStart, program.FnDay: onDay, program.FnDecide: onEvent, program.FnFill: onFill,
	program.FnAct: act,
}

// compiler makes one attempt at a program, on the facts that earlier attempts have found.
type compiler struct {
	*Strategy
	*program.Graph
	*facts
	scope   Scope
	globals []*syntax
	params  []string
	// rules has those of each instrument that is named, or else of the only one.
	rules []*lower.Rules
	math  elementary.Math

	state
	constants  map[*syntax]value
	faults     []program.Fault
	lookbacks  []node
	inputs     map[string]node
	inputNames []string
	// prices has the inputs that are prices, and read the parameters that the code reaches.
	prices map[node]bool
	read   map[string]bool
	doubts []doubt

	readsOrders, readsHours [program.MaxInstruments]bool
	wakes                   bool
	// fillInstrument is what fill.instrument gives. It is a choice even of one name, to tell it from other text.
	fillInstrument *choice

	// restsIn is the method that has asked for resting orders, if any has.
	method, restsIn string
	// now is nil once the path has ended.
	now *path
	exits
	line, depth, objects int
	// work and nesting are what this attempt has cost so far.
	work, nesting int
	// analysis is over the rows, and so ties the program to their parameters.
	analysis, forAnyParams *program.Analysis
}

// facts are what can be known only once every method has been run.
type facts struct {
	// changing has the state that cannot be taken for a constant.
	changing map[string]bool
	orders   [program.MaxInstruments][program.Groups]int
	// named has the places in the scope of the instruments that the code names, in order.
	named []int
	// consulted has the parameters whose ranges the program depends on.
	consulted map[string]program.Range
}

// mistake unwinds the compiler, which would otherwise pass an error up from every operation.
type mistake struct{ error }

func (c *compiler) fail(format string, arguments ...any) {
	panic(mistake{errors.New(c.quote(c.line, fmt.Sprintf(format, arguments...)))})
}

func (s *Strategy) quote(line int, message string) string {
	if line < len(s.Lines) {
		return s.Lines[line].Quote(message)
	}
	return message
}

func (c *compiler) enter(s *syntax) {
	if s.line >= 0 {
		c.line = s.line
	}
	c.spend(1)
}

// param is read from the row if the call gives it, and is otherwise a constant of the policy.
func (c *compiler) param(name string) node {
	c.read[name] = true
	if index := slices.Index(c.scope.Params, name); index >= 0 {
		return c.Load(program.VarParam, index)
	}
	index, _ := slices.BinarySearch(c.params, name)
	return c.Load(program.VarConstant, index)
}

// paramOf names what param returned.
func paramOf(v program.Variable, scope Scope, own []string) string {
	if v.Kind == program.VarConstant {
		return own[v.Index]
	}
	return scope.Params[v.Index]
}

func (c *compiler) rangeOf(v program.Variable) program.Range {
	name := paramOf(v, c.scope, c.params)
	if _, known := c.consulted[name]; !known {
		c.consulted[name] = c.rangeIn(c.scope, name)
	}
	return c.consulted[name]
}

// compile starts again whenever it finds another instrument.
func (s *Strategy) compile(scope Scope, globals []*syntax) (*compiled, error) {
	for named := s.hostedInstruments(scope); ; {
		if len(named) > program.MaxInstruments {
			return nil, fmt.Errorf("%.60s names more than %d instruments; a policy that names none runs on any number",
				s.Name, program.MaxInstruments)
		}
		made, err := s.compileFor(scope, globals, named)
		more, found := errors.AsType[anotherInstrument](err)
		if !found {
			return made, err
		}
		named = slices.Sorted(slices.Values(append(named, int(more))))
	}
}

// compileFor tries again while it finds state that it took for a constant, or orders that it had not counted.
func (s *Strategy) compileFor(scope Scope, globals []*syntax, named []int) (_ *compiled, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			found, isMistake := cause.(mistake)
			if err = found.error; !isMistake {
				panic(cause)
			}
		}
	}()
	known := &facts{changing: map[string]bool{}, named: named, consulted: map[string]program.Range{}}
	for k := range known.orders {
		known.orders[k] = [program.Groups]int{1, 1}
	}
	for attempt := 0; ; attempt++ {
		if attempt == 3 {
			known.changing[everything] = true
		}
		g := program.NewGraph()
		c := &compiler{
			Strategy: s, Graph: g, facts: known, scope: scope, globals: globals, rules: rulesIn(g, len(named)),
			math: elementary.Math{Graph: g}, constants: map[*syntax]value{}, inputs: map[string]node{},
			state:  state{known: map[string]*shape{}, fixed: map[string]node{}, setAt: map[string]int{}},
			params: s.ParamNames(), prices: map[node]bool{}, read: map[string]bool{},
		}
		c.analysis, c.forAnyParams = program.NewAnalysis(c.rangeOf), program.NewAnalysis(anyValue)
		changing, orders, build := len(known.changing), known.orders, c.runMethods
		if s.Host != 0 {
			build = c.askHost
		} else if s.onlyShows {
			build = c.showOnly
		}
		built := build()
		if len(known.changing) > changing || slices.Contains(c.readsOrders[:], true) && known.orders != orders {
			continue
		} else if p := built.Compile(); p != nil && fits(p) {
			p.Instruments, p.InputNames = named, c.namesOfInputs()
			return &compiled{p, known.consulted, c.readsHours, c.read, c.doubts, c.lostState(built)}, nil
		}
		return nil, fmt.Errorf(tooLong, program.MaxOperations)
	}
}

// begin starts a method, with nothing asked for.
func (c *compiler) begin(method string) {
	zero := c.Number(0)
	c.method, c.objects = method, 0
	c.now = &path{taken: c.Truth(true), asks: asks{wake: c.Load(program.VarWake, 0), fault: zero}}
	for k := range c.rules {
		c.now.of[k] = orders{take: zero, limit: c.Number(math.NaN()), line: zero}
	}
}

func (c *compiler) runMethods() *program.Strategy {
	asked, set := map[string]asks{}, map[string]map[int]node{}
	if c.Actions != nil {
		c.checkAgent()
	}
	var observed []node
	for _, name := range c.methods() {
		c.begin(name)
		strategy := &object{class: c.globals[0], fields: map[string]value{}}
		c.allocate(strategy)
		for _, field := range sortedNames(c.known) {
			strategy.fields[field] = c.restore(c.known[field])
		}
		switch member := c.globals[0].members[name]; {
		case name == act:
			c.enterMethod(member)
			c.callAct()
		case name == observe:
			c.enterMethod(member)
			observed = c.callObserve()
		case member != nil:
			arguments := []value{market{now, unnamed}}
			if c.enter(member); name == onFill {
				arguments = append(arguments, fill{})
			}
			c.call(c.field(self, name), arguments, nil)
		case name == onStart || name == onFill:
			continue
		}
		asked[name], set[name] = c.now.asks, c.save()
	}
	if c.globals[0].members[onDay] == nil && len(c.temporary) == 0 {
		delete(asked, onDay)
	}
	s := c.strategy(asked, func(name string) []node { return c.nextState(set[name], name == onDay) })
	if c.Actions != nil {
		s.Observe.Shown, s.Agent = observed, c.agent(len(observed)-1)
	}
	c.show(s)
	return s
}

// strategy makes a decision of what each method has asked for.
func (c *compiler) strategy(asked map[string]asks, stateAfter func(method string) []node) *program.Strategy {
	decision := func(name string) *program.Decision {
		a, runs := asked[name]
		if !runs {
			return nil
		}
		var all []program.Decision
		for k, own := range a.of[:len(c.rules)] {
			d := program.Decision{Take: own.take, Line: own.line, Quotes: own.resting}
			if limit, isKnown := own.limit.Literal(); !isKnown || !math.IsNaN(limit) {
				d.Limit = own.limit
			}
			if name == c.restingMethod() {
				c.makeRoom(k, &d.Quotes)
			}
			all = append(all, d)
		}
		d := &all[0]
		d.Others, d.State = append(d.Others, all[1:]...), stateAfter(name)
		if a.fault != c.Number(0) {
			d.Fault = a.fault
		}
		// A decision serves any wake that is due, so it cannot wake itself without end.
		if clock := c.rules[0].Clock(); c.wakes && name == onEvent {
			d.Wake = clock.Less(a.wake).Select(a.wake, c.Number(math.Inf(1)))
		} else if c.wakes {
			d.Wake = a.wake.Max(clock)
		}
		return d
	}
	return &program.Strategy{
		Start: decision(onStart), Day: decision(onDay), Decide: decision(onEvent), Fill: decision(onFill),
		Act: decision(act), Observe: decision(observe), Lookbacks: c.lookbacks, Faults: c.faults,
	}
}

// makeRoom leaves room for every order of an instrument that is read, and so for a bid and an ask at least.
func (c *compiler) makeRoom(instrument int, quotes *[program.Groups][]program.Quote) {
	for side := 0; side < 2 && (c.readsOrders[instrument] || len(slices.Concat(quotes[:]...)) > 0); side++ {
		for len(quotes[side]) < c.orders[instrument][side] {
			quotes[side] = append(quotes[side], c.noOrder())
		}
		c.orders[instrument][side] = len(quotes[side])
	}
}

// show names the state, and then the inputs that the program uses.
func (c *compiler) show(s *program.Strategy) {
	add := func(name string, x node) { s.Names, s.Shown = append(s.Names, name), append(s.Shown, x) }
	uses := s.Uses()
	for slot, name := range c.slots {
		add(name, c.Load(program.VarState, slot))
	}
	for _, name := range sortedNames(c.fixed) {
		if !strings.Contains(name, "[") {
			add(name, c.fixed[name])
		}
	}
	s.ShownState = len(s.Shown)
	for _, name := range c.inputNames {
		if _, isKnown := c.inputs[name].Literal(); !isKnown && uses(c.inputs[name]) {
			add(name, c.inputs[name])
		}
	}
}
