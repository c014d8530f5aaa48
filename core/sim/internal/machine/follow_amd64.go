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

// mostUnrolled bounds the code that is repeated for each lane.
const mostUnrolled = 200

// writeFollow has only the state go from one event to the next. The rest, which is mostly the larger part, then tests
// several events at once.
func (a *assembler) writeFollow(f *Function, lanes int) {
	update, test := feeding(a.program, f.code, program.VarState), feeding(a.program, f.code, program.VarFound)
	if len(update) > mostUnrolled || 4*len(update) > 3*len(f.code) {
		a.writeFunction(f.code)
		return
	}
	for _, in := range update {
		if in.Op == program.OpStore {
			f.changing = append(f.changing, int(in.B))
		}
	}
	f.lanes, a.changing = lanes, f.changing
	start := len(a.bytes)
	a.findSpares(slices.Repeat(update, 2))
	a.pinned = map[int]int{}
	for k, variable := range a.changing {
		at := kept
		if len(a.spare) > 0 {
			at, a.pinned[variable], a.spare = a.spare[0], a.spare[0], a.spare[1:]
		}
		a.write(loadTwice, at, 0, inFrame(historyOf(a.program, k)+lanes))
		a.write(storeOne, at, 0, inFrame(historyOf(a.program, k)))
	}
	for a.lane = 0; a.lane < lanes; a.lane++ {
		a.writeInstructions(update)
	}
	a.lane, a.lanes, a.pinned = 0, lanes, nil
	a.findSpares(test)
	a.writeInstructions(test)
	a.writeEnd(start)
	a.changing = nil
}

// loadState reads it as it is before the lane's event, or before each event of several.
func (a *assembler) loadState(variable, to int) {
	history := inFrame(historyOf(a.program, slices.Index(a.changing, variable)) + a.lane)
	if at, isPinned := a.pinned[variable]; isPinned {
		a.write(loadAll, to, 0, register(at))
	} else if a.lanes == 1 {
		a.write(loadTwice, to, 0, history)
	} else {
		a.write(loadAll, to, 0, history)
	}
}

func (a *assembler) storeState(variable, from int) {
	a.write(storeOne, from, 0, inFrame(historyOf(a.program, slices.Index(a.changing, variable))+a.lane+1))
	if at, isPinned := a.pinned[variable]; isPinned {
		a.write(loadAll, at, 0, register(from))
	}
}
