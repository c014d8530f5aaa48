package main

/*
#include "managed.h"

static inline void* pointer_to(uint64_t address) { return (void*)(uintptr_t)address; }
*/
import "C"

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"fxt/core/tensor"
)

// deferred holds what is released but not yet freed; fxt.h says why.
var deferred struct {
	sync.Mutex
	frees []func()
}

// freeOn calls free now for the CPU, and at the next collect for a GPU.
func freeOn(device string, free func()) {
	if device == "cpu" {
		free()
		return
	}
	deferred.Lock()
	defer deferred.Unlock()
	deferred.frees = append(deferred.frees, free)
}

func collect() {
	deferred.Lock()
	frees := deferred.frees
	deferred.frees = nil
	deferred.Unlock()
	for _, free := range frees {
		free()
	}
}

//export goCollect
func goCollect() C.fxt_status {
	return call(func() error {
		collect()
		return nil
	})
}

type tensorHandle struct{ *tensor.Tensor }

// newTensor returns a handle's value, which takes over the caller's reference.
func newTensor(t *tensor.Tensor) tensorHandle { return tensorHandle{t} }

func (t tensorHandle) Close() { freeOn(t.DeviceID(), t.Release) }

//export goTensorInfo
func goTensorInfo(handle C.fxt_handle, out **C.char) C.fxt_status {
	return callOn(handle, func(t tensorHandle) error {
		return reply(out, map[string]any{
			"shape": t.Shape, "dtype": t.Type.String(), "device": t.DeviceID(), "address": t.Address,
		})
	})
}

//export goTensorDownload
func goTensorDownload(handle C.fxt_handle, job *C.fxt_handle) C.fxt_status {
	return startWith(handle, nil, nil, job, func(ctx context.Context, t tensorHandle) (any, error) {
		host, err := t.Fetch(ctx)
		return newTensor(host), err
	})
}

//export goTensorPrecede
func goTensorPrecede(handle C.fxt_handle, stream C.uintptr_t) C.fxt_status {
	return callOn(handle, func(t tensorHandle) error {
		if t.Device == nil {
			return nil
		}
		return t.Device.Precede(uintptr(stream))
	})
}

//export goTensorExport
func goTensorExport(handle C.fxt_handle, versioned C.int32_t, out *unsafe.Pointer) C.fxt_status {
	return callOn(handle, func(t tensorHandle) error {
		if out == nil {
			return errNoOutput
		}
		described := C.dl_tensor{
			data: C.pointer_to(C.uint64_t(t.Address)), device_type: dlCPU, ndim: C.int32_t(len(t.Shape)),
			type_code: dlFloat, type_bits: C.uint8_t(8 * t.Type.Size()), type_lanes: 1,
		}
		for code, whole := range dlWholes {
			if t.Type == whole {
				described.type_code = code[0]
			}
		}
		if _, err := fmt.Sscanf(t.DeviceID(), "cuda:%d", &described.device_id); err == nil {
			described.device_type = dlCUDA
		}
		var shape []C.int64_t
		for _, length := range t.Shape {
			shape = append(shape, C.int64_t(length))
		}
		kept := newHandle(newTensor(t.Retain()))
		managed := C.manage_tensor(kept, described, unsafe.SliceData(shape), versioned != 0)
		if managed == nil {
			goRelease(kept)
			return errors.New("there is no memory left to describe a tensor")
		}
		*out = managed
		return nil
	})
}
