package sim

import (
	"math"
	"math/bits"

	"fxt/core/policy/program"
	"fxt/core/sim/engine"
)

const (
	// averageSpan is the number of trips that a horizon's averages remember.
	averageSpan = 32
	leastWeight = 0.05
)

// record is a horizon's running averages over the trips credited to it.
type record struct {
	trips                   int64
	win, gain, loss, square float64
}

// sizer keeps each horizon's Kelly fraction, by which a program converts alphas to lots.
type sizer struct {
	row      *engine.Row
	horizons int
	records  [program.MaxHorizons]record
	// scales holds each horizon's kelly × cap.
	scales  [program.MaxHorizons]float64
	weights [program.MaxHorizons]float64
}

func newSizer(row *engine.Row, horizons int) *sizer {
	s := &sizer{row: row, horizons: horizons}
	for h := range horizons {
		s.resize(h)
	}
	return s
}

// learn credits a round trip to the horizons whose bits its tag has.
func (s *sizer) learn(trip closedTrip) {
	y := trip.points
	won, gained, lost, square := truth(y > 0), max(y, 0), max(-y, 0), float64(y*y)
	for credit := trip.tag; credit != 0; credit &= credit - 1 {
		h := bits.TrailingZeros8(credit)
		r := &s.records[h]
		r.trips++
		r.win += r.step(won - r.win)
		r.gain += r.step(gained - r.gain)
		r.loss += r.step(lost - r.loss)
		r.square += r.step(square - r.square)
		s.resize(h)
	}
}

// step is a distance over min(trips, averageSpan). A constant power of two needs no division.
func (r *record) step(distance float64) float64 {
	if r.trips < averageSpan {
		return distance / float64(r.trips)
	}
	return float64(distance / averageSpan)
}

// resize applies, after the warm-up:
//
//	kelly  = max(0, win × (1 - loss / gain))
//	cap    = min(max_lots, target_annual_vol_units / (sd × √annualisation_factor))
//	weight = max(0.05, mean / sd)
func (s *sizer) resize(h int) {
	r := &s.records[h]
	kelly, limit, weight := s.row.KellyPrior, s.row.MaxLots, leastWeight
	if r.trips >= s.row.KellyWarmup {
		kelly = 0
		if r.gain > r.loss { // otherwise the scale is 0 and the weight the least, whatever the deviation
			kelly = r.win * (1 - r.loss/r.gain)
			mean := r.gain - r.loss
			if variance := r.square - float64(mean*mean); variance > 0 {
				sd := math.Sqrt(variance)
				limit = min(limit, s.row.VolTarget/(sd*s.row.RootAnnualisation))
				weight = max(weight, mean/sd)
			}
		}
	}
	s.scales[h], s.weights[h] = kelly*limit, weight
}

func (s *sizer) meanWeight() float64 { return meanOr(s.weights[:s.horizons], leastWeight) }
func (s *sizer) meanScale() float64  { return meanOr(s.scales[:s.horizons], 0) }

func meanOr(values []float64, ifEmpty float64) float64 {
	if len(values) == 0 {
		return ifEmpty
	}
	sum := 0.0
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// count is 1 or 0, without a branch.
func count(holds bool) (n int64) {
	if holds {
		n = 1
	}
	return n
}
