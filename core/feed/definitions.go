package feed

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"fxt/core/feed/internal/dbn"
	"fxt/core/feed/internal/venue"
	"fxt/core/market"
)

const oneDay = int64(24 * time.Hour)

func absolute(paths []string) []string {
	whole := make([]string, len(paths))
	for i, path := range paths {
		resolved, _ := filepath.Abs(path) // it fails only without a working directory
		whole[i] = cmp.Or(resolved, path)
	}
	return whole
}

// definitionOf returns the definition of a book nearest to a time, and its
// file, or "" if there is none. It reads the nearest files first, and no more
// of them than it must.
func definitionOf(
	ctx context.Context, files definitionFiles, book *candidate, ts int64,
) (dbn.Definition, string, error) {
	var best dbn.Definition
	starts := map[string]int64{}
	for _, path := range files.paths {
		start, err := files.start(ctx, path)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return best, "", err
		}
		starts[path] = start
	}
	nearer := func(a, b int64) int { // what was known at the time comes before what was not
		if a <= ts && b <= ts {
			return cmp.Compare(b, a)
		}
		return cmp.Compare(a, b)
	}
	for _, path := range slices.SortedStableFunc(slices.Values(files.paths), func(a, b string) int {
		return nearer(starts[a], starts[b])
	}) {
		found := false
		err := files.search(ctx, path, book.Book, func(d dbn.Definition) {
			if defines(d, book, ts) && (!found || nearer(d.Time, best.Time) <= 0) {
				best, found = d, true
			}
		})
		if err != nil || found {
			return best, path, err
		}
	}
	return best, "", nil
}

// defines reports whether a definition is that of a book at a time. Venues
// reuse symbols after expiry, and ids as often as daily.
func defines(d dbn.Definition, book *candidate, ts int64) bool {
	expires := d.Expiration != market.NoTime
	if (book.Publisher != 0 && book.Publisher != d.Publisher) || (expires && ts-oneDay > d.Expiration) {
		return false
	}
	if slices.ContainsFunc(book.Symbols, func(s string) bool { return !venue.IsContinuous(s) && !venue.IsParent(s) }) {
		return slices.Contains(book.Symbols, d.Symbol)
	}
	return book.ID != 0 && book.ID == d.ID && (d.Time/oneDay == ts/oneDay || (expires && ts >= d.Activation))
}
