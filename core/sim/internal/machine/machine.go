// Package machine runs programs on the CPU: as machine code on x86-64, and by an interpreter anywhere.
//
// A program works on a frame, which has a number for each of its variables and then room for its registers
// and for a history of its state. A search
// reads the market from planes. Each plane holds one series: its least value in each block of events, its greatest,
// and then its value at each event.
package machine

import "fxt/core/policy/program"

const (
	// MaxBlocks is the most blocks that a plane holds.
	MaxBlocks = 128
	// Lanes is the most items that a search reads at once.
	Lanes = 8
	// Overrun is how far a search may read past its end.
	Overrun = 2 * Lanes
	// A history holds the state at so many events, of which the last mostRewound can be taken back.
	historyEvents, mostRewound = 192, 64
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
	return make([]float64, historyOf(follow.program, len(follow.changing)+follow.passed))
}

// historyOf returns where a frame has the k-th changing state before each of some events. The place before the first
// history says how many of them have been followed.
func historyOf(p *program.Program, k int) int {
	return len(p.Variables) + Lanes*p.Registers + 1 + k*(historyEvents+Overrun)
}

// Run runs any function that Find does not.
func (f *Function) Run(frame []float64) {
	if f.entry != 0 {
		call(f.entry, &frame[0], nil, nil, 0, 0)
	} else {
		f.interpret(frame, nil, nil)
	}
}

// Find returns the first of the items [from, end) at which Acts, MayAct or Follow is not 0, or else the end. starts
// says where the plane of each market variable is.
func (f *Function) Find(frame, planes []float64, starts []int, from, end int) int {
	if f.keepsHistory {
		return f.follow(frame, planes, starts, from, end)
	} else if f.entry != 0 && from < end {
		return min(end, call(f.entry, &frame[0], &planes[from], &starts[0], from, end))
	}
	for from < end && !f.interpret(frame, planes[from:], starts) {
		from++
	}
	return min(from, end)
}

func (f *Function) follow(frame, planes []float64, starts []int, from, end int) int {
	for stop := from; from == stop && from < end; {
		if stop = end; end-from > historyEvents {
			stop = min(from+historyEvents, end-mostRewound)
		}
		for k, variable := range f.changing {
			frame[historyOf(f.program, k)] = frame[variable]
		}
		followed := min(stop, call(f.entry, &frame[0], &planes[from], &starts[0], from, stop)) - from
		f.recall(frame, followed)
		from += followed
	}
	return min(from, end)
}

func (f *Function) recall(frame []float64, followed int) {
	frame[historyOf(f.program, 0)-1] = float64(followed)
	for k, variable := range f.changing {
		frame[variable] = frame[historyOf(f.program, k)+followed]
	}
}

// MostRewound is how far before the end given to Find the state can be taken back.
func (f *Function) MostRewound() int {
	if f.keepsHistory {
		return mostRewound
	}
	return 0
}

// Rewind takes back the last so many events that were followed.
func (f *Function) Rewind(frame []float64, events int) {
	f.recall(frame, int(frame[historyOf(f.program, 0)-1])-events)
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
