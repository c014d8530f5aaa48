package feed

import (
	"context"
	"slices"

	"fxt/core/feed/internal/cache"
	"fxt/core/internal/slab"
	"fxt/core/market"
	"fxt/core/progress"
)

// loadCached maps the events from the cache, having put them there if need be.
func (j *fileJob) loadCached(ctx context.Context, sources []string, o Options) (*market.Dataset, error) {
	paths := j.paths()
	entry, err := entryFor(cacheKey(sources), o)
	if err != nil {
		return nil, err
	}
	stamp := func() (string, error) { return cache.Stamp(paths) }
	got, err := entry.Get(ctx, stamp, func(columns *slab.Folder) (*market.Dataset, []string, error) {
		// The warnings are given below, as those of a reused entry are.
		data, err := j.load(withoutWarnings(ctx), columns)
		if err != nil {
			return nil, nil, err
		}
		return data, data.Report()["warnings"].([]string), nil
	})
	if err != nil {
		return nil, err
	}
	for _, message := range got.Warnings {
		progress.Warnf(ctx, "%s", message)
	}
	return noteCache(entry, got), nil
}

// cacheKey stands for the sources as they were named. A folder that gains a
// file keeps its key, so its new entry replaces the old.
func cacheKey(sources []string) []string { return slices.Sorted(slices.Values(absolute(sources))) }

func entryFor(key []string, o Options) (cache.Entry, error) {
	folder := o.CacheDir
	o.CacheDir = ""
	return cache.NewEntry(folder, []any{key, o})
}

func withoutWarnings(ctx context.Context) context.Context {
	return progress.WithListener(ctx, progress.Listener{
		Advance: func(stage string, done, total int64) { progress.Advance(ctx, stage, done, total) },
	})
}

// noteCache completes the report of a dataset from the cache.
func noteCache(entry cache.Entry, got cache.Result) *market.Dataset {
	// A report read back from JSON has lost its types.
	got.Data.Report()["warnings"] = append([]string{}, got.Warnings...)
	got.Data.Report()["cache"] = map[string]any{"path": entry.Path(), "status": got.Status}
	return got.Data
}
