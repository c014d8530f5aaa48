package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"fxt/core/fault"
	"fxt/core/feed/internal/hft"
	"fxt/core/feed/internal/lobster"
	"fxt/core/feed/internal/source"
	"fxt/core/feed/internal/tardis"
	"fxt/core/internal/spelling"
)

// fileEntry is a file of market data, with what puts it in order.
type fileEntry struct {
	path string
	// lobster, tardis or hft is set if the entry is several files, and size is that of all.
	lobster lobster.Pair
	tardis  []tardis.File
	hft     []hft.File
	size    int64
	// first is its first timestamp and second the next distinct one, or first
	// again. A file cut within one instant thus comes before its remainder.
	first, second int64
}

// paths returns every file that the entry is read from.
func (e fileEntry) paths() []string {
	if e.lobster.Books != "" {
		return []string{e.lobster.Messages, e.lobster.Books}
	}
	var paths []string
	for _, f := range e.tardis {
		paths = append(paths, f.Path)
	}
	for _, f := range e.hft {
		paths = append(paths, f.Path)
	}
	if paths == nil {
		return []string{e.path}
	}
	return paths
}

// fileList gathers the files that sources name.
type fileList struct {
	ctx     context.Context
	request request
	files   []fileEntry
	// definitions are the DBN files that describe instruments.
	definitions []string
	// statusFiles are the files that only say when instruments trade.
	statusFiles []string
	skipped     []map[string]any
	// seen holds absolute paths: of the files met, and in pairs, of LOBSTER's messages.
	seen, pairs map[string]bool
	// tardis and hft files become entries once all are known.
	tardis []tardis.File
	hft    []hft.File
	// tickers are Tardis's files of funding.
	tickers []tardis.File
	// widths are the numbers of columns in the tables of market data.
	widths   map[int]bool
	headless []headless
	// readable are the paths of all files in a market format.
	readable   []string
	unreadable []unreadable
	// whyEmpty is the error to give if no file has a book record.
	whyEmpty error
}

func findFiles(ctx context.Context, sources []string, r request) (*fileList, error) {
	list := &fileList{
		ctx: ctx, request: r, skipped: []map[string]any{},
		seen: map[string]bool{}, pairs: map[string]bool{}, widths: map[int]bool{},
	}
	for _, name := range sources {
		if err := list.addSource(name); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(list.refuseHeadless(), list.refuseUnreadable(), list.groupTardis(), list.groupHft()); err != nil {
		return nil, err
	}
	if len(list.files) == 0 {
		return nil, cmp.Or(list.whyEmpty, fault.Data.Errorf("no files were given"))
	}
	slices.SortFunc(list.files, func(a, b fileEntry) int {
		return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.second, b.second), cmp.Compare(a.path, b.path))
	})
	return list, nil
}

func (l *fileList) addSource(name string) error {
	info, err := os.Stat(name)
	var paths []string
	switch {
	case err == nil && !info.IsDir():
		return l.addFile(name)
	case err == nil:
		paths, err = listFolder(name)
	case strings.ContainsAny(name, "*?[{"):
		paths, err = expandGlob(name)
	case errors.Is(err, fs.ErrNotExist):
		siblings, _ := listFolder(filepath.Dir(name)) // only for the hint
		return fault.Data.Errorf("there is no file or folder %q%s", name, spelling.Hint(name, siblings))
	}
	if err != nil {
		return fault.Data.Errorf("%s: %w", name, err)
	}
	found, example := 0, ""
	for _, path := range paths {
		if err := l.addListed(path); errors.Is(err, errNotMarketData) {
			l.skip(path, errNotMarketData.Error())
			l.unreadable = append(l.unreadable, unreadable{path, err})
			hasReason := err != errNotMarketData //nolint:errorlint // a wrapped one says why
			if example == "" && hasReason && (promises(path, tableSuffixes...) || promises(path, "npz")) {
				example = ". " + err.Error()
			}
		} else if found++; err != nil {
			return err
		}
	}
	if found == 0 {
		return fault.Data.Errorf(
			`%q holds no market data; a glob like "folder/**/*.dbn.zst" searches subfolders too%s`, name, example)
	}
	return nil
}

// withSiblings returns the given files, and those in the data's folders that
// have a schema in their names, as Databento's do, and one of some suffixes.
func (l *fileList) withSiblings(given []string, schema string, suffixes ...string) []string {
	paths, listed := slices.Clone(given), map[string]bool{}
	for _, entry := range l.files {
		folder := filepath.Dir(entry.path)
		if listed[folder] {
			continue
		}
		listed[folder] = true
		siblings, _ := listFolder(folder) // a folder need not be readable for its files to be
		for _, path := range siblings {
			name := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".zst"), ".gz")
			suffix := strings.TrimPrefix(filepath.Ext(name), ".")
			if !strings.Contains(name, schema) || !slices.Contains(suffixes, suffix) || isHidden(path) {
				continue
			}
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				paths = append(paths, path)
			}
		}
	}
	paths = absolute(paths)
	slices.Sort(paths)
	return slices.Compact(paths)
}

func listFolder(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = filepath.Join(folder, entry.Name())
	}
	return paths, err
}

// expandGlob returns the files that a pattern matches, and those in the folders
// that it matches, once each.
func expandGlob(pattern string) ([]string, error) {
	matches, err := doublestar.FilepathGlob(pattern, doublestar.WithFailOnIOErrors())
	if err == nil && len(matches) == 0 {
		err = errors.New("no file matches this pattern")
	}
	var paths []string
	for _, match := range matches {
		if info, err := os.Stat(match); err != nil || !info.IsDir() || isHidden(match) {
			paths = append(paths, match)
			continue
		}
		inside, err := listFolder(match)
		if err != nil {
			return nil, err
		}
		paths = append(paths, inside...)
	}
	slices.Sort(paths)
	return slices.Compact(paths), err
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

// companions come with Databento's batch downloads, and with Parquet from Spark or Dask.
var companions = []string{"symbology.csv", "_metadata", "_common_metadata"}

// addListed adds an entry of a folder or a glob, which need not be market data.
func (l *fileList) addListed(path string) error {
	if isHidden(path) || slices.Contains(companions, filepath.Base(path)) {
		return errNotMarketData
	}
	info, err := os.Stat(path)
	if err != nil {
		return fault.Data.Errorf("%w", err)
	}
	if !info.Mode().IsRegular() {
		return errNotMarketData
	}
	return l.addFile(path)
}

func (l *fileList) addFile(path string) error {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if l.seen[absolute] && !slices.Contains(l.definitions, path) {
		return fault.Data.Errorf("%s is named twice, so it overlaps itself", path)
	}
	err = l.recognise(path)
	if l.seen[absolute] = err == nil; err == nil {
		l.readable = append(l.readable, path)
	}
	return cmp.Or(context.Cause(l.ctx), err)
}

func (l *fileList) addEntry(entry fileEntry) error {
	if err := entry.measure(); err != nil {
		return err
	}
	return withFile(l.ctx, entry, l.request, func(f *file) (err error) {
		if entry.first, entry.second, err = l.firstTimes(f); !errors.Is(err, io.EOF) {
			l.files = append(l.files, entry)
			return err
		}
		name := entry.path
		if schema, found := f.Info().Details["schema"]; found {
			name = fmt.Sprintf("%s (schema %v)", name, schema)
		}
		if len(f.TakeStatuses()) == 0 {
			l.skipEmpty(entry.path, name)
			return nil
		}
		l.statusFiles = append(l.statusFiles, entry.path)
		l.whyEmpty = fault.Data.Errorf("%s holds no book records", name)
		return nil
	})
}

// skipEmpty is for a file like a holiday's.
func (l *fileList) skipEmpty(path, name string) {
	l.skip(path, "no book records")
	l.whyEmpty = fault.Data.Errorf("%s holds no book records", name)
}

// firstTimes returns io.EOF if the source has no records.
func (l *fileList) firstTimes(s source.Source) (first, second int64, err error) {
	var record source.Record
	if err := s.Next(&record); err != nil {
		return 0, 0, err
	}
	first = record.Time()
	// Reading in earnest meets any error here again, unless max_events stops it first.
	for l.ctx.Err() == nil && s.Next(&record) == nil {
		if record.Time() != first {
			return first, record.Time(), nil
		}
	}
	return first, first, context.Cause(l.ctx)
}

func (l *fileList) skip(path, reason string) {
	l.skipped = append(l.skipped, map[string]any{"path": path, "reason": reason})
}
