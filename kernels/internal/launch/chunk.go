package launch

import (
	"context"
	"slices"
	"sync"

	"fxt/internal/engine"
	"fxt/internal/parallel"
	"fxt/internal/tape"
	"fxt/kernels/internal/abi"
)

// chunk is rows that one variant runs together.
type chunk struct {
	variant *abi.Variant
	// indexes are the rows' numbers in the job, in any order.
	indexes     []int
	rowsPerWarp int
	queueKinds  int32
	// place drops rows and params.
	rows   []engine.Row
	params []float64

	memory arena
	// buffers holds only the addresses of its own memory.
	buffers abi.Launch
	warps   int
	// span is the events of its next launch.
	span int64
}

// pieceRows is a share of a chunk's rows for one core.
const pieceRows = 2048

// inPieces calls work, on all cores, for ranges that cover [0, rows).
func inPieces(ctx context.Context, rows int, work func(begin, end int) error) error {
	return parallel.Each(ctx, (rows+pieceRows-1)/pieceRows, func(k int) error {
		return work(k*pieceRows, min(rows, (k+1)*pieceRows))
	})
}

// buildRows returns the settings and parameters of the rows [begin, end).
func buildRows(job *engine.Job, begin, end int) ([]engine.Row, []float64) {
	count := end - begin
	rows := make([]engine.Row, count)
	params := make([]float64, count*job.Params)
	_ = inPieces(context.Background(), count, func(first, last int) error { // nothing here fails
		for k := first; k < last; k++ {
			rows[k] = job.Row(begin+k, params[k*job.Params:][:job.Params])
		}
		return nil
	})
	return rows, params
}

// place gives a chunk its memory.
func (r *run) place(ctx context.Context, c *chunk) error {
	// Loaded first, the kernel's own memory counts towards the ceiling.
	c.memory = arena{driver: r.driver, err: r.driver.Load(&abi.Kernel{Name: c.variant.Name})}
	memory, b, plan, rows := &c.memory, &c.buffers, r.job.Plan, len(c.rows)
	r.reserve(memory, chunkBytes(r.job, c))
	b.Rows, b.Params = memory.upload(ctx, tape.BytesOf(c.rows)), memory.upload(ctx, tape.BytesOf(c.params))
	b.States = memory.alloc(rows * c.variant.StateBytes)
	b.Outcomes = memory.alloc(sizeOf[engine.Outcome](rows))
	b.Periods = memory.alloc(sizeOf[float64](rows * plan.Periods))
	b.KellyCaps = memory.alloc(sizeOf[float64](rows * plan.Samples))
	b.Sheets = memory.alloc(sheetBytes(r.job, c.variant))
	c.warps, c.rows, c.params = (rows+c.rowsPerWarp-1)/c.rowsPerWarp, nil, nil
	return memory.err
}

// argument returns a chunk's launch over the loaded window.
func (r *run) argument(c *chunk) *abi.Launch {
	l, b := r.launch, &c.buffers
	l.Rows, l.Params, l.States, l.Sheets = b.Rows, b.Params, b.States, b.Sheets
	l.Outcomes, l.Periods, l.KellyCaps = b.Outcomes, b.Periods, b.KellyCaps
	l.RowCount, l.RowsPerWarp, l.QueueKinds = int32(len(c.indexes)), int32(c.rowsPerWarp), c.queueKinds
	return &l
}

// collect downloads a chunk's results and frees it.
func (r *run) collect(ctx context.Context, c *chunk) error {
	defer c.memory.Free()
	out, plan, b := r.out, r.job.Plan, &c.buffers
	return inPieces(ctx, len(c.indexes), func(begin, end int) error {
		from, indexes := arena{driver: r.driver}, c.indexes[begin:end]
		download(&from, out.Outcomes, b.Outcomes, begin, indexes, 1)
		download(&from, out.Periods, b.Periods, begin, indexes, plan.Periods)
		download(&from, out.KellyCaps, b.KellyCaps, begin, indexes, plan.Samples)
		for _, index := range indexes {
			if status := out.Outcomes[index].Status; status != engine.Complete {
				out.Outcomes[index] = engine.Outcome{Status: status}
			}
		}
		return from.err
	})
}

var staging = sync.Pool{New: func() any { return new([]byte) }}

// download copies the items of a chunk's rows from first to their places among the job's. The driver copies one buffer
// at a time, so it is given warm memory, and the cores share the faults of the results' fresh pages.
func download[T any](memory *arena, to []T, from abi.Address, first int, indexes []int, perRow int) {
	size, places := sizeOf[T](perRow), tape.BytesOf(to)
	buffer := staging.Get().(*[]byte)
	defer staging.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], len(indexes)*size)[:len(indexes)*size]
	memory.read(*buffer, from+abi.Address(first*size))
	for k, index := range indexes {
		copy(places[index*size:], (*buffer)[k*size:][:size])
	}
}
