package main

// #include "bridge.h"
import "C"

import (
	"context"
	"maps"
	"reflect"
	"sync"

	"fxt/core/feed"
)

// collection holds datasets until each is taken.
type collection struct {
	*feed.Collection
	taking sync.Mutex
}

func asCollection(loaded *feed.Collection, err error) (any, error) {
	return &collection{Collection: loaded}, err
}

//export goLoadMany
func goLoadMany(options *C.char, table *C.struct_ArrowArrayStream, job *C.fxt_handle) C.fxt_status {
	return call(func() error {
		var o struct {
			loadOptions
			Instruments []string `json:"instruments"`
		}
		if err := decode(options, &o); err != nil {
			return err
		}
		return startLoad(job, table, o.Sources,
			func(ctx context.Context) (any, error) {
				return asCollection(feed.LoadMany(ctx, o.Sources, o.Instruments, o.Options))
			},
			func(ctx context.Context, reader *stream) (any, error) {
				return asCollection(feed.ManyFromTable(ctx, reader, o.Instruments, o.Options))
			})
	})
}

//export goCollectionInfo
func goCollectionInfo(handle C.fxt_handle, out **C.char) C.fxt_status {
	return callOn(handle, func(c *collection) error {
		c.taking.Lock()
		defer c.taking.Unlock()
		infos := make([]map[string]any, len(c.Datasets))
		var earlier map[string]any
		for k, data := range c.Datasets {
			if data != nil {
				infos[k], earlier = datasetInfo(data, withoutRepeats(data.Report(), earlier)), data.Report()
			}
		}
		return reply(out, map[string]any{"names": c.Names, "left_out": c.LeftOut, "datasets": infos})
	})
}

// withoutRepeats leaves out the lists about the whole source that an earlier report has. They may be as long as it has
// instruments.
func withoutRepeats(report, earlier map[string]any) map[string]any {
	report = maps.Clone(report)
	for _, key := range []string{"books", "sources", "skipped_files", "data"} {
		if reflect.DeepEqual(report[key], earlier[key]) {
			delete(report, key)
		}
	}
	if origin, has := report["origin"].(map[string]any); has && earlier != nil {
		report["origin"] = withoutRepeats(origin, earlier["origin"].(map[string]any))
	}
	return report
}

//export goCollectionTake
func goCollectionTake(handle C.fxt_handle, index C.size_t, out *C.fxt_handle) C.fxt_status {
	return callOn(handle, func(c *collection) error {
		if out == nil {
			return errNoOutput
		}
		c.taking.Lock()
		defer c.taking.Unlock()
		if index >= C.size_t(len(c.Datasets)) || c.Datasets[index] == nil {
			return misuse("the collection of %d datasets has none at %d, or it has been taken", len(c.Datasets), index)
		}
		*out, c.Datasets[index] = newHandle(c.Datasets[index]), nil
		return nil
	})
}
