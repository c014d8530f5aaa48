package sim

import (
	"maps"
	"slices"

	"fxt/core/sim/engine"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
)

// padding covers the alignment of an arena's buffers.
const padding = 20 * device.Alignment

func blocksOf(events int) int { return (events + engine.BlockEvents - 1) / engine.BlockEvents }

// Needs returns the least bytes that a job takes beside its dataset, and the least in all if that is streamed. A joint
// job is never streamed.
func (e *Launcher) Needs(job *engine.Job) (bytes, streamed int64) {
	l := e.link(job)
	least := l.sharedBytes() + l.leastRowBytes()
	if job.Joint != nil {
		return int64(least + l.jointBytes()), 0
	}
	return int64(least + e.inputBytes(l, job.Data.Len())), int64(least + e.windowBytes(l, longest(days(job))))
}

// sharedBytes is what prepare allocates.
func (l *linked) sharedBytes() int {
	bytes := 0
	for _, data := range l.shared(&abi.Launch{}) {
		bytes += len(data) + device.Alignment
	}
	return bytes
}

// inputBytes is what the alphas, columns, changes and bounds of so many events take.
func (e *Launcher) inputBytes(l *linked, events int) int {
	bytes := l.marketBytes(0, events) + device.SizeOf[float64](events*len(l.Columns)) +
		device.SizeOf[abi.Bounds](blocksOf(events)*len(l.series))
	if !e.holdsAlphas(l.Job) {
		bytes += device.SizeOf[float32](events * l.Horizons())
	}
	return bytes
}

// marketBytes is what loadMarket allocates.
func (l *linked) marketBytes(instrument, events int) int {
	bytes := padding + blocksOf(events)*engine.BlockEvents +
		device.SizeOf[uint32](2*events*(1+l.nearTicks(instrument)+min(1, l.nearTicks(instrument))))
	if l.defersMarks() {
		bytes += device.SizeOf[int64](events) + device.SizeOf[uint16](events)
	}
	for _, isRead := range l.totals[instrument] {
		if isRead {
			bytes += device.SizeOf[float64](events)
		}
	}
	return bytes
}

// nearTicks is the most of any build.
func (l *linked) nearTicks(instrument int) (ticks int) {
	for _, b := range l.builds {
		ticks = max(ticks, b.nearTicks(instrument))
	}
	return ticks
}

// defersMarks reports whether any build does.
func (l *linked) defersMarks() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(l.builds)), (*build).defersMarks)
}

func (e *Launcher) holdsAlphas(job *engine.Job) bool {
	return job.Horizons() > 0 && job.Alphas.Address != 0 && e.Driver.Owns(job.Alphas.Address)
}

// windowBytes is what so many streamed events take.
func (e *Launcher) windowBytes(l *linked, events int) int {
	return device.TapeBytes(&l.Tape().Tape, events) + e.inputBytes(l, events)
}

// rowBytes is what place allocates for a row that runs so many days at once.
func (l *linked) rowBytes(b *build, days int) int {
	return device.SizeOf[engine.Row](len(b.instruments)) + device.SizeOf[engine.Outcome](1+days) +
		days*(b.stateBytes()+l.accountBytes()) + device.SizeOf[abi.Group](1) + device.SizeOf[uint32](1+2*days) +
		device.SizeOf[abi.OrderNode](l.nodeCount) + device.SizeOf[float64](l.Params+l.Plan.Periods+1+l.Plan.Samples)
}

// largestRowBytes is enough for any one row on one day.
func (l *linked) largestRowBytes() (bytes int) {
	for _, b := range l.builds {
		bytes = max(bytes, l.rowBytes(b, 1))
	}
	return bytes
}

func (l *linked) leastRowBytes() (bytes int) {
	for _, b := range l.builds {
		bytes = max(bytes, l.chunkBytes(&chunk{build: *b, indexes: []int{0}, rowsPerWarp: 1, daysAtOnce: 1}))
	}
	return bytes
}

func (l *linked) chunkBytes(chunks ...*chunk) (bytes int) {
	for _, c := range chunks {
		rows := len(c.indexes)
		bytes += padding + rows*l.rowBytes(&c.build, c.daysAtOnce) + (c.lanes()-rows)*c.daysAtOnce*c.build.stateBytes()
	}
	return bytes
}
