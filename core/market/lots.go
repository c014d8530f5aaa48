package market

import (
	"math"

	"fxt/core/market/tape"
)

// Rescale returns a size in lots of which 10^digits make one of the old, and
// whether that rounded it down. The result must fit. A level keeps one lot, as
// the prices beyond it would seem to be in view if it were gone.
func Rescale(size uint32, digits int, isLevel bool) (lots uint32, rounded bool) {
	if digits >= 0 {
		return size * uint32(math.Pow10(digits)), false
	}
	step := uint64(math.Pow10(-digits))
	lots = uint32(uint64(size) / step)
	if isLevel && size > 0 {
		lots = max(lots, 1)
	}
	return lots, uint64(size)%step != 0
}

// RescaleLots restates the events so far as Rescale does, in lots of lotSize.
// It reports whether it rounded any size.
func (b *Builder) RescaleLots(digits int, lotSize float64) (rounded bool) {
	b.layout.Instrument.LotSize, b.deriver = lotSize, newDeriver(&b.store)
	rescale := func(size *uint32, isLevel bool) {
		lots, lost := Rescale(*size, digits, isLevel)
		*size, rounded = lots, rounded || lost
	}
	rescaleBook := func(book *tape.Book) {
		for side := range book {
			for k := range b.layout.Depth {
				rescale(&book[side][k].Size, true)
			}
		}
	}
	rescaleBook(&b.book)
	books, records := b.store.books.Items(), b.store.records.Items()
	for i := range books {
		rescaleBook(&books[i])
		rescale(&records[i].Size, false)
	}
	moves := b.store.orderMoves.Items()
	for i := range moves {
		moves[i].Lots, _ = Rescale(moves[i].Lots, digits, false)
	}
	return rounded
}

// LargestSize returns the most lots of any level, record or order so far.
func (b *Builder) LargestSize() (largest uint32) {
	books, records := b.store.books.Items(), b.store.records.Items()
	for i := range books {
		largest = max(largest, records[i].Size)
		for k := range b.layout.Depth {
			largest = max(largest, books[i][tape.Bid][k].Size, books[i][tape.Ask][k].Size)
		}
	}
	for _, move := range b.store.orderMoves.Items() {
		largest = max(largest, move.Lots)
	}
	return largest
}
