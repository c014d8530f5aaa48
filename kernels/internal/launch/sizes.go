package launch

import (
	"unsafe"

	"fxt/internal/engine"
	"fxt/kernels/internal/abi"
)

// padding covers the alignment of an arena's buffers.
const padding = 32 * alignment

func sizeOf[T any](count int) int { return count * int(unsafe.Sizeof(*new(T))) }

// Needs returns the least bytes that a job takes beside its dataset, and the least in all if that is streamed.
func (e *Engine) Needs(job *engine.Job) (bytes, streamed int64) {
	least := sharedBytes(job) + leastRowBytes(job)
	return int64(least + e.inputBytes(job, job.Data.Len())), int64(least + e.windowBytes(job, longest(days(job))))
}

// sharedBytes is what prepare allocates.
func sharedBytes(job *engine.Job) int {
	bytes := padding + sizeOf[engine.Segment](len(job.Plan.Segments)) + sizeOf[engine.Request](len(job.Script))
	for _, program := range job.Programs {
		bytes += sizeOf[abi.Program](1) + sizeOf[uint64](len(program))
	}
	return bytes
}

// inputBytes is what the alphas, columns and summaries of so many events take.
func (e *Engine) inputBytes(job *engine.Job, events int) int {
	bytes := padding + sizeOf[float64](events*len(job.Columns)) + summaryBytes(events, job.Horizons())
	if !e.holdsAlphas(job) {
		bytes += sizeOf[float32](events * job.Horizons())
	}
	return bytes
}

func (e *Engine) holdsAlphas(job *engine.Job) bool {
	return job.Horizons() > 0 && job.Alphas.Address != 0 && e.driver.Owns(job.Alphas.Address)
}

// windowBytes is what so many streamed events take.
func (e *Engine) windowBytes(job *engine.Job, events int) int {
	return tapeBytes(&job.Tape().Tape, events) + e.inputBytes(job, events)
}

// rowBytes is what place allocates for a row.
func rowBytes(job *engine.Job, variant *abi.Variant) int {
	return variant.StateBytes + sizeOf[engine.Row](1) + sizeOf[engine.Outcome](1) +
		sizeOf[float64](job.Params+job.Plan.Periods+job.Plan.Samples)
}

// sheetBytes is what place allocates for the events of a launch, which may begin and end inside a block.
func sheetBytes(job *engine.Job, variant *abi.Variant) int {
	if !variant.Rests() {
		return 0
	}
	return (tiles(int(longestLaunch(job, variant))) + 1) * abi.SheetBytes
}

// leastRowBytes is enough for any one row.
func leastRowBytes(job *engine.Job) (bytes int) {
	for _, variant := range abi.Variants {
		bytes = max(bytes, padding+sheetBytes(job, variant)+rowBytes(job, variant))
	}
	return bytes
}

func chunkBytes(job *engine.Job, chunks ...*chunk) (bytes int) {
	for _, c := range chunks {
		bytes += padding + sheetBytes(job, c.variant) + len(c.rows)*rowBytes(job, c.variant)
	}
	return bytes
}
