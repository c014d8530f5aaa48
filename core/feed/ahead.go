package feed

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"fxt/core/feed/internal/packed"
	"fxt/core/feed/internal/source"
	"fxt/core/progress"
)

const (
	mostFilesAtOnce = 8
	// aheadBytes bound the records decoded before their turn. With a cache the
	// events take no allocated memory, so neither should much else.
	aheadBytes, aheadBytesWithCache = 256 << 20, 32 << 20
	// shortQueue keeps the batches of the file whose turn it is in the processor's cache.
	shortQueue = 4
)

// batch is the next records of a file. Those of unwanted books are only counted.
type batch struct {
	others   map[*source.Book]int64
	statuses []source.Status
	// first counts the file's records before these, and bytes its progress after them.
	first, bytes int64
	wanted       packed.Batch
}

var batches = sync.Pool{New: func() any { return &batch{others: map[*source.Book]int64{}} }}

// fileAhead is a file that another goroutine decodes. Its Info and Where are
// those of the record that the loader has reached.
type fileAhead struct {
	ctx     context.Context
	entry   fileEntry
	request request
	wants   func(*source.Book) bool
	queue   chan *batch
	// taken wakes the decoder once the file is being loaded, which inTurn says.
	taken  chan struct{}
	inTurn atomic.Bool
	// opening is set before the first batch is queued; closing and err before the queue is closed.
	opening, closing source.Info
	err              error
	reached          int64
}

// readAhead loads files in order, while other cores decode them and the next few.
func (r *reading) readAhead(entries []fileEntry) error {
	ctx, stop := context.WithCancel(r.ctx)
	var decoding sync.WaitGroup
	defer decoding.Wait()
	defer stop()
	atOnce, room := min(runtime.GOMAXPROCS(0), mostFilesAtOnce), aheadBytes
	if r.cached {
		room = aheadBytesWithCache
	}
	var started []*fileAhead
	done, total := int64(0), totalSize(entries)
	for i := 0; i < len(entries) && !r.done(); i++ {
		for next := i + len(started); next < min(i+atOnce, len(entries)); next++ {
			f := &fileAhead{
				ctx: ctx, entry: entries[next], request: r.request, wants: r.wants,
				queue: make(chan *batch, room/atOnce/packed.Size), taken: make(chan struct{}, 1),
			}
			f.inTurn.Store(next == i)
			started = append(started, f)
			decoding.Go(f.decode)
		}
		if err := r.readQueue(started[0], func(bytes int64) { progress.Advance(ctx, stage, done+bytes, total) }); err != nil {
			return err
		}
		started, done = started[1:], done+entries[i].size
	}
	return nil
}

func (r *reading) readQueue(f *fileAhead, advance func(bytes int64)) error {
	r.beginSource()
	f.inTurn.Store(true)
	for b := range f.queue {
		select {
		case f.taken <- struct{}{}:
		default:
		}
		r.addStatuses(b.statuses)
		for ordinal := range b.wanted.All(r.record) {
			f.reached = b.first + int64(ordinal)
			r.accept(f)
		}
		for book, records := range b.others {
			r.passOver(book, records)
		}
		advance(b.bytes)
		batches.Put(b)
		if err := context.Cause(r.ctx); err != nil || r.done() {
			return err
		}
	}
	return r.endSource(f.closing, f.err)
}

func (f *fileAhead) decode() {
	defer close(f.queue)
	defer func() {
		if cause := recover(); cause != nil { // on this goroutine it would end the process
			f.err = fmt.Errorf("internal error reading %s: %v\n%s", f.entry.path, cause, debug.Stack())
		}
	}()
	f.err = withFile(f.ctx, f.entry, f.request, func(file *file) error {
		packer := packer{file: file, wants: f.wants, wanted: map[*source.Book]bool{}}
		for {
			b, err := packer.next()
			if b.first == 0 {
				info := file.Info()
				f.opening = source.Info{Name: info.Name, Description: info.Description, ZoneIsGuessed: info.ZoneIsGuessed}
			}
			if stopped := f.send(b); stopped != nil {
				return stopped
			}
			if err != nil {
				f.closing = file.Info()
				return err
			}
		}
	})
}

func (f *fileAhead) send(b *batch) error {
	for len(f.queue) == cap(f.queue) || (f.inTurn.Load() && len(f.queue) >= shortQueue) {
		select {
		case <-f.taken:
		case <-f.ctx.Done():
			return context.Cause(f.ctx)
		}
	}
	f.queue <- b
	return context.Cause(f.ctx)
}

func (f *fileAhead) Info() source.Info { return f.opening }

// Where reads the file again, as its reader has moved on. Only an error needs it.
func (f *fileAhead) Where() string {
	where := f.opening.Name
	_ = withFile(f.ctx, f.entry, f.request, func(file *file) error { // the name alone must do then
		var record source.Record
		for read := int64(0); read <= f.reached; read++ {
			if err := file.Next(&record); err != nil {
				return err
			}
			if read%recordsPerCheck == 0 && f.ctx.Err() != nil {
				return f.ctx.Err()
			}
		}
		where = file.Where()
		return nil
	})
	return where
}

// packer cuts a file into batches.
type packer struct {
	file   *file
	wants  func(*source.Book) bool
	wanted map[*source.Book]bool
	record source.Record
	read   int64
}

// next returns a batch, and the error that ended the file after it, if one did.
func (p *packer) next() (*batch, error) {
	b := batches.Get().(*batch)
	b.wanted.Reset()
	clear(b.others)
	b.first = p.read
	defer func() { b.bytes, b.statuses = p.file.bytesRead(), p.file.TakeStatuses() }()
	var book *source.Book
	var wanted, known bool
	for ; p.read-b.first < recordsPerCheck && !b.wanted.Full(); p.read++ {
		if err := p.file.Next(&p.record); err != nil {
			return b, err
		}
		if p.record.Book != book {
			book = p.record.Book
			if wanted, known = p.wanted[book]; !known {
				wanted = p.wants(book)
				p.wanted[book] = wanted
			}
		}
		if wanted {
			b.wanted.Add(&p.record, uint16(p.read-b.first))
		} else {
			b.others[book]++
		}
	}
	return b, nil
}
