package sim

import (
	"slices"

	"fxt/core/market/tape"
)

// liquidity is a tradable book, less the lots that the data's trades and our own orders have taken from it.
type liquidity struct {
	tape *tape.Tape
	// event is the row of that book.
	event, dayBegin int
	taken           []takenLevel
}

type takenLevel struct {
	side  int
	price int32
	// depth is the level's place in the book when it was first taken from.
	depth int32
	// shown is its size in the book, of which lots are ours.
	shown, lots int64
}

// moveTo moves on to a tradable event. A fall in a level lowers what we took there by as much, a rise leaves it alone,
// and leaving view clears it.
func (l *liquidity) moveTo(event int) {
	if len(l.taken) > 0 {
		l.lowerTaken(event)
	}
	l.event = event
}

func (l *liquidity) lowerTaken(event int) {
	kept, books := 0, l.tape.Books[:event+1]
	for k := range l.taken {
		t := &l.taken[k]
		if books[event].Shown(t.side, t.price, l.tape.Depth) <= t.shown-t.lots {
			continue // the falls add up to at least the net fall
		}
		for at := l.event + 1; t.lots > 0; at++ {
			// Most events leave the level as it was, and where it was.
			if at += tape.RunOf(books[at:], t.side, int(t.depth), tape.Level{Price: t.price, Size: uint32(t.shown)}); at > event {
				l.taken[kept], kept = *t, kept+1
				break
			} else if l.tape.Tradable(at) {
				shown := max(0, books[at].Shown(t.side, t.price, l.tape.Depth))
				t.lots, t.shown = t.lots-max(0, t.shown-shown), shown
			}
		}
	}
	l.taken = l.taken[:kept]
}

// availableAt is tape.Unknown for a price out of view.
func (l *liquidity) availableAt(side int, price int32) int64 {
	shown := l.tape.Books[l.event].Shown(side, price, l.tape.Depth)
	if shown == tape.Unknown || len(l.taken) == 0 && l.tape.Used[l.tape.UsedAt[l.event]].Size == 0 {
		return shown
	}
	return l.available(side, price, shown)
}

// available is max(0, shown - used - taken). A book of an earlier day has nothing used.
func (l *liquidity) available(side int, price int32, shown int64) int64 {
	if l.event >= l.dayBegin {
		shown -= l.tape.UsedLots(l.event, price)
	}
	if at := l.find(side, price); at >= 0 {
		shown -= l.taken[at].lots
	}
	return max(0, shown)
}

func (l *liquidity) take(side, depth int, level tape.Level, lots int64) {
	if at := l.find(side, level.Price); at >= 0 {
		l.taken[at].lots += lots
	} else {
		l.taken = append(l.taken, takenLevel{side, level.Price, int32(depth), int64(level.Size), lots})
	}
}

func (l *liquidity) find(side int, price int32) int {
	return slices.IndexFunc(l.taken, func(t takenLevel) bool { return t.side == side && t.price == price })
}
