// Package machine runs programs on the CPU: as machine code on x86-64, and by an interpreter anywhere.
//
// A program works on a frame, which has a number for each of its variables and then room for its registers
// and for a history of its state. A search reads the market from planes. Each plane holds one series: its least value
// in each block of events, its greatest, and then its value at each event.
package machine

import (
	"slices"

	"fxt/core/policy/program"
)

const (
	// MaxBlocks is the most blocks that a plane holds.
	MaxBlocks = 128
	// Lanes is the most items that a search reads at once.
	Lanes = 8
	// Overrun is how far a search may read past its end.
	Overrun = 2 * Lanes
	// MostRewound is the most events that a Follower can take back.
	MostRewound = 64
	// A history holds the state at so many events.
	historyEvents = 192
	historyRoom   = historyEvents + Overrun
)

// The starts of a plane's parts.
const (
	Lows   = 0
	Highs  = MaxBlocks + Lanes
	Events = 2 * Highs
)

// Function is one of a program's functions.
type Function struct {
	program *program.Program
	code    []program.Instruction
	// entry is 0 unless there is machine code.
	entry uintptr
	// follows takes its place in a Follow.
	follows     *follows
	lacksSeries bool
}

// Functions are those of one program.
type Functions [fnCommon + 1]Function

const (
	// fnAtEvent is Decide on the planes. It does not say which lines asked for the orders.
	fnAtEvent = program.Functions + iota
	// fnCommon writes the planes of the values that rows share.
	fnCommon
)

// Interpreted returns a program's functions, which Compile can then make faster.
func Interpreted(p *program.Program) *Functions {
	functions := Functions{fnCommon: {program: p}}
	for k, code := range p.Code() {
		functions[k] = Function{program: p, code: code}
	}
	explains := func(variable int) bool { return p.Variables[variable].Kind == program.VarLine }
	functions[fnAtEvent] = Function{program: p, code: storing(p.Decide, slices.DeleteFunc(storedBy(p.Decide), explains))}
	return &functions
}

// DropSearches spares Compile the functions that serve only to skip events.
func (f *Functions) DropSearches() {
	for _, k := range []program.Function{program.FnActs, program.FnMayAct, program.FnFollow, fnAtEvent} {
		f[k].code = nil
	}
}

// DropSeries spares it the code for those.
func (f *Functions) DropSeries() { f[program.FnFollow].lacksSeries = true }

// Exists reports whether the program has the function.
func (f *Function) Exists() bool { return f.code != nil }

// NewFrame returns a frame of zeros, for the functions as they are now compiled.
func (f *Functions) NewFrame() []float64 {
	follow := &f[program.FnFollow]
	if follow.follows != nil {
		return make([]float64, follow.follows.frameSize)
	}
	return make([]float64, historyOf(follow.program, 0))
}

// Series returns nil unless the machine code of Follow has one.
func (f *Functions) Series() *Series {
	if compiled := f[program.FnFollow].follows; compiled != nil {
		return compiled.series
	}
	return nil
}

// historyOf returns where a frame has the k-th changing state before each of some events.
func historyOf(p *program.Program, k int) int {
	return len(p.Variables) + Lanes*p.Registers + k*historyRoom
}

// Run runs any function that is not a search.
func (f *Function) Run(frame []float64) {
	if f.entry != 0 {
		run(f.entry, &frame[0], nil, nil)
	} else {
		f.interpret(frame, nil, nil)
	}
}

// DecideAt runs Decide on an item of the planes, and not on the market that the frame has.
func (f *Functions) DecideAt(frame, planes []float64, starts []int, item int) {
	if entry := f[fnAtEvent].entry; entry != 0 {
		run(entry, &frame[0], &planes[item], &starts[0])
	} else {
		f[fnAtEvent].interpret(frame, planes[item:], starts)
	}
}

// Find returns the first of the items [from, end) at which Acts or MayAct is not 0, or else the end. starts
// says where the plane of each market variable is.
func (f *Function) Find(frame, planes []float64, starts []int, from, end int) int {
	if f.entry != 0 && from < end {
		return min(end, call(f.entry, &frame[0], &planes[from], nil, &starts[0], from, end))
	}
	for from < end && !f.interpret(frame, planes[from:], starts) {
		from++
	}
	return min(from, end)
}

// interpret stops early if a search finds its item.
func (f *Function) interpret(frame, planes []float64, starts []int) (found bool) {
	r := frame[len(f.program.Variables):]
	for _, in := range f.code {
		switch in.Op {
		case program.OpLiteral:
			r[in.To] = f.program.Literals[in.A]
		case program.OpLoad, program.OpLoadLow, program.OpLoadHigh:
			if r[in.To] = frame[in.A]; planes != nil && f.program.Variables[in.A].InPlanes() {
				r[in.To] = planes[starts[in.A]+partRead[in.Op]]
			}
		case program.OpStore:
			if v := f.program.Variables[in.B]; v.OfMarket() {
				planes[starts[in.B]+Events] = r[in.A]
			} else if frame[in.B] = r[in.A]; r[in.A] != 0 && v.Kind == program.VarFound {
				return true
			}
		default:
			r[in.To] = in.Op.Of(r[in.A], r[in.B], r[in.C])
		}
	}
	return false
}

var partRead = [...]int{program.OpLoad: Events, program.OpLoadLow: Lows, program.OpLoadHigh: Highs}
