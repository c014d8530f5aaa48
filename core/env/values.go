package env

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"fxt/core/fault"
	"fxt/core/sim/engine"
	"fxt/core/tensor"
)

// Values are actions or a mask, which are borrowed: row-major without gaps, and of any type but one of 16 bits.
type Values struct {
	Type  tensor.Type
	Shape []int
	// Device is "" for the host, or a name such as "cuda:0".
	Device string
	First  unsafe.Pointer
}

// take gives a move values, if they have a row of a width for each environment.
func (e *Env) take(move *engine.Move, name string, v *Values, width int) error {
	count, shape := e.Job.Count, []int{e.Job.Count, width}
	switch {
	case !slices.Equal(v.Shape, shape) && (width != 1 || !slices.Equal(v.Shape, shape[:1])):
		return fault.Data.Errorf("%s must have the shape %s, not %s", name, asTuple(shape[:min(2, width)]), asTuple(v.Shape))
	case v.Type.Size() == 2:
		return fault.Data.Errorf("%s cannot be %s; convert them to float32", name, v.Type)
	case v.Device != "" && v.Device != e.Placement.Device:
		return fault.Device.Errorf("the %s are on %s, but the environments are on %s", name, v.Device, e.Placement.Device)
	case v.Device != "":
		move.OnGPU = &tensor.Foreign{Device: v.Device, Address: uint64(uintptr(v.First)), Type: v.Type}
		return nil
	}
	switch count *= width; v.Type {
	case tensor.Float32:
		move.Host = unsafe.Slice((*float32)(v.First), count)
		return nil
	case tensor.Float64:
		e.converted = convert[float64](e.converted[:0], v.First, count)
	case tensor.Int32:
		e.converted = convert[int32](e.converted[:0], v.First, count)
	case tensor.Int64:
		e.converted = convert[int64](e.converted[:0], v.First, count)
	default:
		e.converted = convert[uint8](e.converted[:0], v.First, count)
	}
	move.Host = e.converted
	return nil
}

func asTuple(shape []int) string {
	return "(" + strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ") + ")"
}

func convert[T float64 | int32 | int64 | uint8](to []float32, first unsafe.Pointer, count int) []float32 {
	for _, value := range unsafe.Slice((*T)(first), count) {
		to = append(to, float32(value))
	}
	return to
}
