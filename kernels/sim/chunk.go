package sim

import (
	"context"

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
	// settings is nil once it is placed.
	settings *settings

	memory device.Arena
	// buffers holds only the addresses of its own memory.
	buffers abi.Launch
	// accounts has what each row has logged so far.
	accounts [][]engine.AccountChange
}

// sortRows cuts the rows [begin, end) into a chunk for each build, with rows that act alike next to one another.
func (r *run) sortRows(begin, end int) (chunks []*chunk) {
	s, chunkOf := r.buildSettings(begin, end), map[*build]*chunk{}
	var c *chunk
	for k, kind := range s.kinds {
		if k == 0 || kind != s.kinds[k-1] {
			if c = chunkOf[kind.build]; c == nil {
				c = &chunk{build: *kind.build, settings: s, indexes: make([]int, 0, len(s.kinds)/len(r.builds))}
				chunkOf[kind.build], chunks = c, append(chunks, c)
			}
			c.carriesOver = c.carriesOver || kind.carriesOver
			c.build.include(kind.options)
		}
		c.indexes = append(c.indexes, k)
	}
	for _, c := range chunks {
		if sortByKey(c.indexes, s.keys); !c.build.searches {
			gatherByParams(c.indexes, s.keys, s.params, r.Params)
		}
		for k := range c.indexes {
			c.indexes[k] += begin
		}
		c.kernel = r.kernelOf(&c.build)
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
	if c.build.fillsWarps {
		c.rowsPerWarp = max(c.rowsPerWarp, leastInAFilledWarp)
	}
}

// lanes counts those that have a state on each day.
func (c *chunk) lanes() int {
	if !c.build.fillsWarps {
		return len(c.indexes)
	}
	return (len(c.indexes) + c.rowsPerWarp - 1) / c.rowsPerWarp * abi.WarpLanes
}

// place gives a chunk its memory.
func (r *run) place(ctx context.Context, c *chunk) error {
	c.memory = device.Arena{Driver: r.Driver}
	memory, b, rows := &c.memory, &c.buffers, len(c.indexes)
	r.reserve(memory, r.chunkBytes(c))
	r.uploadSettings(ctx, c)
	groups := evenGroups(rows, c.rowsPerWarp)
	b.Groups, c.warps = memory.Alloc(device.SizeOf[abi.Group](rows)), len(groups)
	b.Orders = memory.Alloc(device.SizeOf[uint32](rows))
	b.Turns = memory.Alloc(device.SizeOf[uint32](rows * c.daysAtOnce))
	b.Left = memory.Alloc(device.SizeOf[uint32](rows * c.daysAtOnce))
	memory.Write(ctx, b.Groups, tape.BytesOf(groups))
	b.OrderNodes = memory.Alloc(device.SizeOf[abi.OrderNode](rows * r.nodeCount))
	b.Outcomes = memory.Alloc(device.SizeOf[engine.Outcome](rows))
	b.Periods = memory.Alloc(device.SizeOf[float64](rows * r.Plan.Periods))
	b.PeriodStarts = memory.Alloc(device.SizeOf[int64](rows))
	b.KellyCaps = memory.Alloc(device.SizeOf[float64](rows * r.Plan.Samples))
	b.DayOutcomes = memory.Alloc(device.SizeOf[engine.Outcome](rows * c.daysAtOnce))
	b.States = memory.Alloc(c.lanes() * c.daysAtOnce * c.build.stateBytes())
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

// collect downloads a chunk's results and frees it.
func (r *run) collect(ctx context.Context, c *chunk) error {
	defer c.memory.Free()
	out, plan, b := r.out, r.Plan, &c.buffers
	download := func(to []byte, from abi.Address, size int) {
		r.engine.Scatter(ctx, &c.memory, from, len(c.indexes), size, func(k int) []byte { return to[c.indexes[k]*size:] })
	}
	download(tape.BytesOf(out.Outcomes), b.Outcomes, device.SizeOf[engine.Outcome](1))
	download(tape.BytesOf(out.Periods), b.Periods, device.SizeOf[float64](plan.Periods))
	if r.Horizons() > 0 { // or they are all 0
		download(tape.BytesOf(out.KellyCaps), b.KellyCaps, device.SizeOf[float64](plan.Samples))
	}
	if r.LogsAccounts {
		parallel.Spans(len(c.indexes), pieceRows, func(begin, end int) { r.collectAccounts(c, begin, end) })
	}
	return c.memory.Err
}
