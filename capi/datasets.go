package main

// #include "bridge.h"
import "C"

import (
	"context"

	"fxt/core/feed"
	"fxt/core/market"
	"fxt/core/synth"
)

type loadOptions struct {
	feed.Options
	Sources []string `json:"sources"`
}

// startLoad starts a job that reads the table if there is one, and else the sources.
func startLoad(
	job *C.fxt_handle, table *C.struct_ArrowArrayStream, sources []string,
	fromFiles func(context.Context) (any, error), fromTable func(context.Context, *stream) (any, error),
) error {
	if table == nil {
		return start(job, fromFiles)
	} else if sources != nil {
		return misuse(`pass a table or "sources", not both`)
	}
	return start(job, func(ctx context.Context) (any, error) {
		reader, err := openStream(table)
		if err != nil {
			return nil, err
		}
		defer reader.close()
		return fromTable(ctx, reader)
	})
}

//export goLoad
func goLoad(options *C.char, table *C.struct_ArrowArrayStream, job *C.fxt_handle) C.fxt_status {
	return call(func() error {
		var o loadOptions
		if err := decode(options, &o); err != nil {
			return err
		}
		return startLoad(job, table, o.Sources,
			func(ctx context.Context) (any, error) { return feed.Load(ctx, o.Sources, o.Options) },
			func(ctx context.Context, reader *stream) (any, error) { return feed.FromTable(ctx, reader, o.Options) })
	})
}

//export goInspect
func goInspect(options *C.char, job *C.fxt_handle) C.fxt_status {
	return call(func() error {
		var o loadOptions
		if err := decode(options, &o); err != nil {
			return err
		}
		return start(job, func(ctx context.Context) (any, error) {
			return asJSON(feed.Inspect(ctx, o.Sources, o.Options))
		})
	})
}

//export goSynthetic
func goSynthetic(options *C.char, job *C.fxt_handle) C.fxt_status {
	return call(func() error {
		o := synth.Options{Days: 5, Edge: 1}
		if err := decode(options, &o); err != nil {
			return err
		}
		return start(job, func(ctx context.Context) (any, error) { return synth.Generate(ctx, o) })
	})
}

//export goDatasetInfo
func goDatasetInfo(dataset C.fxt_handle, out **C.char) C.fxt_status {
	return callOn(dataset, func(data *market.Dataset) error { return reply(out, datasetInfo(data, data.Report())) })
}

func datasetInfo(data *market.Dataset, report map[string]any) map[string]any {
	instrument := data.Instrument()
	return map[string]any{
		"events": data.Len(), "days": len(data.Days()), "depth": data.Depth(), "hours": data.Hours().String(),
		"symbol": instrument.Symbol, "tick_size": instrument.TickSize(), "multiplier": instrument.Multiplier,
		"lot_size": instrument.LotSize, "inverse": instrument.Inverse, "currency": instrument.Currency,
		"by_order": data.HasOrders(), "report": report,
	}
}

//export goDatasetBetween
func goDatasetBetween(dataset C.fxt_handle, from, to *C.char, out *C.fxt_handle) C.fxt_status {
	return callOn(dataset, func(data *market.Dataset) error {
		if out == nil {
			return errNoOutput
		}
		view, err := data.Between(C.GoString(from), C.GoString(to))
		if err == nil {
			*out = newHandle(view)
		}
		return err
	})
}

//export goDatasetSplit
func goDatasetSplit(dataset C.fxt_handle, fraction C.double, outFirst, outSecond *C.fxt_handle) C.fxt_status {
	return callOn(dataset, func(data *market.Dataset) error {
		if outFirst == nil || outSecond == nil {
			return errNoOutput
		}
		first, second, err := data.Split(float64(fraction))
		if err == nil {
			*outFirst, *outSecond = newHandle(first), newHandle(second)
		}
		return err
	})
}

//export goDatasetTable
func goDatasetTable(dataset C.fxt_handle, options *C.char, job *C.fxt_handle) C.fxt_status {
	o := struct {
		Table   string   `json:"table"`
		Columns []string `json:"columns"`
	}{Table: "events"}
	return startWith(dataset, options, &o, job, func(ctx context.Context, data *market.Dataset) (any, error) {
		switch o.Table {
		case "events":
			return data.ToArrow(ctx, runner.Memory, o.Columns)
		case "days":
			return data.DaysTable(runner.Memory), nil
		}
		return nil, misuse("a dataset has no table %q", o.Table)
	})
}

//export goDatasetUpload
func goDatasetUpload(dataset C.fxt_handle, device *C.char, job *C.fxt_handle) C.fxt_status {
	name := C.GoString(device)
	return startWith(dataset, nil, nil, job, func(ctx context.Context, data *market.Dataset) (any, error) {
		return nil, runner.Scheduler.Upload(ctx, name, data)
	})
}
