package sim

import "fxt/core/policy/program"

// scope says which backtests and events share a value.
type scope int

const (
	ofTheJob scope = iota
	ofAnEvent
	ofARow
)

// mostCommon bounds the shared memory that common values take.
const mostCommon = 8

// value is an instruction's result, by the numbers of its operands, so that it is the same in any function.
type value struct {
	op       program.Op
	operands [3]int
	scope    scope
}

// commonValues are those of an event that are the same for all rows of one policy, and that a row's own work in Follow
// reads. A warp works them out once for its next events, an event in each lane.
type commonValues struct {
	program *program.Program
	values  []value
	numbers map[value]int
	held    map[program.Variable]scope
	// places has the place of each common value in an event's list, by its number.
	places map[int]int
	// wholes is the same for a list of i32, which has the truths and the limits of prices.
	wholes map[int]int
}

func findCommonValues(p *program.Program) *commonValues {
	c := &commonValues{p, nil, map[value]int{}, map[program.Variable]scope{}, map[int]int{}, map[int]int{}}
	for at, number := range c.number(p.Setup) {
		if in := p.Setup[at]; in.Op == program.OpStore {
			c.held[p.Variables[in.B]] = c.values[c.values[number].operands[0]].scope
		}
	}
	place := func(number int, places map[int]int) {
		if _, isPlaced := places[number]; !isPlaced && c.values[number].scope == ofAnEvent && len(places) < mostCommon {
			places[number] = len(places)
		}
	}
	for _, number := range c.number(p.Follow) {
		reader := c.values[number]
		if reader.scope != ofARow {
			continue
		}
		for _, operand := range reader.operands[:reader.op.Operands()] {
			if c.values[operand].op.GivesTruth() {
				place(operand, c.wholes)
			} else {
				place(operand, c.places)
			}
		}
		if reader.op == program.OpMin && c.values[reader.operands[1]].op == program.OpFloor {
			place(reader.operands[0], c.wholes)
		}
	}
	return c
}

// placesIn returns the places of the instructions that give one of some common values.
func (c *commonValues) placesIn(code []program.Instruction, of map[int]int) map[int]int {
	if len(of) == 0 {
		return nil
	}
	places := map[int]int{}
	for at, number := range c.number(code) {
		if place, isCommon := of[number]; isCommon {
			places[at] = place
		}
	}
	return places
}

// number returns the number of each instruction's value.
func (c *commonValues) number(code []program.Instruction) []int {
	numbers, inRegister := make([]int, len(code)), make([]int, c.program.Registers)
	for at, in := range code {
		v := value{op: in.Op, operands: [3]int{int(in.A)}}
		for k, r := range in.Reads() {
			v.operands[k], v.scope = inRegister[r], max(v.scope, c.values[inRegister[r]].scope)
		}
		switch in.Op {
		case program.OpLoad:
			v.scope = c.scopeOf(c.program.Variables[in.A])
		case program.OpStore:
			v.scope = ofARow
		default:
		}
		if _, known := c.numbers[v]; !known {
			c.numbers[v], c.values = len(c.values), append(c.values, v)
		}
		if numbers[at] = c.numbers[v]; in.Op != program.OpStore {
			inRegister[in.To] = numbers[at]
		}
	}
	return numbers
}

func (c *commonValues) scopeOf(v program.Variable) scope {
	switch held, isHeld := c.held[v]; {
	case v.OfMarket():
		return ofAnEvent
	case isHeld:
		return held
	case v.Kind >= program.VarConstant && v.Kind <= program.VarLotSize:
		return ofTheJob
	}
	return ofARow
}

// A search repeats all of Acts for each row. That is slower than going in step if so many operations are common, and
// they are so many times the others.
const leastCommon, commonPerOwn = 32, 3

// followIfShared returns a strategy that follows with its Acts, or else the same, and whether to search for it.
func followIfShared(p *program.Program) (_ *program.Program, searches bool) {
	follower := *p
	follower.Follow = p.Acts
	var operations [ofARow + 1]int
	c := findCommonValues(&follower)
	for _, number := range c.number(p.Acts) {
		operations[c.values[number].scope] += min(1, c.values[number].op.Operands())
	}
	if !p.Declares || operations[ofAnEvent] < max(leastCommon, commonPerOwn*operations[ofARow]) {
		return p, true
	}
	return &follower, false
}
