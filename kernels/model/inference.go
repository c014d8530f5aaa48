// Package model predicts with the built-in network, and trains it, on a GPU.
package model

import (
	"cmp"
	"context"
	"slices"
	"unsafe"

	"fxt/core/market/tape"
	"fxt/core/model/cfc"
	"fxt/core/sched/priority"
	"fxt/core/tensor"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
	"fxt/kernels/sampler"
)

// Launcher is the cfc.Device of a GPU.
type Launcher struct {
	*device.Device
	// HopperUnits counts the multiprocessors if they can run abi.InferOnHopper, and is otherwise 0.
	HopperUnits int
}

// inferring returns the kernel of inference, and its threads for so many blocks of events.
func (e Launcher) inferring(blocks int) (kernel *abi.Kernel, threads int) {
	teams := (blocks-1)/abi.TileRows + 1
	if e.HopperUnits > 0 {
		return abi.InferOnHopper, min(teams, e.HopperUnits) * abi.InferOnHopper.Threads
	}
	return abi.Infer, teams * abi.Infer.Threads
}

// launchBlocks is about 50 ms of an H100's work, and under a second of the slowest GPU's.
const launchBlocks = 1 << 17

// stretch is blocks that read only the rows [begin, end), where begin starts a day.
type stretch struct {
	blocks     []cfc.Block
	begin, end int
}

// stretches returns all of a job's blocks as one, or each day's if the job streams. It leaves the default blocks for
// later if it can.
func stretches(job *cfc.Inference) (all []stretch) {
	if job.Blocks == nil && !job.Streams {
		return []stretch{{end: job.Data.Len()}}
	}
	job.SetBlocks()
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
	engine Launcher
	job    *cfc.Inference
	pinned device.Columns
	result *device.Arena
	out    abi.Address
	// done counts blocks.
	done int
}

// Infer implements cfc.Device.
func (e Launcher) Infer(ctx context.Context, job *cfc.Inference) (*tensor.Tensor, error) {
	kernel, _ := e.inferring(1)
	if err := e.Load(ctx, append(sampler.HistoryKernels(), abi.PackNetwork, kernel)...); err != nil {
		return nil, device.Failure(err)
	}
	r := &inference{engine: e, job: job, result: &device.Arena{Driver: e.Driver}}
	if !job.Streams { // first, or making room for the result could evict the dataset
		columns, release, err := e.Pin(ctx, job.Data)
		if err != nil {
			return nil, err
		}
		defer release()
		r.pinned = columns
	}
	for _, s := range stretches(job) {
		if err := r.run(ctx, s); err != nil {
			r.result.Free()
			return nil, device.Failure(err)
		}
	}
	return e.TensorOf(r.result, r.out, tensor.Float32, job.Rows(), job.Width()), nil
}

func (r *inference) run(ctx context.Context, s stretch) error {
	columns, release, err := r.makeReadable(ctx, s)
	if err != nil {
		return err
	}
	defer release()
	memory := &device.Arena{Driver: r.engine.Driver}
	defer memory.Free()
	argument := r.prepare(ctx, memory, columns, &s)
	if memory.Err != nil {
		return memory.Err
	}
	for blocks := range slices.Chunk(s.blocks, launchBlocks) {
		if err := priority.Yield(ctx); err != nil {
			return err
		}
		argument.BlockCount = int32(len(blocks))
		kernel, threads := r.engine.inferring(len(blocks))
		if memory.RunKernel(kernel, threads, unsafe.Pointer(argument)); memory.Err != nil {
			return memory.Err
		}
		argument.Blocks += abi.Address(device.SizeOf[cfc.Block](len(blocks)))
		if r.done += len(blocks); r.job.Advance != nil {
			r.job.Advance(r.done)
		}
	}
	return nil
}

func (r *inference) makeReadable(ctx context.Context, s stretch) (_ device.Columns, release func(), _ error) {
	if r.job.Streams {
		return r.engine.Window(ctx, r.job.Data, s.begin, s.end)
	}
	return r.pinned, func() {}, nil
}

// prepare starts the running totals first, so that they hide the host's work.
func (r *inference) prepare(
	ctx context.Context, memory *device.Arena, columns device.Columns, s *stretch,
) *abi.Inference {
	weights := tape.BytesOf(r.job.Weights[:])
	packedBytes := device.SizeOf[abi.PackedTile](abi.PackedRows / abi.TileSide)
	blockBytes := device.SizeOf[cfc.Block](cmp.Or(len(s.blocks), s.end/cfc.BlockEvents+len(r.job.Data.Days())))
	memory.Reserve(int(sampler.HistoryBytes(s.end-s.begin)) + len(weights) + blockBytes + packedBytes + 4*device.Alignment)
	history := sampler.History(memory, columns, s.begin, s.end)
	if s.blocks == nil {
		r.job.SetBlocks()
		s.blocks = r.job.Blocks
	}
	if r.out == 0 && memory.Err == nil {
		r.out = r.result.Alloc(device.SizeOf[float32](r.job.Rows() * r.job.Width()))
		memory.Err = r.result.Err
	}
	argument := &abi.Inference{
		History: history, Weights: memory.Upload(ctx, weights), Packed: memory.Alloc(packedBytes),
		Blocks: memory.Upload(ctx, tape.BytesOf(s.blocks)), Out: r.out, Width: int32(r.job.Width()),
	}
	if r.job.Embed {
		argument.Embeds = 1
	}
	memory.StartKernel(abi.PackNetwork, abi.PackedRows, unsafe.Pointer(argument))
	return argument
}
