package sim

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"fxt/core/parallel"
	"fxt/core/sim/engine"
	"fxt/kernels/internal/abi"
)

// sortKey packs rounded settings, the one that most parts two rows' actions first. The slowest rows start first: those
// of low thresholds, and of proportional queues.
func (l *linked) sortKey(b *build, row *engine.Row) (key uint64) {
	threshold := uint64(row.Threshold * math.MaxUint16)
	schedule := bits.Len64(uint64(max(row.Interval, int64(row.Stride)-1)))
	kind := uint64(schedule)<<2 | uint64(row.QueueModel^engine.Proportional)
	if b.searches {
		kind = threshold >> 10
	}
	if !b.script {
		key = uint64(l.policies[row.Policy].Starts[0])
	}
	latency := math.Float32bits(float32(float64(row.Latency) + row.LatencyScale))
	return key<<40 | kind<<32 | uint64(latency>>15)<<16 | threshold
}

// sortByKey is a stable radix sort, which passes over the bytes that all the keys share.
func sortByKey(indexes []int, keys []uint64) {
	var varying uint64
	for _, index := range indexes {
		varying |= keys[index] ^ keys[indexes[0]]
	}
	sorted := make([]int, len(indexes))
	for shift := 0; shift < 64; shift += 8 {
		if uint8(varying>>shift) == 0 {
			continue
		}
		var places [math.MaxUint8 + 2]int
		for _, index := range indexes {
			places[int(uint8(keys[index]>>shift))+1]++
		}
		for digit := range math.MaxUint8 {
			places[digit+1] += places[digit]
		}
		for _, index := range indexes {
			place := &places[uint8(keys[index]>>shift)]
			sorted[*place], *place = index, *place+1
		}
		copy(indexes, sorted)
	}
}

// latencyClasses is how finely latency parts rows before their parameters do.
const latencyClasses = 64

// gatherByParams reorders rows whose keys are near, so that those of a warp also have near parameters.
func gatherByParams(indexes []int, keys []uint64, params []float64, perRow int) {
	if perRow == 0 {
		return
	}
	size := max(1, len(indexes)/latencyClasses/abi.WarpLanes) * abi.WarpLanes
	classes := slices.Collect(slices.Chunk(indexes, size))
	parallel.Spans(len(classes), 1, func(first, end int) {
		for _, class := range classes[first:end] {
			if keys[class[0]]>>32 == keys[class[len(class)-1]]>>32 { // or it would mix policies or queue models
				halveByParams(class, params, perRow, 0)
			}
		}
	})
}

// halveByParams builds a k-d tree: it parts whole warps by the next parameter that differs, and each part likewise.
func halveByParams(indexes []int, params []float64, perRow, next int) {
	for k := next; k < next+perRow && len(indexes) > abi.WarpLanes; k++ {
		column := params[k%perRow:]
		compare := func(a, b int) int { return cmp.Compare(column[a*perRow], column[b*perRow]) }
		if slices.ContainsFunc(indexes, func(index int) bool { return compare(index, indexes[0]) != 0 }) {
			slices.SortFunc(indexes, compare)
			half := (len(indexes)/abi.WarpLanes + 1) / 2 * abi.WarpLanes
			halveByParams(indexes[:half], params, perRow, k+1)
			halveByParams(indexes[half:], params, perRow, k+1)
			return
		}
	}
}
