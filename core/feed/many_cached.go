package feed

import (
	"context"
	"reflect"
	"slices"

	"golang.org/x/sys/unix"

	"fxt/core/feed/internal/cache"
	"fxt/core/internal/slab"
	"fxt/core/market"
)

// listing is what a source holds, so that loading all of it again need not read it.
type listing struct {
	Names   []string  `json:"names"`
	LeftOut []LeftOut `json:"left_out"`
}

// manyCache is the entries of one source, which are the very ones that Load uses.
type manyCache struct {
	ctx        context.Context
	job        *fileJob
	options    Options
	key, paths []string
	// before and after are the sources' stamps on either side of reading them.
	before, after string
}

// loadManyCached maps what the cache has, and reads the files once for the rest.
func (j *fileJob) loadManyCached(ctx context.Context, sources, instruments []string, o Options) (*Collection, error) {
	m := manyCache{ctx: ctx, job: j, options: o, key: cacheKey(sources), paths: j.paths()}
	whole, err := entryFor(m.key, o)
	if err != nil {
		return nil, err
	}
	if m.before, err = cache.Stamp(m.paths); err != nil {
		return nil, err
	}
	list := listing{Names: instruments, LeftOut: []LeftOut{}}
	if instruments != nil || whole.ReadNote(m.before, &list) {
		return m.find(list)
	}
	c, err := m.load(nil)
	if err != nil || m.after != m.before || len(c.Names) == 0 {
		return c, err
	}
	if err := whole.WriteNote(m.before, listing{c.Names, c.LeftOut}); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (m *manyCache) entry(name string) (cache.Entry, error) {
	o := m.options
	o.Instrument = name
	return entryFor(m.key, o)
}

func (m *manyCache) find(list listing) (*Collection, error) {
	c := &Collection{slices.Clone(list.Names), make([]*market.Dataset, len(list.Names)), list.LeftOut}
	if err := m.fill(c); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// fill gives each of a collection's names its dataset.
func (m *manyCache) fill(c *Collection) error {
	var missing []string
	var previous *market.Dataset
	for i, name := range c.Names {
		entry, err := m.entry(name)
		if err != nil {
			return err
		}
		found, err := entry.Find(m.ctx, m.before)
		if err != nil {
			return err
		}
		if found.Data == nil {
			missing = append(missing, name)
			continue
		}
		c.Datasets[i] = noteCache(entry, found)
		shareLists(previous, found.Data)
		previous = found.Data
	}
	if missing == nil {
		return nil
	}
	loaded, err := m.load(missing)
	if err != nil {
		return err
	}
	for i, data := range c.Datasets {
		if data == nil {
			c.Datasets[i], loaded.Datasets = loaded.Datasets[0], loaded.Datasets[1:]
		}
	}
	return nil
}

// shareLists keeps one copy of the long lists that each entry's report repeats.
func shareLists(from, to *market.Dataset) {
	for _, key := range []string{"books", "sources"} {
		if from != nil && reflect.DeepEqual(from.Report()[key], to.Report()[key]) {
			to.Report()[key] = from.Report()[key]
		}
	}
}

// mostSpills leaves most of the process's open files to others. An instrument takes nine while it is being read.
func mostSpills() int {
	var files unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files) // without it, all stay in memory
	return int(min(files.Cur/32, 2048))
}

// load builds the datasets in scratch files and then copies each to its entry. Writing them in place would hold a lock
// for each, and an instrument's name may not be known until the end.
func (m *manyCache) load(instruments []string) (*Collection, error) {
	scratch, err := cache.Scratch(m.options.CacheDir)
	if err != nil {
		return nil, err
	}
	c, err := m.job.loadMany(m.ctx, instruments, scratch)
	if err != nil {
		return nil, err
	}
	m.after, _ = cache.Stamp(m.paths) // a file that is gone has changed
	for i, built := range c.Datasets {
		kept, err := m.keep(c.Names[i], built)
		if err != nil {
			c.Close()
			return nil, err
		}
		built.Close()
		c.Datasets[i] = kept
	}
	return c, nil
}

func (m *manyCache) keep(name string, built *market.Dataset) (*market.Dataset, error) {
	entry, err := m.entry(name)
	if err != nil {
		return nil, err
	}
	stamp := func() (string, error) { return m.after, nil }
	got, err := entry.Write(m.ctx, m.before, stamp, func(columns *slab.Folder) (*market.Dataset, []string, error) {
		data, err := built.CopyTo(columns)
		return data, built.Report()["warnings"].([]string), err
	})
	if err != nil {
		return nil, err
	}
	return noteCache(entry, got), nil
}
