package feed

import (
	"context"
	"io"

	"fxt/core/feed/internal/source"
	"fxt/core/progress"
)

// sink takes in the records of sources, one after another.
type sink interface {
	beginSource()
	addStatuses([]source.Status)
	// accept takes in the reading's record.
	accept(from place)
	// passOver counts records of a book that is not wanted.
	passOver(book *source.Book, records int64)
	// endSource takes the error that ended a source, which is io.EOF if all went well.
	endSource(source.Info, error) error
	// done says that no more records are needed.
	done() bool
}

// reading feeds a sink from files or a table.
type reading struct {
	sink
	ctx     context.Context
	request request
	// record is where the sink looks for the record at hand.
	record *source.Record
	// wants says whether a book's records are more than counted. Any goroutine may call it.
	wants func(*source.Book) bool
	// cached says that the events go to files.
	cached bool
}

func (r *reading) readFiles(statusFiles []string, entries []fileEntry) error {
	if err := r.readStatusFiles(statusFiles); err != nil {
		return err
	}
	if r.request.maxEvents != 0 {
		return r.readInTurn(entries)
	}
	return r.readAhead(entries)
}

// readInTurn loads files without reading past the last event that is wanted.
func (r *reading) readInTurn(entries []fileEntry) error {
	done, total := int64(0), totalSize(entries)
	for i := 0; i < len(entries) && !r.done(); i++ {
		err := withFile(r.ctx, entries[i], r.request, func(f *file) error {
			return r.read(f, func(int64) { progress.Advance(r.ctx, stage, done+f.bytesRead(), total) })
		})
		if err != nil {
			return err
		}
		done += entries[i].size
	}
	return nil
}

func (r *reading) readTable(rows source.Source) error {
	return r.read(rows, func(records int64) { progress.Advance(r.ctx, stage, records, unknownTotal) })
}

// read takes in a source no further than it must, calling advance now and then.
func (r *reading) read(s source.Source, advance func(records int64)) error {
	r.beginSource()
	err, records, from := io.EOF, int64(0), place(s)
	statuses, hasStatuses := s.(source.Statuses)
	for ; !r.done(); records++ {
		if records%recordsPerCheck == 0 {
			if err := context.Cause(r.ctx); err != nil {
				return err
			}
			advance(records)
		}
		failure := s.Next(r.record)
		if hasStatuses {
			if changes := statuses.TakeStatuses(); len(changes) > 0 {
				r.addStatuses(changes)
			}
		}
		if failure != nil {
			err = failure
			break
		}
		r.accept(from)
	}
	advance(records)
	return r.endSource(s.Info(), err)
}
