// Package abi is the one source of the structs and constants that Go shares with
// the kernels. Its test writes them to source/abi.h, and fails if that is stale.
package abi

import (
	"fxt/internal/engine"
	"fxt/internal/vm"
)

// Address is a place in a device's memory.
type Address = uint64

// WarpLanes is the number of threads in a warp.
const WarpLanes = 32

// BlockEvents is the length of a block: an event for each lane of a warp.
const BlockEvents = WarpLanes

// Program locates a policy in Launch.Code.
type Program struct {
	Start int64
	// Quotes, Steady, Pegged and IsLinear are 0 or 1, as the methods of vm.Program say.
	Quotes, Steady, Pegged, IsLinear int32
	Linear                           vm.Linear
}

// Launch is the argument of every kernel. A tag gives a pointer's C type.
type Launch struct {
	Exchange Address `c:"const i64*"`
	Local    Address `c:"const i64*"`
	Books    Address `c:"const Level*"`
	Touches  Address `c:"const Touch*"`
	Records  Address `c:"const Record*"`
	UsedAt   Address `c:"const u32*"`
	Used     Address `c:"const Level*"`

	Alphas  Address `c:"float*"`        // [Events][Horizons]
	Columns Address `c:"const double*"` // [columns][Events]
	// summarise writes these three, in tiles that give each lane of a warp the next item.
	Blocks   Address `c:"Block*"`
	Planes   Address `c:"float*"` // [blocks][Horizons][32 events]
	Extremes Address `c:"float*"` // [blocks / 32][lowest, highest][Horizons][32 blocks]

	// Sheets has SheetBytes for each block that the launch's segments touch, if its rows rest orders.
	Sheets Address `c:"u64*"`

	Segments Address `c:"const Segment*"`
	Programs Address `c:"const Program*"`
	Code     Address `c:"const u64*"`
	Script   Address `c:"const Request*"`
	// Stop is set from the host to end a launch early.
	Stop Address `c:"const volatile i32*"`

	// These have an item for each row of a chunk.
	Rows      Address `c:"const Row*"`
	Params    Address `c:"const double*"`
	States    Address `c:"u64*"`
	Outcomes  Address `c:"Outcome*"`
	Periods   Address `c:"double*"`
	KellyCaps Address `c:"double*"`

	Events, ScriptLength, Tick, TickValue int64
	PointValue, LowestMid, HighestMid     float64
	FirstSegment, EndSegment              int64

	Depth, Horizons, ParamCount, PeriodCount, SampleCount, RowCount, RowsPerWarp int32
	// QueueKinds has a bit for each QueueKind among the rows, if they are makers.
	QueueKinds int32
}

// SheetBytes is the size of what resting orders read of a block.
const SheetBytes = 10240

// QueueKinds bounds QueueKind.
const QueueKinds = 4

// QueueKind is the same for rows whose queues shorten alike.
func QueueKind(row *engine.Row) int32 {
	if row.QueueModel == engine.Proportional {
		return row.QueuePower
	}
	return 0
}

// PrepareThreads make a block of the kernels below.
const PrepareThreads = 128

// The kernels that prepare a job. FindExtremes has a thread for each block, and the others for each event.
const (
	WriteImbalance = "writeImbalance"
	Summarise      = "summarise"
	FindExtremes   = "findExtremes"
	WriteSheets    = "writeSheets"
	WriteProspects = "writeProspects"
)

// Variant is one build of the simulator, with room for only what its rows need.
type Variant struct {
	Name                  string
	RunsProgram, Scripted bool
	// Orders and Reports size its buffers. Reports is a power of two.
	Orders, Reports int
	// StateBytes bounds a backtest's state in device memory.
	StateBytes int

	// Rows is the most backtests that share a warp.
	Rows int
	// WarpsPerUnit is how many warps must fit a multiprocessor, which caps their registers.
	WarpsPerUnit int
}

// Rests reports whether its rows rest orders, and so read sheets.
func (v *Variant) Rests() bool { return v.Orders > 0 }

// The variants.
var (
	// Ensemble runs the default policy with market orders, and Taker any other.
	Ensemble = Variant{Name: "Ensemble", StateBytes: 1536, Rows: 4, WarpsPerUnit: 28}
	Taker    = Variant{Name: "Taker", RunsProgram: true, StateBytes: 1536, Rows: 4, WarpsPerUnit: 20}
	// These stand in for them if the rows are few. Each row has a warp, and all the registers that one may have.
	LoneEnsemble = Variant{Name: "LoneEnsemble", StateBytes: 1536, Rows: 1, WarpsPerUnit: 8}
	LoneTaker    = Variant{Name: "LoneTaker", RunsProgram: true, StateBytes: 1536, Rows: 1, WarpsPerUnit: 8}
	// Maker runs quotes and passive execution.
	Maker = Variant{
		Name: "Maker", RunsProgram: true, Orders: 2, Reports: 16, StateBytes: 2560,
		Rows: 32, WarpsPerUnit: 4,
	}
	// Scripted replays a table of requests.
	Scripted = Variant{
		Name: "Scripted", Scripted: true, Orders: 8, StateBytes: 1536,
		Rows: 16, WarpsPerUnit: 8,
	}

	Variants = []*Variant{&Ensemble, &Taker, &LoneEnsemble, &LoneTaker, &Maker, &Scripted}
)
