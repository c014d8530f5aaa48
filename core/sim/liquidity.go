package sim

import (
	"slices"

	"fxt/internal/tape"
)

// liquidity is the last tradable book, less the lots that the data's trades
// and our own orders have taken from it.
type liquidity struct {
	tape *tape.Tape
	// event is the row of that book, which may be an earlier day's.
	event, dayBegin int
	taken           []takenLevel
}

type takenLevel struct {
	side  int
	price int32
	lots  int64
}

func (l *liquidity) openDay(first int) { l.dayBegin, l.taken = first, l.taken[:0] }

// advance moves to a tradable event. A fall in a level lowers what we took
// there by as much, a rise leaves it alone, and leaving view clears it.
func (l *liquidity) advance(event int) {
	kept := l.taken[:0]
	for _, t := range l.taken {
		if t.lots -= l.fall(t, event); t.lots > 0 {
			kept = append(kept, t)
		}
	}
	l.taken, l.event = kept, event
}

// fall is how much less a level shows at a later event.
func (l *liquidity) fall(t takenLevel, event int) int64 {
	return max(0, l.shown(t.side, t.price)-max(0, l.tape.Books[event].Shown(t.side, t.price, l.tape.Depth)))
}

// levels returns a side's displayed levels, best first.
func (l *liquidity) levels(side int) []tape.Level {
	levels := l.tape.Books[l.event][side][:]
	if absent := slices.IndexFunc(levels, func(level tape.Level) bool { return level.Size == 0 }); absent >= 0 {
		return levels[:absent]
	}
	return levels
}

func (l *liquidity) shown(side int, price int32) int64 {
	return l.tape.Books[l.event].Shown(side, price, l.tape.Depth)
}

func (l *liquidity) used(price int32) int64 {
	if l.event < l.dayBegin {
		return 0
	}
	return l.tape.UsedLots(l.event, price)
}

// available is max(0, shown - used - taken).
func (l *liquidity) available(side int, price int32) int64 {
	return l.availableOf(side, price, l.shown(side, price))
}

func (l *liquidity) availableOf(side int, price int32, shown int64) int64 {
	lots := shown - l.used(price)
	if t := l.find(side, price); t != nil {
		lots -= t.lots
	}
	return max(0, lots)
}

func (l *liquidity) take(side int, price int32, lots int64) {
	if t := l.find(side, price); t != nil {
		t.lots += lots
	} else {
		l.taken = append(l.taken, takenLevel{side, price, lots})
	}
}

func (l *liquidity) find(side int, price int32) *takenLevel {
	for k := range l.taken {
		if t := &l.taken[k]; t.side == side && t.price == price {
			return t
		}
	}
	return nil
}
