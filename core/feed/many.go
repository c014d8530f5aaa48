package feed

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/fault"
	"fxt/core/internal/slab"
	"fxt/core/market"
	"fxt/core/progress"
)

// causesListed is how many instruments a message gives the cause for. It names them all.
const causesListed = 5

// Collection is the datasets of several instruments. Its owner must close it.
type Collection struct {
	// Names are values of Options.Instrument, one for each of the Datasets.
	Names    []string
	Datasets []*market.Dataset
	// LeftOut are the instruments that nobody named, and that cannot be loaded.
	LeftOut []LeftOut
}

// LeftOut is an instrument, and why it cannot be loaded.
type LeftOut struct {
	Instrument string `json:"instrument"`
	Reason     string `json:"reason"`
}

// Close closes the datasets. To keep one, set its place to nil first.
func (c *Collection) Close() {
	for _, data := range c.Datasets {
		if data != nil {
			data.Close()
		}
	}
	c.Datasets = nil
}

// LoadMany returns what Load would for each instrument, from one pass over the
// files, or two for futures roots. Nil instruments means every book, in the
// order of their symbols, but for those that cannot be loaded, of which it warns.
func LoadMany(ctx context.Context, sources, instruments []string, o Options) (*Collection, error) {
	if err := checkInstruments(instruments, o); err != nil {
		return nil, err
	}
	job, err := newFileJob(ctx, sources, o)
	if err != nil {
		return nil, err
	}
	var c *Collection
	if o.CacheDir != "" {
		c, err = job.loadManyCached(ctx, sources, instruments, o)
	} else {
		c, err = job.loadMany(ctx, instruments, nil)
	}
	if err != nil {
		return nil, err
	}
	paths := job.paths()
	for i, data := range c.Datasets {
		o.Instrument = c.Names[i]
		data.Report()["skipped_files"], data.Report()["origin"] = job.skipped, origin(paths, o)
	}
	return c.announce(ctx)
}

func (j *fileJob) loadMany(ctx context.Context, instruments []string, scratch *slab.Folder) (*Collection, error) {
	job := manyJob{
		ctx: withoutWarnings(ctx), request: j.request, files: j.files, scratch: scratch,
		definitions: indexedDefinitions(j.definitions), givenStatuses: j.givenStatuses, tickers: readOnce(ctx, j.tickerFiles),
		read: func(r *reading, order []int) error { return r.readFiles(j.statusFiles, inOrder(j.files, order)) },
	}
	return job.load(instruments)
}

// ManyFromTable is LoadMany for record batches, which it holds until it returns. The caller still owns r.
func ManyFromTable(ctx context.Context, r array.RecordReader, instruments []string, o Options) (*Collection, error) {
	if err := checkInstruments(instruments, o); err != nil {
		return nil, err
	}
	request, err := o.checkForTable()
	if err != nil {
		return nil, err
	}
	batches := &rewindable{RecordReader: r}
	defer batches.forget()
	job := manyJob{ctx: withoutWarnings(ctx), request: request, files: make([]fileEntry, 1)}
	job.read = func(r *reading, _ []int) error {
		rows, err := openTable(batches.rewind(func() bool { return true }), request)
		if err != nil {
			return err
		}
		return r.readTable(rows)
	}
	c, err := job.load(instruments)
	if err != nil {
		return nil, err
	}
	return c.announce(ctx)
}

func checkInstruments(instruments []string, o Options) error {
	if o.Instrument != "" {
		return fault.Setting.Errorf("instrument= is for loading one; name several with instruments=")
	}
	if instruments != nil && len(instruments) == 0 {
		return fault.Setting.Errorf("instruments is empty; name at least one, or leave it out to load them all")
	}
	seen := map[string]bool{}
	for _, name := range instruments {
		if seen[name] {
			return fault.Setting.Errorf("instruments names %q twice", name)
		}
		seen[name] = true
	}
	return nil
}

// announce gives the warnings, or fails if every instrument was left out.
func (c *Collection) announce(ctx context.Context) (*Collection, error) {
	if len(c.Datasets) == 0 {
		return nil, fault.Data.Errorf("no instrument in the data can be loaded:%s", c.listLeftOut())
	}
	for i, data := range c.Datasets {
		for _, message := range data.Report()["warnings"].([]string) {
			progress.Warnf(ctx, "%s: %s", c.Names[i], message)
		}
	}
	if n := len(c.LeftOut); n > 0 {
		progress.Warnf(ctx, "left out %d of the %d instruments, which cannot be loaded:%s",
			n, n+len(c.Names), c.listLeftOut())
	}
	return c, nil
}

func (c *Collection) listLeftOut() string {
	var text strings.Builder
	for i, left := range c.LeftOut {
		switch {
		case i < causesListed:
			fmt.Fprintf(&text, "\n  %q: %s", left.Instrument, left.Reason)
		case i == causesListed:
			fmt.Fprintf(&text, "\n  and, for reasons that loading each will give, %q", left.Instrument)
		default:
			fmt.Fprintf(&text, ", %q", left.Instrument)
		}
	}
	return text.String()
}
