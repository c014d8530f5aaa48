package screen

import (
	"math/bits"
	"slices"
	"unsafe"

	"fxt/internal/engine"
	"fxt/internal/parallel"
	"fxt/internal/tape"
)

// Lanes is the number of events in a block, and of blocks in a tile of extremes.
const Lanes = 32

// tile is one value for each event of a block, or for each of a run of blocks.
type tile = [Lanes]float32

// Outline is what all backtests share of a window of events. Blocks are counted
// from the window's first event.
type Outline struct {
	First, End int
	Blocks     []engine.Block

	horizons    int
	allTradable bool
	// planes is [blocks][horizons]. A NaN alpha is a half there, and an event that
	// is not tradable has NaN.
	planes []tile
	// extremes is [blocks / Lanes][lowest, highest][horizons], over tradable events.
	extremes []tile
	// mids has twice the mid at the first event, and then at each that is marked as Moved. movesBefore counts
	// those before each block.
	mids        []int64
	movesBefore []int32
}

// Load outlines the events [first, end) on all cores. Only backtests that rest
// orders need the marks of trades and queues, which cost a pass over the books.
func (o *Outline) Load(job *engine.Job, first, end int, queues bool) {
	o.cover(job, first, end)
	parallel.Spans(len(o.Blocks), Lanes, func(from, to int) { o.fill(job, from, to, queues) })
	o.sumUp(&job.Tape().Tape)
}

// LoadHere is Load on the caller's core, whose cache then holds what a backtest reads.
func (o *Outline) LoadHere(job *engine.Job, first, end int, queues bool) {
	o.cover(job, first, end)
	o.fill(job, 0, len(o.Blocks), queues)
	o.sumUp(&job.Tape().Tape)
	job.Tape().Warm(first, end)
}

func (o *Outline) cover(job *engine.Job, first, end int) {
	blocks := (end - first + Lanes - 1) / Lanes
	o.First, o.End, o.horizons = first, end, job.Horizons()
	o.Blocks, o.planes = resized(o.Blocks, blocks), resized(o.planes, blocks*o.horizons)
	o.extremes = resized(o.extremes, (blocks+Lanes-1)/Lanes*2*o.horizons)
}

// fill outlines the blocks [from, to).
func (o *Outline) fill(job *engine.Job, from, to int, queues bool) {
	t := &job.Tape().Tape
	var given []float32
	if o.horizons > 0 && !job.Alphas.Imbalance {
		given = job.Alphas.Host()
	}
	for block := from; block < to; block++ {
		begin, planes := o.First+block*Lanes, o.planes[block*o.horizons:][:o.horizons]
		count, extremes := min(Lanes, o.End-begin), o.extremes[block/Lanes*2*o.horizons:]
		o.Blocks[block] = mark(t, begin, count, queues)
		if given != nil {
			transpose(planes, given[begin*o.horizons:][:count*o.horizons])
		} else if o.horizons > 0 {
			writeImbalance(planes, t, begin, count)
		}
		for h := range planes {
			extremes[h][block%Lanes], extremes[o.horizons+h][block%Lanes] = settle(&planes[h], o.Blocks[block].Tradable)
		}
	}
}

// sumUp follows fill.
func (o *Outline) sumUp(t *tape.Tape) {
	o.mids, o.movesBefore = append(o.mids[:0], t.Touches[o.First].TwiceMid()), resized(o.movesBefore, len(o.Blocks))
	tradable := 0
	for block := range o.Blocks {
		tradable += bits.OnesCount32(o.Blocks[block].Tradable)
		o.movesBefore[block] = int32(len(o.mids) - 1)
		for moved := o.Blocks[block].Moved; moved != 0; moved &= moved - 1 {
			o.mids = append(o.mids, t.Touches[o.First+block*Lanes+bits.TrailingZeros32(moved)].TwiceMid())
		}
	}
	o.allTradable = tradable == o.End-o.First
}

// TwiceMids returns twice the mid at the first of the events [from, end), and then wherever it may have changed.
func (o *Outline) TwiceMids(from, end int) []int64 {
	return o.mids[o.movesUpTo(from) : o.movesUpTo(end-1)+1]
}

func (o *Outline) movesUpTo(event int) int {
	at := uint(event - o.First)
	return int(o.movesBefore[at/Lanes]) + bits.OnesCount32(o.Blocks[at/Lanes].Moved<<(^at%Lanes))
}

func resized[T any](items []T, length int) []T { return slices.Grow(items[:0], length)[:length] }

// Alphas returns the planes as one run of values. Policies read NaN as a half, so these serve them too.
func (o *Outline) Alphas() []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(o.planes))), len(o.planes)*Lanes)
}

// AlphaAt returns the index in Alphas of an event's first horizon. The others follow, Lanes apart.
func (o *Outline) AlphaAt(event int) int {
	at := uint(event - o.First)
	return int(at/Lanes*Lanes)*o.horizons + int(at%Lanes)
}

// Tradable is the tape's, from far less memory.
func (o *Outline) Tradable(event int) bool {
	at := uint(event - o.First)
	return o.allTradable || o.Blocks[at/Lanes].Tradable>>(at%Lanes)&1 != 0
}

// Moved reports whether an event has its block's bit of that name.
func (o *Outline) Moved(event int) bool {
	at := uint(event - o.First)
	return o.Blocks[at/Lanes].Moved>>(at%Lanes)&1 != 0
}

// Next returns the first of the events [from, end) among those that pick takes
// from their block, or else the end.
func (o *Outline) Next(from, end int, pick func(*engine.Block) uint32) int {
	for at := uint(from - o.First); int(at)+o.First < end; at = at | (Lanes - 1) + 1 {
		if events := pick(&o.Blocks[at/Lanes]) >> (at % Lanes); events != 0 {
			return min(end, o.First+int(at)+bits.TrailingZeros32(events))
		}
	}
	return end
}
