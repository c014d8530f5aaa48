package sim

import (
	"fmt"
	"math"
	"strings"

	"fxt/core/policy/program"
)

// function writes one of a program's as C++, naming each value by its instruction.
type function struct {
	text *strings.Builder
	p    *program.Program
	code []program.Instruction
	// These are by instruction. operands has the instructions that give them.
	operands          [][3]int
	isFloat, hasWhole []bool
	// common and wholes have the places of the values that a warp shares.
	common, wholes map[int]int
}

// writeFunction makes a value of a filter a float, unless it is made from a double.
func writeFunction(
	text *strings.Builder, p *program.Program, code []program.Instruction, isFilter bool, c *commonValues,
) {
	f := function{
		text: text, p: p, code: code, common: c.placesIn(code, c.places), wholes: c.placesIn(code, c.wholes),
		operands: make([][3]int, len(code)), isFloat: make([]bool, len(code)), hasWhole: make([]bool, len(code)),
	}
	inRegister := make([]int, p.Registers)
	for at, in := range code {
		f.isFloat[at] = isFilter
		for k, r := range in.Reads() {
			f.operands[at][k], f.isFloat[at] = inRegister[r], f.isFloat[at] && f.isFloat[inRegister[r]]
		}
		if in.Op == program.OpStore {
			f.writeStore(p.Variables[in.B], f.operands[at][0])
			continue
		}
		value := f.value(at)
		whole, isWhole := f.wholes[at]
		if place, isCommon := f.common[at]; isCommon {
			value = fmt.Sprintf("frame.common(%d, %s)", place, value)
		} else if isWhole && in.Op.GivesTruth() {
			value = fmt.Sprintf("frame.commonWhole(%d, i32(%s))", whole, value)
		}
		kind := cTypes[f.isFloat[at] && in.Op != program.OpLiteral] // an operation on doubles may read it
		if f.loadsAQuote(at) {
			kind = "i32"
		}
		fmt.Fprintf(text, "    const %s v%d = %s;\n", kind, at, value)
		if isWhole && !in.Op.GivesTruth() {
			fmt.Fprintf(text, "    const i32 limit%d = frame.commonWhole(%d, limitInTicks(v%[1]d));\n", at, whole)
		}
		inRegister[in.To] = at
	}
}

var cTypes = map[bool]string{false: "double", true: "float"}

func (f *function) writeStore(v program.Variable, at int) {
	value := fmt.Sprint("v", at)
	if v.Kind == program.VarQuotePrice || v.Kind == program.VarQuoteLots {
		value = f.whole(at)
	}
	fmt.Fprintf(f.text, "    %s(%d, %d, %s);\n", methodFor("store", v), v.Kind, v.Index, value)
}

// methodFor returns the call of a frame's load or store.
func methodFor(name string, v program.Variable) string {
	if v.Instrument == 0 {
		return "frame." + name
	}
	return fmt.Sprintf("frame.template %s<%d>", name, v.Instrument)
}

func (f *function) value(at int) string {
	in, a, b := f.code[at], f.operands[at][0], f.operands[at][1]
	switch {
	case in.Op == program.OpLiteral:
		return fmt.Sprintf("doubleOfBits(%#xull)", math.Float64bits(f.p.Literals[in.A]))
	case in.Op < program.OpStore:
		v, method := f.p.Variables[in.A], "load"
		if f.isFloat[at] = f.isFloat[at] && (v.Kind == program.VarAlpha || v.Kind == program.VarHeldSingle); f.isFloat[at] {
			method = "loadSingle"
		} else if f.loadsAQuote(at) {
			method = "loadWhole"
		}
		return fmt.Sprintf("%s(%d, %d, %d)", methodFor(method, v), in.Op, v.Kind, v.Index)
	case in.Op == program.OpDiv && !f.isFloat[at] && f.isWholeDivisor(b):
		return fmt.Sprintf("overWhole(v%d, v%d)", a, b)
	case f.testsRange(at):
		return f.whole(b) + " != kBelowTicks"
	case in.Op == program.OpEqual && f.loadsAQuote(b):
		return f.whole(a) + " == " + f.whole(b)
	}
	arguments := []any{cTypes[f.isFloat[at]], in.Op, "0", "0", "0"}
	for k, operand := range f.operands[at][:in.Op.Operands()] {
		arguments[2+k] = fmt.Sprint("v", operand)
	}
	return fmt.Sprintf("apply<%s>(%d, %s, %s, %s)", arguments...)
}

func (f *function) is(at int, x float64) bool {
	return f.code[at].Op == program.OpLiteral && f.p.Literals[f.code[at].A] == x
}

// isWholeDivisor reports whether an instruction's value suits overWhole in program.h.
func (f *function) isWholeDivisor(at int) bool {
	in := f.code[at]
	return in.Op == program.OpLiteral && f.is(at, float64(max(1, uint32(f.p.Literals[in.A]))))
}

func (f *function) loadsAQuote(at int) bool {
	if in := f.code[at]; in.Op == program.OpLoad {
		return f.p.Variables[in.A].Kind == program.VarQuotePrice || f.p.Variables[in.A].Kind == program.VarQuoteLots
	}
	return false
}

// whole names a value as an i32, in which an order's price takes fewer instructions to round and compare. That is right
// for a whole number in range, as are the price and the lots of any order that is wanted. For any value of an OpMin it
// is what floorToInt gives.
func (f *function) whole(at int) string {
	name := fmt.Sprint("whole", at)
	if f.hasWhole[at] {
		return name
	}
	in, operands := f.code[at], f.operands[at]
	value := fmt.Sprintf("floorToInt(v%d)", at)
	switch _, isCommon := f.common[at]; {
	case isCommon:
	case f.loadsAQuote(at):
		return fmt.Sprint("v", at)
	case in.Op == program.OpLiteral && math.Abs(f.p.Literals[in.A]) <= 1<<31:
		value = fmt.Sprintf("i32(%dll)", min(math.MaxInt32, int64(math.Floor(f.p.Literals[in.A]))))
	case in.Op == program.OpFloor:
		value = fmt.Sprintf("floorToInt(v%d)", operands[0])
	case in.Op == program.OpNeg:
		value = fmt.Sprintf("i32(-u32(%s))", f.whole(operands[0]))
	case in.Op == program.OpSelect && f.is(operands[2], math.MinInt32):
		value = fmt.Sprintf("%s ? %s : kBelowTicks", f.besidesRange(operands[0], operands[1]), f.whole(operands[1]))
	case in.Op == program.OpSelect:
		value = fmt.Sprintf("v%d != 0 ? %s : %s", operands[0], f.whole(operands[1]), f.whole(operands[2]))
	case in.Op == program.OpMin && f.code[operands[1]].Op == program.OpFloor:
		value = fmt.Sprintf("lesser(%s, %s)", f.limit(operands[0]), f.whole(operands[1]))
	}
	f.hasWhole[at] = true
	fmt.Fprintf(f.text, "    const i32 %s = %s;\n", name, value)
	return name
}

// testsRange reports whether an instruction holds unless a rounded price is below the range of ticks.
func (f *function) testsRange(at int) bool {
	a, b := f.operands[at][0], f.operands[at][1]
	return f.code[at].Op == program.OpLessEqual && f.is(a, -math.MaxInt32) && f.code[b].Op == program.OpMin
}

// besidesRange returns a condition without that test of a price, which is kBelowTicks anyway if it fails.
func (f *function) besidesRange(at, price int) string {
	a, b := f.operands[at][0], f.operands[at][1]
	switch {
	case f.code[at].Op == program.OpAnd:
		return fmt.Sprintf("(%s & %s)", f.besidesRange(a, price), f.besidesRange(b, price))
	case f.testsRange(at) && (b == price || f.code[price].Op == program.OpNeg && b == f.operands[price][0]):
		return "true"
	}
	return fmt.Sprintf("(v%d != 0)", at)
}

func (f *function) limit(at int) string {
	if _, isCommon := f.wholes[at]; isCommon && !f.code[at].Op.GivesTruth() {
		return fmt.Sprint("limit", at)
	}
	return fmt.Sprintf("limitInTicks(v%d)", at)
}
