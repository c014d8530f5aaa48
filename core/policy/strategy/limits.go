package strategy

import (
	"math"

	"fxt/core/policy/program"
)

const (
	// mostWork bounds the time and the memory of compiling.
	mostWork = 1_000_000
	// mostNesting bounds the stack. It leaves room for a choice among as many items as a method can tell apart.
	mostNesting = 2 * program.MaxOperations
)

const tooLong = "the strategy is too long: with its loops unrolled, a method may have %d operations; " +
	"shorten its loops, or compute a part of it beforehand and pass that in columns="

func (c *compiler) spend(work int) {
	if c.work += work; c.work > mostWork || c.nesting > mostNesting || c.Size() > 16*program.MaxOperations {
		c.fail(tooLong, program.MaxOperations)
	}
}

func (c *compiler) nest()   { c.nesting++ }
func (c *compiler) unnest() { c.nesting-- }

// fits reports whether a program's parts can be numbered in 16 bits. Its methods can one by one, but they share these.
func fits(p *program.Program) bool {
	longest := max(len(p.Variables), len(p.Literals))
	for _, code := range p.Code() {
		longest = max(longest, len(code))
	}
	return longest <= math.MaxUint16
}
