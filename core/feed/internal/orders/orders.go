// Package orders rebuilds a book's best levels from a market-by-order feed, and follows each order's place.
//
// Adds, cancels, modifications and clears change the book. Trades and fills do
// not: the cancel or modification that follows them does. The book is shown at
// each trade, and at the last record of an exchange event that changed its best
// levels: their prices, sizes or numbers of orders. A book that is still crossed
// after a trade with an aggressor has missed a cancel, and loses the older level.
package orders

import (
	"math"
	"slices"
	"sort"
	"time"

	"fxt/core/fault"
	"fxt/core/feed/internal/rows"
	"fxt/core/feed/internal/source"
	"fxt/core/market"
	"fxt/core/market/tape"
)

// Databento's flags.
const (
	flagAggregated = 16
	flagTopOfBook  = 64
	flagLast       = 128
)

const (
	// maxLevels bounds the time that inserting a price takes.
	maxLevels = 100_000
	// longestSnapshot tells one snapshot from the next when no order comes between them.
	longestSnapshot = time.Minute
	// firstRecords show whether a book without a snapshot started in the middle of a session.
	firstRecords = 10_000
)

// level has the number of the record that last placed an order in it.
type level struct{ price, size, orders, placed int64 }

// top is the best levels of both sides, and how many orders each has.
type top [2][market.MaxDepth]struct{ price, size, orders int64 }

// Book is the orders of one instrument. The zero value is empty.
type Book struct {
	Queues
	// Unmatched counts the records that do not fit the orders before them.
	Unmatched int64
	// Crossed counts the levels that were removed because their cancels were missed.
	Crossed int64
	// Lots converts the sizes of a book with FineSizes.
	Lots rows.Lots
	// AfterGap says that the feed has had a gap since the book was last cleared.
	AfterGap bool

	// lacking counts the records about orders from before the data, or lost from it.
	records, lacking int64
	// wasCleared says that the book has started from a snapshot or a clear, and
	// startedLate that without one too many of its first records were unmatched.
	wasCleared, startedLate bool
	// hasTraded says that the current exchange event has an aggressor.
	hasTraded bool

	// cleared has the orders from before a clear that have yet to be restated, and
	// hasSnapshot says that records flagged as a snapshot are doing that.
	cleared     map[uint64]order
	hasSnapshot bool
	trade       trade

	// levels are best last, where most changes are.
	levels [2][]level
	// best is levels' top as of the last look, and stale the sides changed since.
	best  top
	stale [2]bool
	// settled is best at the end of the last exchange event.
	settled top
	// snapshotAt is when the snapshot being read began, or 0 outside one.
	snapshotAt int64
	// wasLast says that the record before ended an exchange event.
	wasLast bool
}

// Apply takes in a record. If that is an event, it fills in the record's levels
// and returns true.
func (b *Book) Apply(r *source.Record) (bool, error) {
	if r.Flags&(flagAggregated|flagTopOfBook) != 0 {
		return false, fault.Data.Errorf("this publisher's mbo records are price levels, not orders; use mbp-1 or mbp-10")
	}
	b.movedAt = r.TsEvent
	b.followRestating(r)
	if r.Flags&source.FlagSnapshot == 0 {
		b.snapshotAt = 0
	} else if since := r.Time() - b.snapshotAt; b.snapshotAt == 0 || since > int64(longestSnapshot) ||
		since != 0 && b.wasLast {
		b.snapshotAt = r.Time()
		b.clear() // older files do not start a snapshot with a clear
	}
	if err := b.change(r); err != nil {
		return false, err
	}
	if b.records++; b.records == firstRecords && !b.wasCleared {
		b.startedLate = !market.AreStray(b.lacking, b.records)
	}
	isEvent, isLast := r.Action == 'T', r.Flags&flagLast != 0
	b.wasLast, b.AfterGap = isLast, b.AfterGap || r.Flags&source.FlagGap != 0
	if b.hasTraded = b.hasTraded || isEvent && r.Side != 'N'; b.hasTraded && isLast {
		b.hasTraded = false
		b.uncross()
	}
	if !isEvent && !isLast {
		return false, nil
	}
	if err := b.refreshBest(); err != nil {
		return false, err
	}
	if isLast && b.best != b.settled {
		b.settled, isEvent = b.best, true
	}
	if !isEvent {
		return false, nil
	}
	return true, b.show(r)
}

// Incomplete returns an error if the records show that the book lacks orders.
func (b *Book) Incomplete() error {
	if !b.startedLate && market.AreStray(b.lacking, b.records) {
		return nil
	}
	return fault.Data.Errorf("%d records do not fit the orders before them, so the book is incomplete; mbo data must "+
		"start with a snapshot (at midnight UTC) or before the session does, and keep the feed's own order. "+
		"Otherwise use mbp-10", b.Unmatched)
}

func hasFineSizes(r *source.Record) bool { return r.Book != nil && r.Book.FineSizes }

func sizeOf(r *source.Record) int64 {
	if hasFineSizes(r) {
		return r.FineSize
	}
	return int64(r.Size)
}

// show gives a record the best levels.
func (b *Book) show(r *source.Record) error {
	var sizes rows.Sizes
	for side, out := range [2]*[market.MaxDepth]market.Level{&r.Bids, &r.Asks} {
		for k := range out {
			l := &b.best[side][k]
			out[k] = market.Level{Price: l.price, Size: uint32(l.size)}
			if hasFineSizes(r) {
				sizes[rows.LevelSlot(side, k)] = fromFine(l.size)
			} else if l.size > math.MaxUint32 {
				return fault.Data.Errorf("the orders at one price add up to more than %d lots", uint32(math.MaxUint32))
			}
		}
	}
	if !hasFineSizes(r) {
		return nil
	}
	sizes[rows.TradeSlot] = fromFine(r.FineSize)
	if _, err := b.Lots.Fill(r, &sizes, market.MaxDepth); err != nil {
		return fault.Data.Errorf("%w", err)
	}
	return nil
}

func fromFine(size int64) float64 { return float64(size/1e9) + float64(size%1e9)/1e9 }

// uncross removes the older of two levels that cross, as its cancels were
// missed. Only a trade with an aggressor shows that the book is not an auction's.
func (b *Book) uncross() {
	var gone [2]map[int64]bool
	for len(b.levels[tape.Bid]) > 0 && len(b.levels[tape.Ask]) > 0 {
		bid, ask := b.levels[tape.Bid][len(b.levels[tape.Bid])-1], b.levels[tape.Ask][len(b.levels[tape.Ask])-1]
		if bid.price < ask.price {
			break
		}
		side, older := tape.Ask, ask
		if bid.placed < ask.placed {
			side, older = tape.Bid, bid
		}
		if gone[side] == nil {
			gone[side] = map[int64]bool{}
		}
		b.levels[side] = b.levels[side][:len(b.levels[side])-1]
		gone[side][older.price], b.stale[side], b.Crossed = true, true, b.Crossed+1
	}
	if gone[tape.Bid] != nil || gone[tape.Ask] != nil {
		left := map[uint64]order{}
		for id, o := range b.orders {
			if gone[o.side][o.price] {
				left[id] = o
				delete(b.orders, id)
			}
		}
		b.listLeft(left)
	}
}

func (b *Book) clear() {
	b.setAside()
	b.levels, b.stale = [2][]level{}, [2]bool{true, true}
	b.wasCleared, b.AfterGap = true, false
}

func (b *Book) change(r *source.Record) error {
	if r.Action != 'F' {
		b.trade = trade{}
	}
	switch r.Action {
	case 'F':
		b.fill(r)
	case 'R':
		b.clear()
	case 'C':
		o, known := b.orders[r.OrderID]
		size := sizeOf(r)
		if !known || size > o.size {
			b.Unmatched, b.lacking = b.Unmatched+1, b.lacking+1
		}
		b.list(tape.Left, r.OrderID, o, min(size, o.size)-o.filled)
		if size >= o.size {
			b.resize(o, -o.size, -1)
			delete(b.orders, r.OrderID)
		} else {
			b.resize(o, -size, 0)
			o.size, o.filled = o.size-size, max(0, o.filled-size)
			b.orders[r.OrderID] = o
		}
	case 'A', 'M':
		old, known := b.orders[r.OrderID]
		if known != (r.Action == 'M') || r.Side == 'N' {
			b.Unmatched++
		}
		if !known && r.Action == 'M' && !b.wasCleared { // after a snapshot it only brings an order into view
			b.lacking++
		}
		if r.Side != 'N' {
			b.resize(old, -old.size, -1)
			return b.place(r)
		}
	}
	return nil
}

func (b *Book) place(r *source.Record) error {
	o := order{price: r.Price, size: sizeOf(r), side: sideOf(r.Side)}
	o.since = b.requeue(r, o)
	b.put(r.OrderID, o)
	if b.resize(o, o.size, 1); len(b.levels[o.side]) > maxLevels {
		return fault.Data.Errorf("a side of the book has more than %d prices; use mbp-10", maxLevels)
	}
	return nil
}

// resize adds lots and orders at an order's price. One without a price or a
// size shows nowhere.
func (b *Book) resize(o order, lots, orders int64) {
	if lots == 0 || o.price == market.NoPrice {
		return
	}
	levels := b.levels[o.side]
	at := sort.Search(len(levels), func(i int) bool {
		return levels[i].price == o.price || (levels[i].price > o.price) == (o.side == tape.Bid)
	})
	b.stale[o.side] = b.stale[o.side] || at >= len(levels)-market.MaxDepth
	if at == len(levels) || levels[at].price != o.price {
		b.levels[o.side] = slices.Insert(levels, at, level{o.price, lots, orders, b.records})
		return
	}
	levels[at].size, levels[at].orders = levels[at].size+lots, levels[at].orders+orders
	if orders > 0 {
		levels[at].placed = b.records
	}
	if levels[at].size == 0 {
		b.levels[o.side] = slices.Delete(levels, at, at+1)
	}
}

func (b *Book) refreshBest() error {
	for side, levels := range b.levels {
		if !b.stale[side] {
			continue
		}
		b.stale[side] = false
		clear(b.best[side][:])
		for k := range min(len(levels), market.MaxDepth) {
			l := levels[len(levels)-1-k]
			if l.size < 0 {
				return fault.Data.Errorf("the orders at one price add up to more than 9e9; scale the sizes down")
			}
			best := &b.best[side][k]
			best.price, best.size, best.orders = l.price, l.size, l.orders
		}
	}
	return nil
}
