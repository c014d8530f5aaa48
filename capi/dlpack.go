package main

// #include "bridge.h"
import "C"

import (
	"fmt"
	"unsafe"

	"fxt/core/backtest"
	"fxt/core/env"
	"fxt/core/fault"
	"fxt/core/tensor"
)

// Constants of dlpack.h.
const (
	dlCPU         = 1
	dlCUDA        = 2
	dlCUDAHost    = 3
	dlCUDAManaged = 13

	dlInt    = 0
	dlFloat  = 2
	dlBfloat = 4
	dlBool   = 6
)

// dlFloats are the types that an input may have, by their code and their bits.
var dlFloats = map[[2]C.uint8_t]tensor.Type{
	{dlFloat, 32}: tensor.Float32, {dlFloat, 64}: tensor.Float64,
	{dlFloat, 16}: tensor.Float16, {dlBfloat, 16}: tensor.Bfloat16,
}

// viewTensor borrows the numbers of a DLTensor.
func viewTensor(name string, t *C.dl_tensor) (backtest.Input, error) {
	var input backtest.Input
	onGPU := t.device_type == dlCUDA || t.device_type == dlCUDAManaged
	itemType, isFloat := dlFloats[[2]C.uint8_t{t.type_code, t.type_bits}]
	switch {
	case !onGPU && t.device_type != dlCPU && t.device_type != dlCUDAHost:
		return input, fault.Data.Errorf("%s is in the memory of a device other than a CUDA GPU; copy it to the host", name)
	case !isFloat || t.type_lanes != 1 || !onGPU && t.type_bits == 16:
		return input, fault.Data.Errorf("%s must hold float32 or float64, or on a GPU float16 or bfloat16", name)
	case t.ndim != 1 && t.ndim != 2:
		return input, fault.Data.Errorf("%s has %d dimensions; it must be [events] or [events, columns]", name, t.ndim)
	}
	count, strides := 1, make([]int, t.ndim)
	input.Shape = make([]int, t.ndim)
	for axis := len(input.Shape) - 1; axis >= 0; axis-- {
		size := int(unsafe.Slice(t.shape, t.ndim)[axis])
		if size <= 0 {
			return input, fault.Data.Errorf("%s is empty; it needs a row for each event", name)
		}
		if strides[axis] = count; t.strides != nil && size > 1 {
			strides[axis] = int(unsafe.Slice(t.strides, t.ndim)[axis])
		}
		if strides[axis] != count && !onGPU {
			return input, fault.Data.Errorf("%s must be row-major without gaps; pass a contiguous copy", name)
		}
		input.Shape[axis] = size
		count *= size
	}
	switch first := unsafe.Add(t.data, t.byte_offset); {
	case onGPU:
		input.OnGPU = &tensor.Foreign{
			Device: fmt.Sprintf("cuda:%d", t.device_id), Address: uint64(uintptr(first)),
			Type: itemType, Shape: input.Shape, Strides: strides,
		}
	case itemType == tensor.Float32:
		input.Float32 = unsafe.Slice((*float32)(first), count)
	default:
		input.Float64 = unsafe.Slice((*float64)(first), count)
	}
	return input, nil
}

// dlWholes are the other types that actions may have.
var dlWholes = map[[2]C.uint8_t]tensor.Type{
	{dlInt, 32}: tensor.Int32, {dlInt, 64}: tensor.Int64, {dlBool, 8}: tensor.Bool,
}

// viewValues borrows actions or a mask.
func viewValues(name string, t *C.dl_tensor) (*env.Values, error) {
	v, code := &env.Values{First: unsafe.Add(t.data, t.byte_offset)}, [2]C.uint8_t{t.type_code, t.type_bits}
	var isKnown bool
	if v.Type, isKnown = dlFloats[code]; !isKnown {
		v.Type, isKnown = dlWholes[code]
	}
	switch {
	case !isKnown || t.type_lanes != 1:
		return nil, fault.Data.Errorf("%s must hold float32, float64, int32, int64 or bool", name)
	case t.device_type == dlCUDA || t.device_type == dlCUDAManaged:
		v.Device = fmt.Sprintf("cuda:%d", t.device_id)
	case t.device_type != dlCPU && t.device_type != dlCUDAHost:
		return nil, fault.Device.Errorf("the %s are on a device other than a CUDA GPU; copy them to the host", name)
	}
	v.Shape = make([]int, max(0, t.ndim))
	for axis, count := len(v.Shape)-1, 1; axis >= 0; axis-- {
		v.Shape[axis] = int(unsafe.Slice(t.shape, t.ndim)[axis])
		if t.strides != nil && v.Shape[axis] > 1 && int(unsafe.Slice(t.strides, t.ndim)[axis]) != count {
			return nil, fault.Data.Errorf("%s must be row-major without gaps; pass a contiguous copy", name)
		}
		count *= v.Shape[axis]
	}
	return v, nil
}
