package strategy

import (
	"slices"

	"fxt/core/policy/program"
)

// lostState returns, for each of several instruments, a number in self that stays NaN through any day that starts
// without that one's book, or "".
func (c *compiler) lostState(s *program.Strategy) (names []string) {
	if len(c.named) < 2 || c.Host != 0 {
		return nil
	}
	const booksPresent = -1
	after := func(d *program.Decision, lost []bool, absent int) []bool {
		if d == nil {
			return lost
		}
		isNaN := program.CertainlyNaN(func(v program.Variable) bool {
			return v.Kind == program.VarState && lost[v.Index] || isOfBook(v) && int(v.Instrument) == absent
		})
		next := make([]bool, len(lost))
		for slot, x := range d.State {
			next[slot] = isNaN(x)
		}
		return next
	}
	names = make([]string, len(c.named))
	for k := range names {
		lost := make([]bool, len(c.slots))
		for _, d := range []*program.Decision{s.Start, s.Day, s.Decide} {
			lost = after(d, lost, k)
		}
		for recovers := true; recovers; {
			recovers = false
			event, fill := after(s.Decide, lost, booksPresent), after(s.Fill, lost, booksPresent)
			for slot := range lost {
				if lost[slot] && (!event[slot] || !fill[slot]) {
					lost[slot], recovers = false, true
				}
			}
		}
		if slot := slices.Index(lost, true); slot >= 0 {
			names[k] = c.slots[slot]
		}
	}
	return names
}

func isOfBook(v program.Variable) bool {
	if v.Kind == program.VarPast {
		_, v = program.PastOf(v.Index)
	}
	book := []program.Kind{program.VarBid, program.VarAsk, program.VarLevelPrice, program.VarLevelSize}
	return slices.Contains(book, v.Kind)
}
