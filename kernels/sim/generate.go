package sim

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"fxt/core/policy/program"
	"fxt/kernels/internal/abi"
)

// kernel writes the struct Strategy. Only numbers that fxt has worked out reach its text, and never a user's names.
func (b *build) kernel() *abi.Kernel {
	var text strings.Builder
	text.WriteString("#include \"sim/program.h\"\n\nstruct Strategy {\n")
	p, common := cmp.Or(b.program, &program.Program{}), &commonValues{} // no strategy is interpreted
	if b.shares() {
		common = findCommonValues(p)
	}
	decidesAtTimers := b.schedules || p.Count(program.VarWake) > 0
	constants := b.constants(p)
	constants["Common"], constants["CommonWholes"] = len(common.places), len(common.wholes)
	constants["Timers"] = decidesAtTimers || p.Fill != nil
	writeConstants(&text, constants)
	for k, name := range functionNames {
		fmt.Fprintf(&text, "\n  template <class Frame> static FXT_FN void %s(Frame& frame) {\n", name)
		switch function := program.Function(k); {
		case !b.runs(function):
		case b.program == nil:
			fmt.Fprintf(&text, "    interpret<%d>(frame, %d);\n", b.registers, k)
		case b.shares() && (function == program.FnFollow || function == program.FnDecide && !decidesAtTimers):
			writeFunction(&text, p, p.Code()[k], false, common)
		default:
			isFilter := p.Filtered && (function == program.FnActs || function == program.FnMayAct)
			writeFunction(&text, p, p.Code()[k], isFilter, &commonValues{})
		}
		text.WriteString("  }\n")
	}
	text.WriteString("};\n\n#include \"sim/account.h\"\n")
	b.writeInstruments(&text)
	name, header := "simulate", "simulate"
	if b.steps {
		name, header = "moveEnvironments", "environments"
	}
	fmt.Fprintf(&text, "\n#include \"sim/%s.h\"\n", header)
	return &abi.Kernel{Name: name, Source: text.String(), Threads: abi.WarpLanes, BlocksPerUnit: b.warpsPerUnit()}
}

// constants say what the event loop needs. An interpreted program may read anything that a tree can.
func (b *build) constants(p *program.Program) map[string]any {
	reach, stepsPerCheck, interprets := 1<<14, 8, b.program == nil
	if b.searches && (interprets || len(p.Acts) > 500) { // whose searches may be slow
		reach, stepsPerCheck = 1<<11, 1
	} else if b.logs {
		stepsPerCheck = 1
	}
	agent := cmp.Or(p.Agent, &program.Agent{})
	has := func(kinds ...program.Kind) bool { return p.Count(kinds...) > 0 }
	return map[string]any{
		// What the job has.
		"Instruments": len(b.instruments), "Script": b.script, "Logs": b.logs, "Rolls": b.rolls, "Recorded": b.recorded,
		"Funds": b.funds, "Schedules": b.schedules, "Intervals": b.intervals, "Strides": b.strides,
		"Jitters": b.jitters, "Proportional": b.proportional, "Fifo": b.fifo, "Cuts": b.cuts, "Renumbers": b.renumbers,

		// What the program does.
		"Takes": b.takes, "Quotes": b.quotes, "Learns": b.learns, "Declares": p.Declares, "Wakes": has(program.VarWake),
		"HasStart": p.Start != nil, "HasDay": p.Day != nil, "HasFill": p.Fill != nil,
		"ReadsOrders": interprets || p.ReadsOrders, "HoldsOrders": interprets || p.HoldsOrders(),
		"ReadsClock": interprets || p.ReadsClock(), "ReadsAccount": b.readsAccount(),
		"ReadsQueues": b.readsQueues(), "ReadsTrips": has(program.VarTrips, program.VarLastTripPnl),
		"Held": b.held, "Truths": b.truths, "Singles": b.singles, "State": b.state,
		"Lookbacks": p.Count(program.VarLookback), "RestsIn": int(p.RestsIn()), "Steps": b.steps,
		"Actions": agent.Actions, "Observations": agent.Observations,

		// How it is run.
		"Searches": b.searches, "Filters": b.filters, "OnlyReadsTouch": b.onlyReadsTouch, "Follows": b.follows,
		"RowsInShared": b.rowsInShared(), "RowsPerWarp": b.rowsPerWarp(), "StateBytes": b.stateBytes(), "Reach": reach,
		"FillsWarps": b.fillsWarps, "FollowsInPairs": b.followsInPairs(),
		"MovesAhead": b.movesAhead(), "DefersMarks": b.defersMarks(), "SharedBytes": b.sharedBytes(),
		"StepsPerCheck": stepsPerCheck,
	}
}

// writeInstruments has the rules compiled for each.
func (b *build) writeInstruments(text *strings.Builder) {
	var types []string
	for k, n := range b.instruments {
		fmt.Fprintf(text, "\nnamespace instrument%d {\nnamespace Self = instrument%[1]d;\n", k)
		text.WriteString("struct Strategy : ::Strategy {\n")
		writeConstants(text, map[string]any{
			"Number": k, "Takes": n.takes, "Quotes": n.slots() > 0, "Limits": n.limits, "Inverse": n.inverse,
			"NearTicks": b.nearTicks(k),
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

var functionNames = [...]string{
	program.FnSetup: "setUp", program.FnHold: "hold", program.FnDecide: "decide", program.FnActs: "acts",
	program.FnMayAct: "mayAct", program.FnFollow: "follow", program.FnStart: "start", program.FnDay: "day",
	program.FnFill: "fill", program.FnLook: "look", program.FnAct: "act", program.FnObserve: "observe",
}

func (b *build) runs(function program.Function) bool {
	switch function {
	case program.FnSetup, program.FnHold, program.FnDecide:
		return !b.script
	case program.FnActs, program.FnMayAct:
		return b.searches || b.filters
	case program.FnFollow:
		return b.follows
	default:
		return b.program != nil
	}
}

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
