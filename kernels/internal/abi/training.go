package abi

import "fxt/core/model/cfc"

// The kernels of a step of training, in their order.
var (
	RunForward  = &Kernel{Name: "runForward", Threads: (cfc.Hidden + cfc.Readouts) / TileRows * WarpLanes}
	ScoreEvents = &Kernel{Name: "scoreEvents", Threads: 128, BlocksPerUnit: 4}
	RunBackward = &Kernel{Name: "runBackward", Threads: cfc.Hidden / TileRows * WarpLanes}
	SumTiles    = &Kernel{Name: "sumTiles", Threads: WarpLanes, BlocksPerUnit: 16}
	SumGradient = &Kernel{Name: "sumGradient", Threads: 128}
	ApplyAdamW  = &Kernel{Name: "applyAdamW", Threads: 128}
	StepKernels = []*Kernel{RunForward, ScoreEvents, RunBackward, SumTiles, SumGradient, ApplyAdamW}
)

// The sizes of training.
const (
	// WindowsPerGroup go through a block of RunForward or RunBackward together.
	WindowsPerGroup = TileSide
	// SumCount is the derivatives by every weight, and then the fields of cfc.Losses with padding.
	SumCount = cfc.WeightCount + TileSide
	// SquareCount is the warps that give each weight a thread.
	SquareCount = (cfc.WeightCount + WarpLanes - 1) / WarpLanes
)

// EventTerms is what the heads leave of an event. A slope is the scaled loss's derivative by a value.
type EventTerms struct {
	ReadoutSlopes [cfc.Readouts]float32
	AuxSlopes     [cfc.AuxFRD]float32
	// GainSlopes are those of proj_g.
	Embed, EmbedSlopes, GainSlopes [cfc.Embedding]float32
	Losses                         [TileSide]float32
}

// WindowTerms holds the slopes that a window has only one of.
type WindowTerms struct {
	FrdSlopes [cfc.AuxOutputs - cfc.AuxFRD]float32
}

// Factors is a run of vectors of TileSide floats. Stride floats lie from one's start to the next's, and Gap from its
// start to its second four.
type Factors struct {
	First       Address `c:"const float*"`
	Stride, Gap int32
}

// GradientTile is a square of the gradient: the sum, over Terms, of the outer products of Left and Right. Its rows go
// OutStride apart from Out. If OutStride is 0, only the first row is wanted.
type GradientTile struct {
	Left, Right    Factors
	Terms          int64
	Out, OutStride int32
}

// Training is the argument of each of StepKernels.
type Training struct {
	// The sampler's batch.
	Features    Address `c:"const float*"`
	Elapsed     Address `c:"const float*"`
	Direction   Address `c:"const float*"`
	ProfLong    Address `c:"const float*"`
	ProfShort   Address `c:"const float*"`
	SizeLong    Address `c:"const float*"`
	SizeShort   Address `c:"const float*"`
	Frd         Address `c:"const i64*"`
	PosFraction Address `c:"const float*"`

	Weights    Address `c:"float*"`
	MeanSlope  Address `c:"float*"`
	MeanSquare Address `c:"float*"`

	States Address `c:"float*"` // [SeqLen][BatchSize][Hidden]
	// Readouts has those of each event, until ScoreEvents puts their slopes in their place.
	Readouts Address `c:"float*"`
	// Events has the first four floats of every event's EventTerms, then the next four, so that a warp moves whole lines.
	Events  Address `c:"float*"`
	Windows Address `c:"WindowTerms*"`

	Tiles    Address `c:"const GradientTile*"`
	Partials Address `c:"float*"` // [Parts][SumCount]
	Gradient Address `c:"float*"`
	Squares  Address `c:"float*"` // [SquareCount], which add up to the gradient's squared length
	// Losses keeps adding up the batches' cfc.Losses.
	Losses Address `c:"double*"`

	BatchSize, SeqLen          int32
	Horizons, TileCount, Parts int32
	// LossScale multiplies the events' summed loss, which brings its slopes into the range of halves.
	LossScale float32
	Update    cfc.Update
}

var _ = declare(Family{
	Name: "model/training", Uses: []string{"model/network"},
	Constants: map[string]any{
		"WindowsPerGroup": WindowsPerGroup, "SumCount": SumCount, "SquareCount": SquareCount, "TileSide": TileSide,
		"ScoreThreads": ScoreEvents.Threads, "SumThreads": SumGradient.Threads, "AdamThreads": ApplyAdamW.Threads,
		"AuxProfLong": cfc.AuxProfLong, "AuxProfShort": cfc.AuxProfShort, "AuxSizeLong": cfc.AuxSizeLong,
		"AuxSizeShort": cfc.AuxSizeShort, "AuxFrd": cfc.AuxFRD, "AuxFrdHeads": cfc.FRDHeads, "AuxFrdBins": cfc.FRDBins,
		"AuxWeight": float32(cfc.AuxWeight), "MinTau": float32(cfc.MinTau), "MaxTau": float32(cfc.MaxTau),
		"MinPosFraction": float32(cfc.MinPosFraction), "MaxPosFraction": float32(cfc.MaxPosFraction),
		"Beta1": cfc.Beta1, "Beta2": cfc.Beta2, "AdamEpsilon": float32(cfc.AdamEpsilon),
		"MaxGradientNorm": float32(cfc.MaxGradientNorm),
		"RecurrentPace":   float32(cfc.RecurrentPace), "RecurrentDecay": float32(cfc.RecurrentDecay),
	},
	Structs: []any{EventTerms{}, WindowTerms{}, Factors{}, GradientTile{}, cfc.Update{}, Training{}},
	Kernels: StepKernels,
})
