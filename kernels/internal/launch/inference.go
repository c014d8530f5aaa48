package launch

import (
	"context"
	"errors"
	"slices"
	"unsafe"

	"fxt/internal/cfc"
	"fxt/internal/tape"
	"fxt/internal/tensor"
	"fxt/internal/turn"
	"fxt/kernels/internal/abi"
)

// launchBlocks is about 50 ms of an H100's work, and under a second of the slowest GPU's.
const launchBlocks = 1 << 17

// stretch is blocks that read only the rows [begin, end), where begin starts a day.
type stretch struct {
	blocks     []cfc.Block
	begin, end int
}

// stretches returns all of a job's blocks as one, or each day's if the job streams.
func stretches(job *cfc.Inference) (all []stretch) {
	first := 0
	for k, block := range job.Blocks {
		if k == 0 || job.Streams && block.DayStart != job.Blocks[first].DayStart {
			first, all = k, append(all, stretch{begin: int(block.DayStart)})
		}
		s := &all[len(all)-1]
		s.blocks = job.Blocks[first : k+1]
		s.begin, s.end = min(s.begin, int(block.DayStart)), max(s.end, int(block.First)+int(block.Events))
	}
	return all
}

// inference is a job on the device.
type inference struct {
	engine *Engine
	job    *cfc.Inference
	pinned Columns
	out    abi.Address
	// done counts blocks.
	done int
}

// Infer implements cfc.Device.
func (e *Engine) Infer(ctx context.Context, job *cfc.Inference) (*tensor.Tensor, error) {
	if err := errors.Join(e.driver.Load(abi.PackNetwork), e.driver.Load(abi.Infer)); err != nil {
		return nil, classify(err)
	}
	r := &inference{engine: e, job: job}
	if !job.Streams { // first, or making room for the result could evict the dataset
		columns, release, err := e.Pin(ctx, job.Data)
		if err != nil {
			return nil, err
		}
		defer release()
		r.pinned = columns
	}
	result := &arena{driver: e.driver}
	r.out = result.alloc(sizeOf[float32](job.Rows() * job.Width()))
	err := result.err
	for _, s := range stretches(job) {
		if err == nil {
			err = r.run(ctx, s)
		}
	}
	if err != nil {
		result.Free()
		return nil, classify(err)
	}
	return e.tensorOf(result, r.out, tensor.Float32, job.Rows(), job.Width()), nil
}

func (r *inference) run(ctx context.Context, s stretch) error {
	columns, release, err := r.makeReadable(ctx, s)
	if err != nil {
		return err
	}
	defer release()
	memory := &arena{driver: r.engine.driver}
	defer memory.Free()
	argument := r.prepare(ctx, memory, columns, s)
	for blocks := range slices.Chunk(s.blocks, launchBlocks) {
		if err := turn.Yield(ctx); err != nil {
			return err
		}
		argument.BlockCount = int32(len(blocks))
		teams := (len(blocks)-1)/abi.SequencesPerTeam + 1
		if memory.runKernel(abi.Infer, teams*abi.Infer.Threads, unsafe.Pointer(argument)); memory.err != nil {
			return memory.err
		}
		argument.Blocks += abi.Address(sizeOf[cfc.Block](len(blocks)))
		if r.done += len(blocks); r.job.Advance != nil {
			r.job.Advance(r.done)
		}
	}
	return nil
}

func (r *inference) makeReadable(ctx context.Context, s stretch) (_ Columns, release func(), _ error) {
	if r.job.Streams {
		return r.engine.Window(ctx, r.job.Data, s.begin, s.end)
	}
	return r.pinned, func() {}, nil
}

func (r *inference) prepare(ctx context.Context, memory *arena, columns Columns, s stretch) *abi.Inference {
	weights, blocks := tape.BytesOf(r.job.Weights[:]), tape.BytesOf(s.blocks)
	packedBytes := sizeOf[abi.PackedTile](abi.PackedRows / abi.TileSide)
	memory.reserve(int(historyBytes(s.end-s.begin)) + len(weights) + len(blocks) + packedBytes + 4*alignment)
	argument := &abi.Inference{
		History: memory.history(columns, s.begin, s.end), Weights: memory.upload(ctx, weights),
		Packed: memory.alloc(packedBytes), Blocks: memory.upload(ctx, blocks), Out: r.out, Width: int32(r.job.Width()),
	}
	if r.job.Embed {
		argument.Embeds = 1
	}
	memory.runKernel(abi.PackNetwork, abi.PackedRows, unsafe.Pointer(argument))
	return argument
}
