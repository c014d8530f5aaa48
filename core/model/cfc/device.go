package cfc

import (
	"context"

	"fxt/core/market"
	"fxt/core/model/feature"
	"fxt/core/tensor"
)

// Device runs and trains the network. Its arguments have been checked. Its
// calls report progress only where they say so, and end soon after ctx does.
type Device interface {
	// Infer returns a float32 tensor [job.Rows(), job.Width()] on the device,
	// complete when it returns, which the caller releases.
	Infer(ctx context.Context, job *Inference) (*tensor.Tensor, error)
	// NewTrainer does all the allocating and uploading that steps need.
	NewTrainer(ctx context.Context, job *Training) (Trainer, error)
}

// Inference is defined in blocks of BlockEvents, counted from each day's start.
// Each begins with a zero state WarmupEvents earlier, or at the day's start.
const (
	BlockEvents  = 512
	WarmupEvents = 64
)

// Block is one sequence of inference. It starts from a zero state at the
// dataset's row First - Warmup, and writes what it computes for rows First to
// First + Events - 1 to the result's rows from Out on.
type Block struct {
	// DayStart and DayOpen are the Start and Open of the feature.Day that it lies in.
	DayStart, DayOpen, First, Out int64
	Warmup, Events                int32
}

// BlocksOf returns the number of blocks in a day of so many events.
func BlocksOf(events int) int { return (events + BlockEvents - 1) / BlockEvents }

// Blocks returns the blocks of a whole dataset, in order.
func Blocks(data *market.Dataset) []Block {
	days := feature.Days(data)
	blocks := make([]Block, 0, data.Len()/BlockEvents+len(days))
	for _, day := range days {
		for first := day.Start; first < day.End; first += BlockEvents {
			blocks = append(blocks, Block{
				DayStart: day.Start, DayOpen: day.Open, First: first, Out: first,
				Warmup: int32(min(WarmupEvents, first-day.Start)), Events: int32(min(BlockEvents, day.End-first)),
			})
		}
	}
	return blocks
}

// Inference asks for the alphas or the embeddings of some blocks.
type Inference struct {
	Data    *market.Dataset
	Weights *Weights
	// Horizons is how many heads the model has.
	Horizons int
	// Embed asks for embeddings in place of alphas.
	Embed bool
	// Streams says that Data does not fit on the device, which must take it a day at a time.
	Streams bool
	// Blocks, of which there is at least one, fill the result's rows in order. Nil stands for all of Data's,
	// which Infer may set it to. A GPU lists them sooner than the host.
	Blocks []Block
	// Advance, unless nil, is told from time to time how many blocks are done.
	Advance func(blocks int)
}

// SetBlocks gives Blocks its default.
func (job *Inference) SetBlocks() {
	if job.Blocks == nil {
		job.Blocks = Blocks(job.Data)
	}
}

// BlockCount returns the number of blocks.
func (job *Inference) BlockCount() int {
	count := len(job.Blocks)
	if job.Blocks == nil {
		for _, day := range job.Data.Days() {
			count += BlocksOf(day.Events)
		}
	}
	return count
}

// Rows returns the number of rows in the result.
func (job *Inference) Rows() int {
	if job.Blocks == nil {
		return job.Data.Len()
	}
	last := job.Blocks[len(job.Blocks)-1]
	return int(last.Out) + int(last.Events)
}

// Width returns the number of values in a row of the result.
func (job *Inference) Width() int {
	if job.Embed {
		return Embedding
	}
	return job.Horizons
}

// Training describes a run of training. Its batches are those of a sampler
// with the same Data, Horizons, CostTicks, BatchSize, SeqLen and Seed, one
// after another. Each window starts from a zero state.
type Training struct {
	Data      *market.Dataset
	Horizons  []int
	CostTicks float64
	// BatchSize windows of SeqLen events make a batch. Any sizes from 1 are allowed.
	BatchSize, SeqLen int
	Seed              int64
	// Start is the weights before the first step. A trainer copies them.
	Start *Weights
	Schedule
}

// Trainer holds weights, AdamW's moments and a sampler. The same calls on the
// same kind of device give the same bits.
type Trainer interface {
	// Step takes the next n steps, each of which draws a batch, finds its
	// gradient and applies an Update, with no transfer between them. It returns
	// the mean of their losses.
	Step(ctx context.Context, n int) (Losses, error)
	// Weights returns a copy of the weights.
	Weights() (*Weights, error)
	// Gradient draws the next batch and returns its losses and the derivative of
	// their Total, unclipped. It changes no weight and counts as no step.
	Gradient(ctx context.Context) (*Weights, Losses, error)
	Close()
}
