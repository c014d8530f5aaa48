package lower

import (
	"math"
	"slices"

	"fxt/core/policy/program"
)

// choice is between two values, as in where(stop, 0, intent[1]).
type choice struct {
	condition     node
	chosen, other entry
}

// branch is one of the values that a target chooses from. It is linear, or else held.
type branch struct {
	isChosen, held node
	linear         *linear
}

// mostBranches bounds what a row has to hold for its filter.
const mostBranches = 4

// branchesOf returns nil unless a filter can test a value, which is chosen on a condition.
func branchesOf(e entry, isChosen node) []branch {
	switch {
	case e.linear != nil:
		return []branch{{isChosen: isChosen, linear: e.linear}}
	case e.value.IsHeld():
		return []branch{{isChosen: isChosen, held: e.value}}
	case e.choice == nil || e.choice.condition.ReadsAlphas(): // a filter would work out such a condition in float32
		return nil
	}
	c := e.choice
	some, others := branchesOf(c.chosen, isChosen.And(c.condition)), branchesOf(c.other, isChosen.And(c.condition.Not()))
	if some == nil || others == nil || len(some)+len(others) > mostBranches {
		return nil
	}
	return append(some, others...)
}

// anyMayLeave is mayLeave for the chosen branch. It is nil if none is linear, as the exact test is then as quick.
func (l *lowering) anyMayLeave(branches []branch, lowest, highest node) node {
	if !slices.ContainsFunc(branches, func(b branch) bool { return b.linear != nil }) {
		return nil
	}
	leaves := l.Truth(false)
	for _, b := range branches {
		if b.linear != nil {
			leaves = leaves.Or(b.isChosen.And(l.mayLeave(b.linear, lowest, highest)))
			continue
		}
		slack := b.held.Abs().Add(l.lots(program.VarMaxLots)).Mul(l.Number(margin))
		leaves = leaves.Or(b.isChosen.And(lowest.Add(slack).Less(b.held).And(b.held.Less(highest.Sub(slack))).Not()))
	}
	return leaves
}

// idleRange returns the values that ask for no order on a side, with signs that make it a bid.
func (l *lowering) idleRange(position node) (lowest, highest node) {
	reach, inf := l.lots(program.VarRebalanceBand).Max(l.Number(0.5)), l.Number(math.Inf(1))
	return inf.Neg(), l.lots(program.VarMaxLots).Sub(position).Less(reach).Select(inf, position.Add(reach))
}

// mayTake is a filter for a value that is reached by market orders, or nil.
func (l *lowering) mayTake(target entry) node {
	_, highest := l.idleRange(l.position())
	_, lowest := l.idleRange(l.position().Neg())
	return l.anyMayLeave(branchesOf(target, l.Truth(true)), lowest.Neg(), highest)
}

// mayRequote is a filter for a value that is reached by an order at the touch, or nil.
func (l *lowering) mayRequote(target entry) node {
	branches := branchesOf(target, l.Truth(true))
	if slices.ContainsFunc(branches, func(b branch) bool { return b.linear != nil && b.linear.conflicts }) {
		return nil
	}
	half, inf, limit := l.Number(0.5), l.Number(math.Inf(1)), l.lots(program.VarMaxLots)
	moved := l.Truth(false)
	var lowest, highest [2]node
	for side, position := range [2]node{l.position(), l.position().Neg()} {
		lots, isFree := l.Load(program.VarWorkingLots, side), l.flag(program.VarInFlight, side).Not()
		stands, reached := isFree.And(l.Number(0).Less(lots)), position.Add(lots)
		idleFrom, idleTo := l.idleRange(position)
		from := reached.Sub(half).Max(idleTo)
		lowest[side] = stands.Select(limit.Less(from).Select(inf, from), idleFrom)
		highest[side] = stands.Select(reached.Less(limit).Select(reached.Add(half), inf), isFree.Select(idleTo, inf))
		moved = moved.Or(stands.And(l.best(side).Equal(l.Load(program.VarWorkingPrice, side)).Not()))
	}
	if leaves := l.anyMayLeave(branches, lowest[0].Max(highest[1].Neg()), highest[0].Min(lowest[1].Neg())); leaves != nil {
		return moved.Or(leaves)
	}
	return nil
}
