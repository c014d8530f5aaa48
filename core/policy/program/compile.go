package program

import "slices"

// compiler orders a graph's operations. Until registers are allocated, an operand is its instruction's place in code.
type compiler struct {
	program *Program
	// These are the results of Setup and Hold.
	fixed, held []result
	// heldAt has what stands for a held value in the functions that read it.
	heldAt map[*Node]*Node
	counts [VarHeldSingle + 1]int
	// These have the place of each in the program.
	variables map[Variable]uint16
	literals  map[uint64]uint16

	hoists hoisting
	code   []Instruction
	places map[*Node]uint16
}

// hoisting says which of a function's values are worked out before it runs.
type hoisting int

const (
	nothing hoisting = iota
	whatIsFixed
	whatIsHeld
)

func newCompiler(p *Program) *compiler {
	return &compiler{
		program: p, heldAt: map[*Node]*Node{}, variables: map[Variable]uint16{}, literals: map[uint64]uint16{},
	}
}

func (c *compiler) function(results []result, hoists hoisting) []Instruction {
	c.hoists, c.code, c.places = hoists, nil, map[*Node]uint16{}
	var last []Instruction
	for _, r := range results {
		store := Instruction{Op: OpStore, A: c.emit(r.value), B: c.placeOf(r.Variable)}
		if r.Kind == VarState || r.Kind == VarWake { // the results that follow read the old value
			last = append(last, store)
		} else {
			c.code = append(c.code, store)
		}
	}
	return c.allocate(append(c.code, last...))
}

func (c *compiler) hoisted(n *Node) *Node {
	if c.hoists == nothing || !n.IsHeld() || n.isLiteral() ||
		c.hoists == whatIsFixed && (n.varies || n.op == OpLoad && c.heldAt[n] == nil) {
		return n
	}
	if c.heldAt[n] == nil {
		kind, value := VarHeld, n
		if n.single {
			kind, value = VarHeldSingle, n.operands[0]
		} else if n.op.GivesTruth() {
			kind, value = VarHeldTruth, n.AsNumber()
		}
		load := n.graph.Load(kind, c.counts[kind])
		load.stage, c.heldAt[n], c.counts[kind] = atDecisions, load, c.counts[kind]+1
		if kind == VarHeldTruth {
			c.heldAt[n] = n.graph.Number(0).Less(load)
		}
		if n.varies {
			c.held = append(c.held, result{load.variable, value})
		} else {
			c.fixed = append(c.fixed, result{load.variable, value})
		}
	}
	return c.heldAt[n]
}

// emit loads a variable or a literal anew just before each use, which keeps few registers in use.
func (c *compiler) emit(n *Node) uint16 {
	n = c.hoisted(n)
	if place, done := c.places[n]; done {
		return place
	}
	in := Instruction{Op: n.op}
	switch operands := n.operands[:n.op.Operands()]; {
	case n.isLiteral():
		if _, known := c.literals[n.literal]; !known {
			c.literals[n.literal], c.program.Literals = uint16(len(c.literals)), append(c.program.Literals, n.number())
		}
		in.A = c.literals[n.literal]
	case len(operands) == 0:
		in.A = c.placeOf(n.variable)
	default:
		for _, operand := range operands {
			if c.hoisted(operand).op.Operands() > 0 {
				c.emit(operand)
			}
		}
		for k, operand := range operands {
			*in.operands()[k] = c.emit(operand)
		}
		c.places[n] = uint16(len(c.code))
	}
	c.code = append(c.code, in)
	return uint16(len(c.code) - 1)
}

func (in *Instruction) operands() []*uint16 { return []*uint16{&in.A, &in.B, &in.C}[:in.Op.Operands()] }

// allocate gives each value the lowest register that is free.
func (c *compiler) allocate(code []Instruction) []Instruction {
	lastUse := make([]int, len(code))
	for at := range code {
		for _, operand := range code[at].operands() {
			lastUse[*operand] = at
		}
	}
	var busyUntil []int
	for at := range code {
		in := &code[at]
		for _, operand := range in.operands() {
			*operand = code[*operand].To
		}
		free := slices.IndexFunc(busyUntil, func(until int) bool { return until <= at })
		if free < 0 {
			free, busyUntil = len(busyUntil), append(busyUntil, 0)
		}
		in.To, busyUntil[free] = uint16(free), lastUse[at]
	}
	c.program.Registers = max(c.program.Registers, len(busyUntil))
	return slices.Clip(code)
}

func (c *compiler) placeOf(v Variable) uint16 {
	if _, known := c.variables[v]; !known {
		c.variables[v], c.program.Variables = uint16(len(c.variables)), append(c.program.Variables, v)
	}
	return c.variables[v]
}
