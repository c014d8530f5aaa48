package machine

import (
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"fxt/core/policy/program"
)

// call runs code with the frame in RDI and R8, the planes from the first item on in RSI, their starts in RBX, a
// row's series in R9, and the items from RCX to RDX.
//
//go:noescape
func call(entry uintptr, frame, planes, series *float64, starts *int, from, end int) int

// run is call for a function that is no search, and so has one lane.
//
//go:noescape
func run(entry uintptr, frame, planes *float64, starts *int)

// Compile gives functions machine code, until free is called. They stay interpreted on a processor without AVX2, or if
// the system refuses executable memory.
func Compile(all []*Functions) (free func()) {
	if cpu.X86.HasAVX512DQ {
		return compile(all, Lanes)
	}
	return compile(all, Lanes/2)
}

func compile(all []*Functions, lanes int) (free func()) {
	a, compiled := assembler{entries: map[*uintptr]int{}}, map[*Function]*follows{}
	for _, f := range all {
		a.writeLiterals(f[0].program)
		for k := range fnCommon + 1 {
			if a.lanes, a.searches = 1, k == program.FnActs || k == program.FnMayAct || k == fnCommon; a.searches {
				a.lanes = lanes
			}
			if a.readsPlanes = k == fnAtEvent; k != program.FnFollow {
				a.enter(&f[k].entry)
				a.writeFunction(f[k].code)
			}
		}
		if follow := &f[program.FnFollow]; follow.Exists() {
			compiled[follow] = a.writeFollows(follow, lanes)
		}
	}
	memory, err := unix.Mmap(-1, 0, len(a.bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return func() {}
	}
	if copy(memory, a.bytes); cpu.X86.HasAVX2 && unix.Mprotect(memory, unix.PROT_READ|unix.PROT_EXEC) == nil {
		for entry, at := range a.entries {
			*entry = uintptr(unsafe.Pointer(&memory[at]))
		}
		for follow, code := range compiled {
			follow.follows = code
		}
	}
	return func() { _ = unix.Munmap(memory) } // which fails only for memory that is not mapped
}
