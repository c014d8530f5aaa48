package strategy

import (
	"math"
	"slices"

	"fxt/core/policy/program"
)

const (
	// mostWork bounds the time and the memory of compiling.
	mostWork = 1_000_000
	// mostNesting bounds the stack. It leaves room for a choice among as many items as a method can tell apart.
	mostNesting = 2 * program.MaxOperations
	// mostWalked bounds the nodes that the questions below may visit.
	mostWalked = 20_000_000
)

const tooLong = "the strategy is too long: with its loops unrolled, a method may have %d operations; " +
	"shorten its loops, or compute a part of it beforehand and pass that in columns="

// budget is what an attempt has cost so far, and the answers that it need not pay for again.
type budget struct {
	work, nesting, walked int
	distances             map[[2]node]program.Range
	readsPast             map[node]bool
}

func (c *compiler) spend(work int) {
	if c.work += work; c.work > mostWork || c.nesting > mostNesting || c.walked > mostWalked ||
		c.Size() > 16*program.MaxOperations {
		c.fail(tooLong, program.MaxOperations)
	}
}

func (c *compiler) nest()   { c.nesting++ }
func (c *compiler) unnest() { c.nesting-- }

// walk pays for a question about some nodes, whose answer may take a visit to each node of the graph.
func (c *compiler) walk(about ...node) {
	if slices.ContainsFunc(about, func(x node) bool { _, isKnown := x.Literal(); return !isKnown }) {
		c.walked += c.Size()
		c.spend(1)
	}
}

// bounds is Node.Range over the rows.
func (c *compiler) bounds(x node) program.Range { return c.distance(nil, x) }

// distance is program.Distance over the rows, or the range of `to` if from is nil.
func (c *compiler) distance(from, to node) program.Range {
	r, known := c.distances[[2]node{from, to}]
	switch {
	case known:
	case from == nil:
		c.walk(to)
		r = to.Range(c.rangeOf)
	default:
		c.walk(from, to)
		r = program.Distance(from, to, c.rangeOf)
	}
	c.distances[[2]node{from, to}] = r
	return r
}

func (c *compiler) comesFromThePast(x node) bool {
	if _, known := c.readsPast[x]; !known {
		c.walk(x)
		c.readsPast[x] = x.Reads(program.VarPast)
	}
	return c.readsPast[x]
}

// fits reports whether a program's parts can be numbered in 16 bits. Its methods can one by one, but they share these.
func fits(p *program.Program) bool {
	longest := max(len(p.Variables), len(p.Literals))
	for _, code := range p.Code() {
		longest = max(longest, len(code))
	}
	return longest <= math.MaxUint16
}
