package abi

import (
	"fxt/core/label"
	"fxt/core/model/feature"
)

// MostTileSteps bounds the steps of a tile, which is the part of a batch that one block gathers.
const MostTileSteps = 16

// Gathering is the argument of the sampler's kernel.
type Gathering struct {
	History History
	// These three are those of label.Windows.
	Days         Address `c:"const Day*"`
	Before       Address `c:"const i64*"`
	DayFractions Address `c:"const float*"`
	// Draws counts the draws so far. Each block has its own copy, so none waits for another.
	Draws Address `c:"u64*"`

	// The fields of label.Batch, by the same names. Those that are 0 are skipped.
	BidPx          Address `c:"i32*"`
	AskPx          Address `c:"i32*"`
	BidSz          Address `c:"float*"`
	AskSz          Address `c:"float*"`
	Regime         Address `c:"i32*"`
	PrevMid        Address `c:"double*"`
	TradeSignedVol Address `c:"float*"`
	TradeCount     Address `c:"i32*"`
	TsNs           Address `c:"i64*"`
	PrevTsNs       Address `c:"i64*"`
	Elapsed        Address `c:"float*"`
	Features       Address `c:"float*"`
	Direction      Address `c:"float*"`
	ProfLong       Address `c:"float*"`
	ProfShort      Address `c:"float*"`
	SizeLong       Address `c:"float*"`
	SizeShort      Address `c:"float*"`
	Sigma          Address `c:"float*"`
	Frd            Address `c:"i64*"`
	PosFraction    Address `c:"float*"`
	Anchor         Address `c:"i64*"`

	Key, Positions uint64
	CostTicks      float64
	// NewDraw and Shift are 0 or 1: whether to draw new windows, and to move them one event on.
	NewDraw, Shift                            int32
	DayCount, BatchSize, SeqLen, HorizonCount int32
	// A tile has 2^StepBits steps.
	StepBits int32
	// Horizons ends in zeros.
	Horizons [label.MaxHorizons]int32
}

// Gather draws windows and writes their fields, with a block for each tile.
var Gather = Kernel{Name: "gather", Threads: 128, BlocksPerUnit: 4}

// Featuring writes the features of a day's events to their rows of Out.
type Featuring struct {
	History History
	Out     Address `c:"float*"`
	Day     feature.Day
}

// WriteEachEvent has a thread for each event.
var WriteEachEvent = Kernel{Name: "writeEachEvent", Threads: Gather.Threads}

var _ = declare(Family{
	Name: "sampler/sampler", Uses: []string{"sampler/feature"},
	Constants: map[string]any{
		"MostTileSteps": MostTileSteps, "GatherThreads": Gather.Threads,
		"LabelBins": label.ReturnBins, "LabelRange": label.ReturnRange, "LabelBinHorizons": label.ReturnHorizons,
	},
	Structs: []any{feature.Day{}, Gathering{}, Featuring{}},
	Kernels: []*Kernel{&Gather, &WriteEachEvent},
})
