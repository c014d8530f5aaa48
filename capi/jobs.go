package main

// #include "bridge.h"
import "C"

import (
	"context"
	"encoding/json"
	"math"
	"sync"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"fxt/core/fault"
	"fxt/core/progress"
	"fxt/core/sim/engine"
)

// job is a call running on a goroutine of its own.
type job struct {
	cancel context.CancelFunc
	ended  chan struct{}
	err    error // set before ended is closed
	*hosting

	mu sync.Mutex
	// output is a closer, an arrow.Record, a json.RawMessage, or nil once taken.
	output any
	report report
}

type report struct {
	Stage    string   `json:"stage"`
	Done     int64    `json:"done"`
	Total    int64    `json:"total"`
	Warnings []string `json:"warnings"`
}

// start runs work as a new job.
func start(out *C.fxt_handle, work func(context.Context) (any, error)) error {
	if out == nil {
		return errNoOutput
	}
	j := &job{ended: make(chan struct{}), hosting: newHosting(), report: report{Warnings: []string{}}}
	ctx := progress.WithListener(context.Background(), progress.Listener{Advance: j.advance, Warn: j.warn})
	ctx, j.cancel = context.WithCancel(ctx)
	ctx = engine.WithHost(ctx, j.hostIn(ctx))
	go func() {
		defer close(j.ended)
		j.err = contain(func() error {
			collect()
			output, err := work(ctx)
			if err == nil {
				j.output = output
			}
			return err
		})
	}()
	*out = newHandle(j)
	return nil
}

// startWith is an entry point that decodes options into o, then starts work on
// a handle's value, which stays open until the work ends.
func startWith[T closer](
	handle C.fxt_handle, options *C.char, o any, out *C.fxt_handle, work func(context.Context, T) (any, error),
) C.fxt_status {
	return call(func() error {
		if err := decode(options, o); err != nil {
			return err
		}
		value, giveBack, err := borrow[T](handle)
		if err != nil {
			return err
		}
		err = start(out, func(ctx context.Context) (any, error) {
			defer giveBack()
			return work(ctx, value)
		})
		if err != nil {
			giveBack()
		}
		return err
	})
}

func (j *job) advance(stage string, done, total int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.report.Stage, j.report.Done, j.report.Total = stage, done, total
}

func (j *job) warn(message string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.report.Warnings = append(j.report.Warnings, message)
}

func (j *job) stop() {
	j.cancel()
	<-j.ended
}

// Close drops the output of a job that has stopped.
func (j *job) Close() {
	switch output := j.output.(type) {
	case closer:
		output.Close()
	case arrow.Record:
		output.Release()
	}
}

func (j *job) outcome() error {
	select {
	case <-j.ended:
		return j.err
	default:
		return errRunning
	}
}

// take passes a job's output, if it is a T, to a function that takes it over.
func take[T any](handle C.fxt_handle, what string, deliver func(T) error) C.fxt_status {
	return callOn(handle, func(j *job) error {
		if err := j.outcome(); err != nil {
			return err
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		output, ok := j.output.(T)
		if !ok {
			return misuse("the job's output is not %s, or has been taken", what)
		}
		err := deliver(output)
		if err == nil {
			j.output = nil
		}
		return err
	})
}

// timeoutOf returns nil, which never delivers, for a timeout that is negative or too long to count.
func timeoutOf(ms C.int64_t) <-chan time.Time {
	if ms < 0 || int64(ms) > math.MaxInt64/int64(time.Millisecond) {
		return nil
	}
	return time.After(time.Duration(ms) * time.Millisecond)
}

//export goJobWait
func goJobWait(handle C.fxt_handle, timeoutMs C.int64_t) C.fxt_status {
	return callOn(handle, func(j *job) error {
		select {
		case <-j.ended:
		case <-j.calls: // which nothing would ever answer
			j.stop()
			return fault.Setting.Errorf("the strategy's tree was made under compile=False, so it has no code; " +
				"make it again from its class, or answer its calls with fxt_job_serve")
		case <-timeoutOf(timeoutMs):
		}
		return j.outcome()
	})
}

//export goJobProgress
func goJobProgress(handle C.fxt_handle, out **C.char) C.fxt_status {
	return callOn(handle, func(j *job) error {
		j.mu.Lock()
		defer j.mu.Unlock()
		return reply(out, j.report)
	})
}

//export goJobCancel
func goJobCancel(handle C.fxt_handle) C.fxt_status {
	return callOn(handle, func(j *job) error {
		j.cancel()
		return nil
	})
}

//export goJobTakeHandle
func goJobTakeHandle(handle C.fxt_handle, out *C.fxt_handle) C.fxt_status {
	return take(handle, "a handle", func(value closer) error {
		if out == nil {
			return errNoOutput
		}
		*out = newHandle(value)
		return nil
	})
}

//export goJobTakeTable
func goJobTakeTable(handle C.fxt_handle, schema *C.struct_ArrowSchema, array *C.struct_ArrowArray) C.fxt_status {
	return take(handle, "a table", func(record arrow.Record) error {
		if schema == nil || array == nil {
			return errNoOutput
		}
		exportTable(record, schema, array)
		record.Release()
		return nil
	})
}

//export goJobTakeJSON
func goJobTakeJSON(handle C.fxt_handle, out **C.char) C.fxt_status {
	return take(handle, "JSON", func(text json.RawMessage) error { return reply(out, text) })
}

// asJSON makes a call's value a job's output.
func asJSON(value any, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}
