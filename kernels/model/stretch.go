package model

import (
	"context"
	"unsafe"

	"fxt/core/market/tape"
	"fxt/core/model/cfc"
	"fxt/core/model/feature"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
)

// stretch is count blocks that read only the rows [begin, end), where begin starts a day.
type stretch struct {
	// It has either the blocks, or the days from which the device lists them all, as in abi.Listing.
	blocks, days      []cfc.Block
	count, begin, end int
	// steps is the most that a block takes, with its warm-up.
	steps int
}

// stretches returns all of a job's blocks as one, or each day's if the job streams.
func stretches(job *cfc.Inference) (all []stretch) {
	if job.Blocks == nil && !job.Streams {
		return []stretch{allDays(feature.Days(job.Data))}
	}
	job.SetBlocks()
	first := 0
	for k, block := range job.Blocks {
		if k == 0 || job.Streams && block.DayStart != job.Blocks[first].DayStart {
			first, all = k, append(all, stretch{begin: int(block.DayStart)})
		}
		s := &all[len(all)-1]
		s.blocks, s.count, s.steps = job.Blocks[first:k+1], k+1-first, max(s.steps, int(block.Warmup+block.Events))
		s.begin, s.end = min(s.begin, int(block.DayStart)), max(s.end, int(block.First)+int(block.Events))
	}
	return all
}

func allDays(days []feature.Day) (s stretch) {
	for _, day := range days {
		events := int(day.End - day.Start)
		s.days = append(s.days, cfc.Block{
			DayStart: day.Start, DayOpen: day.Open, First: day.Start, Out: int64(s.count), Events: int32(events),
		})
		s.count, s.end = s.count+cfc.BlocksOf(events), int(day.End)
		s.steps = max(s.steps, min(events, cfc.WarmupEvents+cfc.BlockEvents))
	}
	return s
}

// mostEvents bounds the events that so many of its blocks read, if they follow each other.
func (s stretch) mostEvents(blocks int) int {
	if s.days != nil { // each block warms up on the one before
		return min(blocks*s.steps, cfc.WarmupEvents+blocks*cfc.BlockEvents)
	}
	return blocks * s.steps
}

// listBytes is what list allocates.
func (s stretch) listBytes() int { return device.SizeOf[cfc.Block](s.count + len(s.days)) }

// list returns where the blocks are on the device, for later kernels on the driver's own stream.
func (s stretch) list(ctx context.Context, memory *device.Arena) abi.Address {
	if s.days == nil {
		return memory.Upload(ctx, tape.BytesOf(s.blocks))
	}
	job := abi.Listing{
		Days: memory.Upload(ctx, tape.BytesOf(s.days)), Blocks: memory.Alloc(device.SizeOf[cfc.Block](s.count)),
		DayCount: int32(len(s.days)), BlockCount: int32(s.count),
	}
	memory.StartKernel(abi.ListBlocks, s.count, unsafe.Pointer(&job))
	return job.Blocks
}
