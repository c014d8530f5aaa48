package feed

import (
	"bufio"
	"context"
	"slices"

	"fxt/core/feed/internal/dbn"
	"fxt/core/feed/internal/source"
)

// definitionFiles are the files that may hold a book's terms.
type definitionFiles struct {
	paths []string
	// starts and indexes are nil for one book. For many they keep what was read, so that it is read once.
	starts  map[string]int64
	indexes map[string]*definitionIndex
}

// definitionIndex is a file's definitions, with their places by symbol and by id.
type definitionIndex struct {
	all      []dbn.Definition
	bySymbol map[string][]int
	byID     map[uint32][]int
	err      error
}

func indexedDefinitions(paths []string) definitionFiles {
	return definitionFiles{paths, map[string]int64{}, map[string]*definitionIndex{}}
}

func readDefinitions(ctx context.Context, path string, visit func(dbn.Definition) bool) error {
	return withContent(path, func(in *bufio.Reader) error { return dbn.ReadDefinitions(ctx, path, in, visit) })
}

// start returns the time of a file's first definition.
func (f definitionFiles) start(ctx context.Context, path string) (int64, error) {
	start, known := f.starts[path]
	if known {
		return start, nil
	}
	err := readDefinitions(ctx, path, func(d dbn.Definition) bool {
		start = d.Time
		return false
	})
	if err == nil && f.starts != nil {
		f.starts[path] = start
	}
	return start, err
}

// search visits a file's definitions in order: at least those with the book's id or one of its symbols.
func (f definitionFiles) search(ctx context.Context, path string, book *source.Book, visit func(dbn.Definition)) error {
	if f.indexes == nil {
		return readDefinitions(ctx, path, func(d dbn.Definition) bool {
			visit(d)
			return true
		})
	}
	if f.indexes[path] == nil {
		f.indexes[path] = indexDefinitions(ctx, path)
	}
	index := f.indexes[path]
	places := slices.Clone(index.byID[book.ID])
	for _, symbol := range book.Symbols {
		places = append(places, index.bySymbol[symbol]...)
	}
	slices.Sort(places)
	for _, place := range slices.Compact(places) {
		visit(index.all[place])
	}
	return index.err
}

func indexDefinitions(ctx context.Context, path string) *definitionIndex {
	index := &definitionIndex{bySymbol: map[string][]int{}, byID: map[uint32][]int{}}
	index.err = readDefinitions(ctx, path, func(d dbn.Definition) bool {
		index.bySymbol[d.Symbol] = append(index.bySymbol[d.Symbol], len(index.all))
		index.byID[d.ID] = append(index.byID[d.ID], len(index.all))
		index.all = append(index.all, d)
		return true
	})
	return index
}
