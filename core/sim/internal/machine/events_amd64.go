package machine

import (
	"golang.org/x/sys/cpu"

	"fxt/core/market/tape"
)

var hasVectors = cpu.X86.HasAVX2

// blockLists has, for each byte, the places of its bits, and then how many are set up to and including each.
//
//nolint:unused // listBlocks reads it
var blockLists = func() (lists [256][2][listBlock]uint16) {
	for bits := range lists {
		found := uint16(0)
		for k := range uint16(listBlock) {
			lists[bits][0][found] = k
			found += uint16(bits >> k & 1)
			lists[bits][1][k] = found
		}
	}
	return lists
}()

// listBlocks does all the events but the first.
//
//go:noescape
func listBlocks(listed, counts []uint16, records []tape.Record, touches []tape.Touch, action uint8)

//go:noescape
func convertBest(values []float64, touches []tape.Touch, side int)

//go:noescape
func convertSince(values []float64, times []int64, origin int64)
