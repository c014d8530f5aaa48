package sim

import (
	"math"
	"slices"

	"fxt/core/market/tape"
	"fxt/core/sim/engine"
)

// rowsToListFalls is how many rows that rest orders save as much time by a window's falls as it takes to list them.
const rowsToListFalls = 16

// fall says that an event shows a smaller size at some prices than the one before did, or brings them into view. No
// other change to a book can shorten a queue, and a list of these is far smaller than the books.
type fall struct {
	lowest int32
	// span is the ticks from the lowest price to the highest.
	span, size uint32
}

// leastFallen returns the least size to which a price fell, or else tape.Unknown.
func leastFallen(falls []fall, price int32) int64 {
	least := uint64(math.MaxUint64) // which tape.Unknown is too
	for k := range falls {
		misses := (int64(falls[k].span) - int64(uint32(price-falls[k].lowest))) >> 63 // a branch would be mispredicted
		least = min(least, uint64(falls[k].size)|uint64(misses))
	}
	return int64(least)
}

// firstShortening returns the first of the events [from, end) whose book may shorten a queue, or else the end.
func (x *exchange) firstShortening(from, end int) int {
	if !x.readsFalls || x.row.QueueModel == engine.Fifo {
		return from
	}
	for side := range 2 {
		w, orders := x.window, &x.resting[side]
		for k := 0; k < orders.levels() && orders.queued > 0; k++ {
			level := orders.level(k)
			at := slices.IndexFunc(w.fallsOf(side, from, end), func(f fall) bool {
				return uint32(level.first.price-f.lowest) <= f.span && math.Float64bits(float64(f.size)) < level.mostAhead
			})
			if at >= 0 && level.queued > 0 {
				for end = from; len(w.fallsOf(side, from, end+1)) <= at; {
					end++
				}
			}
		}
	}
	return end
}

// appendFalls lists those of one side at a tradable event. After an event that is not, the whole book comes into view.
func appendFalls(falls []fall, t *tape.Tape, event, side int) []fall {
	book, direction := &t.Books[event], tape.Direction(side)
	// A rank is a price that is signed so that the better are the greater. unseen is the best that was out of view.
	add := func(best, worst int64, size uint32) {
		if worst <= best {
			falls = append(falls, fall{int32(min(direction*best, direction*worst)), uint32(best - worst), size})
		}
	}
	unseen := int64(math.MaxInt32)
	if event > 0 && t.Tradable(event-1) {
		before, after := &t.Books[event-1][side], &book[side]
		if *before == *after {
			return falls
		}
		for k := firstChanged(before, after, 0); k < t.Depth; k = firstChanged(before, after, k+1) {
			level := before[k]
			shown, rank := book.Shown(side, level.Price, t.Depth), direction*int64(level.Price)
			if shown != tape.Unknown && shown < int64(level.Size) {
				add(rank, rank, uint32(shown))
			}
		}
		last := before[t.Depth-1]
		if last.Size == 0 || last == after[t.Depth-1] {
			return falls
		}
		unseen = direction*int64(last.Price) - 1
	}
	for _, level := range book[side][:t.Depth] {
		if rank := direction * int64(level.Price); level.Size == 0 {
			add(unseen, -math.MaxInt32, 0)
			break
		} else if rank <= unseen {
			add(unseen, rank+1, 0)
			add(rank, rank, level.Size)
			unseen = rank - 1
		}
	}
	return falls
}

// firstChanged is apart from its caller so that its loop keeps to registers.
//
//go:noinline
func firstChanged(before, after *[tape.MaxDepth]tape.Level, from int) int {
	for uint(from) < tape.MaxDepth && before[from] == after[from] {
		from++
	}
	return from
}
