package main

// #include "bridge.h"
import "C"

import (
	"cmp"
	"context"
	"math"
	"unsafe"

	"fxt/core/backtest"
	"fxt/core/market"
	"fxt/core/stats"
)

//export goResultOverfit
func goResultOverfit(result C.fxt_handle, job *C.fxt_handle) C.fxt_status {
	return startWith(result, nil, nil, job, func(ctx context.Context, r *backtest.Result) (any, error) {
		return asJSON(r.Overfit(ctx))
	})
}

//export goOverfit
func goOverfit(pnl *C.double, rows, periods C.int64_t, options *C.char, job *C.fxt_handle) C.fxt_status {
	return call(func() error {
		var o struct {
			Row      int   `json:"row"`
			Trades   int64 `json:"n_trades"`
			Excluded []int `json:"excluded"`
		}
		if err := decode(options, &o); err != nil {
			return err
		}
		if pnl == nil || rows < 1 || periods < 1 || rows > math.MaxInt64/8/periods {
			return misuse("pnl must point to some rows of some periods, not to %d of %d", rows, periods)
		}
		values := stats.Periods{Pnl: unsafe.Slice((*float64)(pnl), rows*periods), Count: int(periods)}
		return start(job, func(ctx context.Context) (any, error) {
			return asJSON(stats.Overfit(ctx, values, o.Row, o.Trades, o.Excluded...))
		})
	})
}

//export goResultVary
func goResultVary(result C.fxt_handle, options *C.char, job *C.fxt_handle) C.fxt_status {
	o := struct {
		Vary   string `json:"vary"`
		Row    int    `json:"row"`
		Points int    `json:"points"`
	}{Points: defaultPoints}
	return startWith(result, options, &o, job, func(ctx context.Context, r *backtest.Result) (any, error) {
		switch o.Vary {
		case "latency":
			return asJSON(r.LatencySensitivity(ctx, o.Row))
		case "fee":
			return asJSON(r.FeeSensitivity(ctx, o.Row))
		case "queue":
			return asJSON(r.Queues(ctx, o.Row, o.Points))
		}
		return nil, misuse(`vary is "latency", "fee" or "queue", not %q`, o.Vary)
	})
}

//export goResultVolumeShare
func goResultVolumeShare(result C.fxt_handle, row C.int64_t, job *C.fxt_handle) C.fxt_status {
	return startWith(result, nil, nil, job, func(ctx context.Context, r *backtest.Result) (any, error) {
		return asJSON(r.VolumeShare(ctx, int(row)))
	})
}

//export goDatasetFolds
func goDatasetFolds(dataset C.fxt_handle, options *C.char, out **C.char) C.fxt_status {
	return callOn(dataset, func(data *market.Dataset) error {
		var walk backtest.Walk
		if err := decode(options, &walk); err != nil {
			return err
		}
		folds, err := walk.Folds(data)
		if err != nil {
			return err
		}
		return reply(out, folds)
	})
}

//export goDatasetFoldsMany
func goDatasetFoldsMany(first *C.fxt_instrument, count C.size_t, options *C.char, out **C.char) C.fxt_status {
	return call(func() error {
		var walk backtest.Walk
		var data datasets
		defer data.release()
		if err := cmp.Or(decode(options, &walk), several(first, count)(&data)); err != nil {
			return err
		}
		folds, err := walk.FoldsMany(data.instruments)
		if err != nil {
			return err
		}
		return reply(out, folds)
	})
}

//export goDatasetAlign
func goDatasetAlign(
	dataset C.fxt_handle, options *C.char, rows *C.struct_ArrowArrayStream, job *C.fxt_handle,
) C.fxt_status {
	o := struct {
		Name string `json:"name"`
	}{Name: "alphas"}
	return startWith(dataset, options, &o, job, func(ctx context.Context, data *market.Dataset) (any, error) {
		if rows == nil {
			return nil, misuse("the table is NULL")
		}
		reader, err := openStream(rows)
		if err != nil {
			return nil, err
		}
		defer reader.close()
		return runner.Align(ctx, data, o.Name, reader)
	})
}

//export goResultsJoin
func goResultsJoin(dataset C.fxt_handle, options *C.char, job *C.fxt_handle) C.fxt_status {
	return startJoin(alone(dataset), options, job)
}

//export goResultsJoinMany
func goResultsJoinMany(first *C.fxt_instrument, count C.size_t, options *C.char, job *C.fxt_handle) C.fxt_status {
	return startJoin(several(first, count), options, job)
}

func startJoin(add datasetArgument, options *C.char, job *C.fxt_handle) C.fxt_status {
	var o struct {
		Results []C.fxt_handle `json:"results"`
	}
	return startOn(add, options, &o, job, func(ctx context.Context, data *datasets) (any, error) {
		folds, giveBack, err := borrowResults(o.Results)
		if err != nil {
			return nil, err
		}
		defer giveBack()
		return backtest.JoinMany(ctx, data.instruments, folds)
	})
}
