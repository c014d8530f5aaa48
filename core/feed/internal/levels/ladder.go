package levels

import (
	"cmp"
	"slices"

	"fxt/core/market"
)

// The sides of a level or a trade. A buyer is on the bid's side.
const (
	Bid = iota
	Ask
	UnknownSide
)

// Level is a price and the amount at it, in the source's own units. One without an amount is absent.
type Level struct {
	Price  int64
	Amount float64
}

// Top is the best levels of both sides.
type Top [2][market.MaxDepth]Level

func (t *Top) amountAt(side int, price int64) float64 {
	for _, l := range t[side] {
		if l.Price == price {
			return l.Amount
		}
	}
	return 0
}

// Worst returns a price that is beyond every level of a side.
func Worst(side int) int64 { return [2]int64{-market.NoPrice, market.NoPrice}[side] }

// rank is positive if price a is better than b on a side.
func rank(side int, a, b int64) int { return (1 - 2*side) * cmp.Compare(a, b) }

// timedLevel is a level, and the time of its last change.
type timedLevel struct {
	Level
	changed int64
}

// Action is what a Change does.
type Action uint8

const (
	// Set gives a level its amount; 0 removes it.
	Set Action = iota
	// SetInSnapshot is Set for rows that come best first and by the thousand.
	SetInSnapshot
	// ClearTo removes the levels from the best to the price.
	ClearTo
)

// Change is a row of the depth.
type Change struct {
	Level
	Side   uint8
	Action Action
}

// ladder is every level of one side, the best last, where changes are cheapest.
type ladder struct {
	levels []timedLevel
	// unsorted holds the rows of a snapshot.
	unsorted []timedLevel
}

// find returns the place of the first level that is no worse than a price.
func find(levels []timedLevel, side int, price int64) (at int, found bool) {
	return slices.BinarySearchFunc(levels, price, func(l timedLevel, p int64) int { return rank(side, l.Price, p) })
}

func (l *ladder) set(side int, changed timedLevel) {
	switch at, found := find(l.levels, side, changed.Price); {
	case found && changed.Amount == 0:
		l.levels = slices.Delete(l.levels, at, at+1)
	case found:
		l.levels[at] = changed
	case changed.Amount != 0:
		l.levels = slices.Insert(l.levels, at, changed)
	}
}

// sort applies the unsorted rows, worst price first, so that each is appended.
func (l *ladder) sort(side int) {
	if len(l.unsorted) == 0 {
		return
	}
	slices.SortStableFunc(l.unsorted, func(a, b timedLevel) int { return rank(side, a.Price, b.Price) })
	for _, changed := range l.unsorted {
		l.set(side, changed)
	}
	l.unsorted = l.unsorted[:0]
}

// fill puts the best of some levels into the places that a side has left, and returns the rest of those.
func fill(places []Level, levels []timedLevel) []Level {
	for at := len(levels) - 1; at >= 0 && len(places) > 0; at-- {
		if levels[at].Amount != 0 {
			places[0], places = levels[at].Level, places[1:]
		}
	}
	return places
}

// depth is both sides' levels.
type depth [2]ladder

func (d *depth) apply(c Change, now int64) {
	l, side := &d[c.Side], int(c.Side)
	if c.Action == SetInSnapshot {
		l.unsorted = append(l.unsorted, timedLevel{c.Level, now})
		return
	}
	if l.sort(side); c.Action == Set {
		l.set(side, timedLevel{c.Level, now})
		return
	}
	at, _ := find(l.levels, side, c.Price)
	l.levels = l.levels[:at]
}

// settle ends a run of changes. It removes each level that a newer one of the
// other side has reached, as its delete was missed, and returns how many.
func (d *depth) settle() (removed int64) {
	bids, asks := &d[Bid], &d[Ask]
	bids.sort(Bid)
	asks.sort(Ask)
	for ; len(bids.levels) > 0 && len(asks.levels) > 0; removed++ {
		switch b, a := bids.levels[len(bids.levels)-1], asks.levels[len(asks.levels)-1]; {
		case b.Price < a.Price || b.changed == a.changed:
			return removed
		case b.changed < a.changed:
			bids.levels = bids.levels[:len(bids.levels)-1]
		default:
			asks.levels = asks.levels[:len(asks.levels)-1]
		}
	}
	return removed
}

func (d *depth) top() *Top {
	top := &Top{}
	for side := range top {
		fill(top[side][:], d[side].levels)
	}
	return top
}
