package machine

import (
	"slices"

	"fxt/core/policy/program"
)

func storedBy(code []program.Instruction) (variables []int) {
	for _, in := range code {
		if in.Op == program.OpStore {
			variables = append(variables, int(in.B))
		}
	}
	return variables
}

// following marks some instructions, and all that depend on them.
func following(code []program.Instruction, isFirst func(program.Instruction) bool) []bool {
	marked, inRegister := make([]bool, len(code)), map[uint16]bool{}
	for at, in := range code {
		marked[at] = isFirst(in) || slices.ContainsFunc(in.Reads(), func(r uint16) bool { return inRegister[r] })
		if in.Op != program.OpStore {
			inRegister[in.To] = marked[at]
		}
	}
	return marked
}

// needed marks the stores of some variables, and all that they depend on but for the operands of those that end it.
func needed(code []program.Instruction, variables []int, ends func(at int) bool) []bool {
	marked, isRead := make([]bool, len(code)), map[uint16]bool{}
	for at, in := range slices.Backward(code) {
		if in.Op == program.OpStore {
			marked[at] = slices.Contains(variables, int(in.B))
		} else {
			marked[at], isRead[in.To] = isRead[in.To], false
		}
		for _, r := range in.Reads() {
			isRead[r] = isRead[r] || marked[at] && !ends(at)
		}
	}
	return marked
}

// storing returns no more of the code than stores some variables.
func storing(code []program.Instruction, variables []int) (kept []program.Instruction) {
	for at, isNeeded := range needed(code, variables, func(int) bool { return false }) {
		if isNeeded {
			kept = append(kept, code[at])
		}
	}
	return kept
}

// passOn has other code work out some of the values that the stores of some variables need. It leaves loads of up to so
// many new variables, from one on, and returns those and the code that stores them.
func passOn(
	code []program.Instruction, stored []int, canPass func(at int) bool, first, most int,
) (passed []int, storesThem []program.Instruction) {
	passes := func(at int) bool {
		return canPass(at) && code[at].Op != program.OpStore && !code[at].Op.GivesTruth()
	}
	for at, isNeeded := range needed(code, stored, passes) {
		in := code[at]
		if storesThem = append(storesThem, in); isNeeded && passes(at) && len(passed) < most {
			variable := first + len(passed)
			storesThem = append(storesThem, program.Instruction{Op: program.OpStore, A: in.To, B: uint16(variable)})
			passed = append(passed, variable)
			code[at] = program.Instruction{Op: program.OpLoad, To: in.To, A: uint16(variable)}
		}
	}
	return passed, storing(storesThem, passed)
}

// values numbers those of some code, so that equal operations on equal operands have one number. The code must store
// nothing that it then loads.
type values map[[4]int]int

func (v values) of(code []program.Instruction) []int {
	numbers, inRegister := make([]int, len(code)), map[uint16]int{}
	for at, in := range code {
		key := [4]int{int(in.Op), int(in.A)}
		for k, r := range in.Reads() {
			key[1+k] = inRegister[r]
		}
		if in.Op == program.OpStore {
			numbers[at] = key[1]
			continue
		} else if v[key] == 0 {
			v[key] = 1 + len(v)
		}
		numbers[at], inRegister[in.To] = v[key], v[key]
	}
	return numbers
}

// withLoadsOf returns code that loads the values which other code stores, in place of working them out.
func withLoadsOf(code, other []program.Instruction) []program.Instruction {
	known, variables := values{}, map[int]uint16{}
	for at, number := range known.of(other) {
		if other[at].Op == program.OpStore {
			variables[number] = other[at].B
		}
	}
	code = slices.Clone(code)
	for at, number := range known.of(code) {
		if variable, isStored := variables[number]; isStored && code[at].Op != program.OpStore {
			code[at] = program.Instruction{Op: program.OpLoad, To: code[at].To, A: variable}
		}
	}
	return storing(code, storedBy(code))
}
