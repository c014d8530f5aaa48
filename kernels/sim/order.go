package sim

import (
	"math"
	"math/bits"
	"slices"

	"fxt/core/sim/engine"
)

// sortKey packs rounded settings, the one that most parts two rows' actions first. The slowest rows start first: those
// of low thresholds, and of proportional queues.
func (l *linked) sortKey(b *build, row *engine.Row, params []float64, axes []axis) (key uint64) {
	threshold := uint64(row.Threshold * math.MaxUint16)
	kind := uint64(bits.Len64(uint64(row.Interval)))<<2 | uint64(row.QueueModel^engine.Proportional)
	if b.searches {
		kind = threshold >> 10
	}
	if !b.script {
		key = uint64(l.policies[row.Policy].Starts[0])
	}
	key = key<<40 | kind<<32
	if b.program != nil && b.program.Declares && !b.searches {
		return key | uint64(zOrder(axes, row, params))
	}
	return key | uint64(math.Float32bits(float32(row.Latency))>>15)<<16 | threshold
}

// axis is a parameter that differs between rows, or at -1 the latency. cuts are its values in a sample, in order.
type axis struct {
	param int
	cuts  []float64
}

func (a *axis) valueOf(row *engine.Row, params []float64) float64 {
	if a.param < 0 {
		return float64(row.Latency)
	}
	return params[a.param]
}

const rankBits = 8

func axesOf(rows []engine.Row, params []float64) (axes []axis) {
	count := len(params) / len(rows)
	for param := -1; param < count; param++ {
		a := axis{param: param}
		for k := range 1<<rankBits - 1 {
			_, place := math.Modf(float64(k) * math.Phi)
			row := int(place * float64(len(rows)))
			a.cuts = append(a.cuts, a.valueOf(&rows[row], params[row*count:]))
		}
		if slices.Sort(a.cuts); a.cuts[0] != a.cuts[len(a.cuts)-1] {
			axes = append(axes, a)
		}
	}
	return axes
}

// zOrder interleaves the bits of a row's ranks, as nothing says which of a strategy's parameters matters most.
func zOrder(axes []axis, row *engine.Row, params []float64) (key uint32) {
	for k := range axes {
		first, _ := slices.BinarySearch(axes[k].cuts, axes[k].valueOf(row, params))
		end, _ := slices.BinarySearch(axes[k].cuts, math.Nextafter(axes[k].valueOf(row, params), math.Inf(1)))
		rank := uint32(first+end) / 2
		for bit := 0; bit < rankBits && bit*len(axes)+k < 32; bit++ {
			key |= rank >> (rankBits - 1 - bit) & 1 << (31 - bit*len(axes) - k)
		}
	}
	return key
}
