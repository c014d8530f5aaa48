// Package model predicts with the built-in network, and trains it, on a GPU.
package model

import (
	"context"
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

// launchBlocks is about 20 ms of an H100's work, and under a second of the slowest GPU's.
const launchBlocks = 1 << 17

// inference is a job on the device.
type inference struct {
	engine   Launcher
	job      *cfc.Inference
	onHopper bool
	pinned   device.Columns
	result   *device.Arena
	out      abi.Address
	// done counts blocks.
	done int
}

// Infer implements cfc.Device.
func (e Launcher) Infer(ctx context.Context, job *cfc.Inference) (*tensor.Tensor, error) {
	r := &inference{engine: e, job: job, result: &device.Arena{Driver: e.Driver}}
	kernels := append(sampler.HistoryKernels(), abi.Infer)
	if r.onHopper = e.HopperUnits > 0 && suitsHopper(job.Weights); r.onHopper {
		kernels = []*abi.Kernel{abi.InferOnHopper}
	}
	if err := e.Load(ctx, append(kernels, abi.PackNetwork, abi.ListBlocks)...); err != nil {
		return nil, device.Failure(err)
	}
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
	argument, start := r.prepare(ctx, memory, columns, s)
	for left := s.count; left > 0 && memory.Err == nil; left -= launchBlocks {
		if err := priority.Yield(ctx); err != nil {
			return err
		}
		count := min(left, launchBlocks)
		argument.BlockCount = int32(count)
		start()
		if memory.Await(); memory.Err != nil {
			break
		}
		argument.Blocks += abi.Address(device.SizeOf[cfc.Block](count))
		if r.done += count; r.job.Advance != nil {
			r.job.Advance(r.done)
		}
	}
	if memory.Err == nil && s.count > 0 {
		r.engine.Spare(memory, r.job.Data)
	}
	return memory.Err
}

func (r *inference) makeReadable(ctx context.Context, s stretch) (_ device.Columns, release func(), _ error) {
	if r.job.Streams {
		return r.engine.Window(ctx, r.job.Data, s.begin, s.end)
	}
	return r.pinned, func() {}, nil
}

// output allocates the result at its first call.
func (r *inference) output(memory *device.Arena) abi.Address {
	if r.out == 0 && memory.Err == nil {
		r.out = r.result.Alloc(device.SizeOf[float32](r.job.Rows() * r.job.Width()))
		memory.Err = r.result.Err
	}
	return r.out
}

// prepare returns the kernel's argument, and a function that launches it on that.
func (r *inference) prepare(
	ctx context.Context, memory *device.Arena, columns device.Columns, s stretch,
) (argument *abi.Inference, start func()) {
	weights := tape.BytesOf(r.job.Weights[:])
	packedBytes := device.SizeOf[abi.PackedTile](abi.PackedRows / abi.TileSide)
	bytes := len(weights) + packedBytes + s.listBytes() + 6*device.Alignment
	argument = &abi.Inference{Width: int32(r.job.Width())}
	if r.job.Embed {
		argument.Embeds = 1
	}
	if r.onHopper {
		argument.Out = r.output(memory) // first, so that the plan leaves it room
		plan := r.engine.planHopper(memory, s, bytes)
		memory.Reserve(bytes + plan.bytes())
		plan.allocate(memory, argument)
		argument.History = sampler.Untotalled(columns)
		start = func() { memory.StartKernel(abi.InferOnHopper, plan.threads(), unsafe.Pointer(argument)) }
	} else {
		memory.Reserve(bytes + int(sampler.HistoryBytes(s.end-s.begin)))
		argument.History = sampler.History(memory, columns, s.begin, s.end)
		argument.Out = r.output(memory) // while the totals are made
		start = func() {
			teams := int(argument.BlockCount-1)/abi.TileRows + 1
			memory.StartKernel(abi.Infer, teams*abi.Infer.Threads, unsafe.Pointer(argument))
		}
	}
	argument.Weights, argument.Packed = memory.Upload(ctx, weights), memory.Alloc(packedBytes)
	memory.StartKernel(abi.PackNetwork, abi.PackedRows, unsafe.Pointer(argument))
	argument.Blocks = s.list(ctx, memory)
	return argument, start
}
