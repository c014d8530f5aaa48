package program

import "slices"

// Quote is a resting order that a decision wants. With 0 lots it wants none.
type Quote struct {
	Price, Lots, Line *Node
	// isMarked is set if Price is noPrice without the order, and Lots always the same with it.
	isMarked bool
}

// Decision is what a policy wants, as values of one graph. See the kinds of these names. All but Take may be nil.
type Decision struct {
	Take, Limit, Line *Node
	Quotes            [Groups][]Quote
	Tags              [2]*Node
	// Others has just those four for each instrument after the first.
	Others []Decision
	// State has the next value of each VarState.
	State       []*Node
	Wake, Fault *Node
	// Shown has the value of each VarShown.
	Shown []*Node
	// Filter, unless it is nil, holds at every event at which the decision changes anything, even in float32.
	Filter *Node
}

type result struct {
	Variable
	value *Node
}

// Compile returns the program of a policy that is one decision, with the tests that let the engines skip events.
func (d Decision) Compile() *Program {
	c, g := newCompiler(&Program{Filtered: d.Filter != nil, Lasts: len(d.State) > 0}), d.Take.graph
	sends := d.takes(g, len(d.Quotes[Bids])+len(d.State) > 0)
	for side, quotes := range d.Quotes {
		for _, q := range quotes {
			stands := q.Lots.Equal(g.Load(VarWorkingLots, side)).
				And(q.Lots.Equal(g.Number(0)).Or(q.Price.Equal(g.Load(VarWorkingPrice, side))))
			sends = sends.Or(stands.Or(g.LoadWithin(VarInFlight, side, 0, 1).IsTrue()).Not())
		}
	}
	if c.decide(&d); d.Filter != nil {
		c.search(d.Filter)
	} else if c.search(sends.Or(d.changes())); !c.program.OnlyTakes() {
		c.follow(&d, sends)
	}
	return c.finish()
}

// instruments yields what is wanted of each, with the graph that loads its variables.
func (d *Decision) instruments(yield func(*Graph, *Decision) bool) {
	for k, own := range append([]Decision{*d}, d.Others...) {
		if !yield(d.Take.graph.For(k), &own) {
			return
		}
	}
}

// takes holds if the decision sends a taking order.
func (d *Decision) takes(g *Graph, mayWait bool) *Node {
	takes := d.Take.isTrueByCase(map[*Node]*Node{})
	if !mayWait {
		return takes
	}
	return takes.And(g.LoadWithin(VarWaiting, 0, 0, 1).IsTrue().Not())
}

func (d *Decision) changes() *Node {
	changed := d.Take.graph.Truth(false)
	for _, r := range d.nextState() {
		changed = changed.Or(r.value.Equal(r.value.graph.Load(VarState, int(r.Index))).Not())
	}
	return changed
}

func (d *Decision) nextState() (results []result) {
	for k, next := range d.State {
		if next != next.graph.Load(VarState, k) {
			results = append(results, result{Variable{Kind: VarState, Index: uint16(k)}, next})
		}
	}
	return results
}

func (d *Decision) results() []result {
	var results []result
	add := func(g *Graph, kind Kind, index int, value *Node) {
		if value != nil {
			results = append(results, result{g.variable(kind, index), value})
		}
	}
	for g, own := range d.instruments {
		add(g, VarTag, 0, own.Tags[0])
		add(g, VarTag, 1, own.Tags[1])
		if !own.Take.is(0) {
			add(g, VarTake, 0, own.Take)
			add(g, VarLimit, 0, own.Limit)
			add(g, VarLine, 0, own.Line)
		}
		for group, quotes := range own.Quotes {
			for k, q := range quotes {
				add(g, VarQuotePrice, Slot(group, k), q.Price)
				add(g, VarQuoteLots, Slot(group, k), q.Lots)
				add(g, VarLine, 1+Slot(group, k), q.Line)
			}
		}
	}
	add(d.Take.graph, VarFault, 0, d.Fault)
	add(d.Take.graph, VarWake, 0, d.Wake)
	return slices.Concat(results, listed(VarShown, d.Shown), d.nextState())
}

func (c *compiler) decide(d *Decision) {
	results := append(d.results(), result{Variable{Kind: VarChanged}, d.changes().AsNumber()})
	c.program.ReadsOrders = slices.ContainsFunc(results, func(r result) bool { return r.value.readsOrders })
	c.program.Decide = c.function(results, whatIsHeld)
	c.countOrders(d)
}

func (c *compiler) countOrders(d *Decision) {
	for _, own := range d.instruments {
		for group, quotes := range own.Quotes {
			c.program.Orders[group] += len(quotes)
		}
	}
}

func (c *compiler) search(acts *Node) {
	c.program.Acts = c.function([]result{{Variable{Kind: VarFound}, acts.AsNumber()}}, whatIsHeld)
	c.program.MayAct = c.function([]result{{Variable{Kind: VarFound}, mayHold(acts).AsNumber()}}, whatIsHeld)
}

func (c *compiler) follow(d *Decision, acts *Node) {
	c.program.Follow = c.function(append(d.nextState(), result{Variable{Kind: VarFound}, acts.AsNumber()}), whatIsHeld)
}

func (c *compiler) finish() *Program {
	c.program.Hold = c.function(c.held, whatIsFixed)
	c.program.Setup = c.function(c.fixed, nothing)
	return c.program
}
