package sim

import (
	"math"
	"sort"

	"fxt/core/sim/internal/screen"
	"fxt/internal/engine"
	"fxt/internal/tape"
)

// skipper is a backtest that applies the rules only at the events where they may
// change something. It gives the same results as one that applies them at all.
type skipper struct {
	*backtest
	// runEvents takes it through some events of a segment, which the outline covers.
	runEvents func(o *screen.Outline, segment *engine.Segment, from, end int)
	rests     bool
	segment   int
}

func newSkipper(b *backtest) *skipper {
	if b.trader == nil || b.row.Rests(b.trader.program) {
		return &skipper{backtest: b, runEvents: newMaker(b).runEvents, rests: true}
	}
	return &skipper{backtest: b, runEvents: newTaker(b).runEvents}
}

// runWindow needs the windows in order.
func (s *skipper) runWindow(o *screen.Outline) {
	if s.trader != nil {
		s.trader.alphas, s.trader.alphaStep = o.Alphas(), screen.Lanes
	}
	for from := o.First; from < o.End; {
		segment := &s.plan.Segments[s.segment]
		if from == int(segment.DayBegin) {
			s.openDay(segment)
		}
		end := min(o.End, int(segment.End))
		s.runEvents(o, segment, from, end)
		if from = end; end == int(segment.End) {
			s.endSegment(segment)
			s.segment++
		}
	}
}

// firstAfter returns the first of the events [from, end) whose time is after a
// limit, or else the end. It is quickest when that is near.
func firstAfter(times []int64, limit int64, from, end int) int {
	if limit == math.MaxInt64 {
		return end
	}
	for near := min(end, from+8); from < near; from++ {
		if times[from] > limit {
			return from
		}
	}
	reach := 8
	for ; from+reach < end && times[from+reach] <= limit; reach *= 2 {
		from += reach
	}
	return from + sort.Search(min(reach, end-from), func(k int) bool { return times[from+k] > limit })
}

// markEvents marks a run of events without a fill.
func (l *ledger) markEvents(o *screen.Outline, from, end int) {
	if from >= end {
		return
	}
	mids := o.TwiceMids(from, end)
	if l.position == 0 {
		mids = mids[:1]
	}
	perHalfTick, peak, drawdown := l.position*l.plan.TickValue, l.peakEquity, l.outcome.TwiceDrawdown
	for _, twiceMid := range mids {
		equity := l.base + perHalfTick*twiceMid
		peak = max(peak, equity)
		drawdown = max(drawdown, peak-equity)
	}
	l.peakEquity, l.outcome.TwiceDrawdown = peak, drawdown
}

// sleep passes over events that change only what we have taken.
func (x *exchange) sleep(o *screen.Outline, from, end int) {
	last := end - 1
	for last >= from && !o.Tradable(last) {
		last--
	}
	if x.tradable = last == end-1; last >= from {
		x.book.skipTo(o, last)
	}
}

// skipTo is advance, to each tradable event up to one. The outline must cover those.
func (l *liquidity) skipTo(o *screen.Outline, event int) {
	kept := l.taken[:0]
	for _, t := range l.taken {
		if t.lots = l.leftAt(o, t, event); t.lots > 0 {
			kept = append(kept, t)
		}
	}
	l.taken, l.event = kept, event
}

// leftAt follows a level from book to book. Most books have it in the same place.
func (l *liquidity) leftAt(o *screen.Outline, t takenLevel, event int) int64 {
	side, first := t.side&1, max(l.event+1, o.First)
	place := placeOf(&l.tape.Books[l.event][side], t.price)
	before, books := int64(l.tape.Books[l.event][side][place].Size), l.tape.Books[first:event+1]
	for k := range books {
		if !o.Tradable(first + k) {
			continue
		}
		levels := &books[k][side]
		if levels[place].Price != t.price || levels[place].Size == 0 {
			if place = placeOf(levels, t.price); place < 0 {
				return 0
			}
		}
		shown := int64(levels[place].Size)
		if t.lots -= max(0, before-shown); t.lots <= 0 {
			return 0
		}
		before = shown
	}
	return t.lots
}

func placeOf(levels *[tape.MaxDepth]tape.Level, price int32) int {
	for k := range levels {
		if levels[k].Price == price && levels[k].Size != 0 {
			return k
		}
	}
	return -1
}
