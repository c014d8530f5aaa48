package hft

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fxt/core/fault"
	"fxt/core/internal/unpack"
)

// headRows of a file show what it holds.
const headRows = 1 << 16

// File is what a file's name and first rows show.
type File struct {
	Path string
	// First is its first local_ts, or 0 if it is a snapshot without times.
	First int64

	firstAtExchange int64
	symbol, date    string
	// has says which kinds of row are among the first.
	has [fillRow + 1]bool
}

// ErrOtherArray marks a file that is not hftbacktest's market data, or whose header is damaged.
var ErrOtherArray = errors.New("not an array of hftbacktest 2's event_dtype")

// Describe reads the start of a NumPy file. It returns io.EOF if that has no rows.
func Describe(content *unpack.File) (File, error) {
	t, err := openTable(content)
	if err != nil {
		return File{}, fault.Data.Errorf("%w, so it is %w", err, ErrOtherArray)
	}
	if t.Rows == 0 {
		return File{}, io.EOF
	}
	f, isLocal := named(content.Path), false
	for range min(t.Rows, headRows) {
		var r row
		if err := t.read(&r); err != nil {
			return f, err
		}
		if r.ev&atLocal == 0 {
			continue
		}
		if isLocal = true; f.First == 0 && r.LocalTime > 0 {
			f.First, f.firstAtExchange = r.LocalTime, r.Time
		}
		if r.kind() <= fillRow {
			f.has[r.kind()] = true
		}
	}
	if !isLocal {
		return f, fault.Data.Errorf("%s has no LOCAL_EVENT in the ev of its first rows; "+
			"hftbacktest's correct_event_order adds that", f.Path)
	}
	return f, nil
}

var (
	dateInName = regexp.MustCompile(`(^|\D)((?:19|20)\d\d-?[01]\d-?[0-3]\d)(\D|$)`)
	suffixes   = regexp.MustCompile(`(?i)([._-](eod|sod|snapshot))*(\.(npz|npy|gz|zst))*$`)
)

// named takes the symbol from a name like btcusdt_20240808.npz, as the rows have none.
func named(path string) File {
	f := File{Path: path, symbol: suffixes.ReplaceAllString(filepath.Base(path), "")}
	if at := dateInName.FindStringSubmatchIndex(f.symbol); at != nil {
		before, after := strings.Trim(f.symbol[:at[4]], "._- "), strings.Trim(f.symbol[at[5]:], "._- ")
		f.symbol, f.date = cmp.Or(before, after), strings.ReplaceAll(f.symbol[at[4]:at[5]], "-", "")
	}
	if absolute, err := filepath.Abs(path); f.symbol == "" && err == nil {
		f.symbol = filepath.Base(filepath.Dir(absolute))
	}
	return f
}

func (f File) hasDepth() bool  { return f.has[depthRow] || f.has[snapshotRow] }
func (f File) hasOrders() bool { return f.has[addRow] }

// precedes goes by the names, to say whether a snapshot without times is from before a file.
func (f File) precedes(data File) bool {
	isAtEnd := strings.Contains(strings.ToLower(filepath.Base(f.Path)), "eod")
	return f.date == "" || data.date == "" || f.date < data.date || f.date == data.date && !isAtEnd
}

// FirstTimed returns the first file of a group that is not a snapshot without times.
func FirstTimed(group []File) File {
	if group[0].First == 0 {
		return group[1]
	}
	return group[0]
}

// Group sorts files into those of each symbol, in order of time, as the book
// carries over. A group may start with a snapshot without times. Other such snapshots are unused.
func Group(files []File) (groups [][]File, unused []File) {
	bySymbol := map[string][]File{}
	for _, f := range slices.SortedFunc(slices.Values(files), func(a, b File) int {
		return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.date, b.date), cmp.Compare(a.Path, b.Path))
	}) {
		bySymbol[f.symbol] = append(bySymbol[f.symbol], f)
	}
	for _, symbol := range slices.Sorted(maps.Keys(bySymbol)) {
		all := bySymbol[symbol]
		timed := slices.IndexFunc(all, func(f File) bool { return f.First != 0 })
		if timed < 0 {
			unused = append(unused, all...)
			continue
		}
		group, start := all[timed:], -1
		for i, snapshot := range all[:timed] {
			if snapshot.precedes(group[0]) {
				start = i
			}
		}
		for i, snapshot := range all[:timed] {
			if i == start {
				group = append([]File{snapshot}, group...)
			} else {
				unused = append(unused, snapshot)
			}
		}
		groups = append(groups, group)
	}
	return groups, unused
}
