package lower

import (
	"math"

	"fxt/core/market/tape"
	"fxt/core/policy/program"
)

const (
	// QuotesPerLimit is how many times its size a Quote may hold if it is given no limit.
	QuotesPerLimit = 5
	// NoLimit is the greatest max_lots.
	NoLimit = 1_000_000_000
	// onTick is how near a whole tick a price counts as on it, since 0.29 / 0.01 is not 29.
	onTick          = 1e-6
	longestCooldown = 365 * 24 * 3600e9
)

// limit is max_lots. Its default serves only the policies that size by intents.
func (l *lowering) limit(otherwise node) node {
	if l.readsIntent {
		return l.lots(program.VarMaxLots)
	}
	return l.flag(program.VarMaxLotsGiven, 0).Select(l.lots(program.VarMaxLots), otherwise)
}

// tags has a bit for each horizon that is credited with a round trip that opens on a side.
func (l *lowering) tags(v votes) (tags [2]node) {
	for side := range tags {
		tags[side] = l.Number(0)
		for h, voted := range v[side] {
			if voted != l.Truth(false) {
				tags[side] = tags[side].Add(voted.Select(l.LoadWithin(program.VarVote, h, 1, 255), l.Number(0)))
			}
		}
	}
	return tags
}

// lotsToTarget is the signed distance to the target: the value, clipped and rounded, if it is at least the band away
// from the position.
func (l *lowering) lotsToTarget(value node) node {
	zero, position, limit := l.Number(0), l.position(), l.limit(l.Number(NoLimit))
	return value.IsNumber().Select(value, zero).Rising(func(value node) node {
		value = value.Min(limit).Max(limit.Neg())
		return value.Sub(position).Abs().Less(l.lots(program.VarRebalanceBand)).Select(zero, l.round(value).Sub(position))
	})
}

// take is market execution.
func (l *lowering) take(target entry) program.Decision {
	return program.Decision{
		Take: l.lotsToTarget(target.value), Tags: l.tags(target.votes), Filter: l.mayTake(target),
	}
}

// followTouch is passive execution: one order at the touch for the difference.
func (l *lowering) followTouch(target entry) program.Decision {
	zero, lots := l.Number(0), l.lotsToTarget(target.value)
	quotes := [program.Groups][]program.Quote{
		{{Price: l.best(tape.Bid), Lots: lots.Max(zero)}}, {{Price: l.best(tape.Ask), Lots: lots.Neg().Max(zero)}},
	}
	return program.Decision{Take: zero, Quotes: quotes, Tags: l.tags(target.votes), Filter: l.mayRequote(target)}
}

// signedFor makes a side's better prices the greater.
func signedFor(side int, x node) node {
	if side == tape.Ask {
		return x.Neg()
	}
	return x
}

// wholeTicks rounds down a price that is signed for its side, and says whether an order can have it.
func (l *lowering) wholeTicks(signed, most node) (ticks, isPossible node) {
	ticks = most.Min(signed.Add(l.Number(onTick)).Apply(program.OpFloor))
	return ticks, l.Number(-math.MaxInt32).LessEqual(ticks)
}

// postOnly rounds a price away from the market, and stops it a tick short of crossing.
func (l *lowering) postOnly(side int, ticks node) (price, isPossible node) {
	price, isPossible = l.wholeTicks(signedFor(side, ticks), signedFor(side, l.best(1-side)).Sub(l.Number(1)))
	return signedFor(side, price), isPossible
}

// quote reads the bid, the ask, their sizes, the stop and the cooldown. A size rounds down, and leaves no fill able to
// pass the limit.
func (l *lowering) quote(operands []entry) program.Decision {
	zero, stops := l.Number(0), operands[4].value.IsTrue()
	sizes := [2]node{operands[2].value.Apply(program.OpFloor), operands[3].value.Apply(program.OpFloor)}
	limit := l.limit(sizes[0].Max(sizes[1].Max(zero)).Mul(l.Number(QuotesPerLimit)).Min(l.Number(NoLimit)))
	d := program.Decision{Take: zero, Tags: l.tags(l.joined(zero, operands...).votes)}
	stopped := l.Truth(false)
	if stops != l.Truth(false) {
		stopped = l.stop(&d, stops, operands[5].value, limit)
	}
	for side, size := range sizes {
		lots := limit.Sub(signedFor(side, l.position())).Min(size)
		price, isPossible := l.postOnly(side, operands[side].value)
		wanted := l.Number(1).LessEqual(lots).And(isPossible).And(stopped.Or(stops).Not())
		d.Quotes[side] = []program.Quote{{Price: price, Lots: wanted.Select(lots, zero)}}
	}
	return d
}

// stop closes the position at market, and returns whether a stop is at work or cooling down. The market order waits
// only while the quote on its side could still fill and take the two past the limit.
func (l *lowering) stop(d *program.Decision, stops, cooldown, limit node) (stopped node) {
	zero, idleSince := l.Number(0), l.Load(program.VarIdleSince, 0)
	wait := l.Load(program.VarState, 1)
	lasts := l.Load(program.VarState, 0).IsTrue().And(wait.LessEqual(l.clock().Sub(idleSince)).Not())
	starts := lasts.Not().And(stops).And(idleSince.Equal(l.Number(math.Inf(1))))
	stopped = lasts.Or(starts)
	cooldown = cooldown.Max(zero).Min(l.Number(longestCooldown)).Apply(program.OpTrunc)
	d.State = []node{stopped.AsNumber(), starts.Select(cooldown, wait)}

	blocks := func(side int) node {
		return l.flag(program.VarPlacing, side).Or(limit.Less(l.Load(program.VarWorkingLots, side)))
	}
	long := zero.Less(l.position())
	blocked := long.And(blocks(tape.Ask)).Or(long.Not().And(blocks(tape.Bid)))
	d.Take = stopped.And(blocked.Not()).Select(l.position().Neg(), zero)
	for side, tag := range d.Tags {
		d.Tags[side] = stopped.Select(zero, tag)
	}
	return stopped
}
