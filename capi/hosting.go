package main

// #include "bridge.h"
import "C"

import (
	"context"
	"sync"
	"sync/atomic"
	"unsafe"

	"fxt/core/policy/program"
	"fxt/core/policy/strategy"
)

// hosting hands the calls of a job's strategies to the thread that waits for it, where a debugger and Ctrl-C work.
type hosting struct {
	calls    chan *program.Call
	answered chan struct{}

	// serving guards current, the call that has yet to be answered.
	serving sync.Mutex
	current *program.Call
}

func newHosting() *hosting {
	return &hosting{calls: make(chan *program.Call), answered: make(chan struct{}, 1)}
}

// hostIn lends out one call at a time. The serving thread gets a copy, as a cancelled job does not wait for it.
func (h *hosting) hostIn(ctx context.Context) program.Host {
	var turn sync.Mutex
	var asking atomic.Pointer[program.Call]
	var lent program.Call
	return func(call *program.Call) {
		if !asking.CompareAndSwap(call, nil) {
			turn.Lock()
		}
		defer func() { // a method keeps its turn until it ends
			if call.Answer[program.AnswerAsks] != 0 {
				asking.Store(call)
			} else {
				turn.Unlock()
			}
		}()
		if ctx.Err() != nil {
			return
		}
		shown, answer := lent.Shown[:0], lent.Answer[:0]
		shown, answer = append(shown, call.Shown...), append(answer, call.Answer...)
		lent, lent.Shown, lent.Answer = *call, shown, answer
		select {
		case h.calls <- &lent:
		case <-ctx.Done():
			return
		}
		select {
		case <-h.answered:
			copy(call.Answer, lent.Answer)
		case <-ctx.Done():
		}
	}
}

// callHeader is the strategy, the backtest and the method that come before a call's named numbers.
const callHeader = 3

//export goJobServe
func goJobServe(
	handle C.fxt_handle, timeoutMs C.int64_t, answer *C.double, answers C.size_t, out *C.double, size C.size_t,
) C.fxt_status {
	return callOn(handle, func(j *job) error {
		if answer == nil || out == nil || size < callHeader {
			return errNoOutput
		}
		j.serving.Lock()
		defer j.serving.Unlock()
		if j.current != nil {
			copy(j.current.Answer, unsafe.Slice((*float64)(answer), answers))
			j.answered <- struct{}{}
		}
		numbers := unsafe.Slice((*float64)(out), size)
		j.current, numbers[0] = nil, 0
		select {
		case j.current = <-j.calls:
		case <-j.ended:
		case <-timeoutOf(timeoutMs):
		}
		if call := j.current; call != nil {
			if copy(numbers[callHeader:], call.Shown) < len(call.Shown) {
				return misuse("a call has %d numbers, and there is room for %d", callHeader+len(call.Shown), size)
			}
			numbers[0], numbers[1], numbers[2] = float64(call.Strategy), float64(call.Backtest), float64(call.Function)
			return errRunning
		}
		return j.outcome()
	})
}

//export goJobCallNames
func goJobCallNames(handle C.fxt_handle, out **C.char) C.fxt_status {
	return callOn(handle, func(j *job) error {
		j.serving.Lock()
		defer j.serving.Unlock()
		if j.current == nil {
			return misuse("the job has no call in progress")
		}
		return reply(out, map[string]any{"names": j.current.Names, "methods": strategy.Methods})
	})
}
