package engine

import (
	"math"
	"slices"

	"fxt/core/market"
)

// Funding is what a position pays at each settlement. That comes before all else of its exchange time.
type Funding struct {
	// Times rise.
	Times []int64
	// PerLot is what a long pays, in money units.
	PerLot []float64
}

// SetFunding values settlements, whose times rise, at the mark before each. It drops those that no position can meet.
func (j *Job) SetFunding(settlements []market.Funding) {
	t, days := j.Tape(), j.Plan.Days
	j.Funding = Funding{}
	for _, s := range settlements {
		next, _ := slices.BinarySearch(t.Exchange, s.Time)
		if next == 0 || next == t.Len() {
			continue
		}
		for int(days[0].End) < next {
			days = days[1:]
		}
		notional := j.Plan.FaceValue
		if notional == 0 {
			notional = math.Abs(float64(t.TwiceMark(t.LastPriced(int(days[0].Begin), next-1)))) / 2 * float64(j.Plan.TickValue)
		}
		j.Funding.Times, j.Funding.PerLot = append(j.Funding.Times, s.Time), append(j.Funding.PerLot, notional*s.Rate)
	}
}
