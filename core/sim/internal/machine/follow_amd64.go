package machine

import (
	"slices"

	"fxt/core/policy/program"
)

// feeding returns the instructions that the stores of one kind of variable depend on.
func feeding(p *program.Program, code []program.Instruction, kind program.Kind) (kept []program.Instruction) {
	needed := make([]bool, p.Registers)
	for _, in := range slices.Backward(code) {
		if in.Op == program.OpStore && p.Variables[in.B].Kind != kind || in.Op != program.OpStore && !needed[in.To] {
			continue
		} else if in.Op != program.OpStore {
			needed[in.To] = false
		}
		for _, r := range []uint16{in.A, in.B, in.C}[:in.Op.Operands()] {
			needed[r] = true
		}
		kept = append(kept, in)
	}
	slices.Reverse(kept)
	return kept
}

// These bound the code that is repeated for each lane, and the history in a frame.
const mostUnrolled, mostChanging = 200, 16

// writeFollow has only the state go from one event to the next. The rest, which is mostly the larger part, then tests
// several events at once. The state runs a turn of the loop ahead, so that the test has nothing to wait for.
func (a *assembler) writeFollow(f *Function, lanes int) {
	update, test := feeding(a.program, f.code, program.VarState), feeding(a.program, f.code, program.VarFound)
	for _, in := range update {
		if in.Op == program.OpStore {
			a.changing = append(a.changing, int(in.B))
		}
	}
	if len(update) > mostUnrolled || len(a.changing) > mostChanging || 4*len(update) > 3*len(f.code) {
		a.changing = nil
		a.writeFunction(f.code)
		return
	}
	f.keepsHistory, f.changing = true, a.changing
	a.writeUpdates(update, 0, lanes)
	start := len(a.bytes)
	a.writeUpdates(update, lanes, 2*lanes)
	a.lanes = lanes
	a.findSpares(test)
	a.writeInstructions(test)
	a.bytes = append(a.bytes, 0x49, 0x83, 0xc0, byte(8*lanes)) // ADD R8, the lanes' bytes
	a.writeEnd(start)
	a.changing = nil
}

// writeUpdates takes the state through the events [from, end), counted from the loop's first.
func (a *assembler) writeUpdates(update []program.Instruction, from, end int) {
	a.findSpares(slices.Repeat(update, 2))
	a.pinned, a.lane = map[int]int{}, from
	for _, variable := range a.changing[:min(len(a.changing), len(a.spare))] {
		a.write(loadTwice, a.spare[0], 0, a.inHistory(variable, from))
		a.pinned[variable], a.spare = a.spare[0], a.spare[1:]
	}
	for ; a.lane < end; a.lane++ {
		a.writeInstructions(update)
	}
	a.pinned, a.lane = nil, 0
}

// inHistory is a state before an event, at [R8 + displacement].
func (a *assembler) inHistory(variable, event int) operand {
	place := memoryAt(8*(historyOf(a.program, slices.Index(a.changing, variable))+event), 0x80)
	return operand{place.bytes, 1}
}

// loadState reads it as it is before the lane's event, or before each event of several.
func (a *assembler) loadState(variable, to int) {
	history := a.inHistory(variable, a.lane)
	if at, isPinned := a.pinned[variable]; isPinned {
		a.write(loadAll, to, 0, register(at))
	} else if a.lanes == 1 {
		a.write(loadTwice, to, 0, history)
	} else {
		a.write(loadAll, to, 0, history)
	}
}

func (a *assembler) storeState(variable, from int) {
	a.write(storeOne, from, 0, a.inHistory(variable, a.lane+1))
	if at, isPinned := a.pinned[variable]; isPinned {
		a.write(loadAll, at, 0, register(from))
	}
}
