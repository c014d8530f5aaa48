package machine

import (
	"encoding/binary"
	"math"
	"slices"

	"fxt/core/policy/program"
)

// assembler writes AVX2, or AVX-512 for a search with eight lanes. A truth is all ones or all zeros in the first, and a
// bit of a mask register in the second. The first registers of a program are the processor's, and the rest live in the
// frame.
type assembler struct {
	bytes []byte
	// entries says where each function starts.
	entries  map[*uintptr]int
	program  *program.Program
	literals int
	lanes    int
	// A function that searches is a loop over the items of planes. One that only reads them runs on the first.
	searches, readsPlanes bool
	// While Follow is written, changing has all that has a history, some of which is pinned to registers. lane is the
	// event whose update is being written.
	changing []int
	pinned   map[int]int
	lane     int
	// given has the states that it reads from a row's series. While the code that fills those is written, isWide is set,
	// and a lane is a row.
	given  []int
	isWide bool

	// A value that a function loads more than once stays in one of the spare registers, while those last.
	spare  []int
	loads  map[load]int
	loaded map[load]int
	// aliases has the spare register, if any, that stands for one of the program's.
	aliases map[uint16]int
	// The next operation makes the load that is deferred, if any. negates is set while it also stands for a Not.
	deferred *deferredLoad
	negates  bool
}

// load is an operation without operands, and its literal or variable.
type load struct {
	op    program.Op
	index int
}

const (
	// kept is how many of a program's registers are the processor's. The three after those are scratch.
	kept = 13
	// keptTruths is the same for mask registers, of which the first two are scratch.
	keptTruths = 6
)

// These second operands follow a program's own literals.
var masks = []uint64{1 << 63, 1<<63 - 1, math.MaxUint64, math.Float64bits(0x1p52), math.Float64bits(1e9)}

// opcode is an instruction's prefix (1 for 66, 3 for F2), its map (1 for 0F, 2 for 0F38, 3 for 0F3A), its byte, and any
// immediate.
type opcode struct {
	prefix, table, code byte
	immediate           []byte
}

var (
	loadAll, storeAll   = opcode{1, 1, 0x10, nil}, opcode{1, 1, 0x11, nil}
	loadTwice, storeOne = opcode{3, 1, 0x12, nil}, opcode{3, 1, 0x11, nil}
	broadcast, signs    = opcode{1, 2, 0x19, nil}, opcode{1, 1, 0x50, nil}
	and, xor            = opcode{1, 1, 0x54, nil}, opcode{1, 1, 0x57, nil}

	opcodes = map[program.Op]opcode{
		program.OpNeg: xor, program.OpAbs: and, program.OpNot: xor, program.OpSqrt: {1, 1, 0x51, nil},
		program.OpFloor: {1, 3, 0x09, []byte{9}}, program.OpCeil: {1, 3, 0x09, []byte{10}},
		program.OpTrunc: {1, 3, 0x09, []byte{11}},
		program.OpAdd:   {1, 1, 0x58, nil}, program.OpMul: {1, 1, 0x59, nil}, program.OpSub: {1, 1, 0x5c, nil},
		program.OpMin: {1, 1, 0x5d, nil}, program.OpDiv: {1, 1, 0x5e, nil}, program.OpMax: {1, 1, 0x5f, nil},
		program.OpEqual: {1, 1, 0xc2, []byte{0}}, program.OpLess: {1, 1, 0xc2, []byte{1}},
		program.OpLessEqual: {1, 1, 0xc2, []byte{2}},
		program.OpFromNano:  {1, 1, 0x5e, nil},
		program.OpAnd:       and, program.OpOr: {1, 1, 0x56, nil},
	}
	maskOf = map[program.Op]int{
		program.OpNeg: 0, program.OpAbs: 1, program.OpNot: 2, program.OpExponent: 3, program.OpFromNano: 4,
	}
	// This shifts by 52 bits. Its first register says which way, and its second gets the result.
	shift = opcode{1, 1, 0x73, []byte{52}}

	// These work on the low byte of a mask register.
	loadTruth, storeTruth = opcode{1, 1, 0x90, nil}, opcode{1, 1, 0x91, nil}
	truthBits, notTruth   = opcode{1, 1, 0x93, nil}, opcode{1, 1, 0x44, nil}
	joinTruths            = map[program.Op]opcode{program.OpAnd: {1, 1, 0x41, nil}, program.OpOr: {1, 1, 0x45, nil}}
	blendByTruth          = opcode{1, 2, 0x65, nil}
)

// operand is a ModRM byte without its middle field, the bytes after it, and the rest of a register's number.
type operand struct {
	bytes []byte
	high  int
	// isOneNumber is set for memory that has the value of all lanes. literal is 0, or else its place in the code plus 1.
	isOneNumber bool
	literal     int
}

func register(r int) operand { return operand{bytes: []byte{0xc0 | byte(r&7)}, high: r >> 3} }

func memoryAt(displacement int, addressing ...byte) operand {
	return operand{bytes: binary.LittleEndian.AppendUint32(addressing, uint32(displacement))}
}

// inFrame is at [RDI + displacement].
func (a *assembler) inFrame(variable int) operand {
	if a.isWide {
		variable *= Lanes
	}
	return memoryAt(8*variable, 0x87)
}

func (a *assembler) write(op opcode, first, second int, third operand) {
	if a.lanes == Lanes {
		a.writeEVEX(op, first, second, third, 0)
	} else {
		a.writeVEX(op, first, second, third, a.lanes/4)
	}
}

func (a *assembler) writeVEX(op opcode, first, second int, third operand, long int) {
	a.bytes = append(a.bytes,
		0xc4, byte(^first&8<<4|0x40|^third.high&1<<5)|op.table, byte(^second&15<<3|long<<2)|op.prefix)
	a.writeBody(op, first, third)
}

func (a *assembler) writeEVEX(op opcode, first, second int, third operand, truth int) {
	if third.isOneNumber && op.code != broadcast.code {
		truth |= 0x10
	}
	a.bytes = append(a.bytes, 0x62, byte(^first&8<<4|^third.high&3<<5|^first&16)|op.table,
		byte(0x84|^second&15<<3)|op.prefix, byte(0x40|^second&16>>1|truth))
	a.writeBody(op, first, third)
}

func (a *assembler) writeBody(op opcode, first int, third operand) {
	a.bytes = append(a.bytes, op.code, third.bytes[0]|byte(first&7<<3))
	a.bytes = append(append(a.bytes, third.bytes[1:]...), op.immediate...)
	if end := len(a.bytes); third.literal != 0 { // the displacement counts from the instruction's end
		binary.LittleEndian.PutUint32(a.bytes[end-len(op.immediate)-4:], uint32(third.literal-1-end))
	}
}

func (a *assembler) enter(entry *uintptr) { a.entries[entry] = len(a.bytes) }

func (a *assembler) writeLiterals(p *program.Program) {
	a.program, a.literals = p, len(a.bytes)
	a.bytes, _ = binary.Append(a.bytes, binary.LittleEndian, p.Literals) // numbers always have a size
	a.bytes, _ = binary.Append(a.bytes, binary.LittleEndian, masks)
}

// loadOf returns what an instruction loads, which may be the mask that it applies.
func (a *assembler) loadOf(in program.Instruction) (_ load, loads bool) {
	if mask, masked := maskOf[in.Op]; masked {
		return load{program.OpLiteral, len(a.program.Literals) + mask}, true
	}
	return load{in.Op, int(in.A)}, in.Op < program.OpStore
}

// load returns the register that has a value: a spare one, or else the one offered.
func (a *assembler) load(l load, to int) int {
	if l.op == program.OpLoad && slices.Contains(a.changing, l.index) {
		a.loadState(l.index, to)
		return to
	} else if at, done := a.loaded[l]; done {
		return at
	}
	if a.loads[l] > 1 && len(a.spare) > 0 && !a.isGiven(l) && (!a.isInPlane(l) || a.pinned == nil) {
		to, a.loaded[l], a.spare = a.spare[0], a.spare[0], a.spare[1:]
	}
	switch place := a.placeOf(l); {
	case a.lanes == 1:
		a.write(loadTwice, to, 0, place)
	case place.isOneNumber:
		a.write(broadcast, to, 0, place)
	default:
		a.write(loadAll, to, 0, place)
	}
	return to
}

func (a *assembler) isInPlane(l load) bool {
	return (a.searches || a.readsPlanes) && l.op != program.OpLiteral && a.program.Variables[l.index].InPlanes()
}

// placeOf returns where the next instruction finds a value that has no history.
func (a *assembler) placeOf(l load) (place operand) {
	switch {
	case a.isGiven(l):
		return a.givenAt(l.index)
	case l.op == program.OpLiteral:
		place = memoryAt(0, 0x05)
		place.literal, place.isOneNumber = 1+a.literals+8*l.index, true
	case a.isInPlane(l):
		place = a.inPlane(l.index, partRead[l.op])
		place.isOneNumber = a.isWide
	default:
		place = a.inFrame(l.index)
		place.isOneNumber = !a.isWide
	}
	return place
}

// inPlane loads RAX with the start of a variable's plane. The lane's value is then at [RSI + 8 RAX + part].
func (a *assembler) inPlane(variable, part int) operand {
	a.bytes = binary.LittleEndian.AppendUint32(append(a.bytes, 0x48, 0x8b, 0x83), 8*uint32(variable))
	return memoryAt(8*(part+a.lane), 0x84, 0xc6)
}

func (a *assembler) spilled(r uint16) operand {
	if a.isWide {
		return a.inFrame(len(a.program.Variables) + int(r))
	}
	return a.inFrame(len(a.program.Variables) + Lanes*int(r))
}

// read returns the processor's register that has a program's, which it loads into a scratch one if need be.
func (a *assembler) read(r uint16, scratch int) int {
	if alias, has := a.aliases[r]; has {
		return alias
	} else if r < kept {
		return int(r)
	}
	a.write(loadAll, kept+scratch, 0, a.spilled(r))
	return kept + scratch
}

// readTruth is read for a mask register.
func (a *assembler) readTruth(r uint16, scratch int) int {
	if r < keptTruths {
		return 2 + int(r)
	}
	a.writeVEX(loadTruth, scratch, 0, a.spilled(r), 0)
	return scratch
}

func (a *assembler) findSpares(code []program.Instruction) {
	a.spare, a.loads, a.loaded, a.aliases = nil, map[load]int{}, map[load]int{}, map[uint16]int{}
	for r := range max(16, 4*a.lanes) {
		if r >= 16 || r < kept && !slices.ContainsFunc(code, func(in program.Instruction) bool { return int(in.To) == r }) {
			a.spare = append(a.spare, r)
		}
	}
	for _, in := range code {
		if l, loads := a.loadOf(in); loads {
			a.loads[l]++
		}
	}
}

func (a *assembler) writeFunction(code []program.Instruction) {
	a.findSpares(code)
	start := len(a.bytes)
	a.writeInstructions(code)
	a.writeEnd(start)
}

func (a *assembler) writeInstructions(code []program.Instruction) {
	for at, in := range code {
		if a.answersTruth(code[at:]) {
			a.writeExit(code[at+2].A, true)
			return
		}
		if a.negates { // which the comparison has seen to
			a.negates = false
			continue
		}
		a.negates = withNegation(code[at:])
		switch to := min(int(in.To), kept); {
		case a.defers(code[at:]):
			a.deferred = &deferredLoad{load{in.Op, int(in.A)}, in.To}
		case in.Op == program.OpStore && slices.Contains(a.changing, int(in.B)):
			a.storeState(int(in.B), a.read(in.A, 0))
		case a.storesFound(in):
			a.writeExit(in.A, false)
		case in.Op == program.OpStore && a.program.Variables[in.B].OfMarket():
			a.write(storeAll, a.read(in.A, 0), 0, a.inPlane(int(in.B), Events))
		case in.Op == program.OpStore:
			a.write(storeOne, a.read(in.A, 0), 0, a.inFrame(int(in.B)))
		case a.lanes == Lanes && in.Op.GivesTruth():
			a.writeTruth(in)
		default:
			at := a.writeValue(in, to)
			if delete(a.aliases, in.To); at != to {
				a.aliases[in.To] = at
			} else if to == kept {
				a.write(storeAll, kept, 0, a.spilled(in.To))
			}
		}
	}
}

// answersTruth reports whether all that code does is to store a truth, as a number, in VarFound.
func (a *assembler) answersTruth(code []program.Instruction) bool {
	is := func(in program.Instruction, number float64) bool {
		return in.Op == program.OpLiteral && a.program.Literals[in.A] == number
	}
	return len(code) == 4 && is(code[0], 1) && is(code[1], 0) && code[2].Op == program.OpSelect &&
		code[2].B == code[0].To && code[2].C == code[1].To && a.storesFound(code[3]) && code[3].A == code[2].To
}

func (a *assembler) storesFound(in program.Instruction) bool {
	variables := a.program.Variables
	return in.Op == program.OpStore && int(in.B) < len(variables) && variables[in.B].Kind == program.VarFound
}

func (a *assembler) writeEnd(start int) {
	if a.searches {
		a.writeLoopEnd(start)
	}
	a.bytes = append(a.bytes, 0xc3) // RET
}

// writeValue returns the register that has the result: a spare one, or else the one offered.
func (a *assembler) writeValue(in program.Instruction, to int) int {
	l, loads := a.loadOf(in)
	switch op := opcodes[in.Op]; {
	case in.Op < program.OpStore:
		return a.load(l, to)
	case in.Op == program.OpExponent:
		a.write(shift, 2, to, register(a.read(in.A, 0)))
		a.write(opcodes[program.OpOr], to, to, register(a.load(l, kept+1)))
	case in.Op == program.OpToExponent:
		a.write(shift, 6, to, register(a.read(in.A, 0)))
	case in.Op == program.OpFromNano:
		a.write(a.forLanes(op), to, a.read(in.A, 0), register(a.load(l, kept+1)))
	case loads:
		a.write(op, to, a.read(in.A, 0), register(a.load(l, kept+1)))
	case in.Op.Operands() == 1:
		a.write(op, to, 0, register(a.read(in.A, 0)))
	case in.Op == program.OpSelect && a.lanes == Lanes:
		a.writeEVEX(blendByTruth, to, a.read(in.C, 1), a.operandOf(in.B, 2), a.readTruth(in.A, 1))
	case in.Op == program.OpSelect:
		blend := opcode{1, 3, 0x4b, []byte{byte(a.read(in.A, 0) << 4)}}
		a.write(blend, to, a.read(in.C, 1), a.operandOf(in.B, 2))
	case in.Op <= program.OpEqual:
		a.writeArithmetic(in, to)
	default:
		a.write(op, to, a.read(in.A, 0), register(a.read(in.B, 1)))
	}
	return to
}

func (a *assembler) writeTruth(in program.Instruction) {
	to := 0
	if in.To < keptTruths {
		to = 2 + int(in.To)
	}
	if join, joins := joinTruths[in.Op]; joins {
		a.writeVEX(join, to, a.readTruth(in.A, 0), register(a.readTruth(in.B, 1)), 1)
	} else if in.Op == program.OpNot {
		a.writeVEX(notTruth, to, 0, register(a.readTruth(in.A, 0)), 0)
	} else {
		a.writeValue(in, to)
	}
	if to == 0 {
		a.writeVEX(storeTruth, to, 0, a.spilled(in.To), 0)
	}
}

// writeExit returns, with the first item whose answer is not 0 in RCX, if there is one.
func (a *assembler) writeExit(answers uint16, isTruth bool) {
	const zero = kept + 1
	var truths int
	switch {
	case isTruth && a.lanes == Lanes:
		truths = a.readTruth(answers, 0)
	case isTruth:
		truths = a.read(answers, 0)
	default:
		if a.lanes < Lanes {
			truths = zero
		}
		a.write(xor, zero, zero, register(zero))
		a.write(opcodes[program.OpLess], truths, zero, register(a.read(answers, 0)))
	}
	if a.lanes == Lanes {
		a.writeVEX(truthBits, 0, 0, register(truths), 0)
	} else {
		a.write(signs, 0, 0, register(truths))
	}
	a.bytes = append(a.bytes,
		0x24, byte(1<<a.lanes-1), // AND AL, a bit for each lane
		0x74, 0x07, // JZ past the RET
		0x0f, 0xbc, 0xc0, // BSF EAX, EAX
		0x48, 0x01, 0xc1, // ADD RCX, RAX
		0xc3) // RET
}

// writeLoopEnd leaves in RCX an item from the end on.
func (a *assembler) writeLoopEnd(start int) {
	a.bytes = append(a.bytes,
		0x48, 0x83, 0xc6, byte(8*a.lanes), // ADD RSI, the lanes' bytes
		0x48, 0x83, 0xc1, byte(a.lanes), // ADD RCX, lanes
		0x48, 0x39, 0xd1, // CMP RCX, RDX
		0x0f, 0x8c) // JL start
	a.bytes = binary.LittleEndian.AppendUint32(a.bytes, uint32(start-len(a.bytes)-4))
}
