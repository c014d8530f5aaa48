package main

// #include "bridge.h"
import "C"

import (
	"context"
	"unsafe"

	"fxt/core/backtest"
	"fxt/core/setting"
)

//export goSession
func goSession(data C.fxt_handle, options *C.char, inputs *C.fxt_input, n C.size_t, job *C.fxt_handle) C.fxt_status {
	return startRun(alone(data), options, inputs, n, job, func(r *run, ctx context.Context) (*backtest.Session, error) {
		if err := r.preparePolicies(); err != nil {
			return nil, err
		}
		return runner.OpenSession(ctx, r.instruments[0].Data, r.options.Options)
	})
}

//export goSessionInfo
func goSessionInfo(handle C.fxt_handle, out **C.char) C.fxt_status {
	return callOn(handle, func(s *backtest.Session) error {
		return reply(out, map[string]any{"names": s.Names(), "hours_unknown": s.HoursUnknown()})
	})
}

//export goSessionElapse
func goSessionElapse(handle C.fxt_handle, nanoseconds C.int64_t, out *C.fxt_clock) C.fxt_status {
	return callOn(handle, func(s *backtest.Session) error {
		if out == nil {
			return errNoOutput
		}
		clock, err := s.Elapse(int64(nanoseconds))
		if err != nil {
			return err
		}
		if *out = (C.fxt_clock{time: C.int64_t(clock.Time), event: C.int64_t(clock.Event)}); clock.IsOver {
			out.is_over = 1
		}
		return nil
	})
}

//export goSessionView
func goSessionView(handle C.fxt_handle, argument C.double, out *C.double, size C.size_t) C.fxt_status {
	return callOn(handle, func(s *backtest.Session) error {
		if out == nil || int(size) < len(s.Names()) {
			return misuse("the market has %d numbers, and there is room for %d", len(s.Names()), size)
		}
		s.View(float64(argument), unsafe.Slice((*float64)(out), len(s.Names())))
		return nil
	})
}

//export goSessionSend
func goSessionSend(handle C.fxt_handle, r *C.fxt_request, id *C.int64_t) C.fxt_status {
	return callOn(handle, func(s *backtest.Session) error {
		if r == nil || id == nil {
			return misuse("the request, or the pointer for its id, is NULL")
		}
		order, err := s.Send(backtest.Request{
			Action: C.GoString(r.action), Side: C.GoString(r.side), TIF: C.GoString(r.tif), ID: int64(r.order_id),
			Lots: float64(r.qty), Price: float64(r.price), Stop: float64(r.stop_price),
		})
		if err == nil {
			*id = C.int64_t(order)
		}
		return err
	})
}

// listOut writes as many items as there is room for, and how many there are. C's struct has the layout of Go's.
func listOut[T any](items []T, out unsafe.Pointer, room C.size_t, count *C.size_t) error {
	if count == nil || out == nil && room > 0 {
		return errNoOutput
	}
	*count = C.size_t(len(items))
	copy(unsafe.Slice((*T)(out), room), items)
	return nil
}

//export goSessionOrders
func goSessionOrders(handle C.fxt_handle, out *C.fxt_order, room C.size_t, count *C.size_t) C.fxt_status {
	return callOn(handle, func(s *backtest.Session) error { return listOut(s.Orders(), unsafe.Pointer(out), room, count) })
}

//export goSessionFills
func goSessionFills(handle C.fxt_handle, out *C.fxt_fill, room C.size_t, count *C.size_t) C.fxt_status {
	return callOn(handle, func(s *backtest.Session) error { return listOut(s.Fills(), unsafe.Pointer(out), room, count) })
}

//export goSessionResult
func goSessionResult(handle C.fxt_handle, job *C.fxt_handle) C.fxt_status {
	return startWith(handle, nil, nil, job, func(ctx context.Context, s *backtest.Session) (any, error) {
		return s.Result(ctx)
	})
}

//export goDuration
func goDuration(text *C.char, out *C.int64_t) C.fxt_status {
	return call(func() error {
		if out == nil {
			return errNoOutput
		}
		nanoseconds, err := setting.ParseDuration("the duration", C.GoString(text))
		if err == nil {
			*out = C.int64_t(nanoseconds)
		}
		return err
	})
}
