// Package machine runs programs on the CPU: as machine code on x86-64, and by an interpreter anywhere.
//
// A program works on a frame, which has a number for each of its variables and then room for its registers
// and for a history of its state. A search
// reads the market from planes. Each plane holds one series: its least value in each block of events, its greatest,
// and then its value at each event.
package machine

import (
	"unsafe"

	"fxt/core/policy/program"
)

const (
	// MaxBlocks is the most blocks that a plane holds.
	MaxBlocks = 128
	// Lanes is the most items that a search reads at once.
	Lanes = 8
	// Overrun is how far a search may read past its end.
	Overrun = 2 * Lanes
	// A history holds the state at so many events, of which the last mostRewound can be taken back.
	historyEvents, mostRewound = 192, 64
	historyRoom                = historyEvents + Overrun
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
	// If that follows several events at once, it keeps a history of the variables that are changing.
	keepsHistory bool
	changing     []int
	// passed counts the histories after those, of values that one stage works out for another.
	passed int
	// history is where a frame has the first.
	history int
	// given has the states that it reads from a row's series.
	given []int
	// Series is nil unless this is a Follow that has one.
	Series *Series
}

// Functions are those of one program.
type Functions [program.Functions]Function

// Interpreted returns a program's functions, which Compile can then make faster.
func Interpreted(p *program.Program) *Functions {
	var functions Functions
	for k, code := range p.Code() {
		functions[k] = Function{program: p, code: code}
	}
	return &functions
}

// Exists reports whether the program has the function.
func (f *Function) Exists() bool { return f.code != nil }

// NewFrame returns a frame of zeros, for the functions as they are now compiled.
func (f *Functions) NewFrame() []float64 {
	follow := &f[program.FnFollow]
	histories := len(follow.changing) + follow.passed
	if s := follow.Series; s != nil {
		histories = max(histories, len(s.Rest.changing)+s.Rest.passed)
	}
	return make([]float64, historyOf(follow.program, histories))
}

// historyOf returns where a frame has the k-th changing state before each of some events. The place before the first
// history has the first of those events.
func historyOf(p *program.Program, k int) int {
	return len(p.Variables) + Lanes*p.Registers + 1 + k*historyRoom
}

// Run runs any function that is not a search.
func (f *Function) Run(frame []float64) {
	if f.entry != 0 {
		call(f.entry, &frame[0], nil, nil, nil, 0, 0)
	} else {
		f.interpret(frame, nil, nil)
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

// Follow is Find for that function, and leaves the state as it is before the item returned. Only a Series' Rest reads
// the series.
func (f *Function) Follow(frame, planes, series []float64, starts []int, from, end int) int {
	if f.entry == 0 {
		return f.Find(frame, planes, starts, from, end)
	}
	for stop := from; from == stop && from < end; {
		if stop = end; len(f.changing) > 0 {
			stop = f.startHistory(frame, from, end)
		}
		from = min(stop, call(f.entry, &frame[0], &planes[from], unsafe.SliceData(series), &starts[0], from, stop))
		f.Rewind(frame, series, from)
	}
	return min(from, end)
}

// startHistory returns how far that has room for.
func (f *Function) startHistory(frame []float64, from, end int) int {
	frame[f.history-1] = float64(from)
	for k, variable := range f.changing {
		frame[f.history+k*historyRoom] = frame[variable]
	}
	if end-from > historyEvents {
		return min(from+historyEvents, end-mostRewound)
	}
	return end
}

// MostRewound is how far before the end given to Follow the state can be taken back.
func (f *Function) MostRewound() int {
	if f.keepsHistory {
		return mostRewound
	}
	return 0
}

// Rewind takes the state back to before one of the last items that were followed.
func (f *Function) Rewind(frame, series []float64, item int) {
	for k, variable := range f.changing {
		frame[variable] = frame[f.history+k*historyRoom+item-int(frame[f.history-1])]
	}
	for k, variable := range f.given {
		frame[variable] = series[k*seriesEvents+item]
	}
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
			if frame[in.B] = r[in.A]; r[in.A] != 0 && f.program.Variables[in.B].Kind == program.VarFound {
				return true
			}
		default:
			r[in.To] = in.Op.Of(r[in.A], r[in.B], r[in.C])
		}
	}
	return false
}

var partRead = [...]int{program.OpLoad: Events, program.OpLoadLow: Lows, program.OpLoadHigh: Highs}
