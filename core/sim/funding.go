package sim

import (
	"math"

	"fxt/core/sim/engine"
)

// awaitFunding finds the first settlement after a time, and returns its place.
func (l *ledger) awaitFunding(after int64) int {
	times := l.funding.Times
	next := searchAfter(times, after, 0, len(times))
	if l.fundedUntil = never; next < len(times) {
		l.fundedUntil = times[next] - 1
	}
	return next
}

// settle pays the funding that is due by an exchange time. Only fills change the position, so it is enough to do that
// before each fill and each event.
func (l *ledger) settle(now int64) {
	for l.fundedUntil < now {
		amount := math.Round(float64(l.Position) * l.funding.PerLot[l.awaitFunding(l.fundedUntil+1)-1])
		if !(math.Abs(amount)+math.Abs(float64(l.outcome.Funding)) < engine.MaxMoney) {
			l.outcome.Status, amount = engine.MoneyOverflow, 0
		}
		paid := int64(amount)
		l.outcome.Funding += paid
		l.fees += paid
		l.Base -= 2 * paid
		l.settlements++
		l.checkRange()
		l.log.funded(paid)
	}
}

// entries counts what has changed the account on this day.
func (l *ledger) entries() int64 { return l.outcome.Fills + l.settlements }
