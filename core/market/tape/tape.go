// Package tape is the layout of market events in memory, the same on the host
// and on a device.
package tape

import (
	"math"
	"unsafe"
)

// MaxDepth is the number of price levels kept on each side.
const MaxDepth = 10

// The indexes of a Book's sides. A buy order rests on Bid and takes from Ask.
const (
	Bid = 0
	Ask = 1
)

// Level is one price level, in ticks and lots. It is absent when Size is 0.
type Level struct {
	Price int32
	Size  uint32
}

// Book holds each side's levels, best first and strictly ordered, with the
// absent ones last.
type Book [2][MaxDepth]Level

// Touch is the best bid and ask of the latest tradable book, in ticks. Before
// the first tradable book it is zero.
type Touch struct {
	Bid, Ask int32
}

// Best returns a side's price.
func (t Touch) Best(side int) int32 {
	if side == Bid {
		return t.Bid
	}
	return t.Ask
}

// TwiceMid returns the mid in half ticks, which keeps it an integer.
func (t Touch) TwiceMid() int64 { return int64(t.Bid) + int64(t.Ask) }

// Record is what an event says beside its book. Action, Side and Flags have
// Databento's meanings; Price is in units of 1e-9, as a trade may be off the tick.
type Record struct {
	Price    int64
	Size     uint32
	Action   uint8
	Side     uint8
	Flags    uint8
	Tradable uint8
}

// SideHit returns the side of the book that the record trades against, and
// false if it is not a trade with an aggressor.
func (r *Record) SideHit() (int, bool) {
	if r.Action != 'T' {
		return Bid, false
	} else if r.Side == 'B' {
		return Ask, true
	}
	return Bid, r.Side == 'A'
}

// Tape is a run of events as columns. All but Used and OrderMoves have one item per event.
type Tape struct {
	// Exchange and Local are the two clocks, in nanoseconds. Neither falls.
	Exchange, Local []int64
	Books           []Book
	Touches         []Touch
	Records         []Record
	// UsedAt indexes, for each event, a list in Used that ends at a Size of 0:
	// the lots that trades have taken from displayed prices since those last
	// changed. A price is enough to name the level, as tradable books do not cross.
	UsedAt []uint32
	Used   []Level
	// OrderMovesAt indexes, for each event, a list in OrderMoves that ends at a Kind of 0.
	// It never falls. Both are nil unless the source is by order.
	OrderMovesAt []uint32
	OrderMoves   []OrderMove
	// Depth is how many levels a side the source shows.
	Depth int
	// Tick is the tick size in units of 1e-9.
	Tick int64
}

// Len returns the number of events.
func (t *Tape) Len() int { return len(t.Exchange) }

// Slice returns events [begin, end) without copying.
func (t *Tape) Slice(begin, end int) Tape {
	part := Tape{
		Exchange: t.Exchange[begin:end], Local: t.Local[begin:end],
		Books: t.Books[begin:end], Touches: t.Touches[begin:end], Records: t.Records[begin:end],
		UsedAt: t.UsedAt[begin:end], Used: t.Used, Depth: t.Depth, Tick: t.Tick,
	}
	if t.HasOrders() {
		part.OrderMovesAt, part.OrderMoves = t.OrderMovesAt[begin:end], t.OrderMoves
	}
	return part
}

// Tradable reports whether an event has both sides and is not locked or crossed.
func (t *Tape) Tradable(event int) bool { return t.Records[event].Tradable != 0 }

// LastTradable returns the last tradable one of the events [from, end), or -1.
func (t *Tape) LastTradable(from, end int) int {
	for event := end - 1; event >= from; event-- {
		if t.Tradable(event) {
			return event
		}
	}
	return -1
}

// ShowsNoPrice reports whether an event's book is empty or crossed, and so leaves the mark where it was.
func (t *Tape) ShowsNoPrice(event int) bool {
	return !t.Tradable(event) && (t.Books[event][Bid][0].Size == 0) == (t.Books[event][Ask][0].Size == 0)
}

// LastPriced returns the last of the events from begin to one that shows a price, or else begin.
func (t *Tape) LastPriced(begin, event int) int {
	for event > begin && t.ShowsNoPrice(event) {
		event--
	}
	return event
}

// TwiceMark returns the price at which a position is valued, in half ticks: the last tradable mid, but while a side is
// absent never above the best ask nor below the best bid shown.
func (t *Tape) TwiceMark(event int) int64 {
	mark := t.Touches[event].TwiceMid()
	if t.Tradable(event) {
		return mark
	}
	switch bid, ask := t.Books[event][Bid][0], t.Books[event][Ask][0]; {
	case bid.Size == 0 && ask.Size != 0:
		return min(mark, 2*int64(ask.Price))
	case bid.Size != 0 && ask.Size == 0:
		return max(mark, 2*int64(bid.Price))
	}
	return mark
}

// UsedLots returns used(price) after a tradable event.
func (t *Tape) UsedLots(event int, price int32) int64 {
	for at := t.UsedAt[event]; t.Used[at].Size != 0; at++ {
		if t.Used[at].Price == price {
			return int64(t.Used[at].Size)
		}
	}
	return 0
}

// Direction is +1 for Bid and -1 for Ask: multiplied by it, a side's better
// prices are greater, and its orders' lots are signed.
func Direction(side int) int64 { return 1 - 2*int64(side) }

// Unknown is what Shown returns for a price out of view.
const Unknown = -1

// Levels returns a side's displayed levels, best first.
func (b *Book) Levels(side int) []Level {
	count := 0
	for count < MaxDepth && b[side][count].Size != 0 {
		count++
	}
	return b[side][:count]
}

// Shown returns the lots displayed at a price, or Unknown if it lies beyond
// the last level of a side that has all depth levels filled.
func (b *Book) Shown(side int, price int32, depth int) int64 {
	levels, direction := &b[side&1], Direction(side)
	// A price is at most as many levels down as ticks, and in a book without gaps just so many.
	if ticks := direction * (int64(levels[0].Price) - int64(price)); uint64(ticks) < MaxDepth &&
		ticks < int64(depth) && levels[ticks].Price == price {
		return int64(levels[ticks].Size)
	}
	for _, level := range levels[:depth] {
		if level.Size == 0 || direction*int64(level.Price) < direction*int64(price) {
			return 0
		}
		if level.Price == price {
			return int64(level.Size)
		}
	}
	return Unknown
}

// LeastAt returns the least size that the first books show at one place, and how many of them have a price there. It is
// apart from its caller so that its loop keeps to registers.
//
//go:noinline
func LeastAt(books []Book, side, depth int, price int32) (least uint64, run int) {
	const stride = 2 * MaxDepth
	levels, at := unsafe.Slice(&books[0][side][depth], (len(books)-1)*stride+1), uint(0)
	for least = math.MaxUint64; at < uint(len(levels)) && levels[at].Price == price && levels[at].Size != 0; at += stride {
		least = min(least, uint64(levels[at].Size))
	}
	return least, int(at / stride)
}

// ColumnCount is the number of a tape's columns.
const ColumnCount = 9

// Columns returns the memory of each column, in the order of the fields.
func (t *Tape) Columns() [ColumnCount][]byte {
	return [...][]byte{
		BytesOf(t.Exchange), BytesOf(t.Local), BytesOf(t.Books), BytesOf(t.Touches), BytesOf(t.Records),
		BytesOf(t.UsedAt), BytesOf(t.Used), BytesOf(t.OrderMovesAt), BytesOf(t.OrderMoves),
	}
}

// Bytes returns the size of all the columns.
func (t *Tape) Bytes() (total int64) {
	for _, column := range t.Columns() {
		total += int64(len(column))
	}
	return total
}

// BytesOf returns the memory of a slice whose items hold no pointers.
func BytesOf[T any](items []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(*new(T))))
}
