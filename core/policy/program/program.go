// Package program is the one form in which every policy reaches the engines: straight-line code over float64, which
// reads variables and writes what it wants done. Code without branches can be run on several events at once, and on
// the bounds of a block of events, which is how the engines learn what they may skip.
package program

import (
	"fmt"
	"slices"
)

// MaxHorizons is the most alphas that an event has.
const MaxHorizons = 8

// MaxInstruments is the most that a program names.
const MaxInstruments = 8

// The groups of a policy's resting orders. Those of an even group lie below the market, and the others above it.
const (
	Bids = iota
	Asks
	SellStops
	BuyStops
	Groups
)

// Slot is the Index of a group's k-th order.
func Slot(group, k int) int { return k*Groups + group }

// SideOf returns the side on which a group's orders trade.
func SideOf(group int) int { return group&1 ^ group>>1 }

// Kind says what a Variable holds. Prices are in ticks, and times in nanoseconds from the day's open.
type Kind uint16

// The kinds, in the order of how often they change.
const (
	// These hold until a request is sent or news of one comes. An Index of an order is its Slot.

	VarParam      Kind = iota // the row's parameter Index
	VarConstant               // Policy.Constants[Index]
	VarVote                   // the bit of Policy.Horizons[Index] in a tag
	VarTickSize               // in price points
	VarTick                   // in units of 1e-9
	VarMultiplier             // the instrument's, like the next
	VarLotSize
	VarThreshold // the settings of these names
	VarExitThreshold
	VarRebalanceBand
	VarMinLots
	VarMaxLots
	VarMaxLotsGiven // 1 unless max_lots is its default
	VarDayLength    // the close
	VarHours        // the open and the close of one of several instruments
	VarPosition     // as reported so far, like the rest of the account
	VarEntryPrice   // meaningless when flat
	VarTickValue    // the money that a lot of the position gains per tick
	VarAnchor       // a whole number of half ticks near the entry price
	VarAnchorGain   // twice the day's gain in money if the mid were there, which keeps sums exact
	VarSince        // when the open trip began or the last one ended; -infinity before the day's first
	VarTrips        // how many round trips the day has ended
	VarLastTripPnl  // that of the last of them, in money
	VarScale        // kelly × cap of Policy.Horizons[Index]
	VarWeight       // its weight in an ensemble
	VarMeanWeight   // the mean weight of all horizons
	VarWaiting      // 1 while a market order's report is due
	VarIdleSince    // when the policy learnt that it was flat with nothing working; else infinity
	VarWorkingLots  // of the order that it believes to rest, or 0
	VarWorkingPrice
	VarInFlight   // 1 while a request for that order is unanswered
	VarPlacing    // 1 if that request is not a cancel, and the order may still fill
	VarHeld       // the result Index of Program.Setup and Hold
	VarHeldTruth  // one that is 0 or 1
	VarHeldSingle // one that may be rounded up to a float32

	// These may change at any decision.

	VarState      // the program's own number Index, which starts at 0
	VarPast       // a market variable at an earlier event; see PastIndex
	VarQueueAhead // the lots before an order; NaN unless they are known and its request is answered
	VarFill       // the signed lots, the price, 1 for a maker, and the instrument, of what Program.Fill is told of
	VarAnswer     // the number Index that a Host gave, or that an agent's step has

	// These change with the market.

	VarBid
	VarAsk
	VarClock      // local time
	VarLevelPrice // of level Index % 10 on side Index / 10; NaN if it is absent
	VarLevelSize
	VarTradePrice // in units of 1e-9; 0 unless the event is a trade
	VarTradeSize  // signed by the aggressor's side
	VarTotal      // the day's lots traded, signed lots, and lots × price points
	VarAlpha      // of Policy.Horizons[Index]; a half for NaN
	VarColumn     // the job's column Policy.Columns[Index]

	// These are written, and hold until they are written again.

	VarQuotePrice // that of an order that is wanted. Index is a Slot, but any slot of its group may get the order
	VarQuoteLots  // 0 for none
	VarWake       // when to decide between events, or infinity
	VarLookback   // the nanoseconds by which some VarPast lie before the clock
	VarTake       // signed lots to take, or 0
	VarLimit      // their worst price, or NaN at market
	VarTag        // a byte that a side's orders carry, and that comes back with the round trips they open
	VarChanged    // 1 if the state has changed
	VarFault      // 0, or 1 more than a place in Program.Faults
	VarLine       // the place in Policy.Lines that asked for the lots to take, or for the Slot Index - 1
	VarShown      // the number that Program.Shown[Index] names
	VarFound      // the answer of Program.Acts, MayAct and Follow
)

// Totals is how many of VarTotal there are.
const Totals = 3

// MaxLookbacks is the most that a program has of VarLookback.
const MaxLookbacks = 64

// PastIndex is the Index of the VarPast that has a market variable as of a lookback.
func PastIndex(lookback int, v Variable) int {
	return lookback<<9 | int(v.Kind-VarBid)<<5 | int(v.Index)
}

// PastOf is its inverse.
func PastOf(index uint16) (lookback int, v Variable) {
	return int(index >> 9), Variable{Kind: VarBid + Kind(index>>5&15), Index: index & 31}
}

// Variable is a number that a program reads or writes.
type Variable struct {
	Kind  Kind
	Index uint16
	// Instrument is 0 unless the kind is OfInstrument.
	Instrument uint16
}

// OfInstrument reports whether each instrument has its own variables of a kind.
func (k Kind) OfInstrument() bool {
	switch k {
	case VarTickSize, VarTick, VarMultiplier, VarLotSize, VarMaxLots, VarMaxLotsGiven, VarPast, VarQueueAhead,
		VarTake, VarLimit, VarLine:
		return true
	default:
		return k >= VarHours && k <= VarPlacing || k >= VarBid && k <= VarQuoteLots && k != VarClock
	}
}

// OfMarket reports whether the variable changes from event to event.
func (v Variable) OfMarket() bool { return v.Kind >= VarBid && v.Kind <= VarColumn }

// InPlanes reports whether a search reads the variable anew at each event.
func (v Variable) InPlanes() bool { return v.OfMarket() || v.Kind == VarPast }

// Op is an operation. Comparisons give truths, which only And, Or, Not and Select read.
type Op uint16

// The operations, on the registers A, B and C.
const (
	OpLiteral  Op = iota // Program.Literals[A]
	OpLoad               // Program.Variables[A]
	OpLoadLow            // its least value in a block of events; NaN or -infinity if any is NaN
	OpLoadHigh           // its greatest
	OpStore              // writes A to Program.Variables[B]
	OpNeg
	OpAbs
	OpSqrt
	OpFloor
	OpCeil
	OpTrunc
	OpFromNano   // A / 1e9, which a GPU does quickly, since A must be 0 or above 1e-200 in size
	OpExponent   // 2^52 plus the twelve highest bits of A
	OpToExponent // the number whose twelve highest bits are the lowest of A, and whose others are 0
	OpNot
	OpAdd
	OpSub
	OpMul
	OpDiv
	OpMin // A if A < B, else B
	OpMax // A if A > B, else B
	OpLess
	OpLessEqual
	OpEqual
	OpAnd
	OpOr
	OpSelect // B if A holds, else C
)

// Operands returns how many registers an operation reads.
func (op Op) Operands() int {
	switch {
	case op < OpStore:
		return 0
	case op < OpAdd:
		return 1
	case op < OpSelect:
		return 2
	}
	return 3
}

// GivesTruth reports whether the result is a truth, and not a number.
func (op Op) GivesTruth() bool { return op == OpNot || op >= OpLess && op <= OpOr }

// Instruction writes the result of an operation to the register To.
type Instruction struct {
	Op          Op
	To, A, B, C uint16
}

// Reads returns the registers of its operands.
func (in Instruction) Reads() []uint16 { return []uint16{in.A, in.B, in.C}[:in.Op.Operands()] }

// Program is a policy's code. Policies that differ only in their constants and horizons share one.
type Program struct {
	// Setup works out all that depends only on the settings. Hold does the rest of what depends on neither the market nor
	// the state, and runs again when any of it changes.
	Setup, Hold []Instruction
	// Decide writes the orders wanted and the next state.
	Decide []Instruction
	// Acts is 0 only if Decide would change nothing at an event, and MayAct only if at no event of a block. A program
	// may lack both.
	Acts, MayAct []Instruction
	// Follow, if there is one, is 0 only if Decide would do no more than change the state, and then does that.
	Follow []Instruction
	// Start, Day and Fill may be absent. They are like Decide but want no resting orders, and run at the first tradable
	// event, at each day's first, and at each fill's report.
	Start, Day, Fill []Instruction
	// Look writes each VarLookback, before any function that reads a VarPast.
	Look []Instruction
	// Act is like Decide, and runs once in each step of an Agent. Observe then writes a VarShown for each number of the
	// observation, and one more for the reward.
	Act, Observe []Instruction
	Agent        *Agent
	// View writes each VarShown, for a person or a Host to read. The first ShownState of them are the state.
	View       []Instruction
	Shown      []string
	ShownState int

	// Instruments has the places in the call of those that a strategy names, in order. Its variables number them from 0.
	Instruments []int
	// InputNames has how the strategy writes each alpha and column.
	InputNames map[Variable]string
	// Orders says how many may rest in each group, over all instruments.
	Orders [Groups]int
	// Declares marks a strategy. Its orders are cut by the engine to a stated max_lots, and Follow compares them with
	// those of the last decision, so it counts only if no news has come since.
	Declares bool
	// OnlyShows marks a session's, which is no more than its View.
	OnlyShows bool
	// Lasts says that the state is kept from one day to the next.
	Lasts bool
	// Filtered says that Acts and MayAct allow for rounding, and so may work on alphas and each VarHeldSingle in float32.
	Filtered bool
	// ReadsOrders says that sending a request may change what Decide wants.
	ReadsOrders bool
	Faults      []Fault

	Variables []Variable
	Literals  []float64
	Registers int
}

// Fault is something that went wrong as a strategy ran, at a place in Policy.Lines.
type Fault struct {
	Line    int
	Message string
}

// Function names a part of a program.
type Function int

// The functions.
const (
	FnSetup Function = iota
	FnHold
	FnDecide
	FnActs
	FnMayAct
	FnFollow
	FnStart
	FnDay
	FnFill
	FnLook
	FnAct
	FnObserve
	FnView
	Functions
)

// Code returns the program's functions.
func (p *Program) Code() [Functions][]Instruction {
	return [...][]Instruction{
		p.Setup, p.Hold, p.Decide, p.Acts, p.MayAct, p.Follow, p.Start, p.Day, p.Fill, p.Look, p.Act, p.Observe,
		p.View,
	}
}

// Count returns how many variables of some kinds the program has.
func (p *Program) Count(kinds ...Kind) (count int) {
	for _, v := range p.Variables {
		if slices.Contains(kinds, v.Kind) {
			count++
		}
	}
	return count
}

// Of returns the program as far as one instrument's orders go. It is good only for asking what it has.
func (p *Program) Of(instrument int) *Program {
	own := *p
	own.Orders, own.Variables = [Groups]int{}, slices.DeleteFunc(slices.Clone(p.Variables), func(v Variable) bool {
		return v.Kind.OfInstrument() && int(v.Instrument) != instrument
	})
	for _, v := range own.Variables {
		if v.Kind == VarQuoteLots {
			own.Orders[v.Index%Groups]++
		}
	}
	return &own
}

// Takes reports whether the program takes from the book.
func (p *Program) Takes() bool { return p.Count(VarTake) > 0 }

// Quotes reports whether the program leaves orders at the exchange.
func (p *Program) Quotes() bool { return p.Orders != [Groups]int{} }

// Learns reports whether the program sizes by the record of its round trips.
func (p *Program) Learns() bool { return p.Count(VarScale, VarMeanWeight) > 0 }

// OnlyTakes reports whether the program can do nothing while its market order is unreported.
func (p *Program) OnlyTakes() bool {
	return !p.Quotes() && p.Count(VarState) == 0 && p.Acts != nil
}

// Remembers reports whether a day can depend on the days before, even if it starts flat.
func (p *Program) Remembers() bool { return p.Learns() || p.Lasts }

// ReadsOnlyTheTouch reports whether a decision that changed nothing stands until the touch moves or a report comes.
func (p *Program) ReadsOnlyTheTouch() bool {
	return !slices.ContainsFunc(p.Variables, func(v Variable) bool {
		return v.Kind > VarState && v.Kind <= VarColumn && v.Kind != VarBid && v.Kind != VarAsk && v.Kind != VarFill
	})
}

// HoldsOrders reports whether a request for a resting order may change what Hold works out.
func (p *Program) HoldsOrders() bool {
	return p.Count(VarIdleSince, VarWorkingLots, VarWorkingPrice, VarInFlight, VarPlacing) > 0
}

// ReadsClock reports whether time alone can change what the program wants.
func (p *Program) ReadsClock() bool { return p.Count(VarClock, VarPast) > 0 }

// Follows reports whether Follow reads a kind of variable. If that is VarPast, no VarLookback ever changes.
func (p *Program) Follows(kind Kind) bool { return p.Loads(p.Follow, kind) }

// Loads reports whether some of the program's code reads a kind of variable.
func (p *Program) Loads(code []Instruction, kind Kind) bool {
	return slices.ContainsFunc(code, func(in Instruction) bool {
		return in.Op == OpLoad && p.Variables[in.A].Kind == kind
	})
}

// SetsItsLimit reports whether the program has a limit of its own, or none, for when max_lots is not given.
func (p *Program) SetsItsLimit() bool { return p.Declares || p.Count(VarMaxLotsGiven) > 0 }

// ReadsTotal reports whether the program reads one of VarTotal, now or in the past.
func (p *Program) ReadsTotal(index int) bool {
	return slices.ContainsFunc(p.Variables, func(v Variable) bool {
		if v.Kind == VarPast {
			_, v = PastOf(v.Index)
		}
		return v.Kind == VarTotal && int(v.Index) == index
	})
}

// InputBit returns the bit that stands for the alphas or for a column, or else 0. Very many columns share the last.
func InputBit(v Variable) uint64 {
	switch v.Kind {
	case VarAlpha:
		return 1
	case VarColumn:
		return 2 << min(v.Index, 62)
	default:
		return 0
	}
}

// Policy is a program with its constants, and what each of its indexes of a horizon or a column stands for.
type Policy struct {
	*Program
	Constants []float64
	Horizons  [MaxHorizons]uint8
	// Columns is nil if the program numbers them as the job does.
	Columns []uint16
	// Lines are a strategy's, as errors quote them.
	Lines []Line
	// Host is 0 unless a Host runs the strategy's methods, and tells it which strategy that is.
	Host int64
	// Unread has the places in Variables of the inputs that it is only shown.
	Unread []int
}

// Line is a line of a strategy's source.
type Line struct {
	File   string `json:"file"`
	Number int    `json:"line"`
	Text   string `json:"text"`
}

// Quote puts a line's place before a message, and its text after.
func (l Line) Quote(message string) string {
	if l.File == "" {
		return message
	}
	return fmt.Sprintf("%s, line %d: %s\n    %s", l.File, l.Number, message, l.Text)
}

// Series returns what a market variable reads, with the job's own number for a horizon or a column.
func (p *Policy) Series(v Variable) Variable {
	switch v.Kind {
	case VarAlpha:
		v.Index = uint16(p.Horizons[v.Index])
	case VarColumn:
		v.Index = p.Column(v.Index)
	default:
	}
	return v
}

// Column returns the job's own number for one of the program's.
func (p *Policy) Column(index uint16) uint16 {
	if p.Columns == nil {
		return index
	}
	return p.Columns[index]
}

// Inputs has the bit of each input that the policy reads.
func (p *Policy) Inputs() (bits uint64) {
	for at, v := range p.Variables {
		if !slices.Contains(p.Unread, at) {
			bits |= InputBit(p.Series(v))
		}
	}
	return bits
}
