// Package tardis reads Tardis's datasets: a book, as snapshots, quotes or
// increments, merged with its trades in the order they were received; and funding.
package tardis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/fault"
	"fxt/core/feed/internal/levels"
	"fxt/core/feed/internal/rows"
	"fxt/core/feed/internal/source"
)

// Open opens a file, and returns what closes it.
type Open func(path string) (batches array.RecordReader, release func(), err error)

// Reader is a source.Source. Its owner calls Close.
type Reader struct {
	ctx  context.Context
	open Open
	// files[:opened] have been reached, and channels are those not yet at their end.
	files    []File
	opened   int
	channels []*channel

	instruments map[key]*instrument
	inOrder     []*instrument
	// current is the instrument of the next row, which is in next and is taken
	// once the events that need not wait for it have left. now is its local time.
	current *instrument
	next    *channel
	now     int64
	ended   bool

	// tradeDates are the UTC dates of the trades read so far.
	tradeDates map[int64]bool
	hasTrades  bool
	// fuses says that there are files of both quotes and depth.
	fuses bool

	lots    rows.Lots
	counts  tally
	last    levels.Event
	assumed map[string]string
}

// NewReader reads one of Group's groups. A lotSize of 0 is inferred.
func NewReader(ctx context.Context, files []File, open Open, lotSize float64) *Reader {
	return &Reader{
		ctx: ctx, open: open, files: files, instruments: map[key]*instrument{}, tradeDates: map[int64]bool{},
		lots: rows.Lots{Size: lotSize}, assumed: map[string]string{},
		hasTrades: slices.ContainsFunc(files, func(f File) bool { return f.Kind == Trades }),
		fuses: slices.ContainsFunc(files, func(f File) bool { return f.Kind == Quotes }) &&
			slices.ContainsFunc(files, func(f File) bool { return f.Kind.isDepth() }),
	}
}

// Close closes the files that are open.
func (r *Reader) Close() {
	for _, c := range r.channels {
		c.release()
	}
	r.channels = nil
}

// Next implements source.Source.
func (r *Reader) Next(out *source.Record) error {
	for taken := 1; r.current == nil || !r.current.MayLeave(r.now); taken++ {
		if taken%(1<<12) == 0 && r.ctx.Err() != nil {
			return context.Cause(r.ctx)
		}
		if err := r.step(); err != nil {
			return err
		}
	}
	in := r.current
	r.last, in.hasLeft = in.Leave(), true
	if err := in.Write(out, &r.last, in.book.Depth, r.hasTrades, &r.lots); err != nil && in.book.Fault == nil {
		in.book = rows.Faulty(in.book, fault.Data.Errorf("%s: %w", r.Where(), err))
	}
	out.Book = in.book
	return nil
}

// step takes a row in and finds the next. After the last it lets each instrument's events go.
func (r *Reader) step() error {
	if !r.ended {
		if err := r.takeRow(); err != nil {
			return err
		}
		return r.findRow()
	}
	if len(r.inOrder) > 0 {
		r.current, r.inOrder = r.inOrder[0], r.inOrder[1:]
		r.current.EndGroup()
		return nil
	}
	if r.last.From == "" && r.counts.beforeSnapshot > 0 {
		return fault.Data.Errorf("%s has no row with is_snapshot true, which a book must start from", r.Info().Name)
	}
	return io.EOF
}

func (r *Reader) takeRow() error {
	c, in := r.next, r.current
	if c == nil {
		return nil
	}
	if err := in.follow(c, &r.counts); err != nil {
		return err
	}
	if c.kind == Quotes && in.Fuses {
		in.addQuote(c, &r.counts)
	} else if c.kind == Snapshots || c.kind == Quotes {
		in.addBook(c)
	} else if row := (levels.Level{Price: c.prices[c.Row], Amount: c.amounts[c.Row]}); !isComplete(row) || row.Amount < 0 {
		return fault.Data.Errorf("%s needs a price, and an amount of 0 or more", c.Where())
	} else if c.kind == Trades {
		r.tradeDates[c.localTime()/day] = true
		in.addTrade(c, row)
	} else {
		in.addIncrement(c, row, &r.counts)
	}
	return r.advance(c)
}

// advance moves a channel on, and closes it at its end.
func (r *Reader) advance(c *channel) error {
	err := c.advance()
	if !errors.Is(err, io.EOF) {
		return err
	}
	maps.Copy(r.assumed, c.Assumed())
	c.close()
	r.channels = slices.DeleteFunc(r.channels, func(open *channel) bool { return open == c })
	return nil
}

// findRow picks the row received first. Of equals, a book's goes first, as a trade finds its own place.
func (r *Reader) findRow() error {
	for {
		r.next = nil
		for _, c := range r.channels {
			if r.next == nil || c.localTime() < r.next.localTime() ||
				c.localTime() == r.next.localTime() && r.next.kind == Trades && c.kind != Trades {
				r.next = c
			}
		}
		if r.opened == len(r.files) || r.next != nil && r.next.localTime() < r.files[r.opened].First {
			break
		}
		if err := r.openNextFile(); err != nil {
			return err
		}
	}
	if r.next == nil {
		r.ended, r.current, r.now = true, nil, math.MaxInt64
		return nil
	}
	r.current, r.now = r.instrument(r.next.key()), r.next.localTime()
	return nil
}

func (r *Reader) openNextFile() error {
	batches, release, err := r.open(r.files[r.opened].Path)
	if err != nil {
		return err
	}
	c, err := newChannel(batches, r.fuses)
	if err != nil {
		release()
		return err
	}
	if c.levels > c.depth {
		r.assumed["depth"] = fmt.Sprintf("the best %d of %d levels", c.depth, c.levels)
	}
	c.release, r.channels, r.opened = release, append(r.channels, c), r.opened+1
	return r.advance(c)
}

func (r *Reader) instrument(k key) *instrument {
	if in := r.current; in != nil && in.book.Exchange == k.exchange && in.book.Symbols[0] == k.symbol {
		return in
	}
	in, known := r.instruments[k]
	if !known {
		in = &instrument{book: newBook(k, 0), bookSeen: -1}
		in.Counts = &r.counts.Counts
		in.Fuses = r.fuses && slices.ContainsFunc(r.files, func(f File) bool { return f.Kind.isDepth() && f.key == k })
		r.instruments[k], r.inOrder = in, append(r.inOrder, in)
	}
	return in
}

// Where implements source.Source.
func (r *Reader) Where() string {
	if r.last.From == "" {
		return r.files[0].Path
	}
	return fmt.Sprintf("%s, at timestamp %d", r.last.From, r.last.Time/int64(time.Microsecond))
}

// Info implements source.Source.
func (r *Reader) Info() source.Info {
	info := source.Info{Assumed: maps.Clone(r.assumed), Dropped: map[string]int64{
		"before_first_snapshot": r.counts.beforeSnapshot,
	}}
	if r.fuses {
		info.Dropped["quotes_without_depth"] = r.counts.withoutDepth
	}
	var paths []string
	for _, f := range r.files {
		if paths = append(paths, f.Path); f.Kind != Trades {
			info.Name = cmp.Or(info.Name, f.Path)
		}
	}
	info.Details = map[string]any{"format": "tardis", "files": paths}
	r.counts.Report(&info)
	info.NeverShuts = true
	info.TradesUnknown = slices.ContainsFunc(r.files[:r.opened], func(book File) bool {
		date := book.First / day
		return book.Kind != Trades && !r.tradeDates[date] &&
			!slices.ContainsFunc(r.files, func(f File) bool { return f.Kind == Trades && f.First/day == date })
	})
	if info.TradesUnknown {
		info.Assumed["trades"] = "none for a book that is loaded without its trades file"
	}
	return info
}
