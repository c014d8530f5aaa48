package machine

import (
	"slices"

	"fxt/core/policy/program"
)

// stage is a part of the update of a state. Its slow values, such as an exp, are worked out for several events
// together, as they read no state but that of earlier stages. Some of the state then goes from event to event.
type stage struct{ together, inTurn []program.Instruction }

// stagedFollow is Follow, in which the value of each stage's together passes through a variable after the program's.
type stagedFollow struct {
	code []program.Instruction
	// left has the states that are in no stage yet, and passed the new variables.
	left, passed []int
	stages       []stage
}

func stageFollow(p *program.Program, code []program.Instruction) *stagedFollow {
	s := &stagedFollow{code: slices.Clone(code)}
	for _, in := range code {
		if in.Op == program.OpStore && p.Variables[in.B].Kind == program.VarState {
			s.left = append(s.left, int(in.B))
		}
	}
	for len(s.left) > 0 {
		together, ready := s.takeSlowValues(len(p.Variables)), s.readyStates()
		s.stages = append(s.stages, stage{together, storing(s.code, ready)})
		s.left = slices.DeleteFunc(s.left, func(state int) bool { return slices.Contains(ready, state) })
	}
	return s
}

// takeSlowValues returns the code of those that the states left need and that read none of them. It leaves loads.
func (s *stagedFollow) takeSlowValues(firstPassed int) []program.Instruction {
	slow, waits, before := following(s.code, isSlow), following(s.code, loadsAnyOf(s.left)), len(s.passed)
	canPass := func(at int) bool { return slow[at] && !waits[at] }
	passed, code := passOn(s.code, s.left, canPass, firstPassed+before, mostChanging-before)
	s.passed = append(s.passed, passed...)
	return code
}

// readyStates returns those left that wait for no slow value. If all do, no later stage would serve them better.
func (s *stagedFollow) readyStates() []int {
	var waiting []int
	for count := -1; count < len(waiting); {
		count = len(waiting)
		loadsWaiting := loadsAnyOf(waiting)
		waits := following(s.code, func(in program.Instruction) bool { return isSlow(in) || loadsWaiting(in) })
		waiting = nil
		for at, in := range s.code {
			if in.Op == program.OpStore && waits[at] && slices.Contains(s.left, int(in.B)) {
				waiting = append(waiting, int(in.B))
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(s.left), func(state int) bool {
		return len(waiting) < len(s.left) && slices.Contains(waiting, state)
	})
}

// isSlow holds for a division, a root, and a part of every exp, log, power and tanh.
func isSlow(in program.Instruction) bool {
	switch in.Op {
	case program.OpDiv, program.OpFromNano, program.OpSqrt, program.OpExponent, program.OpToExponent:
		return true
	default:
		return false
	}
}

func loadsAnyOf(variables []int) func(program.Instruction) bool {
	return func(in program.Instruction) bool {
		return in.Op == program.OpLoad && slices.Contains(variables, int(in.A))
	}
}
