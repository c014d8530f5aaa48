package sim

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"fxt/core/market/tape"
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
	"fxt/core/sim/internal/machine"
)

// maxWindowEvents is few enough to stay in a core's cache.
const maxWindowEvents = machine.MaxBlocks*engine.BlockEvents - 1

// restingWindowEvents is few enough for their books to stay there too, which resting orders read.
const restingWindowEvents = 2048

// loadedAtOnce is few enough for their books to stay in the nearest cache from one series to the next.
const loadedAtOnce = 4 * engine.BlockEvents

// noPlanes stands for those of a window without any series, and is never written.
var noPlanes [machine.Events + maxWindowEvents + 1 + machine.Overrun]float64

// window holds all that reads only the market, for some events of a day. It is worked out once for all rows.
type window struct {
	// first is the event before those to be run, if the day has one, since a timer reads it.
	first, end int
	changes    []engine.Changes
	// changesOf has those of each of several instruments, and 0 at the events of the others.
	changesOf [][]engine.Changes
	// twiceMarks and reaches have an item for each listed event.
	twiceMarks []int64
	reaches    [2][]reach
	// nearReaches does too, if the falls are listed.
	nearReaches [2][]nearReach
	// listedBefore counts those before each event, and then before the end.
	listedBefore []uint16
	// fallsAt does the same for the falls, if those are listed.
	falls      [2][]fall
	fallsAt    [][2]uint32
	untradable []int
	// planes has a plane for each series, and then for each common value. frame is room to work those out.
	planes, frame []float64
}

// reading is what a batch's windows hold.
type reading struct {
	job    *engine.Job
	series []program.Variable
	// commonValues counts those that rows share. If there are any, anyRow has the settings that they read.
	commonValues int
	anyRow       *strategy
	// events is the most that a window holds.
	events int
	// queues is set if any row's queues move event by event, and bounds if any row searches by blocks.
	queues, bounds bool
	// rests is set if any row may rest orders.
	rests, listsFalls bool
}

func (r *reading) planeStart(series int) int {
	return series * (machine.Events + r.events + machine.Overrun)
}

// load fills a window for the events [begin, end) of a day.
func (r *reading) load(w *window, day *engine.Day, begin, end int) {
	if w.changes == nil {
		w.changes, w.listedBefore = make([]engine.Changes, r.events+8), make([]uint16, r.events+1)
		if w.planes = noPlanes[:]; len(r.series) > 0 {
			w.planes = make([]float64, r.planeStart(len(r.series)+r.commonValues))
		}
	}
	w.first, w.end, w.twiceMarks, w.untradable = max(int(day.Begin), begin-1), end, w.twiceMarks[:0], w.untradable[:0]
	if r.job.Joint != nil {
		r.loadJoint(w, day)
	} else {
		r.loadLists(w, day)
		r.loadSeries(w, day)
	}
	r.loadCommonValues(w)
}

func (r *reading) loadSeries(w *window, day *engine.Day) {
	t := &r.job.Tape().Tape
	for from := w.first; from < w.end; from += loadedAtOnce {
		end := min(w.end, from+loadedAtOnce)
		// The processor is slow to foresee a column that is read in such short runs.
		machine.Prefetch(machine.SpanAt(t.Local, end+loadedAtOnce, loadedAtOnce))
		if r.rests { // the first row would wait for these at each order
			machine.Prefetch(machine.SpanOf(t.Exchange[from:end]), machine.SpanOf(t.UsedAt[from:end]))
		}
		for s, series := range r.series {
			plane := w.planes[r.planeStart(s):]
			values := plane[machine.Events+from-w.first:][:end-from]
			r.writeSeries(values, series, day, from)
			for at := 0; r.bounds && at < len(values); at += engine.BlockEvents {
				block := (from - w.first + at) / engine.BlockEvents
				plane[machine.Lows+block], plane[machine.Highs+block] = boundsOf(values[at:min(len(values), at+engine.BlockEvents)])
			}
		}
	}
}

// writeSeries fills in its values from an event on.
func (r *reading) writeSeries(values []float64, series program.Variable, day *engine.Day, first int) {
	switch t := &r.job.Tape().Tape; series.Kind {
	case program.VarAlpha:
		r.job.Alphas.WriteHorizon(values, t, first, int(series.Index))
	case program.VarColumn:
		copy(values, r.job.Columns[series.Index][first:])
	case program.VarBid, program.VarAsk:
		machine.WriteBest(values, t.Touches[first:], int(series.Kind-program.VarBid))
	case program.VarClock:
		machine.WriteSince(values, t.Local[first:], day.Open)
	default:
		for k := range values {
			values[k] = marketValue(r.job.Plan, t, series, first+k)
		}
	}
}

// loadJoint leaves out the marks and the bounds, as such a backtest steps at each move and does not search.
func (r *reading) loadJoint(w *window, day *engine.Day) {
	joint := r.job.Joint
	for k := range joint.Parts {
		if k == len(w.changesOf) {
			w.changesOf = append(w.changesOf, make([]engine.Changes, len(w.changes)))
		}
		clear(w.changesOf[k])
	}
	for at, changes := range joint.Changes[w.first:w.end] {
		w.changesOf[joint.Instrument[w.first+at]][at] = changes
		if w.changes[at] = changes; changes&engine.Tradable == 0 {
			w.untradable = append(w.untradable, w.first+at)
		}
	}
	for s, series := range r.series {
		values, part := w.planes[r.planeStart(s)+machine.Events:][:w.end-w.first], joint.Parts[series.Instrument]
		isTrade := series.Kind == program.VarTradePrice || series.Kind == program.VarTradeSize
		for k := range values {
			switch event := w.first + k; {
			case series.Kind == program.VarColumn:
				values[k] = r.job.Columns[series.Index][event]
			case series.Kind == program.VarClock:
				values[k] = float64(joint.Local[event] - day.Open)
			case isTrade && joint.Instrument[event] != series.Instrument:
				values[k] = 0
			default:
				values[k] = marketValue(part.Plan, &part.Tape().Tape, series, int(joint.Tracks[series.Instrument].Shown[event]))
			}
		}
	}
}

// boundsOf has no branches, which the values would defeat. Go's max is its min with three negations.
func boundsOf(values []float64) (low, high float64) {
	low, negatedHigh := values[0], -values[0]
	for _, value := range values {
		low, negatedHigh = min(low, value), min(negatedHigh, -value)
	}
	return low, -negatedHigh
}

// marketValue reads the book or the trades. At the event -1 there are none yet.
func marketValue(plan *engine.Plan, t *tape.Tape, series program.Variable, event int) float64 {
	if event < 0 {
		return math.NaN()
	}
	switch series.Kind {
	case program.VarBid:
		return float64(t.Touches[event].Bid)
	case program.VarAsk:
		return float64(t.Touches[event].Ask)
	case program.VarTradePrice:
		price, _ := engine.TradeOf(&t.Records[event])
		return price
	case program.VarTradeSize:
		_, lots := engine.TradeOf(&t.Records[event])
		return lots
	case program.VarTotal:
		return plan.Totals[series.Index]()[event]
	default:
	}
	level := t.Books[event][series.Index/tape.MaxDepth][series.Index%tape.MaxDepth]
	if series.Kind == program.VarLevelSize {
		return float64(level.Size)
	} else if level.Size == 0 {
		return math.NaN()
	}
	return float64(level.Price)
}

func (w *window) changesAt(event int) engine.Changes { return w.changes[event-w.first] }
func (w *window) isTradable(event int) bool          { return w.changesAt(event)&engine.Tradable != 0 }
func (w *window) twiceMark(event int) int64          { return w.twiceMarks[w.listedBefore[event+1-w.first]-1] }

// twiceMarksOf returns the marks that the events [from, end) pass through. There must be such an event.
func (w *window) twiceMarksOf(from, end int) []int64 {
	return w.twiceMarks[w.listedBefore[from+1-w.first]-1 : w.listedBefore[end-w.first]]
}

// fallsOf returns a side's at the events [from, end).
func (w *window) fallsOf(side, from, end int) []fall {
	return w.falls[side][w.fallsAt[from-w.first][side]:w.fallsAt[end-w.first][side]]
}

// firstUntradable returns the first such of the events [from, end), or else the end.
func (w *window) firstUntradable(from, end int) int {
	if at, _ := slices.BinarySearch(w.untradable, from); at < len(w.untradable) {
		return min(end, w.untradable[at])
	}
	return end
}

// firstWith returns the first of the events [from, end) that has one of some changes, or else the end.
func (w *window) firstWith(changes engine.Changes, from, end int) int {
	return w.first + firstWith(w.changes, changes, from-w.first, end-w.first)
}

// firstWith may read up to 7 items past the end.
func firstWith(all []engine.Changes, changes engine.Changes, from, end int) int {
	const eachByte = 0x0101010101010101
	for ; from < end; from += 8 {
		if found := binary.LittleEndian.Uint64(all[from:]) & (uint64(changes) * eachByte); found != 0 {
			return min(end, from+bits.TrailingZeros64(found)/8)
		}
	}
	return end
}
