package hft

import (
	"errors"
	"io"
	"math"
	"time"

	"fxt/core/fault"
	"fxt/core/feed/internal/levels"
	"fxt/core/feed/internal/rows"
	"fxt/core/feed/internal/source"
	"fxt/core/internal/column"
	"fxt/core/market"
)

// longestSilence is how long a book stays good. After more, a day's file is missing.
const longestSilence = int64(24 * time.Hour)

// byLevel is the state of a reader of depth, quotes and trades.
type byLevel struct {
	merger levels.Merger
	counts levels.Counts
	lots   rows.Lots
	// now is the local time of the latest row, and bookSeen that of the latest of the book, or 0.
	now, bookSeen int64
	lacksSnapshot bool
	withoutDepth  int64
	lastEvent     levels.Event
}

func (r *Reader) nextBook(out *source.Record) error {
	for !r.merger.MayLeave(r.now) {
		if r.now == math.MaxInt64 {
			return io.EOF
		}
		var next row
		switch err := r.next(&next); {
		case errors.Is(err, io.EOF):
			r.now = math.MaxInt64
			r.merger.EndGroup()
		case err != nil:
			return err
		default:
			r.now = next.LocalTime
			if err := r.merge(&next); err != nil {
				return err
			}
		}
	}
	r.lastEvent = r.merger.Leave()
	if err := r.merger.Write(out, &r.lastEvent, r.book.Depth, r.hasTrades, &r.lots); err != nil {
		return fault.Data.Errorf("%s: %w", r.Where(), err)
	}
	out.Book = r.book
	return nil
}

func (r *Reader) merge(next *row) error {
	hasBook := r.bookSeen != 0 && r.now-r.bookSeen <= longestSilence
	switch next.kind() {
	case depthRow, snapshotRow, clearRow:
		return r.mergeDepth(next, hasBook)
	case quoteRow:
		best, err := next.restingLevel()
		if err != nil {
			return err
		}
		r.merger.AddQuote(next.Stamp, !hasBook, levels.Change{Level: best, Side: next.side()})
		if r.book.Depth == 1 {
			r.bookSeen = r.now
		} else if !hasBook {
			r.merger.Remember()
			r.withoutDepth++
		}
	case tradeRow:
		trade, err := next.level()
		if err != nil {
			return err
		}
		if r.hasTrades = true; hasBook {
			r.merger.AddTrade(next.Stamp, trade, next.side())
		} else {
			r.counts.TradesWithoutBook++
		}
	default:
		r.others++
	}
	return nil
}

func (r *Reader) mergeDepth(next *row, hasBook bool) (err error) {
	change := levels.Change{Side: next.side()}
	if next.kind() == clearRow {
		change.Action = levels.ClearTo
		if change.Price, err = column.Price(next.px); err != nil || change.Price == market.NoPrice {
			change.Price, err = levels.Worst(int(change.Side&1)), nil // NaN or an infinity clears the whole side
		}
	} else if change.Level, err = next.restingLevel(); next.kind() == snapshotRow {
		change.Action = levels.SetInSnapshot
	}
	switch {
	case err != nil:
		return err
	case change.Side == levels.UnknownSide:
		r.merger.AddChanges(next.Stamp, !hasBook, levels.ClearAll()...)
	case hasBook:
		r.merger.AddChanges(next.Stamp, false, change)
	default:
		r.lacksSnapshot = r.lacksSnapshot || next.kind() == depthRow
		r.merger.AddChanges(next.Stamp, true, append(levels.ClearAll(), change)...)
	}
	r.bookSeen = r.now
	return nil
}
