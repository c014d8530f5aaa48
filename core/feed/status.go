package feed

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"fxt/core/feed/internal/source"
	"fxt/core/feed/internal/table"
)

// findStatusFiles returns the status files among the sources, and those beside the data's files.
func findStatusFiles(found *fileList) []string {
	named := found.withSiblings(found.statusFiles, "status", append([]string{"dbn"}, tableSuffixes...)...)
	return slices.DeleteFunc(named, func(path string) bool { return !mayHoldStatuses(found, path) })
}

// mayHoldStatuses is false for a file of books or of other columns, whatever its name.
func mayHoldStatuses(found *fileList, path string) bool {
	if promises(path, tableSuffixes...) {
		batches, release, err := openTableFile(found.ctx, path, new(atomic.Int64))
		if err != nil {
			return false
		}
		defer release()
		return table.HasStatuses(batches.Schema())
	}
	return withFile(found.ctx, fileEntry{path: path}, found.request, func(f *file) error {
		return f.Next(new(source.Record))
	}) != nil
}

// tradingStatus is whether one instrument is halted, by the venue's own word.
type tradingStatus struct {
	// coming are the changes that its records have yet to reach, in order.
	coming []source.Status
	halted bool
	// since is the time of the last change.
	since int64
}

func (r *reading) readStatusFiles(paths []string) error {
	var all []source.Status
	for _, path := range paths {
		err := withFile(r.ctx, fileEntry{path: path}, r.request, func(f *file) error {
			err := f.Next(new(source.Record))
			all = append(all, f.TakeStatuses()...)
			return err
		})
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	slices.SortStableFunc(all, func(a, b source.Status) int { return cmp.Compare(a.TsRecv, b.TsRecv) })
	r.addStatuses(all)
	return nil
}

func (l *loader) addStatuses(changes []source.Status) {
	for _, change := range changes {
		entryOf(l.statuses, bookID{change.Publisher, change.ID}).expect(change)
	}
}

func (t *tradingStatus) expect(change source.Status) {
	at, _ := slices.BinarySearchFunc(t.coming, change.TsRecv, func(s source.Status, ts int64) int {
		return cmp.Or(cmp.Compare(s.TsRecv, ts), -1) // after those of the same time
	})
	t.coming = slices.Insert(t.coming, at, change)
}

// followStatus makes events of the halts and resumptions before l.record, and
// marks it if it is within a halt. A change comes after the records of its own
// instant, so that it does not matter which file has it.
func (l *loader) followStatus(book *candidate) error {
	r, status := &l.record, book.status
	for len(status.coming) > 0 && status.coming[0].TsRecv < r.Time() {
		change := status.coming[0]
		status.coming, status.halted, status.since = status.coming[1:], change.Halted, change.TsRecv
		if last := l.chain.book; last != nil && last.status == status && !l.afterGap {
			if err := l.builder.SetHalted(change.Halted, change.TsEvent, change.TsRecv); err != nil {
				return err
			}
		}
	}
	if status.halted && r.Action == 'T' && r.Side != 'N' {
		// The statuses may end before the book does. Then a later day's trade shows that the market has opened.
		open := l.terms.layout.Hours.DayAt(max(0, r.TsEvent)).Open
		status.halted = status.since >= open || r.TsEvent < open
	}
	r.Halted = r.Halted || status.halted
	return nil
}
