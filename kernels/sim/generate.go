package sim

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"fxt/core/policy/program"
	"fxt/core/sim/engine"
	"fxt/kernels/internal/abi"
)

// build says what one compilation of the event loop has room for. A job pays only for what it uses.
type build struct {
	// program is compiled in. Without one, the build interprets its policies or replays a script.
	program                                    *program.Program
	script, takes, quotes, learns, logs, rolls bool
	// recorded is for a job whose latency changes over time, and funds for one with funding.
	recorded, funds bool
	// instruments has one at least. It is not changed once it is shared.
	instruments []needs
	options
	// A build that searches runs only policies that do nothing but take.
	searches bool
	// lone is for a search of so few rows that each has a warp to itself.
	lone bool
	// Any other may skip the decisions that its filter rules out, that would read nothing new, or that only change state.
	filters, onlyReadsTouch, follows bool
	// One whose rows all have the same policy works out Follow's common values once for a warp.
	shares bool
	// crowded is for rows that follow a state, quote once a side of one book and fill the device. They gain by more warps.
	crowded                                 bool
	held, truths, singles, state, registers int
}

// needs is what one instrument has room for.
type needs struct {
	orders                 [program.Groups]int
	takes, limits, inverse bool
}

func (n needs) slots() int { return n.orders[0] + n.orders[1] + n.orders[2] + n.orders[3] }

// options are what only some rows' settings need. Leaving their code out keeps the rest in the cache of instructions.
// schedules is for intervals and timed rows.
type options struct{ schedules, strides, jitters, proportional, fifo, cuts bool }

// rowsPerWarp and warpsPerUnit were measured on an H100.
func (b *build) rowsPerWarp() int {
	if b.lone {
		return 1
	} else if b.searches {
		return 8
	}
	return abi.WarpLanes
}

// So few warps on a multiprocessor leave each thread all the registers that it can have.
const fewWarps = 8

// warpsPerUnit is how many warps must fit a multiprocessor, which caps their registers.
func (b *build) warpsPerUnit() int {
	if b.crowded {
		return 3 * fewWarps / 2
	} else if !b.quotes && !b.script && !b.lone {
		return 2 * fewWarps
	}
	return fewWarps
}

// waves is how many times over it pays to fill the device, whose last warps leave most of it idle. Makers that follow a
// state take longest over a day.
func (b *build) waves() int {
	if b.follows && b.quotes {
		return 32
	}
	return 4
}

// readsAccount reports whether it needs more of a report than the position.
func (b *build) readsAccount() bool {
	return b.program == nil || b.program.Count(program.VarEntryPrice, program.VarTickValue, program.VarAnchor,
		program.VarAnchorGain, program.VarSince, program.VarIdleSince) > 0
}

// stateBytes bounds the size of Saved in simulate.h, which checks it.
func (b *build) stateBytes() int {
	p := cmp.Or(b.program, &program.Program{})
	bytes := 144 + 8*(b.state+p.Count(program.VarLookback))
	report := 24 + 16*min(1, p.Count(program.VarTrips, program.VarLastTripPnl)) + 64*min(1, len(p.Fill))
	if b.readsAccount() {
		report += 32
	}
	if b.learns {
		report += 16
	}
	for _, n := range b.instruments {
		if b.recorded || b.funds {
			bytes += 32
		}
		if bytes += 1744 + 128*n.slots(); !b.searches && !b.script {
			bytes += engine.MaxReports * (report + 8*(n.slots()/2))
		}
	}
	return bytes
}

// kernel writes the struct Strategy. Only numbers that fxt has worked out reach its text, and never a user's names.
func (b *build) kernel() *abi.Kernel {
	var text strings.Builder
	text.WriteString("#include \"sim/program.h\"\n\nstruct Strategy {\n")
	reach, stepsPerCheck := 1<<14, 8
	if b.searches && (b.program == nil || len(b.program.Acts) > 500) { // whose searches may be slow
		reach, stepsPerCheck = 1<<11, 1
	} else if b.logs {
		stepsPerCheck = 1
	}
	constants := map[string]any{
		"Script": b.script, "Takes": b.takes, "Quotes": b.quotes, "Learns": b.learns, "Schedules": b.schedules,
		"Logs": b.logs, "Rolls": b.rolls, "Instruments": len(b.instruments), "Searches": b.searches, "Filters": b.filters, "OnlyReadsTouch": b.onlyReadsTouch,
		"ReadsOrders": b.program == nil || b.program.ReadsOrders, "Held": b.held, "Singles": b.singles,
		"State": b.state, "StateBytes": b.stateBytes(), "RowsPerWarp": b.rowsPerWarp(), "Reach": reach,
		"StepsPerCheck": stepsPerCheck, "ReadsClock": b.program == nil || b.program.ReadsClock(),
	}
	p := cmp.Or(b.program, &program.Program{}) // no strategy is interpreted
	common, decidesAtTimers := &commonValues{}, b.schedules || p.Count(program.VarWake) > 0
	if b.shares {
		common = findCommonValues(p)
	}
	maps.Copy(constants, map[string]any{
		"HoldsOrders": b.program == nil || p.HoldsOrders(),
		"Strides":     b.strides, "Jitters": b.jitters, "Proportional": b.proportional, "Cuts": b.cuts,
		"Fifo": b.fifo, "ReadsQueues": p.Count(program.VarQueueAhead) > 0,
		"Truths": b.truths, "ReadsAccount": b.readsAccount(),
		"Follows": b.follows, "Declares": p.Declares,
		"HasStart": p.Start != nil, "HasDay": p.Day != nil, "HasFill": p.Fill != nil, "Wakes": p.Count(program.VarWake) > 0,
		"ReadsTrips": p.Count(program.VarTrips, program.VarLastTripPnl) > 0, "Lookbacks": p.Count(program.VarLookback),
		"Crowded": b.crowded, "Common": len(common.places), "Recorded": b.recorded, "Funds": b.funds, "Timers": decidesAtTimers || p.Fill != nil,
	})
	writeConstants(&text, constants)
	for k, name := range functionNames {
		fmt.Fprintf(&text, "\n  template <class Frame> static FXT_FN void %s(Frame& frame) {\n", name)
		switch function := program.Function(k); {
		case !b.runs(function):
		case b.program == nil:
			fmt.Fprintf(&text, "    interpret<%d>(frame, %d);\n", b.registers, k)
		case b.shares && (function == program.FnFollow || function == program.FnDecide && !decidesAtTimers):
			writeFunction(&text, p, p.Code()[k], false, common.placesIn(p.Code()[k]))
		default:
			isFilter := p.Filtered && (function == program.FnActs || function == program.FnMayAct)
			writeFunction(&text, p, p.Code()[k], isFilter, nil)
		}
		text.WriteString("  }\n")
	}
	text.WriteString("};\n\n#include \"sim/account.h\"\n")
	b.writeInstruments(&text)
	text.WriteString("\n#include \"sim/simulate.h\"\n")
	return &abi.Kernel{Name: "simulate", Source: text.String(), Threads: abi.WarpLanes, BlocksPerUnit: b.warpsPerUnit()}
}

// writeInstruments has the rules compiled for each.
func (b *build) writeInstruments(text *strings.Builder) {
	var types []string
	for k, n := range b.instruments {
		fmt.Fprintf(text, "\nnamespace instrument%d {\nnamespace Self = instrument%[1]d;\nstruct Strategy : ::Strategy {\n", k)
		writeConstants(text, map[string]any{
			"Number": k, "Takes": n.takes, "Quotes": n.slots() > 0, "Limits": n.limits, "Inverse": n.inverse,
			"BidOrders": n.orders[program.Bids], "AskOrders": n.orders[program.Asks],
			"SellStopOrders": n.orders[program.SellStops], "BuyStopOrders": n.orders[program.BuyStops],
		})
		text.WriteString("};\n#include \"sim/instrument.h\"\n}\n")
		types = append(types, fmt.Sprintf("instrument%d::Instrument", k))
	}
	fmt.Fprintf(text, "\nusing Instruments = InstrumentList<%s>;\n", strings.Join(types, ", "))
}

func writeConstants(text *strings.Builder, constants map[string]any) {
	for _, name := range slices.Sorted(maps.Keys(constants)) {
		fmt.Fprintf(text, "  static constexpr %T k%s = %[1]v;\n", constants[name], name)
	}
}

// methodFor returns the call of a frame's load or store.
func methodFor(name string, v program.Variable) string {
	if v.Instrument == 0 {
		return "frame." + name
	}
	return fmt.Sprintf("frame.template %s<%d>", name, v.Instrument)
}

var functionNames = [...]string{
	program.FnSetup: "setUp", program.FnHold: "hold", program.FnDecide: "decide", program.FnActs: "acts",
	program.FnMayAct: "mayAct", program.FnFollow: "follow", program.FnStart: "start", program.FnDay: "day",
	program.FnFill: "fill", program.FnLook: "look",
}

func (b *build) runs(function program.Function) bool {
	switch function {
	case program.FnSetup, program.FnHold, program.FnDecide:
		return !b.script
	case program.FnActs:
		return b.searches || b.filters
	case program.FnMayAct:
		return b.searches
	case program.FnFollow:
		return b.follows
	default:
		return b.program != nil
	}
}

// writeFunction names each value by its instruction. In a filter, a value is a float unless it is made from a double.
// common has the places of the instructions whose values a warp shares.
func writeFunction(
	text *strings.Builder, p *program.Program, code []program.Instruction, isFilter bool, common map[int]int,
) {
	// These are by register.
	names, isFloat := make([]int, p.Registers), make([]bool, p.Registers)
	for at, in := range code {
		var value string
		single := isFilter
		switch operands := []uint16{in.A, in.B, in.C}[:in.Op.Operands()]; {
		case in.Op == program.OpLiteral:
			value = fmt.Sprintf("doubleOfBits(%#xull)", math.Float64bits(p.Literals[in.A]))
		case in.Op < program.OpStore:
			v, method := p.Variables[in.A], "load"
			if single = single && (v.Kind == program.VarAlpha || v.Kind == program.VarHeldSingle); single {
				method = "loadSingle"
			}
			value = fmt.Sprintf("%s(%d, %d, %d)", methodFor(method, v), in.Op, v.Kind, v.Index)
		case in.Op == program.OpStore:
			v := p.Variables[in.B]
			fmt.Fprintf(text, "    %s(%d, %d, v%d);\n", methodFor("store", v), v.Kind, v.Index, names[in.A])
			continue
		default:
			arguments := []any{in.Op, "0", "0", "0"}
			for k, r := range operands {
				single, arguments[k+1] = single && isFloat[r], fmt.Sprint("v", names[r])
			}
			value = fmt.Sprintf("apply<%s>", cTypes[single]) + fmt.Sprintf("(%d, %s, %s, %s)", arguments...)
			if in.Op == program.OpDiv && !single && isWhole(p, code[names[in.B]]) {
				value = fmt.Sprintf("overWhole(%s, %s)", arguments[1:3]...)
			}
		}
		if place, isCommon := common[at]; isCommon {
			value = fmt.Sprintf("frame.common(%d, %s)", place, value)
		}
		fmt.Fprintf(text, "    const %s v%d = %s;\n", cTypes[single], at, value)
		names[in.To], isFloat[in.To] = at, single
	}
}

// isWhole reports whether an instruction gives a divisor that suits overWhole in program.h.
func isWhole(p *program.Program, in program.Instruction) bool {
	return in.Op == program.OpLiteral && p.Literals[in.A] == float64(max(1, uint32(p.Literals[in.A])))
}

var cTypes = map[bool]string{false: "double", true: "float"}

// stepsOf returns a function for the interpreter.
func stepsOf(p *program.Program, code []program.Instruction) []abi.Step {
	steps := make([]abi.Step, len(code))
	name := func(at uint16) uint64 { return uint64(p.Variables[at].Kind) | uint64(p.Variables[at].Index)<<16 }
	for k, in := range code {
		steps[k] = abi.Step{Op: uint16(in.Op), To: in.To, A: in.A, B: in.B, Extra: uint64(in.C)}
		switch {
		case in.Op == program.OpLiteral:
			steps[k].Extra = math.Float64bits(p.Literals[in.A])
		case in.Op < program.OpStore:
			steps[k].Extra = name(in.A)
		case in.Op == program.OpStore:
			steps[k].Extra = name(in.B)
		}
	}
	return steps
}
