package machine

import (
	"slices"

	"fxt/core/policy/program"
)

// mostInSeries keeps the series of all lanes in a core's cache.
const mostInSeries = 6

var (
	extractPair = opcode{1, 3, 0x19, nil}
	// These pair the even lanes of two registers, and the odd.
	pairLanes = [2]opcode{{1, 1, 0x14, nil}, {1, 1, 0x15, nil}}
)

// newSeries returns nil unless some of the state depends only on the market and the settings.
func newSeries(f *Function, lanes int) *Series {
	p, fixed := f.program, storedBy(f.program.Setup)
	states := slices.DeleteFunc(storedBy(f.code), func(v int) bool { return p.Variables[v].Kind != program.VarState })
	for count := -1; count != len(states); {
		count = len(states)
		varies := following(f.code, func(in program.Instruction) bool {
			return in.Op == program.OpLoad && !p.Variables[in.A].OfMarket() && p.Variables[in.A].Kind >= program.VarDayLength &&
				!slices.Contains(fixed, int(in.A)) && !slices.Contains(states, int(in.A))
		})
		for at, in := range f.code {
			if in.Op == program.OpStore && varies[at] {
				states = slices.DeleteFunc(states, func(v int) bool { return v == int(in.B) })
			}
		}
	}
	if f.lacksSeries || len(states) == 0 || len(states) > mostInSeries || p.Follows(program.VarQueueAhead) {
		return nil
	}
	s := &Series{
		states: states, reads: slices.Clone(states), lanes: lanes,
		update: Function{program: p, code: storing(f.code, states)},
	}
	for _, in := range s.update.code {
		if in.Op == program.OpLoad && !slices.Contains(s.reads, int(in.A)) {
			s.reads = append(s.reads, int(in.A))
		}
	}
	return s
}

// nextOf stands for the k-th given state after an event. It comes after the variables that stages pass.
func nextOf(p *program.Program, k int) int { return len(p.Variables) + mostChanging + k }

// withStatesGiven loads the next value of some states, in place of working it out and storing it.
func withStatesGiven(p *program.Program, states []int) []program.Instruction {
	code, writer := slices.Clone(p.Follow), map[uint16]int{}
	for at, in := range code {
		if k := slices.Index(states, int(in.B)); in.Op != program.OpStore {
			writer[in.To] = at
		} else if k >= 0 {
			code[writer[in.A]] = program.Instruction{Op: program.OpLoad, To: in.A, A: uint16(nextOf(p, k))}
		}
	}
	return storing(code, slices.DeleteFunc(storedBy(code), func(v int) bool { return slices.Contains(states, v) }))
}

// inSeries is a number after the loop's first event in a series, at [R9 + 8 RCX + displacement].
func inSeries(series, event int) operand {
	return operand{bytes: memoryAt(8*(series*seriesEvents+event), 0x84, 0xc9).bytes, high: 1}
}

// isGiven reports whether a load is of a state that is given, or of its next value.
func (a *assembler) isGiven(l load) bool {
	return l.op == program.OpLoad && (l.index >= nextOf(a.program, 0) || slices.Contains(a.given, l.index))
}

// givenAt returns where the lane's event has that.
func (a *assembler) givenAt(variable int) operand {
	if k := variable - nextOf(a.program, 0); k >= 0 {
		return inSeries(k, a.lane+1)
	}
	return inSeries(slices.Index(a.given, variable), a.lane)
}

// writeSeriesUpdate takes a wide frame's states from event to event, and writes them to each lane's series. It goes two
// events at a time, which halves the stores, and so may pass its end by one.
func (a *assembler) writeSeriesUpdate(s *Series) {
	a.enter(&s.update.entry)
	a.lanes, a.isWide, a.changing = s.lanes, true, s.states
	a.findSpares(slices.Repeat(s.update.code, 2))
	a.pin(a.changing)
	start := len(a.bytes)
	for a.lane = range 2 {
		a.writeInstructions(s.update.code)
	}
	a.lanes = 2
	a.writeEnd(start)
	a.lanes, a.lane, a.isWide, a.changing, a.pinned = 1, 0, false, nil, nil
}

// storeLanes writes a state as it is after the first of two events, and as a register has it after the second.
func (a *assembler) storeLanes(variable, second int) {
	const first, pairs = kept + 1, kept + 2
	k, extract := slices.Index(a.changing, variable), extractPair
	a.loadState(variable, first)
	for odd, pair := range pairLanes {
		a.write(pair, pairs, first, register(second))
		for lane := odd; lane < a.lanes; lane += 2 {
			extract.immediate = []byte{byte(lane / 2)}
			a.write(extract, pairs, 0, inSeries(lane*len(a.changing)+k, 1))
		}
	}
}
