package sim

import (
	"context"
	"slices"
	"unsafe"

	"fxt/core/market/tape"
	"fxt/core/sim/engine"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
)

// shared returns what all of a job's windows read, by where a launch has its address.
func (l *linked) shared(into *abi.Launch) map[*abi.Address][]byte {
	arrays := map[*abi.Address][]byte{
		&into.Days: tape.BytesOf(l.Plan.Days), &into.Segments: tape.BytesOf(l.Plan.Segments),
		&into.Policies: tape.BytesOf(l.policies), &into.Constants: tape.BytesOf(l.constants),
		&into.Steps: tape.BytesOf(l.steps), &into.Series: tape.BytesOf(l.series), &into.Script: tape.BytesOf(l.Script),
		&into.UpdateTimes: tape.BytesOf(l.Updates.Times), &into.UpdateArrives: tape.BytesOf(l.Updates.Arrives),
		&into.UpdateAlphas: tape.BytesOf(l.Updates.Alphas), &into.Pace: tape.BytesOf(make([]abi.Pace, 1)),
		&into.UpdateColumns: tape.BytesOf(slices.Concat(l.Updates.Columns...)),
		&into.RequestNodes:  tape.BytesOf(l.requestNodes), &into.ColumnPlaces: tape.BytesOf(l.columnPlaces),
	}
	l.addSeries(arrays, into)
	return arrays
}

// prepare uploads that.
func (r *run) prepare(ctx context.Context, memory *device.Arena) error {
	r.reserve(memory, r.sharedBytes())
	r.launch = abi.Launch{
		Horizons:   int32(r.Horizons()),
		ParamCount: int32(r.Params), PeriodCount: int32(r.Plan.Periods), SampleCount: int32(r.Plan.Samples),
		ScriptLength: int64(len(r.Script)), NodeCount: int64(r.nodeCount), Updates: int32(len(r.Updates.Times)),
		SeriesCount: int32(len(r.series)), FirstSeries: r.firstSeries,
	}
	for address, data := range r.shared(&r.launch) {
		*address = memory.Upload(ctx, data)
	}
	return memory.Err
}

// load puts a window's events, alphas and columns on the device, in place of the last one's, and works out once for all
// rows what lets them pass over events.
func (r *run) load(ctx context.Context, w window) error {
	if w == r.loaded {
		return nil
	}
	if r.Joint != nil {
		r.loaded = w
		return r.loadJoint(ctx)
	}
	l, c, events := &r.launch, r.resident, w.events()
	if r.loaded == (window{}) && c == (device.Columns{}) {
		r.reserve(&r.Arena, r.engine.windowBytes(r.linked, longest(r.windows)))
	} else if r.loaded == (window{}) {
		r.reserve(&r.Arena, r.engine.inputBytes(r.linked, events))
	}
	r.Rewind()
	if r.loaded = w; c == (device.Columns{}) {
		c = r.UploadTape(ctx, new(r.Tape().Slice(w.begin, w.end)), func(int) {})
	}
	r.loadMarket(ctx, l, 0, c, w)
	r.loadColumns(ctx, w)
	r.loadAlphas(ctx, w)
	if bounds := blocksOf(events) * len(r.series); bounds > 0 {
		l.Bounds = r.Alloc(device.SizeOf[abi.Bounds](bounds))
		r.RunKernel(abi.WriteBounds, bounds, unsafe.Pointer(l))
	}
	return r.Err
}

// loadMarket gives a launch a window of an instrument's events, which are on the device.
func (r *run) loadMarket(ctx context.Context, l *abi.Launch, instrument int, c device.Columns, w window) {
	part, events := r.Parts()[instrument], w.events()
	l.Terms, l.Tick, l.Depth = part.Plan.Terms, part.Tape().Tick, int32(part.Tape().Depth)
	l.Exchange, l.Local, l.Books, l.Touches = c.Exchange, c.Local, c.Books, c.Touches
	l.Records, l.UsedAt, l.Used = c.Records, c.UsedAt, c.Used
	l.OrderMovesAt, l.OrderMoves = c.OrderMovesAt, c.OrderMoves
	l.Origin, l.Events, l.Blocks = int64(w.begin), int32(events), int32(blocksOf(events))
	for k, isRead := range r.totals[instrument] {
		if isRead {
			l.Totals[k] = r.Upload(ctx, tape.BytesOf(part.Plan.Totals[k]()[w.begin:w.end]))
		}
	}
	l.Changes = r.Alloc(blocksOf(events) * engine.BlockEvents)
	l.Falls = r.Alloc(device.SizeOf[uint32](2 * events))
	places := 2 * r.nearTicks(instrument)
	l.LeastShown, l.NearTicks = r.Alloc(device.SizeOf[uint32](events*places)), int64(places/2)
	l.FurthestShown = r.Alloc(device.SizeOf[int32](events * min(2, places)))
	r.RunKernel(abi.WriteChanges, events, unsafe.Pointer(l))
	r.RunKernel(abi.WriteFalls, 2*events, unsafe.Pointer(l))
	if places > 0 {
		r.RunKernel(abi.WriteLeastShown, (events+abi.LongestRun-1)/abi.LongestRun*places, unsafe.Pointer(l))
	}
	if r.defersMarks() {
		l.Marks, l.MarkCounts = r.Alloc(device.SizeOf[int64](events)), r.Alloc(device.SizeOf[uint16](events))
		r.RunKernel(abi.WriteMarks, (events+abi.MarkedEvents-1)/abi.MarkedEvents, unsafe.Pointer(l))
	}
}

func (r *run) loadColumns(ctx context.Context, w window) {
	l := &r.launch
	l.Columns = r.Alloc(device.SizeOf[float64](w.events() * len(r.Columns)))
	for k, column := range r.Columns {
		r.Write(ctx, l.Columns+abi.Address(device.SizeOf[float64](k*w.events())), tape.BytesOf(column[w.begin:w.end]))
	}
}

func (r *run) loadAlphas(ctx context.Context, w window) {
	switch l, horizons := &r.launch, r.Horizons(); {
	case horizons == 0:
	case r.engine.holdsAlphas(r.Job):
		l.Alphas = r.Alphas.Address + abi.Address(device.SizeOf[float32](w.begin*horizons))
	case r.Alphas.Imbalance:
		l.Alphas = r.Alloc(device.SizeOf[float32](w.events() * horizons))
		r.RunKernel(abi.WriteImbalance, w.events(), unsafe.Pointer(l))
	case r.Err == nil:
		l.Alphas = r.Upload(ctx, tape.BytesOf(r.Alphas.Host()[w.begin*horizons:w.end*horizons]))
	}
}
