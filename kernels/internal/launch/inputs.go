package launch

import (
	"context"

	"fxt/internal/engine"
	"fxt/internal/tape"
	"fxt/kernels/internal/abi"
)

// prepare uploads what all of a job's windows share.
func (r *run) prepare(ctx context.Context, memory *arena) error {
	job, view := r.job, r.job.Tape()
	programs, code := linkPrograms(job)
	r.reserve(memory, sharedBytes(job))
	r.launch = abi.Launch{
		Tick: view.Tick, Depth: int32(view.Depth), Horizons: int32(job.Horizons()),
		TickValue: job.Plan.TickValue, PointValue: job.Plan.PointValue,
		LowestMid: job.Plan.LowestMid, HighestMid: job.Plan.HighestMid,
		ParamCount: int32(job.Params), PeriodCount: int32(job.Plan.Periods), SampleCount: int32(job.Plan.Samples),
		Segments: memory.alloc(sizeOf[engine.Segment](len(job.Plan.Segments))),
		Script:   memory.upload(ctx, tape.BytesOf(job.Script)), ScriptLength: int64(len(job.Script)),
		Programs: memory.upload(ctx, tape.BytesOf(programs)), Code: memory.upload(ctx, tape.BytesOf(code)),
		Stop: memory.upload(ctx, tape.BytesOf([]int32{0})),
	}
	return memory.err
}

// windowBytes is what load and summarise allocate for so many events.
func (r *run) windowBytes(events int) int {
	if r.resident == (Columns{}) {
		return r.engine.windowBytes(r.job, events)
	}
	return r.engine.inputBytes(r.job, events)
}

// load puts a window's events, alphas and columns on the device, in place of the last one's.
func (r *run) load(ctx context.Context, w window) error {
	if w == r.loaded {
		return nil
	}
	if r.loaded == (window{}) {
		r.reserve(&r.arena, r.windowBytes(longest(r.windows)))
	}
	r.rewind()
	r.loaded, r.summarised = w, false
	job, l, c := r.job, &r.launch, r.resident
	if c == (Columns{}) {
		c = r.uploadTape(ctx, new(job.Tape().Slice(w.begin, w.end)), func(int) {})
	}
	l.Exchange, l.Local, l.Books, l.Touches = c.Exchange, c.Local, c.Books, c.Touches
	l.Records, l.UsedAt, l.Used, l.Events = c.Records, c.UsedAt, c.Used, int64(w.events())
	r.write(ctx, l.Segments+abi.Address(sizeOf[engine.Segment](w.firstSegment)), tape.BytesOf(w.segments(job.Plan)))
	l.Columns = r.alloc(sizeOf[float64](w.events() * len(job.Columns)))
	for k, column := range job.Columns {
		r.write(ctx, l.Columns+abi.Address(sizeOf[float64](k*w.events())), tape.BytesOf(column[w.begin:w.end]))
	}
	switch horizons := job.Horizons(); {
	case horizons == 0:
	case r.engine.holdsAlphas(job):
		l.Alphas = job.Alphas.Address + abi.Address(sizeOf[float32](w.begin*horizons))
	case job.Alphas.Imbalance:
		l.Alphas = r.alloc(sizeOf[float32](w.events() * horizons))
		r.forEach(abi.WriteImbalance, w.events(), l)
	case r.err == nil:
		l.Alphas = r.upload(ctx, tape.BytesOf(job.Alphas.Host()[w.begin*horizons:w.end*horizons]))
	}
	return r.err
}

func (r *run) forEach(kernel string, items int, l *abi.Launch) {
	const threads = abi.PrepareThreads
	if r.err == nil && items > 0 {
		r.err = r.driver.Launch(kernel, (items+threads-1)/threads, threads, l)
	}
}

// stopWhenDone ends a running kernel at its next segment once ctx ends. Call the
// function that it returns before freeing the run.
func (r *run) stopWhenDone(ctx context.Context) (disarm func()) {
	written := make(chan struct{})
	flag := r.launch.Stop
	stop := context.AfterFunc(ctx, func() {
		defer close(written)
		_ = r.driver.Write(flag, tape.BytesOf([]int32{1})) // failing that, the launch runs to its end
	})
	return func() {
		if !stop() {
			<-written
		}
	}
}
