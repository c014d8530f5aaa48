// Package bytecode defines the bytecode of policies, which package lower turns into programs.
//
// A program is a sequence of 8-byte instructions that ends with WriteOrder or
// WriteQuote, followed by its constants as 8-byte floats. Each stack entry is a
// float64 with a weight and an attribution: the horizons that voted long and
// short. An operator pops its operands, last on top, and pushes one entry with
// their joined attributions and the mean of the horizons' weights.
package bytecode

import "math"

// The limits of a program.
const (
	MaxInstructions = 256
	MaxStack        = 32
	MaxHorizons     = 8
)

// MeanWeight is the weight slot that holds the mean of all horizons' weights.
// The slots below it hold each horizon's own.
const MeanWeight = MaxHorizons

// Instruction is one step of a program. What A, B and Arg mean depends on Op.
type Instruction struct {
	Op  Op
	A   uint8
	B   uint16
	Arg int32
}

// Word returns the instruction as it is stored, in little-endian field order.
func (in Instruction) Word() uint64 {
	return uint64(in.Op) | uint64(in.A)<<8 | uint64(in.B)<<16 | uint64(uint32(in.Arg))<<32
}

const quoteOperands = 6

// Effect returns how many entries an instruction pops, and then pushes.
func (in Instruction) Effect() (pops, pushes int) {
	switch op := in.Op; {
	case op == PushScalar, op == EmitPerHorizonSize, op >= LoadAlpha && op <= LoadInput:
		return 0, 1
	case op >= AggMean && op <= AggMaxConfidence, op == ApplyConflict:
		return int(in.A), 1
	case op == WriteOrder:
		return 1, 0
	case op == WriteQuote:
		return quoteOperands, 0
	case op >= Neg && op <= NaNToZero:
		return 1, 1
	case op >= Add && op <= Or:
		return 2, 1
	case op == Where:
		return 3, 1
	}
	return 0, 0
}

// Program is instructions, then constants. Engines trust that it is valid.
type Program []uint64

// At returns the instruction at an index.
func (p Program) At(index int) Instruction {
	word := p[index]
	return Instruction{Op(word), uint8(word >> 8), uint16(word >> 16), int32(word >> 32)}
}

// Constant returns the constant at an index.
func (p Program) Constant(index int32) float64 { return math.Float64frombits(p[index]) }

// Quotes reports whether the program ends with WriteQuote.
func (p Program) Quotes() bool {
	if p == nil {
		return false
	}
	index := 0
	for p.At(index).Op != WriteOrder && p.At(index).Op != WriteQuote {
		index++
	}
	return p.At(index).Op == WriteQuote
}

// Has reports whether any instruction before the last passes a test.
func (p Program) Has(test func(Instruction) bool) bool {
	for index := 0; p != nil && p.At(index).Op != WriteOrder && p.At(index).Op != WriteQuote; index++ {
		if test(p.At(index)) {
			return true
		}
	}
	return false
}

// Op is an opcode. A value is true when it is neither 0 nor NaN.
type Op uint8

// The opcodes.
const (
	NoOp               Op = iota // does nothing
	PushScalar                   // pushes the constant at index Arg
	EmitPerHorizonSize           // pushes horizon A's intent, with the weight in slot B
	AggMean                      // the mean of A entries
	AggWeightedSharpe            // the weighted mean of A entries
	AggMaxConfidence             // the first of A entries with the largest magnitude
	EvalRegime                   // sets the regime register from column Arg
	BranchIfRegime               // jumps to index B if the regime register equals Arg
	Jump                         // jumps to index B
	ApplyConflict                // the sum of A weighted entries, under the Conflict rule B
	WriteOrder                   // ends the program with a value in lots
	WriteQuote                   // ends it with bid, ask, bid size, ask size, stop, cooldown in nanoseconds

	LoadAlpha  // pushes horizon A's alpha, or 0.5 for NaN
	LoadColumn // pushes the event's value in column Arg
	LoadParam  // pushes the backtest's parameter Arg
	LoadPrice  // pushes the price of level B on side A, or NaN if it is absent
	LoadSize   // pushes the size of level B on side A
	LoadInput  // pushes the Input A

	Neg       // -x
	Abs       // |x|
	Sign      // -1, 0, 1, or NaN for NaN
	Round     // half away from zero
	Floor     // rounds down
	Ceil      // rounds up
	Sqrt      // NaN below zero
	Not       // 1 unless x is true
	NaNToZero // 0 for NaN, else x

	Add          // x + y
	Sub          // x - y
	Mul          // x × y
	Div          // x / y
	Min          // NaN if either is
	Max          // NaN if either is
	Less         // 1 or 0; like every comparison, 0 if either is NaN
	LessEqual    // x <= y
	Greater      // x > y
	GreaterEqual // x >= y
	Equal        // x == y
	NotEqual     // x < y or x > y
	And          // 1 if both are true
	Or           // 1 if either is true

	Where // of c, x, y: x if c is true, else y, whose attribution alone joins c's
)

// Conflict says what a portfolio does when its children disagree in sign.
type Conflict uint16

// The conflict rules.
const (
	ConflictNet      Conflict = iota // the sum
	ConflictFlat                     // 0
	ConflictPriority                 // the first entry that is not 0
)

// Input is a number that the book, the clock or the account gives a program.
type Input uint8

// The inputs. Prices are in ticks, and the account is as reported so far.
const (
	InputBid Input = iota
	InputAsk
	InputMid
	InputSpread
	InputTickSize
	InputSecondsSinceOpen
	InputSecondsToClose
	InputPosition
	InputEntryPrice
	InputOpenPnl
	InputDayPnl
	InputSecondsInPosition
	InputSecondsFlat
)

// Default returns the default policy: the weighted_sharpe ensemble of all horizons.
func Default(horizons int) Program {
	var p Program
	for h := range horizons {
		p = append(p, Instruction{Op: EmitPerHorizonSize, A: uint8(h), B: uint16(h)}.Word())
	}
	return append(p, Instruction{Op: AggWeightedSharpe, A: uint8(horizons)}.Word(), Instruction{Op: WriteOrder}.Word())
}
