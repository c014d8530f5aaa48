package tardis

import (
	"math"
	"slices"
	"time"

	"fxt/core/fault"
	"fxt/core/feed/internal/levels"
	"fxt/core/feed/internal/source"
	"fxt/core/market"
)

const (
	// longestSilence is how long a book stays good once its UTC date has passed.
	longestSilence = int64(time.Minute)
	day            = int64(24 * time.Hour)
)

// instrument gives one symbol's rows to its merger.
type instrument struct {
	levels.Merger
	book *source.Book
	// depth, quotes and trades are where its rows come from, and left where they once did.
	depth, quotes, trades *channel
	left                  []*channel

	isBuilt, isInSnapshot bool
	// bookSeen is the local time of the latest row of its book, or -1. Fused quotes do not count.
	bookSeen int64
	// hasLeft says that it has given an event.
	hasLeft bool
}

// tally counts the rows that did not become events as they were.
type tally struct {
	levels.Counts
	beforeSnapshot, withoutDepth int64
}

// follow refuses a symbol that goes back and forth between two files.
func (in *instrument) follow(c *channel, counts *tally) error {
	current := &in.depth
	switch c.kind {
	case Trades:
		current = &in.trades
	case Quotes:
		current = &in.quotes
	}
	switch {
	case *current == c:
		return nil
	case *current != nil && (slices.Contains(in.left, c) || c.kind != (*current).kind || c.depth != (*current).depth):
		return in.errTwoWays(*current, c)
	case c.kind.isDepth() && in.quotes != nil && !in.Fuses: // a file of several symbols could not announce this one
		if in.hasLeft {
			return in.errTwoWays(in.quotes, c)
		}
		counts.withoutDepth += int64(in.Waiting())
		in.Merger, in.bookSeen = levels.Merger{Fuses: true, Counts: in.Counts}, -1
	case c.kind.isDepth() && in.depth == nil:
		in.Fuses = in.Fuses || c.isFused
	}
	if c.kind == Increments {
		in.isInSnapshot = false
	}
	if (c.kind.isDepth() || c.kind == Quotes && !in.Fuses) && in.book.Depth != c.depth {
		in.book = newBook(c.key(), c.depth)
	}
	in.left, *current = append(in.left, *current), c
	if in.quotes != nil && in.depth != nil && in.depth.kind == Snapshots && in.depth.levels <= market.MaxDepth {
		return fault.Data.Errorf("%s has too few levels to replace those that the quotes of %s pass; load only one of "+
			"them, or fuse the quotes with book_snapshot_25 or incremental_book_L2", in.depth.name, in.quotes.name)
	}
	return nil
}

func (in *instrument) errTwoWays(a, b *channel) error {
	return fault.Data.Errorf("the files overlap, or show the book in two ways: %s and %s both hold %s; "+
		"load only one of them", a.name, b.name, in.book.Symbols[0])
}

// hasBook is false on a date for which there is no file of the book.
func (in *instrument) hasBook(now int64) bool {
	return in.bookSeen >= 0 && (now/day == in.bookSeen/day || now-in.bookSeen <= longestSilence)
}

func isComplete(l levels.Level) bool { return l.Price != market.NoPrice && !math.IsNaN(l.Amount) }

// addBook takes a snapshot, or a quote that is the whole book.
func (in *instrument) addBook(c *channel) {
	isFirst := !in.hasBook(c.localTime())
	if in.bookSeen = c.localTime(); in.Fuses {
		changes := levels.ClearAll()
		for side, shown := range c.shown {
			for k := range shown {
				if l := c.level(side, k); isComplete(l) {
					changes = append(changes, levels.Change{Level: l, Side: uint8(side), Action: levels.SetInSnapshot})
				}
			}
		}
		in.AddChanges(c.stamp(), isFirst, changes...)
		in.EndGroup()
		return
	}
	book := &levels.Top{}
	for side := range book {
		for k := range c.depth {
			if l := c.level(side, k); isComplete(l) {
				book[side][k] = l
			}
		}
	}
	in.AddBook(c.stamp(), book, isFirst)
}

// addQuote takes a quote that is fused with the depth.
func (in *instrument) addQuote(c *channel, counts *tally) {
	var touch [2]levels.Change
	for side := range touch {
		best := c.level(side, 0)
		if !isComplete(best) || best.Amount == 0 {
			best = levels.Level{Price: levels.Worst(side)}
		}
		touch[side] = levels.Change{Level: best, Side: uint8(side)}
	}
	if in.AddQuote(c.stamp(), false, touch[:]...); in.hasBook(c.localTime()) {
		in.EndGroup()
		return
	}
	in.Remember()
	counts.withoutDepth++
}

func (in *instrument) addIncrement(c *channel, changed levels.Level, counts *tally) {
	isSnapshot, hadBook := c.isSnapshot[c.Row], in.hasBook(c.localTime())
	changes := []levels.Change{{Level: changed, Side: c.sides[c.Row]}}
	if isSnapshot {
		if changes[0].Action = levels.SetInSnapshot; !in.isInSnapshot || in.bookSeen != c.localTime() {
			changes = append(levels.ClearAll(), changes[0])
		}
	}
	if in.isInSnapshot, in.isBuilt = isSnapshot, isSnapshot || in.isBuilt && hadBook; !in.isBuilt {
		in.EndGroup()
		counts.beforeSnapshot++
		return
	}
	in.AddChanges(c.stamp(), !hadBook, changes...)
	in.bookSeen = c.localTime()
}

func (in *instrument) addTrade(c *channel, trade levels.Level) {
	if in.hasBook(c.localTime()) {
		in.AddTrade(c.stamp(), trade, c.sides[c.Row])
	} else {
		in.Counts.TradesWithoutBook++
	}
}
