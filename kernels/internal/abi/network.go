package abi

import "fxt/core/model/cfc"

// The kernels of inference.
var (
	PackNetwork = &Kernel{Name: "packNetwork", Threads: WarpLanes}
	ListBlocks  = &Kernel{Name: "listBlocks", Threads: 8 * WarpLanes}
	Infer       = &Kernel{Name: "infer", Threads: 4 * WarpLanes, BlocksPerUnit: 2}
	// InferOnHopper takes the place of Infer at compute capability 9.0. It needs no History.Sums.
	InferOnHopper = &Kernel{
		Name: "inferOnHopper", Source: `#include "model/hopper.h"`, Threads: 3 * 4 * WarpLanes, HopperBytes: 195 << 10,
	}
)

// The sizes of inference.
const (
	// TileRows is the rows of a tensor core's tile. The warps of Infer take so many sequences together.
	TileRows = 16
	// PackedRows are the hidden units, then the heads or the embedding.
	PackedRows = cfc.Hidden + TileSide
	// TileSide is the columns of a tensor core's tile, and the side of a GradientTile.
	TileSide = 8
)

// Sequence is the kernels' name for a block of inference.
type Sequence cfc.Block

// Listing has a thread write each of a dataset's cfc.Blocks.
type Listing struct {
	// Days has each day as one long block, whose Out counts the blocks before it.
	Days   Address `c:"const Sequence*"`
	Blocks Address `c:"Sequence*"`

	DayCount, BlockCount int32
}

// PackedTile is TileSide rows of weights, as the tensor cores read them.
type PackedTile struct {
	// Splits has, for each two tiles of inputs and for each lane, the high halves of two weights in each, then the low.
	Splits [(cfc.Inputs + cfc.Hidden) / (2 * TileSide)][WarpLanes][4]uint32
	// Scale undoes the power of two that brought a row into the range of halves.
	Scale, Bias, DecayRate [TileSide]float32
	// Padding starts the next tile on a cache line.
	Padding [TileSide]float32
}

// Inference is the argument of the kernels of inference.
type Inference struct {
	History History
	Weights Address `c:"const float*"`
	Packed  Address `c:"PackedTile*"`
	Blocks  Address `c:"const Sequence*"`
	Out     Address `c:"float*"` // [rows][Width]
	// Features and Elapsed are where each warp of InferOnHopper keeps the inputs of WarpEvents events.
	Features Address `c:"u32*"`
	Elapsed  Address `c:"float*"`

	BlockCount, Width, Embeds int32
	// Each of those warps takes at most WarpBlocks blocks at a time, for so many Steps.
	WarpEvents, WarpBlocks, Steps int32
}

var _ = declare(Family{
	Name: "model/network",
	Constants: map[string]any{
		"Inputs": cfc.Inputs, "Hidden": cfc.Hidden, "Embedding": cfc.Embedding, "Heads": cfc.MaxHorizons,
		"Readouts": cfc.Readouts, "NormEpsilon": float32(cfc.NormEpsilon), "WeightCount": cfc.WeightCount,
		"WIn": cfc.WIn, "WRec": cfc.WRec, "HeadsW": cfc.HeadsW, "ProjW": cfc.ProjW, "AuxW": cfc.AuxW,
		"Bias": cfc.Bias, "HeadsB": cfc.HeadsB, "ProjB": cfc.ProjB, "ProjG": cfc.ProjG, "ProjN": cfc.ProjN,
		"AuxB": cfc.AuxB, "Tau": cfc.Tau,
	},
})

var _ = declare(Family{
	Name: "model/inference", Uses: []string{"sampler/feature", "model/network"},
	Constants: map[string]any{
		"BlockEvents": cfc.BlockEvents, "WarmupEvents": cfc.WarmupEvents, "ListingThreads": ListBlocks.Threads,
		"PackedRows": PackedRows, "TeamThreads": Infer.Threads, "HopperThreads": InferOnHopper.Threads,
	},
	Structs: []any{Sequence{}, Listing{}, PackedTile{}, Inference{}},
	Kernels: []*Kernel{PackNetwork, ListBlocks, Infer, InferOnHopper},
})
