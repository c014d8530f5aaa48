package main

// #include "bridge.h"
import "C"

import (
	"context"
	"math"
	"unsafe"

	"fxt/core/backtest"
	"fxt/core/stats"
	"fxt/core/sweep"
)

const defaultPoints = 4096

//export goResultInfo
func goResultInfo(result C.fxt_handle, out **C.char) C.fxt_status {
	return callOn(result, func(r *backtest.Result) error {
		return reply(out, map[string]any{"backtests": r.Len(), "placement": r.Placement(), "about": r.About()})
	})
}

//export goResultAbout
func goResultAbout(result C.fxt_handle, row C.int64_t, out **C.char) C.fxt_status {
	return callOn(result, func(r *backtest.Result) error {
		about, err := r.AboutRow(int(row))
		if err != nil {
			return err
		}
		return reply(out, about)
	})
}

//export goResultsConcat
func goResultsConcat(first *C.fxt_handle, count C.size_t, job *C.fxt_handle) C.fxt_status {
	return call(func() error {
		if first == nil && count > 0 {
			return misuse("the results are NULL")
		}
		results, giveBack, err := borrowResults(unsafe.Slice(first, count))
		if err != nil {
			return err
		}
		err = start(job, func(ctx context.Context) (any, error) {
			defer giveBack()
			return backtest.Concat(ctx, results)
		})
		if err != nil {
			giveBack()
		}
		return err
	})
}

// borrowResults is borrow for several handles. It keeps none if it fails.
func borrowResults(handles []C.fxt_handle) (results []*backtest.Result, giveBack func(), _ error) {
	var loans []func()
	giveBack = func() {
		for _, end := range loans {
			end()
		}
	}
	for _, handle := range handles {
		result, end, err := borrow[*backtest.Result](handle)
		if err != nil {
			giveBack()
			return nil, nil, err
		}
		results, loans = append(results, result), append(loans, end)
	}
	return results, giveBack, nil
}

//export goResultSettings
func goResultSettings(result C.fxt_handle, row C.int64_t, out **C.char) C.fxt_status {
	return callOn(result, func(r *backtest.Result) error {
		settings, err := r.Settings(int(row))
		if err != nil {
			return err
		}
		return reply(out, settings)
	})
}

//export goResultUnreadSettings
func goResultUnreadSettings(result C.fxt_handle, row C.int64_t, out **C.char) C.fxt_status {
	return callOn(result, func(r *backtest.Result) error {
		names, err := r.UnreadSettings(int(row))
		if err != nil {
			return err
		}
		return reply(out, names)
	})
}

//export goResultTable
func goResultTable(result C.fxt_handle, options *C.char, job *C.fxt_handle) C.fxt_status {
	o := struct {
		Table      string `json:"table"`
		Row        int    `json:"row"`
		Points     int    `json:"points"`
		Horizons   []any  `json:"horizons"`
		Begin      int    `json:"begin"`
		End        int    `json:"end"`
		Instrument string `json:"instrument"`
		// Events are each instrument's own, at which states are wanted.
		Events map[string][]int `json:"events"`
	}{Table: "summary", Points: defaultPoints, End: math.MaxInt}
	return startWith(result, options, &o, job, func(ctx context.Context, r *backtest.Result) (any, error) {
		switch o.Table {
		case "summary":
			return r.Summary()
		case "periods":
			return r.Periods()
		case "fills":
			return r.Fills(ctx, o.Row)
		case "orders":
			return r.Orders(ctx, o.Row)
		case "live":
			return r.Live(ctx, o.Row)
		case "trades":
			return r.Trades(ctx, o.Row)
		case "execution":
			return r.Execution(ctx, o.Row)
		case "pnl":
			return r.Pnl(ctx, o.Row, o.Points)
		case "states":
			if o.Events != nil {
				return r.StatesAt(ctx, o.Row, o.Events)
			}
			return r.States(ctx, o.Row, o.Points)
		case "markouts":
			return r.Markouts(ctx, o.Row, o.Horizons)
		case "by_instrument":
			return r.ByInstrument(ctx, o.Row)
		case "touches":
			return r.TouchesOf(ctx, o.Instrument, o.Begin, o.End, o.Points)
		}
		return nil, misuse("a result has no table %q", o.Table)
	})
}

//export goResultExplain
func goResultExplain(result C.fxt_handle, options *C.char, job *C.fxt_handle) C.fxt_status {
	var o struct {
		Row   int    `json:"row"`
		Order int64  `json:"order_id"`
		Sent  *int64 `json:"ts_sent"`
	}
	return startWith(result, options, &o, job, func(ctx context.Context, r *backtest.Result) (any, error) {
		return asJSON(r.Explain(ctx, o.Row, o.Order, o.Sent))
	})
}

//export goResultBest
func goResultBest(result C.fxt_handle, options *C.char, job *C.fxt_handle) C.fxt_status {
	o := struct {
		By        string `json:"by"`
		MinTrades int    `json:"min_trades"`
	}{By: stats.PeriodTStat, MinTrades: stats.EnoughTrades}
	return startWith(result, options, &o, job, func(ctx context.Context, r *backtest.Result) (any, error) {
		return asJSON(r.Best(ctx, o.By, o.MinTrades))
	})
}

//export goResultWrite
func goResultWrite(result C.fxt_handle, options *C.char, job *C.fxt_handle) C.fxt_status {
	output := sweep.NewOutput("")
	return startWith(result, options, &output, job, func(ctx context.Context, r *backtest.Result) (any, error) {
		return asJSON(output.Write(ctx, r))
	})
}

//export goOutputCheck
func goOutputCheck(options *C.char) C.fxt_status {
	return call(func() error {
		output := sweep.NewOutput("")
		if err := decode(options, &output); err != nil {
			return err
		}
		return output.Check()
	})
}
