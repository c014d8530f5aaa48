package hft

import (
	"context"
	"errors"
	"io"
	"time"

	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/internal/unpack"
	"fxt/core/market"
)

// longestOverlap allows for the converters, which move each file's local times by a constant of its own.
const longestOverlap = int64(5 * time.Second)

// Open opens a file, which the reader closes.
type Open func(path string) (*unpack.File, error)

// stream gives the rows of one file after another, in the order they were
// received. Where that is not the exchange's order a file has a row twice, once
// for each side, and both copies have both times. So the local rows are all.
type stream struct {
	ctx  context.Context
	open Open
	// files[:opened] have been reached, and content is the last of them.
	files   []File
	opened  int
	content *unpack.File
	table   *table
	// latest is the latest local time so far.
	latest int64

	exchangeOnly, localOnly, others int64
}

// Close closes the file that is open.
func (s *stream) Close() {
	if s.content != nil {
		s.content.Close()
	}
	s.content, s.table = nil, nil
}

// next returns io.EOF after the last row.
func (s *stream) next(out *row) error {
	for {
		if s.table == nil {
			if err := s.openNextFile(); err != nil {
				return err
			}
		}
		if s.table.Done%headRows == 0 && s.ctx.Err() != nil {
			return context.Cause(s.ctx)
		}
		switch err := s.table.read(out); {
		case errors.Is(err, io.EOF):
			s.Close()
		case err != nil:
			return err
		case out.ev&atLocal != 0:
			return s.accept(out)
		case out.ev&atExchange != 0:
			s.exchangeOnly++
		default:
			s.others++
		}
	}
}

func (s *stream) accept(r *row) error {
	if s.files[s.opened-1].First == 0 {
		start := FirstTimed(s.files)
		r.Time, r.LocalTime = start.firstAtExchange, start.First
	} else if r.ev&atExchange == 0 {
		s.localOnly++
	}
	if r.Time <= 0 {
		r.Time = r.LocalTime
	}
	if r.LocalTime <= 0 || max(r.Time, r.LocalTime) >= market.LastTime {
		return fault.Data.Errorf("%s needs a local_ts and an exch_ts in nanoseconds, from 1970 to 2199", r.where())
	}
	s.latest = max(s.latest, r.LocalTime)
	return nil
}

func (s *stream) openNextFile() (err error) {
	if s.opened == len(s.files) {
		return io.EOF
	}
	f := s.files[s.opened]
	if s.opened > 0 {
		if before := s.files[s.opened-1]; f.First == before.First || f.First < s.latest-longestOverlap {
			return fault.Data.Errorf("the files overlap: %s starts at %s, and %s goes on until %s; load only one of them",
				f.Path, column.FormatTime(f.First), before.Path, column.FormatTime(s.latest))
		}
	}
	if s.content, err = s.open(f.Path); err != nil {
		return err
	}
	s.opened++
	s.table, err = openTable(s.content)
	return err
}
