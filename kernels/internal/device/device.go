// Package device keeps a GPU's memory within its band, and the datasets on it, for all the kernels' launchers. It is
// the same for a GPU and for the host build of the kernels.
package device

import (
	"context"
	"errors"
	"sync"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"fxt/core/fault"
	"fxt/kernels/internal/abi"
)

// Device is one GPU.
type Device struct {
	// Driver allocates within the band.
	Driver Driver
	pool   *pool
	// staging has the buffers that are not in use.
	staging func() chan []byte
}

// New returns a driver's device.
func New(driver Driver) *Device {
	p := &pool{Driver: driver, sizes: map[abi.Address]int64{}}
	return &Device{Driver: p, pool: p, staging: sync.OnceValue(func() chan []byte { return newStaging(driver) })}
}

// Load compiles kernels side by side. If ctx ends first, they are finished in the background.
func (d *Device) Load(ctx context.Context, kernels ...*abi.Kernel) error {
	var loads errgroup.Group
	for _, kernel := range kernels {
		loads.Go(func() error { return d.Driver.Load(kernel) })
	}
	done := make(chan error, 1)
	go func() { done <- loads.Wait() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Failure marks every failure but a cancellation as the device's.
func Failure(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.Device.Errorf("%w", err)
}

// SizeOf returns the bytes of so many items.
func SizeOf[T any](count int) int { return count * int(unsafe.Sizeof(*new(T))) }
