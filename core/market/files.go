package market

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"fxt/core/internal/slab"
)

// files returns the columns by the names that they are stored under.
func (s *store) files() map[string]slab.Column {
	return map[string]slab.Column{
		"exchange.bin": &s.exchange, "local.bin": &s.local, "books.bin": &s.books, "touches.bin": &s.touches,
		"records.bin": &s.records, "used_at.bin": &s.usedAt, "used.bin": &s.used,
		"lags.bin": &s.lags, "far_stamps.bin": &s.farStamps,
		"order_moves_at.bin": &s.orderMovesAt, "order_moves.bin": &s.orderMoves,
	}
}

// KeepIn makes an empty builder keep its events in files rather than in
// allocated memory.
func (b *Builder) KeepIn(folder *slab.Folder) error {
	for name, column := range b.store.files() {
		if err := column.Create(folder, name); err != nil {
			return err
		}
	}
	return nil
}

// Stored returns the columns of the whole dataset, in the order of their files' names.
func (d *Dataset) Stored() []slab.Column {
	files := d.store.files()
	var columns []slab.Column
	for _, name := range slices.Sorted(maps.Keys(files)) {
		columns = append(columns, files[name])
	}
	return columns
}

// CopyTo returns a copy of the whole dataset that is kept in a folder. They share their report.
func (d *Dataset) CopyTo(folder *slab.Folder) (*Dataset, error) {
	for name, column := range d.store.files() {
		if err := os.WriteFile(filepath.Join(folder.Path, name), column.Bytes(), 0o666); err != nil {
			return nil, err
		}
	}
	return Map(folder, d.layout, d.Days(), d.Report())
}

// Map returns the dataset that a builder kept in a folder. It checks that the
// parts fit together, but not the content of the files.
func Map(folder *slab.Folder, layout Layout, days []Day, report map[string]any) (*Dataset, error) {
	b, err := NewBuilder(layout)
	if err != nil {
		return nil, err
	}
	defer b.Discard()
	for name, column := range b.store.files() {
		if err := column.Map(folder, name); err != nil {
			return nil, err
		}
	}
	rows := 0
	for _, day := range days {
		if day.Start != rows || day.Events < 1 || day.Events > MaxDayEvents {
			return nil, errors.New("the days do not follow one another")
		}
		rows = day.End()
	}
	columns := b.store.rowColumns(layout.ByOrder)
	if rows == 0 || slices.ContainsFunc(columns, func(c slab.Column) bool { return c.Len() != rows }) {
		return nil, errors.New("the columns are not as long as the days")
	}
	b.days = days
	return b.handOver(report), nil
}
