package screen

import (
	"math"

	"fxt/internal/engine"
	"fxt/internal/tape"
)

const imbalanceHorizons = len(engine.ImbalanceLevels)

var nan = float32(math.NaN())

// writeImbalance fills a block's planes with the built-in signal of its count events.
func writeImbalance(planes []tile, t *tape.Tape, begin, count int) {
	if vectors && count == Lanes {
		imbalanceInVectors((*[Lanes]tape.Book)(t.Books[begin:]), (*[imbalanceHorizons]tile)(planes))
		return
	}
	var alphas [Lanes * imbalanceHorizons]float32
	engine.WriteImbalance(alphas[:count*imbalanceHorizons], t, begin)
	transpose(planes, alphas[:count*imbalanceHorizons])
}

// transpose turns up to a block's alphas, [events][horizons], into a plane for each horizon.
func transpose(planes []tile, alphas []float32) {
	step := len(planes)
	if step == 1 {
		copy(planes[0][:], alphas)
		return
	}
	lane := 0
	for ; len(alphas) >= 4*step; lane, alphas = lane+4, alphas[4*step:] {
		a, b, c, d := alphas[:step], alphas[step:][:step], alphas[2*step:][:step], alphas[3*step:][:step]
		for h := range planes {
			four := planes[h][lane&(Lanes-4):][:4]
			four[0], four[1], four[2], four[3] = a[h], b[h], c[h], d[h]
		}
	}
	for at, alpha := range alphas {
		planes[at%step][lane+at/step] = alpha
	}
}

// settle puts a half for NaN, and NaN where nothing is tradable. It returns the extremes
// of the tradable events, which are NaN if there are none.
func settle(plane *tile, tradable uint32) (lowest, highest float32) {
	if vectors && tradable == math.MaxUint32 {
		if lowest, highest = extremesInVectors(plane); math.Float32bits(highest) <= math.Float32bits(1) {
			return lowest, highest
		}
	}
	// Alphas are not negative, so their bits are in their order, and integers compare without branches.
	low, high := uint32(math.MaxUint32), uint32(0)
	for lane, alpha := range plane {
		if tradable>>lane&1 == 0 {
			plane[lane] = nan
			continue
		} else if math.IsNaN(float64(alpha)) {
			plane[lane] = 0.5
		}
		bits := math.Float32bits(plane[lane]) &^ (1 << 31)
		low, high = min(low, bits), max(high, bits)
	}
	return math.Float32frombits(low), math.Float32frombits(max(low, high))
}
