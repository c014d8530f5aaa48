package sim

import (
	"context"
	"math"

	"fxt/core/sched/priority"
	"fxt/core/sim/engine"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
)

// run is one attempt at a job's remaining rows. Its own arena holds the loaded window.
type run struct {
	device.Arena
	*linked
	engine *Launcher
	out    *engine.Results

	// resident is zero while the dataset is streamed.
	resident device.Columns
	// parts has the datasets of a joint job.
	parts   []device.Columns
	windows []window
	loaded  window
	// launch has everything that the chunks share.
	launch abi.Launch
	// finished counts rows, and done backtest-events.
	finished int
	done     int64
}

func (r *run) runRows(ctx context.Context) error {
	r.done = int64(r.finished) * int64(r.Events())
	if err := r.compile(ctx); err != nil {
		return err
	}
	release, err := r.placeData(ctx)
	if err != nil {
		return err
	}
	defer release()
	r.Driver = r.engine.Driver
	defer r.Free()
	shared := device.Arena{Driver: r.Driver}
	defer shared.Free()
	if err := r.prepare(ctx, &shared); err != nil {
		return err
	}
	for r.finished < r.Rows {
		if err := r.runPass(ctx); err != nil {
			return err
		}
	}
	return nil
}

// reserve is an arena's, unless the engine keeps buffers separate.
func (r *run) reserve(a *device.Arena, bytes int) {
	if !r.engine.Separate {
		a.Reserve(bytes)
	}
}

// busyBytes is what enough rows take to keep the device busy. They are worth passing the target for, or streaming.
func (r *run) busyBytes() int {
	return r.leastRowBytes() + min(r.Rows-r.finished, r.engine.ChunkRows/8)*r.largestRowBytes()
}

// placeData chooses between all of the dataset and a few days at a time.
func (r *run) placeData(ctx context.Context) (release func(), _ error) {
	e, job := r.engine, r.Job
	if job.Joint != nil {
		return r.pinParts(ctx)
	}
	usage, err := e.Usage()
	if err != nil {
		return nil, err
	}
	room, events := usage.Room()-int64(r.sharedBytes()), job.Data.Len()
	if whole := e.Takes(job.Data) + int64(e.inputBytes(r.linked, events)); whole+int64(r.busyBytes()) > room ||
		events > math.MaxInt32 {
		windows := days(job)
		streamed := int64(e.windowBytes(r.linked, longest(windows)))
		if least := min(whole, streamed) + int64(r.leastRowBytes()); least > room {
			return nil, &engine.NoRoomError{Needed: least + int64(r.sharedBytes()), Usage: usage}
		}
		if streamed < whole || events > math.MaxInt32 { // the kernels count events in 32 bits
			e.DropIfIdle(job.Data)
			r.windows, r.out.Streamed = merge(windows, longest(windows)), true
			return func() {}, nil
		}
	}
	r.windows = []window{{end: events, endDay: len(job.Plan.Days)}}
	r.resident, release, err = e.Pin(ctx, job.Data)
	return release, err
}

// runPass takes as many rows as there is room for through all the days.
func (r *run) runPass(ctx context.Context) error {
	if err := priority.Yield(ctx); err != nil {
		return err
	}
	if err := r.load(ctx, r.windows[0]); err != nil {
		return err
	}
	chunks, err := r.fill(ctx)
	defer func() {
		for _, c := range chunks {
			c.memory.Free()
		}
	}()
	if err != nil {
		return err
	}
	rows := 0
	for k, w := range r.windows {
		if err := r.load(ctx, w); err != nil {
			return err
		}
		for _, c := range chunks {
			if err := r.advance(ctx, c, w); err != nil {
				return err
			}
			if k < len(r.windows)-1 {
				continue
			}
			if err := r.collect(ctx, c); err != nil {
				return err
			}
			rows += len(c.indexes)
		}
	}
	r.finished += rows
	r.out.Chunks++
	return nil
}

// fill places the next rows on the device, at least one. It returns those placed even if it fails.
func (r *run) fill(ctx context.Context) (placed []*chunk, _ error) {
	job, e := r.Job, r.engine
	share, err := e.Share(int64(r.busyBytes()))
	if err != nil {
		return nil, err
	}
	room := int(share)
	for next := r.finished; next < job.Rows; {
		// A few rows more are not worth launches of their own.
		if next > r.finished && room < r.busyBytes()/2 && room < (job.Rows-next)*r.largestRowBytes() {
			break
		}
		rows, chunks := r.cut(next, room)
		if room -= r.chunkBytes(chunks...); room < 0 && next > r.finished {
			break
		}
		for _, c := range chunks {
			placed = append(placed, c)
			if err := r.place(ctx, c); err != nil {
				return placed, err
			}
		}
		next += rows
	}
	return placed, nil
}

// cut sorts as many rows from first as fit in room and in a launch, at least one.
func (r *run) cut(first, room int) (int, []*chunk) {
	rows := min(r.Rows-first, r.engine.ChunkRows, max(1, room/r.largestRowBytes()))
	for {
		chunks := r.sortRows(first, first+rows)
		for _, c := range chunks {
			for c.daysAtOnce > 1 && r.chunkBytes(chunks...) > room {
				r.spread(c, c.daysAtOnce/2)
			}
		}
		bytes := r.chunkBytes(chunks...)
		if bytes <= room || rows == 1 {
			return rows, chunks
		}
		rows = max(1, min(rows-1, rows*room/bytes))
	}
}

// compile has all the job's kernels compiled side by side. Loaded before a job's memory is planned, their own counts
// towards the ceiling.
func (r *run) compile(ctx context.Context) error {
	others := []*abi.Kernel{
		abi.WriteImbalance, abi.WriteChanges, abi.WriteFalls, abi.WriteMarks, abi.WriteLeastShown, abi.WriteBounds,
		abi.AppendDays,
	}
	return r.engine.Load(ctx, append(r.likelyKernels(), others...)...)
}
