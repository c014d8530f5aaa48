package feed

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/feed/internal/tardis"
	"fxt/core/internal/slab"
	"fxt/core/market"
	"fxt/core/parallel"
	"fxt/core/progress"
)

const (
	stage, rollStage = "loading", "finding rolls"
	unknownTotal     = 0
)

// Load reads one book from files, folders and globs, in the order of the
// files' first timestamps. The caller must close the dataset.
func Load(ctx context.Context, sources []string, o Options) (*market.Dataset, error) {
	job, err := newFileJob(ctx, sources, o)
	if err != nil {
		return nil, err
	}
	var data *market.Dataset
	if o.CacheDir != "" {
		data, err = job.loadCached(ctx, sources, o)
	} else {
		data, err = job.load(ctx, nil)
	}
	if err == nil { // a cached report has these as they were when it was written
		data.Report()["skipped_files"], data.Report()["origin"] = job.skipped, origin(job.paths(), o)
	}
	return data, err
}

// fileJob is a request, and the files to read for it.
type fileJob struct {
	request     request
	files       []fileEntry
	definitions []string
	statusFiles []string
	// givenStatuses are those of statusFiles that the sources name.
	givenStatuses []string
	tickerFiles   []tardis.File
	skipped       []map[string]any
	// loader is that of the latest attempt.
	loader *loader
}

func newFileJob(ctx context.Context, sources []string, o Options) (*fileJob, error) {
	request, err := o.check()
	if err != nil {
		return nil, err
	}
	found, err := findFiles(ctx, sources, request)
	if err != nil {
		return nil, err
	}
	return &fileJob{
		request: request, files: found.files, skipped: found.skipped, givenStatuses: found.statusFiles,
		definitions: found.withSiblings(found.definitions, "definition", "dbn"), statusFiles: findStatusFiles(found),
		tickerFiles: found.tickers,
	}, nil
}

// paths returns the absolute path of each file that the events depend on.
func (j *fileJob) paths() []string {
	var paths []string
	for _, entry := range j.files {
		paths = append(paths, entry.paths()...)
	}
	for _, ticker := range j.tickerFiles {
		paths = append(paths, ticker.Path)
	}
	paths = absolute(slices.Concat(paths, j.definitions, j.statusFiles))
	slices.Sort(paths)
	return slices.Compact(paths)
}

// origin is what it takes to load the same events again.
func origin(paths []string, o Options) map[string]any {
	if o.CacheDir != "" {
		o.CacheDir = absolute([]string{o.CacheDir})[0]
	}
	return map[string]any{"data": paths, "load": o}
}

// load keeps the events in a folder, or in memory if that is nil.
func (j *fileJob) load(ctx context.Context, folder *slab.Folder) (*market.Dataset, error) {
	data, err := j.attempt(ctx, folder)
	if !errors.Is(err, errRoot) {
		return data, err
	}
	if err := j.planRolls(ctx); err != nil {
		return nil, err
	}
	return j.attempt(ctx, folder)
}

func (j *fileJob) attempt(ctx context.Context, folder *slab.Folder) (*market.Dataset, error) {
	l := newLoader(ctx, j.request)
	defer l.discard()
	j.loader, l.definitions.paths, l.givenStatuses, l.folder = l, j.definitions, j.givenStatuses, folder
	l.tickers = readOnce(ctx, j.tickerFiles)
	if err := l.reading().readFiles(j.statusFiles, j.files); err != nil {
		return nil, err
	}
	return l.finish()
}

func totalSize(entries []fileEntry) (total int64) {
	for _, entry := range entries {
		total += entry.size
	}
	return total
}

// planRolls reads every file to choose a root's contracts. Each may have files
// of its own, so it then orders them by what is kept of them.
func (j *fileJob) planRolls(ctx context.Context) error {
	tallies, total := make([]tally, len(j.files)), totalSize(j.files)
	var done atomic.Int64
	err := parallel.Each(ctx, len(j.files), func(i int) error {
		return withFile(ctx, j.files[i], j.request, func(f *file) (err error) {
			var counted int64
			tallies[i], err = tallySource(ctx, f, j.request, func(int64) {
				more := f.bytesRead() - counted
				counted += more
				progress.Advance(ctx, rollStage, done.Add(more), total)
			})
			return err
		})
	})
	if j.request.rolls, j.request.tallied = planRolls(tallies), true; err != nil || j.request.rolls == nil {
		return err
	}
	j.files = inOrder(j.files, orderBy(j.files, func(i int) int64 { return j.request.rolls.firstKept(tallies[i]) }))
	return nil
}

// orderBy returns the files' numbers, sorted by a time. Where that is 0, a file's first stands in.
func orderBy(files []fileEntry, start func(file int) int64) []int {
	order, starts := make([]int, len(files)), make([]int64, len(files))
	for i, entry := range files {
		order[i], starts[i] = i, cmp.Or(start(i), entry.first)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(starts[a], starts[b]) })
	return order
}

func inOrder(files []fileEntry, order []int) []fileEntry {
	sorted := make([]fileEntry, len(order))
	for i, file := range order {
		sorted[i] = files[file]
	}
	return sorted
}

// FromTable reads one book from record batches with Databento's columns. The
// caller still owns r, of which nothing is kept, and must close the dataset.
func FromTable(ctx context.Context, r array.RecordReader, o Options) (*market.Dataset, error) {
	request, err := o.checkForTable()
	if err != nil {
		return nil, err
	}
	batches := &rewindable{RecordReader: r}
	defer batches.forget()
	data, err := loadTable(ctx, batches, request)
	if !errors.Is(err, errRoot) {
		return data, err
	}
	rows, err := openTable(batches.rewind(func() bool { return true }), request)
	if err != nil {
		return nil, err
	}
	counted, err := tallySource(ctx, rows, request, func(records int64) {
		progress.Advance(ctx, rollStage, records, unknownTotal)
	})
	if err != nil {
		return nil, err
	}
	request.rolls, request.tallied = planRolls([]tally{counted}), true
	return loadTable(ctx, batches, request)
}

func loadTable(ctx context.Context, batches *rewindable, r request) (*market.Dataset, error) {
	l := newLoader(ctx, r)
	defer l.discard()
	rows, err := openTable(batches.rewind(func() bool { return l.chooser.chosen == nil && !r.tallied }), r)
	if err != nil {
		return nil, err
	}
	if err := l.reading().readTable(rows); err != nil {
		return nil, err
	}
	return l.finish()
}
