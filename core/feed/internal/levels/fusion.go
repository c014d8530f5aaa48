package levels

import (
	"math"
	"slices"
)

// fusion is a depth with the quotes that are newer than it, by the exchange's
// time. A quote is the newer at equal times, as every change of the touch has one.
type fusion struct {
	depth depth
	// quoted are the levels that those quotes showed and no later one has passed, the best and newest last.
	quoted [2][]timedLevel
	// newest is the latest exchange time of either.
	newest int64
}

func (f *fusion) addDepth(e *Event) {
	for _, c := range e.changes {
		f.depth.apply(c, e.LocalTime)
	}
	f.depth.settle()
	f.newest = max(f.newest, e.Time)
	for side, quoted := range f.quoted {
		older := 0
		for older < len(quoted) && quoted[older].changed <= e.Time {
			older++
		}
		if older == len(quoted) && older > 0 && quoted[older-1].changed == e.Time {
			older--
		}
		f.quoted[side] = slices.Delete(quoted, 0, older)
	}
	if e.earlyQuote != nil {
		f.addQuote(e.earlyQuote)
	}
}

func (f *fusion) addQuote(e *Event) {
	if e.Time < f.newest {
		return
	}
	f.newest = e.Time
	for side, quoted := range f.quoted {
		best, other := e.book[side][0], e.book[1-side][0]
		if best == unquoted && other.Amount == 0 {
			continue
		}
		if best == unquoted { // nothing is left where the other side now is
			best = Level{Price: other.Price}
		}
		passed, _ := find(quoted, side, best.Price)
		f.quoted[side] = append(quoted[:passed], timedLevel{best, e.Time})
	}
}

// unquoted is the side of which a quote says nothing.
var unquoted = Level{Price: math.MinInt64}

// top has the quoted levels, and then those of the depth that no quote has reached.
func (f *fusion) top() *Top {
	top := &Top{}
	for side, quoted := range f.quoted {
		beyond := f.depth[side].levels
		if len(quoted) > 0 {
			reached, _ := find(beyond, side, quoted[0].Price)
			beyond = beyond[:reached]
		}
		fill(fill(top[side][:], quoted), beyond)
	}
	return top
}
