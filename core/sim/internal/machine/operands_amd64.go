package machine

import (
	"slices"

	"fxt/core/policy/program"
)

// deferredLoad is one that the operation after it makes, as an operand in memory.
type deferredLoad struct {
	load
	to uint16
}

// mirrored has the comparisons that give the same truth for the operands the other way round.
var mirrored = map[program.Op]byte{program.OpEqual: 0, program.OpLess: 14, program.OpLessEqual: 13}

// negated turns a comparison into that which holds just where it does not.
const negated = 4

// defers reports whether the first instruction is a load that can be left to its only use. AVX2 cannot spread one
// number in memory over four lanes.
func (a *assembler) defers(code []program.Instruction) bool {
	in, l := code[0], load{code[0].Op, int(code[0].A)}
	_, isLoaded := a.loaded[l]
	if in.Op >= program.OpStore || a.deferred != nil || a.lanes == Lanes/2 || isLoaded ||
		a.loads[l] > 2 && len(a.spare) > 0 || in.Op == program.OpLoad && slices.Contains(a.changing, l.index) {
		return false
	}
	at := slices.IndexFunc(code[1:], func(next program.Instruction) bool {
		return next.Op >= program.OpStore || next.To == in.To
	}) + 1
	use := code[at]
	if at == 0 || use.Op < program.OpAdd || !endsWith(code[at:], in.To) || a.answersTruth(code[max(0, at-2):]) {
		return false
	}
	_, isComparison := mirrored[use.Op]
	switch {
	case use.Op == program.OpSelect: // one lane reads two numbers, which would wait for a recent store of either
		return use.B == in.To && use.C != in.To && (a.lanes == Lanes || in.Op == program.OpLiteral)
	case use.Op > program.OpEqual || use.A == use.B:
		return false
	default:
		return use.B == in.To || use.A == in.To && (isComparison || use.Op == program.OpAdd || use.Op == program.OpMul)
	}
}

// endsWith reports whether no instruction after the first reads what a register has before that one.
func endsWith(code []program.Instruction, r uint16) bool {
	for at, in := range code {
		if at > 0 && slices.Contains(in.Reads(), r) {
			return false
		} else if in.Op != program.OpStore && in.To == r {
			break
		}
	}
	return true
}

// withNegation reports whether the first instruction is a comparison that the second negates in place.
func withNegation(code []program.Instruction) bool {
	_, isComparison := mirrored[code[0].Op]
	return isComparison && len(code) > 1 && code[1].Op == program.OpNot &&
		code[1].A == code[0].To && code[1].To == code[0].To
}

// operandOf returns where one of a program's registers is.
func (a *assembler) operandOf(r uint16, scratch int) operand {
	if d := a.deferred; d != nil && d.to == r {
		a.deferred = nil
		return a.placeOf(d.load)
	}
	return register(a.read(r, scratch))
}

// writeArithmetic writes an operation on two numbers.
func (a *assembler) writeArithmetic(in program.Instruction, to int) {
	op, first, second := opcodes[in.Op], in.A, in.B
	if a.deferred != nil && a.deferred.to == first {
		if first, second = second, first; in.Op.GivesTruth() {
			op.immediate = []byte{mirrored[in.Op]}
		}
	}
	if a.negates {
		op.immediate = []byte{op.immediate[0] ^ negated}
	}
	a.write(a.forLanes(op), to, a.read(first, 0), a.operandOf(second, 1))
}

// forLanes gives one lane the scalar form of an operation. What the register's other half holds means nothing.
func (a *assembler) forLanes(op opcode) opcode {
	if a.lanes == 1 {
		op.prefix = 3
	}
	return op
}
