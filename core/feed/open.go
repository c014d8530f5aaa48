package feed

import (
	"bufio"
	"context"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/fault"
	"fxt/core/feed/internal/dbn"
	"fxt/core/feed/internal/hft"
	"fxt/core/feed/internal/lobster"
	"fxt/core/feed/internal/source"
	"fxt/core/feed/internal/table"
	"fxt/core/feed/internal/tardis"
	"fxt/core/feed/tablefile"
	"fxt/core/internal/unpack"
)

// file is an open source on disk, which may be several files.
type file struct {
	source.Source
	read atomic.Int64 // the decompressor reads ahead, on another goroutine
	size int64
}

// bytesRead goes from 0 to at most the entry's size.
func (f *file) bytesRead() int64 { return min(f.read.Load(), f.size) }

// TakeStatuses implements source.Statuses.
func (f *file) TakeStatuses() []source.Status {
	if statuses, ok := f.Source.(source.Statuses); ok {
		return statuses.TakeStatuses()
	}
	return nil
}

// withFile opens an entry for use.
func withFile(ctx context.Context, entry fileEntry, r request, use func(*file) error) error {
	f := &file{size: entry.size}
	if entry.tardis != nil {
		merged := tardis.NewReader(ctx, entry.tardis, func(path string) (array.RecordReader, func(), error) {
			return openTableFile(ctx, path, &f.read)
		}, r.lotSize)
		defer merged.Close()
		f.Source = merged
		return use(f)
	}
	if entry.hft != nil {
		open := func(path string) (*unpack.File, error) { return unpack.Open(path, &f.read) }
		events, err := hft.NewReader(ctx, entry.hft, open, r.lotSize)
		if err != nil {
			return err
		}
		defer events.Close()
		f.Source = events
		return use(f)
	}
	content, err := unpack.Open(entry.path, &f.read)
	if err != nil {
		return err
	}
	defer content.Close()
	var books array.RecordReader
	if entry.lobster.Books != "" {
		var release func()
		if books, release, err = openTableFile(ctx, entry.lobster.Books, &f.read); err != nil {
			return err
		}
		defer release()
	}
	if f.Source, err = openFormat(ctx, entry, r, content, books); err != nil {
		return err
	}
	return use(f)
}

// openFormat is given the table of books if the content is LOBSTER's messages.
func openFormat(
	ctx context.Context, entry fileEntry, r request, content *unpack.File, books array.RecordReader,
) (source.Source, error) {
	if content.StartsWith(dbn.Magic) && books == nil {
		return dbn.NewReader(ctx, entry.path, content.Content)
	}
	batches, err := tablefile.Stream(ctx, content)
	if err != nil {
		return nil, err
	}
	if books != nil {
		return lobster.NewReader(entry.lobster, batches, books, r.lotSize)
	}
	if table.HasStatuses(batches.Schema()) {
		return table.NewStatusReader(batches, r.zone)
	}
	rows, err := table.NewReader(batches, r.tableOptions())
	if err != nil {
		return nil, fault.KindOf(err).Errorf("%s: %w", entry.path, err)
	}
	return rows, nil
}

func openTableFile(ctx context.Context, path string, read *atomic.Int64) (array.RecordReader, func(), error) {
	content, err := unpack.Open(path, read)
	if err != nil {
		return nil, nil, err
	}
	batches, err := tablefile.Stream(ctx, content)
	if err != nil {
		content.Close()
		return nil, nil, err
	}
	return batches, content.Close, nil
}

// withContent gives use a file's bytes, decompressed.
func withContent(path string, use func(*bufio.Reader) error) error {
	content, err := unpack.Open(path, new(atomic.Int64))
	if err != nil {
		return err
	}
	defer content.Close()
	return use(content.Content)
}

// openTable reads a table that is in memory.
func openTable(batches array.RecordReader, r request) (source.Source, error) {
	kind := r.tardisKind(batches)
	if kind == "" {
		return table.NewReader(batches, r.tableOptions())
	}
	const name = "the table"
	if kind == tardis.Trades || kind == tardis.Ticker {
		return nil, errNoBook(name, kind)
	}
	open := func(string) (array.RecordReader, func(), error) { return batches, func() {}, nil }
	merged := tardis.NewReader(context.Background(), []tardis.File{{Path: name, Kind: kind}}, open, r.lotSize)
	return merged, r.refuseTableOptions(name, "Tardis")
}

func (r request) tableOptions() table.Options {
	return table.Options{Rename: r.rename, Zone: r.zone, Tick: r.tick, LotSize: r.lotSize}
}

// tardisKind is "" for a table that has Databento's columns, or is renamed to have them.
func (r request) tardisKind(batches array.RecordReader) tardis.Kind {
	if table.HasBook(batches.Schema(), r.rename) {
		return ""
	}
	return tardis.KindOf(batches.Schema())
}

// refuseTableOptions is for a format that fixes its own names and zone.
func (r request) refuseTableOptions(name, format string) error {
	if len(r.rename) > 0 || r.zone != nil {
		return fault.Setting.Errorf("rename= and timezone= are for tables with Databento's columns, but %s is "+
			"%s data, whose fields and time zone are fixed", name, format)
	}
	return nil
}

func errNoBook(name string, kind tardis.Kind) error {
	return fault.Data.Errorf("%s holds Tardis's %s and no book; load it together with the same symbol's "+
		"book_snapshot_5, book_snapshot_25, quotes or incremental_book_L2", name, kind)
}
