package machine

import "fxt/core/market/tape"

// These read a tape's columns. Vector code does most of the events where there is any, and plain code the rest.

// listBlock is how many events the vector code lists at once, and convertBlock how many numbers it converts.
const listBlock, convertBlock = 8, 4

// ListEvents lists the first of some events, each at which the touch moves or either book is not tradable, and those of
// one action. It counts them up to and including each event. listed needs room for Lanes more than the events.
func ListEvents(listed, counts []uint16, records []tape.Record, touches []tape.Touch, action uint8) []uint16 {
	listed[0], counts[0] = 0, 1
	done := 1
	if blocks := (len(counts) - 1) / listBlock; blocks > 0 && hasVectors {
		done += blocks * listBlock
		listBlocks(listed, counts[:done], records[:done], touches[:done], action)
	}
	found := counts[done-1]
	for k := done; k < len(counts); k++ {
		listed[found] = uint16(k)
		isUntradable := records[k].Tradable == 0 || records[k-1].Tradable == 0
		if touches[k] != touches[k-1] || isUntradable || records[k].Action == action {
			found++
		}
		counts[k] = found
	}
	return listed[:found]
}

// WriteBest fills values with a side's prices.
func WriteBest(values []float64, touches []tape.Touch, side int) {
	done := 0
	if touches = touches[:len(values)]; len(values) >= convertBlock && hasVectors {
		done = len(values) &^ (convertBlock - 1)
		convertBest(values[:done], touches, side)
	}
	for k := done; k < len(values); k++ {
		values[k] = float64(touches[k].Best(side))
	}
}

// WriteSince fills values with how long some times, which ascend, are after another.
func WriteSince(values []float64, times []int64, origin int64) {
	const mostExact = 1 << 51 // for the vector code
	done := 0
	if times = times[:len(values)]; len(values) >= convertBlock && hasVectors &&
		times[0]-origin > -mostExact && times[len(times)-1]-origin < mostExact {
		done = len(values) &^ (convertBlock - 1)
		convertSince(values[:done], times, origin)
	}
	for k := done; k < len(values); k++ {
		values[k] = float64(times[k] - origin)
	}
}
