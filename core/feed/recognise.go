package feed

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"fxt/core/fault"
	"fxt/core/feed/internal/dbn"
	"fxt/core/feed/internal/hft"
	"fxt/core/feed/internal/lobster"
	"fxt/core/feed/internal/table"
	"fxt/core/feed/internal/tardis"
	"fxt/core/feed/tablefile"
	"fxt/core/internal/numpyfile"
	"fxt/core/internal/unpack"
)

// errNotMarketData marks a file that a folder may hold without harm.
var errNotMarketData = errors.New("not market data")

// tableSuffixes promise a table, so that a file which is none is damaged.
var tableSuffixes = []string{"csv", "tsv", "parquet", "pq", "arrow", "arrows", "feather", "ipc"}

// recognise adds a file by what it holds. Only LOBSTER's are told by their names.
func (l *fileList) recognise(path string) error {
	if lobster.IsFile(path) {
		return l.addLobster(path)
	}
	content, err := unpack.Open(path, new(atomic.Int64))
	if err != nil {
		return err
	}
	defer content.Close()
	switch {
	case content.StartsWith(dbn.Magic) && (len(content.Head) <= len(dbn.Magic) || content.Head[len(dbn.Magic)] < ' '):
		return l.addDBN(path)
	case numpyfile.IsFile(content) && (content.StartsWith(numpyfile.Magic) || promises(path, "npz")):
		return l.addHft(content)
	case promises(path, "dbn") && !promises(path, tableSuffixes...):
		return fault.Data.Errorf(`%s does not start with "DBN" at byte 0: `+
			"it is truncated, corrupt, or compressed with something other than zstd or gzip", path)
	}
	isTable := promises(path, tableSuffixes...) || tablefile.FormatOf(content) == "Parquet"
	if isTable && isFailedDownload(content) {
		return fault.Data.Errorf("%s holds a web page, JSON or a Git LFS pointer, not the table that its name says; "+
			"fetch it again, or move it away to do without it", path)
	}
	batches, err := tablefile.Stream(l.ctx, content)
	switch {
	case err != nil && (isTable || l.ctx.Err() != nil):
		return err
	case err != nil:
		return fault.Data.Errorf("%w: it is %w that fxt reads", err, errNotMarketData)
	}
	width := batches.Schema().NumFields()
	if table.HasBook(batches.Schema(), l.request.rename) {
		l.widths[width] = true
		return l.addEntry(fileEntry{path: path})
	}
	if table.HasStatuses(batches.Schema()) {
		return l.addEntry(fileEntry{path: path})
	}
	if kind := tardis.KindOf(batches.Schema()); kind != "" && !tardis.IsLiquidations(path, kind) {
		l.widths[width] = true
		return l.addTardis(path, batches)
	}
	if !batches.HasHeader() {
		l.headless = append(l.headless, headless{path, width})
	}
	if isTable && batches.IsCutShort() {
		return fault.Data.Errorf("%s is truncated, or is not the table that its name says", path)
	}
	if isTable && !batches.HasHeader() {
		return fault.Data.Errorf("%s is %w: it has no header. Add one, or if it is LOBSTER's, give it back its name, "+
			"like AAPL_2012-06-21_34200000_57600000_message_10.csv", path, errNotMarketData)
	}
	if _, why := table.NewReader(batches, l.request.tableOptions()); isTable && why != nil {
		return fault.KindOf(why).Errorf("%s is %w: %w", path, errNotMarketData, why)
	}
	return fault.Data.Errorf("%s is %w that fxt reads: it takes DBN, CSV, Parquet and Arrow files with Databento's "+
		"fields, and LOBSTER's, Tardis's and hftbacktest's files", path, errNotMarketData)
}

// promises reports whether a file's name has one of these suffixes, and is not that of a note about such a file.
func promises(path string, wanted ...string) bool {
	suffixes := strings.Split(strings.ToLower(filepath.Base(path)), ".")[1:]
	isNote := func(suffix string) bool {
		return suffix == "json" || suffix == "md5" || suffix == "crc" || strings.HasPrefix(suffix, "sha")
	}
	return !slices.ContainsFunc(suffixes, isNote) &&
		slices.ContainsFunc(suffixes, func(suffix string) bool { return slices.Contains(wanted, suffix) })
}

func (l *fileList) addDBN(path string) error {
	err := l.addEntry(fileEntry{path: path})
	if errors.Is(err, dbn.ErrDefinitions) {
		l.definitions, l.whyEmpty = append(l.definitions, path), cmp.Or(l.whyEmpty, err)
		return nil
	}
	if r := l.request; err == nil && (len(r.rename) > 0 || r.zone != nil || r.lotSize != 0 && r.lotSize != 1) {
		return fault.Setting.Errorf(
			"rename=, timezone= and lot_size= are for tables: a DBN file has fixed fields, UTC times and whole sizes")
	}
	return err
}

// addLobster adds a pair when either of its files is first met.
func (l *fileList) addLobster(path string) error {
	pair, err := lobster.PairOf(path)
	if err != nil {
		return err
	}
	key, err := filepath.Abs(pair.Messages)
	if err != nil || l.pairs[key] {
		return err
	}
	l.pairs[key] = true
	if err := l.request.refuseTableOptions(path, "LOBSTER"); err != nil {
		return err
	}
	return l.addEntry(fileEntry{path: pair.Messages, lobster: pair})
}

func (l *fileList) addTardis(path string, batches *tablefile.Reader) error {
	if err := l.request.refuseTableOptions(path, "Tardis"); err != nil {
		return err
	}
	described, err := tardis.Describe(path, batches)
	if errors.Is(err, io.EOF) {
		l.skipEmpty(path, path)
		return nil
	}
	if described.Kind == tardis.Ticker {
		l.tickers, l.whyEmpty = append(l.tickers, described), cmp.Or(l.whyEmpty, errNoBook(path, described.Kind))
	} else {
		l.tardis = append(l.tardis, described)
	}
	return err
}

// groupTardis makes an entry of each book with its trades.
func (l *fileList) groupTardis() error {
	for _, group := range tardis.Group(l.tardis) {
		at := slices.IndexFunc(group, func(f tardis.File) bool { return f.Kind != tardis.Trades })
		if at < 0 {
			for _, trades := range group {
				l.skip(trades.Path, "trades without a book")
				l.whyEmpty = errNoBook(trades.Path, trades.Kind)
			}
			continue
		}
		entry := fileEntry{path: group[at].Path, tardis: group, first: group[at].First, second: group[at].First}
		if err := entry.measure(); err != nil {
			return err
		}
		l.files = append(l.files, entry)
	}
	return nil
}

func (l *fileList) addHft(content *unpack.File) error {
	described, err := hft.Describe(content)
	switch {
	case errors.Is(err, hft.ErrOtherArray):
		return fault.Data.Errorf("%w (%w)", err, errNotMarketData)
	case errors.Is(err, io.EOF):
		l.skipEmpty(content.Path, content.Path)
		return nil
	}
	l.hft = append(l.hft, described)
	return cmp.Or(err, l.request.refuseTableOptions(content.Path, "hftbacktest"))
}

// groupHft makes an entry of each symbol's files.
func (l *fileList) groupHft() error {
	groups, unused := hft.Group(l.hft)
	for _, snapshot := range unused {
		l.skip(snapshot.Path, "a snapshot that the data does not start from")
		l.whyEmpty = fault.Data.Errorf("%s is a snapshot without times; load it with the file that follows it", snapshot.Path)
	}
	for _, group := range groups {
		timed := hft.FirstTimed(group)
		entry := fileEntry{path: timed.Path, hft: group, first: timed.First, second: timed.First}
		if err := entry.measure(); err != nil {
			return err
		}
		l.files = append(l.files, entry)
	}
	return nil
}

// measure sets the entry's size.
func (e *fileEntry) measure() error {
	for _, path := range e.paths() {
		info, err := os.Stat(path)
		if err != nil {
			return fault.Data.Errorf("%w", err)
		}
		e.size += info.Size()
	}
	return nil
}
