package tardis

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow/array"
)

// key names an instrument.
type key struct {
	exchange, symbol string
}

// File is what the first row of a file shows.
type File struct {
	Path string
	Kind Kind
	// First is its first local_timestamp, in nanoseconds.
	First int64
	key   key
}

// Describe reads the first row of a table that has a Kind. It returns io.EOF if there is none.
func Describe(path string, batches array.RecordReader) (File, error) {
	c, err := newChannel(batches, false)
	if err == nil {
		err = c.advance()
	}
	if err != nil {
		return File{}, err
	}
	return File{path, c.kind, c.localTime(), c.key()}, nil
}

// IsLiquidations reports whether a file holds those, which have the columns of trades and repeat some.
func IsLiquidations(path string, kind Kind) bool {
	return kind == Trades && strings.Contains(strings.ToLower(filepath.Base(path)), "liquidations")
}

// isOfOneSymbol goes by the name: Tardis calls a file of several FUTURES, SPOT or the like.
func (f File) isOfOneSymbol() bool {
	symbol := strings.NewReplacer("/", "-", ":", "-").Replace(strings.ToLower(f.key.symbol))
	return symbol != "" && strings.Contains(strings.ToLower(filepath.Base(f.Path)), symbol)
}

func inOrder(files []File) []File {
	return slices.SortedFunc(slices.Values(files), func(a, b File) int {
		return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Path, b.Path))
	})
}

// Group sorts files into those that must be read together, each in order of
// time: one symbol's, or a whole exchange's if any of its files may hold several.
func Group(files []File) [][]File {
	mixed := map[string]bool{}
	for _, f := range files {
		mixed[f.key.exchange] = mixed[f.key.exchange] || !f.isOfOneSymbol()
	}
	var groups [][]File
	places := map[key]int{}
	for _, f := range inOrder(files) {
		group := f.key
		if mixed[group.exchange] {
			group.symbol = ""
		}
		if _, known := places[group]; !known {
			places[group], groups = len(groups), append(groups, nil)
		}
		groups[places[group]] = append(groups[places[group]], f)
	}
	return groups
}
