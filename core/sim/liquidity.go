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
	lots  int64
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
	kept := l.taken[:0]
	for _, t := range l.taken {
		before := l.shown(t.side, t.price)
		if l.tape.Books[event].Shown(t.side, t.price, l.tape.Depth) <= before-t.lots {
			continue // the falls add up to at least the net fall
		}
		for at := l.event + 1; at <= event; at++ {
			// Most events leave the level as it was, and where it was.
			unchanged := l.tape.Books[at][t.side][t.depth] == tape.Level{Price: t.price, Size: uint32(before)}
			if !unchanged && l.tape.Tradable(at) {
				shown := max(0, l.tape.Books[at].Shown(t.side, t.price, l.tape.Depth))
				if t.lots, before = t.lots-max(0, before-shown), shown; t.lots <= 0 {
					break
				}
			}
		}
		if t.lots > 0 {
			kept = append(kept, t)
		}
	}
	l.taken = kept
}

func (l *liquidity) shown(side int, price int32) int64 {
	return l.tape.Books[l.event].Shown(side, price, l.tape.Depth)
}

// availableAt is tape.Unknown for a price out of view.
func (l *liquidity) availableAt(side int, price int32) int64 {
	shown := l.shown(side, price)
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

func (l *liquidity) take(side, depth int, price int32, lots int64) {
	if at := l.find(side, price); at >= 0 {
		l.taken[at].lots += lots
	} else {
		l.taken = append(l.taken, takenLevel{side, price, int32(depth), lots})
	}
}

func (l *liquidity) find(side int, price int32) int {
	return slices.IndexFunc(l.taken, func(t takenLevel) bool { return t.side == side && t.price == price })
}
