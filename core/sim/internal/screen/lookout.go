package screen

import (
	"math"
	"math/bits"

	"fxt/internal/engine"
	"fxt/internal/vm"
)

const (
	// margin, times the largest value, is well above the few dozen roundings of 2^-24 in a sum.
	margin = 1e-5
	// An intent that opposes the position may bring a conflict, so it is given a
	// share that takes even the least size beyond the limits.
	conflictShare, leastLots = 1e25, 1e-7
)

// Lookout tests in floats whether a linear policy may send an order. Its gates
// are exact, and a margin covers the rounding of the rest.
type Lookout struct {
	// The assembly reads these.
	longGate, shortGate, minLots, maxLots float32
	// The policy holds its position while its value is strictly between these.
	lowest, highest float32
	horizons        int
	sights          [vm.MaxHorizons]sight

	form   vm.Linear
	shares [vm.MaxHorizons]float32
	// reach is the band, less the margin.
	reach float32
	// The least alpha above a half, and the greatest below it, that pass the threshold [0] and the exit threshold [1].
	longFrom, shortFrom [2]float32
	maxPosition         int64
	// acts is the answer for the block last tested, which is usually asked about again.
	seen *tile
	acts uint32
	// A busy policy comes back to the same few positions within a run of blocks.
	position int64
	verdicts [4]verdict
}

type verdict struct {
	extremes *tile
	position int64
	suspects uint32
}

type sight struct{ scale, longShare, shortShare float32 }

// NewLookout returns a lookout that has yet to be weighed and aimed.
func NewLookout(form vm.Linear, row *engine.Row, horizons int) *Lookout {
	shares := form.Pool
	for _, share := range form.Fixed {
		shares += share
	}
	return &Lookout{
		form: form, horizons: horizons,
		reach:   float32(max(row.RebalanceBand, 0.5)) - float32(row.MaxLots)*max(1, shares)*margin,
		minLots: max(leastLots, float32(min(row.MinLots, row.MaxLots))),
		maxLots: float32(row.MaxLots), maxPosition: int64(row.MaxLots),
		longFrom:  [2]float32{nearestPassing(row.Threshold, 2), nearestPassing(row.ExitThreshold, 2)},
		shortFrom: [2]float32{nearestPassing(row.Threshold, -1), nearestPassing(row.ExitThreshold, -1)},
	}
}

// nearestPassing halves its way from a half toward an alpha beyond the range, which always passes.
func nearestPassing(gate float64, passes float32) float32 {
	for fails := float32(0.5); ; {
		switch middle := (fails + passes) / 2; {
		case middle == fails || middle == passes:
			return passes
		case math.Abs(float64(2*float64(middle))-1) > gate:
			passes = middle
		default:
			fails = middle
		}
	}
}

// Weigh takes in each horizon's new scale and weight. A new outline needs it too. Aim must follow.
func (l *Lookout) Weigh(scales *[vm.MaxHorizons]float64, weights *[vm.MeanWeight + 1]float64) {
	clear(l.verdicts[:])
	pooled := float32(0)
	for h := range l.horizons {
		pooled += l.form.Pooled[h] * float32(weights[h])
	}
	for h := range l.horizons {
		l.shares[h] = l.form.Fixed[h]
		if l.form.Pool != 0 {
			l.shares[h] += l.form.Pool * (l.form.Pooled[h] * float32(weights[h]) / pooled)
		}
		l.sights[h] = sight{float32(scales[h]), l.shares[h], l.shares[h]}
	}
}

// Aim takes in a new position.
func (l *Lookout) Aim(position int64) {
	long, short := Bit(position > 0), Bit(position < 0)
	l.seen, l.position, l.longGate, l.shortGate = nil, position, l.longFrom[long], l.shortFrom[short]
	l.lowest, l.highest = float32(position)-l.reach, float32(position)+l.reach
	switch position {
	case -l.maxPosition:
		l.lowest = float32(math.Inf(-1))
	case l.maxPosition:
		l.highest = float32(math.Inf(1))
	}
	for h := 0; l.form.Conflicts != 0 && h < l.horizons; h++ {
		if shares := [2]float32{l.shares[h], conflictShare}; shares[0] > 0 {
			l.sights[h].longShare, l.sights[h].shortShare = shares[short], shares[long]
		}
	}
}

// Gates returns the least alpha that has a horizon go long, and the greatest that has it go short.
func (l *Lookout) Gates() (long, short float32) { return l.longGate, l.shortGate }

// Next returns the first of the events [from, end) at which the policy may act, or
// else the end. The value never falls as an alpha rises, so a block's lowest and
// highest alphas can vouch for all its events.
func (l *Lookout) Next(o *Outline, from, end int) int {
	if from >= end {
		return end
	}
	first, last := uint(from-o.First), uint(end-1-o.First)/Lanes
	if acts := l.actsIn(o, first/Lanes) >> (first % Lanes); acts != 0 {
		return min(end, from+bits.TrailingZeros32(acts))
	}
	for next := first/Lanes + 1; next <= last; next = next | (Lanes - 1) + 1 {
		for suspects := l.suspectsIn(o, next/Lanes) >> (next % Lanes); suspects != 0; suspects &= suspects - 1 {
			block := next + uint(bits.TrailingZeros32(suspects))
			if block > last {
				return end
			} else if acts := l.actsIn(o, block); acts != 0 {
				return min(end, o.First+int(block)*Lanes+bits.TrailingZeros32(acts))
			}
		}
	}
	return end
}

// suspectsIn returns the blocks of a run whose extremes cannot vouch for them.
func (l *Lookout) suspectsIn(o *Outline, run uint) uint32 {
	extremes, known := o.extremes[int(run)*2*l.horizons:], &l.verdicts[uint64(l.position)%uint64(len(l.verdicts))]
	if known.extremes != &extremes[0] || known.position != l.position {
		low, _ := beyond(l, &extremes[0])
		_, high := beyond(l, &extremes[l.horizons])
		*known = verdict{&extremes[0], l.position, low | high}
	}
	return known.suspects
}

func (l *Lookout) actsIn(o *Outline, block uint) uint32 {
	if planes := &o.planes[int(block)*l.horizons]; planes != l.seen {
		low, high := beyond(l, planes)
		l.seen, l.acts = planes, low|high
	}
	return l.acts
}
