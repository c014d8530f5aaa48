package main

// #include "bridge.h"
import "C"

import (
	"context"

	"fxt/core/sweep"
)

//export goSweepOpen
func goSweepOpen(options *C.char, job *C.fxt_handle) C.fxt_status {
	return call(func() error {
		var o sweep.Options
		if err := decode(options, &o); err != nil {
			return err
		}
		return start(job, func(ctx context.Context) (any, error) { return sweep.New(ctx, runner, o) })
	})
}

//export goSweepStrategies
func goSweepStrategies(options *C.char, out **C.char) C.fxt_status {
	return call(func() error {
		var o sweep.Options
		if err := decode(options, &o); err != nil {
			return err
		}
		return reply(out, o.MissingStrategies())
	})
}

//export goSweepInfo
func goSweepInfo(handle C.fxt_handle, out **C.char) C.fxt_status {
	return callOn(handle, func(s *sweep.Sweep) error {
		return reply(out, map[string]any{"backtests": s.Len(), "wants_gpu": s.WantsGPU()})
	})
}

//export goSweepRun
func goSweepRun(handle C.fxt_handle, options *C.char, job *C.fxt_handle) C.fxt_status {
	var step sweep.Step
	return startWith(handle, options, &step, job, func(ctx context.Context, s *sweep.Sweep) (any, error) {
		return asJSON(s.Run(ctx, step))
	})
}

//export goAggregate
func goAggregate(path *C.char, job *C.fxt_handle) C.fxt_status {
	dir := C.GoString(path)
	return call(func() error {
		return start(job, func(ctx context.Context) (any, error) { return asJSON(sweep.Aggregate(ctx, runner, dir)) })
	})
}

//export goFolderRead
func goFolderRead(options *C.char, job *C.fxt_handle) C.fxt_status {
	return call(func() error {
		o := struct {
			Dir  string `json:"dir"`
			What string `json:"what"`
			Cell string `json:"cell"`
		}{What: "summary"}
		if err := decode(options, &o); err != nil {
			return err
		}
		return start(job, func(ctx context.Context) (any, error) {
			folder, err := sweep.Open(o.Dir)
			if err != nil {
				return nil, err
			}
			switch o.What {
			case "manifest":
				return asJSON(folder.Manifest(), nil)
			case "summary":
				return folder.Summary(ctx, runner.Memory)
			case "periods":
				return folder.Periods(ctx, runner.Memory)
			case "replay":
				return folder.Replay(ctx, runner, o.Cell)
			}
			return nil, misuse("a folder has no %q", o.What)
		})
	})
}

//export goRank
func goRank(summary *C.struct_ArrowArrayStream, job *C.fxt_handle) C.fxt_status {
	return startOnSummary(summary, job, func(rows *stream) (any, error) { return sweep.Rank(rows, runner.Memory) })
}

//export goPareto
func goPareto(summary *C.struct_ArrowArrayStream, minTrades C.int64_t, job *C.fxt_handle) C.fxt_status {
	return startOnSummary(summary, job, func(rows *stream) (any, error) {
		return asJSON(sweep.Frontier(rows, int(minTrades)))
	})
}

func startOnSummary(summary *C.struct_ArrowArrayStream, job *C.fxt_handle, do func(*stream) (any, error)) C.fxt_status {
	return call(func() error {
		if summary == nil {
			return misuse("the summary is NULL")
		}
		return start(job, func(context.Context) (any, error) {
			reader, err := openStream(summary)
			if err != nil {
				return nil, err
			}
			defer reader.close()
			return do(reader)
		})
	})
}
