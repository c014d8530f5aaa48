// Package tensor is a reference-counted, row-major array on the host or on a device.
package tensor

import (
	"context"
	"sync/atomic"
	"unsafe"

	"fxt/core/internal/slab"
	"fxt/core/progress"
)

// Type is the type of a tensor's items.
type Type int

// The types. Only a Foreign has the two of 16 bits.
const (
	Float32 Type = iota
	Float64
	Int32
	Int64
	Float16
	Bfloat16
	Bool
)

func (t Type) String() string {
	return [...]string{"float32", "float64", "int32", "int64", "float16", "bfloat16", "bool"}[t]
}

// Size returns the bytes of one item.
func (t Type) Size() int { return [...]int{4, 8, 4, 8, 2, 2, 1}[t] }

// Device is where a tensor's items are, when they are not on the host.
type Device interface {
	// ID is a name such as "cuda:0".
	ID() string
	// Download copies from the device's memory, once the tensor's items are written.
	Download(to []byte, from uint64) error
	// Precede holds a CUDA stream's later work back until they are.
	Precede(stream uintptr) error
}

// Tensor starts with one reference. Its items last until the last is released.
type Tensor struct {
	Type  Type
	Shape []int
	// Device is nil for the host. Address is the first item's, on either.
	Device  Device
	Address uint64

	host       []byte
	references atomic.Int64
	free       func()
}

// New returns a tensor of zeros on the host, outside the Go heap.
func New(itemType Type, shape ...int) (*Tensor, error) {
	var memory slab.Slab[byte]
	t := OnDevice(nil, 0, memory.Free, itemType, shape...)
	// One spare byte gives an empty tensor an address too.
	bytes, err := memory.Extend(int(t.Bytes()) + 1)
	if err != nil {
		return nil, err
	}
	t.host, t.Address = bytes[:t.Bytes()], uint64(uintptr(unsafe.Pointer(&bytes[0])))
	return t, nil
}

// OnDevice wraps a device's memory. The last Release calls free.
func OnDevice(device Device, address uint64, free func(), itemType Type, shape ...int) *Tensor {
	t := &Tensor{Type: itemType, Shape: shape, Device: device, Address: address, free: free}
	t.references.Store(1)
	return t
}

// Alias returns another tensor of the same items, which the caller keeps valid until its free is called.
func (t *Tensor) Alias(free func()) *Tensor {
	alias := OnDevice(t.Device, t.Address, free, t.Type, t.Shape...)
	alias.host = t.host
	return alias
}

// Pointer returns the first item of a tensor on the host.
func (t *Tensor) Pointer() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(t.host)) }

// Len returns the number of items.
func (t *Tensor) Len() int {
	items := 1
	for _, length := range t.Shape {
		items *= length
	}
	return items
}

// Bytes returns the size of the items.
func (t *Tensor) Bytes() int64 { return int64(t.Len()) * int64(t.Type.Size()) }

// DeviceID returns "cpu" or the device's name.
func (t *Tensor) DeviceID() string {
	if t.Device == nil {
		return "cpu"
	}
	return t.Device.ID()
}

// Retain adds a reference. The caller must already hold one.
func (t *Tensor) Retain() *Tensor {
	t.references.Add(1)
	return t
}

// Release drops a reference.
func (t *Tensor) Release() {
	if t.references.Add(-1) == 0 {
		t.host = nil
		t.free()
	}
}

// Host returns the tensor, or a copy of it if it is on a device. The caller releases that.
func (t *Tensor) Host() (*Tensor, error) { return t.Fetch(context.Background()) }

// Fetch is Host, and stops soon after ctx ends.
func (t *Tensor) Fetch(ctx context.Context) (*Tensor, error) {
	const partBytes = 1 << 28
	if t.Device == nil {
		return t.Retain(), nil
	}
	copied, err := New(t.Type, t.Shape...)
	if err != nil {
		return nil, err
	}
	for done := int64(0); done < t.Bytes(); done += partBytes {
		progress.Advance(ctx, "download", done, t.Bytes())
		if err = context.Cause(ctx); err == nil {
			err = t.Device.Download(copied.host[done:min(t.Bytes(), done+partBytes)], t.Address+uint64(done))
		}
		if err != nil {
			copied.Release()
			return nil, err
		}
	}
	return copied, nil
}

// Items returns the items of a tensor on the host, whose Type must be T. They
// are valid until its last reference is released.
func Items[T float32 | float64 | int32 | int64 | bool](t *Tensor) []T {
	return unsafe.Slice((*T)(t.Pointer()), len(t.host)/int(unsafe.Sizeof(*new(T))))
}
