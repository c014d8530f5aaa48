package sim

import (
	"context"
	"slices"
	"sync"

	"fxt/core/market/tape"
	"fxt/core/parallel"
	"fxt/core/sim/engine"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
)

// chunk is rows that one build runs together.
type chunk struct {
	build       build
	kernel      *abi.Kernel
	carriesOver bool
	// indexes are the rows' numbers in the job, in any order.
	indexes                 []int
	rowsPerWarp, daysAtOnce int
	// warps counts its groups of rows, which were balanced over so many events.
	warps        int
	balancedOver int64
	// place drops rows, which has each instrument's, and params.
	rows   [][]engine.Row
	params []float64

	memory device.Arena
	// buffers holds only the addresses of its own memory.
	buffers abi.Launch
	// accounts has what each row has logged so far.
	accounts [][]engine.AccountChange
}

// sortRows cuts the rows [begin, end) into a chunk for each build, with rows that act alike next to one another.
func (r *run) sortRows(begin, end int) (chunks []*chunk) {
	rows, params := r.BuildRows(begin, end)
	parts := [][]engine.Row{rows}
	for _, part := range r.Parts()[1:] {
		own, _ := part.BuildRows(begin, end)
		parts = append(parts, own)
	}
	chunkOf, keys := map[*build]*chunk{}, make([]uint64, len(rows))
	for k := range rows {
		b := r.buildOf(&rows[k])
		c := chunkOf[b]
		if c == nil {
			c = &chunk{build: *b}
			chunkOf[b], chunks = c, append(chunks, c)
		}
		c.indexes, c.carriesOver = append(c.indexes, k), c.carriesOver || r.CarriesOver(&rows[k])
		for _, own := range parts {
			r.allow(&c.build, &own[k])
		}
		keys[k] = r.sortKey(b, &rows[k])
	}
	for _, c := range chunks {
		if sortByKey(c.indexes, keys); !c.build.searches {
			gatherByParams(c.indexes, keys, params, r.Params)
		}
		c.kernel = c.build.kernel()
		c.params = make([]float64, len(c.indexes)*r.Params)
		for range parts {
			c.rows = append(c.rows, make([]engine.Row, len(c.indexes)))
		}
		parallel.Spans(len(c.indexes), pieceRows, func(first, end int) {
			for k := first; k < end; k++ {
				copy(c.params[k*r.Params:][:r.Params], params[c.indexes[k]*r.Params:])
				for part, own := range parts {
					c.rows[part][k] = own[c.indexes[k]]
				}
				c.indexes[k] += begin
			}
		})
		r.spread(c, len(r.Plan.Days))
	}
	return chunks
}

// waves is how many times over it pays to fill the device, whose last warps leave most of it idle.
const waves = 4

// spread fills the device with few rows: first by running up to so many days side by side, and then by giving each warp
// fewer.
func (r *run) spread(c *chunk, mostDays int) {
	warps, rows := max(1, r.engine.Units*c.build.warpsPerUnit()), len(c.indexes)
	if c.daysAtOnce = 1; !c.carriesOver && r.engine.Units > 0 && r.Events() >= r.engine.LeastDayEvents*len(r.Plan.Days) {
		wanted := (waves*warps*c.build.rowsPerWarp() + rows - 1) / rows
		turns := (len(r.Plan.Days)-1)/max(1, min(mostDays, wanted)) + 1
		c.daysAtOnce = (len(r.Plan.Days) + turns - 1) / turns
	}
	c.rowsPerWarp = min(c.build.rowsPerWarp(), rows, (rows*c.daysAtOnce+warps-1)/warps)
}

// place gives a chunk its memory.
func (r *run) place(ctx context.Context, c *chunk) error {
	c.memory = device.Arena{Driver: r.Driver}
	memory, b, rows := &c.memory, &c.buffers, len(c.indexes)
	r.reserve(memory, r.chunkBytes(c))
	for k, own := range c.rows {
		b.Parts[k].Rows = memory.Upload(ctx, tape.BytesOf(own))
	}
	b.Rows, b.Params = b.Parts[0].Rows, memory.Upload(ctx, tape.BytesOf(c.params))
	groups := evenGroups(rows, c.rowsPerWarp)
	b.Groups, c.warps = memory.Alloc(device.SizeOf[abi.Group](rows)), len(groups)
	b.Orders = memory.Alloc(device.SizeOf[uint32](rows))
	b.Turns, b.Left = memory.Alloc(device.SizeOf[uint32](rows*c.daysAtOnce)), memory.Alloc(device.SizeOf[uint32](rows*c.daysAtOnce))
	memory.Write(ctx, b.Groups, tape.BytesOf(groups))
	b.OrderNodes = memory.Alloc(device.SizeOf[abi.OrderNode](rows * r.nodeCount))
	b.Outcomes = memory.Alloc(device.SizeOf[engine.Outcome](rows))
	b.Periods = memory.Alloc(device.SizeOf[float64](rows * r.Plan.Periods))
	b.PeriodStarts = memory.Alloc(device.SizeOf[int64](rows))
	b.KellyCaps = memory.Alloc(device.SizeOf[float64](rows * r.Plan.Samples))
	b.DayOutcomes = memory.Alloc(device.SizeOf[engine.Outcome](rows * c.daysAtOnce))
	b.States = memory.Alloc(rows * c.daysAtOnce * c.build.stateBytes())
	c.rows, c.params = nil, nil
	r.placeAccounts(c)
	return memory.Err
}

// argument returns a chunk's launch over the loaded window.
func (r *run) argument(c *chunk) *abi.Launch {
	l, b := r.launch, &c.buffers
	l.Rows, l.Params, l.OrderNodes, l.DayOutcomes, l.States = b.Rows, b.Params, b.OrderNodes, b.DayOutcomes, b.States
	l.Outcomes, l.Periods, l.PeriodStarts, l.KellyCaps = b.Outcomes, b.Periods, b.PeriodStarts, b.KellyCaps
	l.Groups, l.Orders, l.RowCount = b.Groups, b.Orders, int32(len(c.indexes))
	l.Accounts, l.AccountRoom, l.Turns, l.Left = b.Accounts, b.AccountRoom, b.Turns, b.Left
	for k := range l.Parts {
		l.Parts[k].Rows = b.Parts[k].Rows
	}
	return &l
}

// pieceRows is a share of a chunk's rows for one core.
const pieceRows = 2048

// collect downloads a chunk's results and frees it.
func (r *run) collect(ctx context.Context, c *chunk) error {
	defer c.memory.Free()
	out, plan, b := r.out, r.Plan, &c.buffers
	return parallel.Each(ctx, (len(c.indexes)+pieceRows-1)/pieceRows, func(piece int) error {
		begin, end := piece*pieceRows, min(len(c.indexes), (piece+1)*pieceRows)
		from, indexes := device.Arena{Driver: r.Driver}, c.indexes[begin:end]
		download(&from, out.Outcomes, b.Outcomes, begin, indexes, 1)
		download(&from, out.Periods, b.Periods, begin, indexes, plan.Periods)
		download(&from, out.KellyCaps, b.KellyCaps, begin, indexes, plan.Samples)
		r.collectAccounts(c, begin, end)
		return from.Err
	})
}

var staging = sync.Pool{New: func() any { return new([]byte) }}

// download copies the items of a chunk's rows from first to their places among the job's. The driver copies one buffer
// at a time, so it is given warm memory, and the cores share the faults of the results' fresh pages.
func download[T any](memory *device.Arena, to []T, from abi.Address, first int, indexes []int, perRow int) {
	size, places := device.SizeOf[T](perRow), tape.BytesOf(to)
	buffer := staging.Get().(*[]byte)
	defer staging.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], len(indexes)*size)[:len(indexes)*size]
	memory.Read(*buffer, from+abi.Address(first*size))
	for k, index := range indexes {
		copy(places[index*size:], (*buffer)[k*size:][:size])
	}
}
