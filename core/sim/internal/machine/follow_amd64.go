package machine

import (
	"slices"

	"fxt/core/policy/program"
)

// These bound the code that is repeated for each lane, and the history in a frame.
const mostUnrolled, mostChanging = 200, 16

// writeFollows writes each case, and again for rows that have their series.
func (a *assembler) writeFollows(f *Function, lanes int) *follows {
	truths, cases := f.program.FollowCases()
	made := &follows{truths: truths, cases: make([]followCase, len(cases)), series: newSeries(f, lanes)}
	if a.searches = true; made.series != nil {
		made.series.cases = make([]followCase, len(cases))
		a.writeSeriesUpdate(made.series)
	}
	for k, p := range cases {
		a.writeLiterals(p)
		made.frameSize = max(made.frameSize, a.writeFollow(&made.cases[k], p.Follow, lanes))
		if s := made.series; s != nil {
			a.given, s.cases[k].given = s.states, s.states
			made.frameSize = max(made.frameSize, a.writeFollow(&s.cases[k], withStatesGiven(p, s.states), lanes))
			a.given = nil
		}
	}
	return made
}

// writeFollow has only the state go from one event to the next. The rest, which is mostly the larger part, then tests
// several events at once. The state runs a turn of the loop ahead, so that the test has nothing to wait for.
func (a *assembler) writeFollow(c *followCase, code []program.Instruction, lanes int) (frameSize int) {
	a.enter(&c.entry)
	a.lanes, c.history = 1, historyOf(a.program, 0)
	// It also stores VarFound. A program that reads its queues is followed one event at a time.
	if len(storedBy(code)) > mostChanging+1 || a.program.Follows(program.VarQueueAhead) {
		a.writeFunction(code)
		return c.history
	}
	staged, inTurn := stageFollow(a.program, code), 0
	var changing []int
	for _, s := range staged.stages {
		changing, inTurn = append(changing, storedBy(s.inTurn)...), inTurn+len(s.inTurn)
	}
	if inTurn > mostUnrolled || 4*inTurn > 3*len(code) {
		a.writeFunction(code)
		return c.history
	}
	c.rewinds, c.changing, a.changing = MostRewound, changing, slices.Concat(changing, staged.passed)
	a.writeStages(staged.stages, 0, lanes)
	start := len(a.bytes)
	a.writeStages(staged.stages, lanes, lanes)
	test := storing(staged.code, []int{slices.Index(a.program.Variables, program.Variable{Kind: program.VarFound})})
	a.lanes = lanes
	a.findSpares(test)
	a.writeInstructions(test)
	a.bytes = append(a.bytes, 0x49, 0x83, 0xc0, byte(8*lanes)) // ADD R8, the lanes' bytes
	a.writeEnd(start)
	a.changing = nil
	return historyOf(a.program, len(changing)+len(staged.passed))
}

func (a *assembler) writeStages(stages []stage, from, lanes int) {
	for _, s := range stages {
		a.lanes, a.lane = lanes, from
		a.findSpares(s.together)
		a.writeInstructions(s.together)
		a.lanes = 1
		a.writeUpdates(s.inTurn, from, from+lanes)
	}
}

// writeUpdates takes the state through the events [from, end), counted from the loop's first.
func (a *assembler) writeUpdates(update []program.Instruction, from, end int) {
	a.findSpares(slices.Repeat(update, 2))
	a.lane = from
	for a.pin(storedBy(update)); a.lane < end; a.lane++ {
		a.writeInstructions(update)
	}
	a.pinned, a.lane = nil, 0
}

// pin keeps states in the spare registers, while those last.
func (a *assembler) pin(states []int) {
	a.pinned = map[int]int{}
	for _, variable := range states[:min(len(states), len(a.spare))] {
		a.loadState(variable, a.spare[0])
		a.pinned[variable], a.spare = a.spare[0], a.spare[1:]
	}
}

// inHistory is a state before an event, at [R8 + displacement]. A wide frame has only the latest.
func (a *assembler) inHistory(variable, event int) operand {
	if a.isWide {
		return a.inFrame(variable)
	}
	place := memoryAt(8*(historyOf(a.program, slices.Index(a.changing, variable))+event), 0x80)
	return operand{bytes: place.bytes, high: 1}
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

// storeState writes it as it is after the lane's event, or else what a stage passes on for each event of several.
func (a *assembler) storeState(variable, from int) {
	at, isPinned := a.pinned[variable]
	if a.isWide && a.lane == 1 {
		a.storeLanes(variable, from)
	}
	if a.lanes == 1 {
		a.write(storeOne, from, 0, a.inHistory(variable, a.lane+1))
	} else if !isPinned {
		a.write(storeAll, from, 0, a.inHistory(variable, a.lane))
	}
	if isPinned {
		a.write(loadAll, at, 0, register(from))
	}
}
