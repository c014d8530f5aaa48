package program

import (
	"math"
	"slices"
)

// Strategy is a policy of several decisions, which share a graph and a state. All but Decide may be nil.
type Strategy struct {
	Start, Day, Decide, Fill *Decision
	// Only an Agent has these.
	Act, Observe *Decision
	Agent        *Agent
	Lookbacks    []*Node
	// Shown has a value for each of Names, and the first ShownState are the state.
	Shown      []*Node
	Names      []string
	ShownState int
	Faults     []Fault
	OnlyShows  bool
}

// MaxOperations is the most that a function of a strategy has. With their loads they can be numbered in 16 bits.
const MaxOperations = 15_000

// Compile returns nil if a function has more than MaxOperations.
func (s *Strategy) Compile() *Program {
	d, g := s.Decide, s.Decide.Take.graph
	d.markAbsentQuotes()
	p := &Program{
		Declares: true, Lasts: s.Start != nil, Shown: s.Names, ShownState: s.ShownState, Faults: s.Faults, Agent: s.Agent,
		OnlyShows: s.OnlyShows,
	}
	functions := map[*[]Instruction][]result{&p.Look: listed(VarLookback, s.Lookbacks), &p.View: listed(VarShown, s.Shown)}
	for function, decision := range map[*[]Instruction]*Decision{
		&p.Start: s.Start, &p.Day: s.Day, &p.Fill: s.Fill, &p.Act: s.Act, &p.Observe: s.Observe,
	} {
		if decision != nil { // an empty function would count as absent
			functions[function] = append(decision.results(), result{Variable{Kind: VarChanged}, g.Number(1)})
		}
	}
	used := usedBy(append(d.results(), result{value: d.changes()}))
	for _, results := range functions {
		if usedBy(results).operations > MaxOperations {
			return nil
		}
	}
	if used.operations > MaxOperations {
		return nil
	}

	c := newCompiler(p)
	if c.decide(d); s.Act != nil {
		c.countOrders(s.Act)
	}
	// Only a whole step can ask a host, or work out how far to look back.
	isSkippable := p.Count(VarAnswer) == 0 &&
		(p.Count(VarPast) == 0 || !slices.ContainsFunc(s.Lookbacks, func(n *Node) bool { return !n.IsFixed() }))
	for _, function := range []*[]Instruction{&p.Start, &p.Day, &p.Fill, &p.Look, &p.Act, &p.Observe} {
		*function = c.function(functions[function], whatIsHeld)
	}
	p.View = c.function(functions[&p.View], nothing)
	if isSkippable && (s.Agent != nil || p.Count(VarAnswer) == 0) {
		isPlain := p.Start == nil && p.Day == nil && p.Fill == nil && p.Act == nil && d.Wake == nil && d.Fault == nil &&
			d.Others == nil && p.Count(VarPast, VarQueueAhead) == 0
		if isPlain && !p.Quotes() && used.hasBounds && used.operations <= mostSearched {
			c.search(d.takes(g, false))
		} else {
			c.follow(d, d.declaresAnew())
		}
	}
	return c.finish()
}

// mostSearched keeps MayAct, which has several operations for each of these, quick to compile.
const mostSearched = 400

func listed(kind Kind, values []*Node) (results []result) {
	for k, value := range values {
		results = append(results, result{Variable{Kind: kind, Index: uint16(k)}, value})
	}
	return results
}

// declaresAnew holds if the decision asks for anything but what the last one did.
func (d *Decision) declaresAnew() *Node {
	acts := d.Take.graph.Truth(false)
	for g, own := range d.instruments {
		acts = acts.Or(own.takes(g, true))
		for group, quotes := range own.Quotes {
			for k, q := range quotes {
				slot := Slot(group, k)
				acts = acts.Or(q.differsFrom(Quote{Price: g.Load(VarQuotePrice, slot), Lots: g.Load(VarQuoteLots, slot)}))
			}
		}
	}
	if d.Wake != nil {
		acts = acts.Or(d.Wake.Equal(d.Wake.graph.Load(VarWake, 0)).Not())
	}
	if d.Fault != nil && !d.Fault.IsFixed() { // or the last one would have failed
		acts = acts.Or(d.Fault.IsTrue())
	}
	return acts
}

// noPrice is below that of any order.
const noPrice = math.MinInt32

// markAbsentQuotes lets most quotes be told by their price alone: those of a fixed size, if one condition holds.
func (d *Decision) markAbsentQuotes() {
	for g, own := range d.instruments {
		for _, quotes := range own.Quotes {
			for k, q := range quotes {
				price, lots := q.Price.operands, q.Lots.operands
				if q.Price.op == OpSelect && q.Lots.op == OpSelect && price[0] == lots[0] && lots[1].IsFixed() && lots[2].is(0) {
					quotes[k].Price, quotes[k].isMarked = price[0].Select(price[1], g.Number(noPrice)), true
				}
			}
		}
	}
}

// differsFrom holds if the quote is not the last one.
func (q Quote) differsFrom(last Quote) *Node {
	if q.isMarked {
		return q.Price.Equal(last.Price).Not()
	}
	return q.Price.Equal(last.Price).And(q.Lots.Equal(last.Lots)).Not()
}

type usage struct {
	operations int
	hasBounds  bool
}

func usedBy(results []result) usage {
	u, seen := usage{operations: len(results), hasBounds: true}, map[*Node]bool{}
	for _, r := range results {
		r.value.walk(seen, func(n *Node) {
			u.operations += min(1, n.op.Operands())
			u.hasBounds = u.hasBounds && (n.stage != atEvents || n.op != OpExponent && n.op != OpToExponent)
		})
	}
	return u
}

// Uses returns a test of whether any decision depends on a value.
func (s *Strategy) Uses() func(*Node) bool {
	seen := map[*Node]bool{}
	for _, d := range []*Decision{s.Start, s.Day, s.Decide, s.Fill, s.Act, s.Observe} {
		if d == nil {
			continue
		}
		for _, r := range d.results() {
			r.value.walk(seen, func(*Node) {})
		}
	}
	return func(n *Node) bool { return seen[n] }
}
