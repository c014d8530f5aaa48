package abi

import (
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
)

// Policy is a program.Policy on a device.
type Policy struct {
	Horizons [program.MaxHorizons]uint32
	// Inputs is that of its program.
	Inputs uint64
	// These say where its own start among the launch's Constants and ColumnPlaces.
	Constants, Columns int32
	// Starts bounds the steps of the functions before Follow, if they are interpreted.
	Starts [program.FnFollow + 1]int32
}

// Step is an instruction for the interpreter. Extra is a literal's bits, a variable's kind and index, or register C.
type Step struct {
	Op, To, A, B uint16
	Extra        uint64
}

// Bounds are the least and the greatest value of a series in a block of events, rounded outwards.
type Bounds struct{ Low, High float32 }

// Order is an order at the exchange.
type Order struct {
	Ahead            float64
	ID, Filled       uint32
	Remaining, Price int32
	// JoinedAfter is the last event before it arrived, under engine.Fifo.
	JoinedAfter int32
	// Label is a script's time in force, a ladder's slot, or else a tag. No build needs two, and parts of words are slow.
	Label int32
}

// OrderNode holds a script's order in the tree of its side.
type OrderNode struct {
	Order Order
	// Request is the one that gave it its place in the queue.
	Request           uint32
	Left, Right, Size int32
}

// Group is the rows of a chunk that one warp runs.
type Group struct{ First, Count int32 }

// Pace is how a launch keeps to its time. The host sets the first two to all ones, and a warp clears Finished if it
// stops early. Logged counts its items of Launch.Accounts.
type Pace struct{ Started, Finished, Logged uint64 }

// LoggedAccount is an engine.AccountChange of a chunk's row.
type LoggedAccount struct {
	Row, Mark, Position, Base int64
	Entry                     float64
}

// Opening says how a launch finds its backtests.
type Opening int32

// The openings.
const (
	OpensAfresh Opening = iota
	OpensTheNextDay
	StaysOpen
)

// Market is one instrument's events, from its row Origin on. A tag gives a pointer's C type.
type Market struct {
	Exchange      Address                 `c:"const i64*"`
	Books         Address                 `c:"const Level*"`
	Touches       Address                 `c:"const Touch*"`
	Records       Address                 `c:"const Record*"`
	UsedAt        Address                 `c:"const u32*"`
	Used          Address                 `c:"const Level*"`
	OrderMovesAt  Address                 `c:"const u32*"`
	OrderMoves    Address                 `c:"const OrderMove*"`
	Changes       Address                 `c:"u8*"`
	Falls         Address                 `c:"u32*"` // [Events][2]; see writeFalls
	Marks         Address                 `c:"i64*"` // see writeMarks
	MarkCounts    Address                 `c:"u16*"`
	LeastShown    Address                 `c:"u32*"` // [Events][2][NearTicks]; see writeLeastShown
	FurthestShown Address                 `c:"i32*"` // [Events][2]
	Totals        [program.Totals]Address `c:"const double*"`
	Days          Address                 `c:"const Day*"`
	// Rows has its settings for each row of a chunk.
	Rows Address `c:"const Row*"`

	Terms                   engine.Terms
	Origin, Tick, NearTicks int64
	Events, Depth           int32
}

// LatencySeries is an engine.LatencySeries on a device.
type LatencySeries struct {
	Times Address `c:"const i64*"`
	Spans Address `c:"const LatencySpan*"`
	Count int64
}

// Part is one of several instruments, with its engine.Track. The only one of a job has just its latency and funding.
type Part struct {
	Market
	FirstDays Address `c:"const i32*"`
	Next      Address `c:"const i32*"`
	Shown     Address `c:"const i32*"`

	Requests, Reports LatencySeries
	FundingTimes      Address `c:"const i64*"`
	FundingPerLot     Address `c:"const double*"`
	FundingCount      int64
}

// Launch is the argument of the simulator's kernels. In a joint job its events are the timeline's, so its Market has no
// books, and the rest is in Parts.
type Launch struct {
	Market
	Local       Address `c:"const i64*"`
	Instruments Address `c:"const u16*"`    // whose each event is
	Alphas      Address `c:"float*"`        // [Events][Horizons]
	Columns     Address `c:"const double*"` // [columns][Events]
	Bounds      Address `c:"Bounds*"`       // [Blocks][SeriesCount]

	Series        Address `c:"const Variable*"`
	UpdateTimes   Address `c:"const i64*"`
	UpdateArrives Address `c:"const u64*"`
	UpdateAlphas  Address `c:"const float*"`
	UpdateColumns Address `c:"const double*"`
	Segments      Address `c:"const Segment*"`
	Policies      Address `c:"const Policy*"`
	Constants     Address `c:"const double*"`
	ColumnPlaces  Address `c:"const u16*"`
	Steps         Address `c:"const Step*"`
	Script        Address `c:"const Request*"`
	RequestNodes  Address `c:"const i32*"`
	Pace          Address `c:"Pace*"`

	// These have an item for each row of a chunk, and the last two one for each row on each day of the launch.
	Params       Address `c:"const double*"`
	Groups       Address `c:"const Group*"`
	Orders       Address `c:"u32*"`       // how many the row has sent on the launch's first day
	OrderNodes   Address `c:"OrderNode*"` // [NodeCount]
	Outcomes     Address `c:"Outcome*"`
	Periods      Address `c:"double*"`
	PeriodStarts Address `c:"i64*"`
	KellyCaps    Address `c:"double*"`
	DayOutcomes  Address `c:"Outcome*"`
	States       Address `c:"u8*"`
	// These have an item for each warp: the order in which they start, and how many events each has left of its day.
	Turns Address `c:"const u32*"`
	Left  Address `c:"u32*"`
	// Accounts is a log for all those. The launch ends once it has AccountRoom items.
	Accounts Address `c:"LoggedAccount*"`

	ScriptLength, NodeCount, AccountRoom int64
	// The launch takes each of its days up to so many events, or for so long.
	Reach, Nanoseconds int64

	Blocks, Updates, Horizons, SeriesCount         int32
	ParamCount, PeriodCount, SampleCount, RowCount int32
	FirstDay, DayCount                             int32
	Opening                                        Opening
	// FirstSeries says where the series of each kind of market variable start, from the bid on.
	FirstSeries [program.VarColumn - program.VarBid + 1]int32
	Parts       [program.MaxInstruments]Part
}

const preparingThreads = 128

// LongestRun is the most events over which a queue is moved ahead.
const LongestRun = 256

// MarkedEvents is how many events share a list of marks.
const MarkedEvents = 1024

func preparing(name string) *Kernel {
	return &Kernel{Name: name, Source: `#include "sim/days.h"`, Threads: preparingThreads}
}

// The kernels around the event loop. Their threads are by event, event, side of an event, list of marks, near tick of
// LongestRun events, block of a series, and row.
var (
	WriteImbalance  = preparing("writeImbalance")
	WriteChanges    = preparing("writeChanges")
	WriteFalls      = preparing("writeFalls")
	WriteMarks      = preparing("writeMarks")
	WriteLeastShown = preparing("writeLeastShown")
	WriteBounds     = preparing("writeBounds")
	AppendDays      = preparing("appendDays")
)

var _ = declare(Family{
	Name: "sim/sim",
	Constants: map[string]any{
		"MaxHorizons": program.MaxHorizons, "MoneyScale": engine.MoneyScale, "MaxMoney": engine.MaxMoney,
		"MaxReports": engine.MaxReports, "NoSlot": engine.NoSlot, "AfterLatency": engine.AfterLatency,
		"MaxWakes": engine.MaxWakes, "LeastWakeGap": engine.LeastWakeGap, "MaxLots": engine.MaxLots,
		"MaxDuration": engine.MaxDuration, "BlockEvents": engine.BlockEvents, "PreparingThreads": preparingThreads,
		"Tradable": int(engine.Tradable), "Moved": int(engine.Moved), "Traded": int(engine.Traded),
		"TouchFell": int(engine.TouchFell), "QueueChanged": int(engine.QueueChanged), "LongestRun": LongestRun,
		"MarkedEvents": MarkedEvents,
	},
	Enumerations: []string{
		"core/policy/program/program.go", "core/policy/program/agent.go", "core/sim/engine/job.go",
		"core/sim/engine/results.go", "kernels/internal/abi/sim.go",
	},
	Structs: []any{
		engine.Fee{}, engine.Row{}, engine.Request{}, engine.Segment{}, engine.Day{}, engine.Terms{}, engine.Moments{},
		engine.Outcome{}, program.Variable{}, Policy{}, Step{}, Bounds{}, Order{}, OrderNode{}, Group{}, Pace{},
		LoggedAccount{}, engine.LatencySpan{}, LatencySeries{}, Market{}, Part{}, Launch{},
	},
	Kernels: []*Kernel{WriteImbalance, WriteChanges, WriteFalls, WriteMarks, WriteLeastShown, WriteBounds, AppendDays},
})
