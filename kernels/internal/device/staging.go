package device

import (
	"context"
	"slices"

	"fxt/core/parallel"
	"fxt/kernels/internal/abi"
)

// PageLocker is a Driver that can allocate page-locked host memory. It copies that directly, where any other passes
// through a buffer of its own, on one core at a time.
type PageLocker interface {
	AllocLocked(bytes int) ([]byte, error)
}

// A staging buffer fits a core's cache.
const stagingBuffers, stagingBytes = 16, 512 << 10

// newStaging returns a device's buffers, which it keeps, as locking them takes longer than they save on one call.
func newStaging(driver Driver) chan []byte {
	var memory []byte
	if locker, ok := driver.(PageLocker); ok {
		memory, _ = locker.AllocLocked(stagingBuffers * stagingBytes) // any other memory is only slower
	}
	if memory == nil {
		memory = make([]byte, stagingBuffers*stagingBytes)
	}
	buffers := make(chan []byte, stagingBuffers)
	for buffer := range slices.Chunk(memory, stagingBytes) {
		buffers <- buffer
	}
	return buffers
}

// Gather uploads so many items of a size to new memory of an arena's. They are written on all cores.
func (d *Device) Gather(ctx context.Context, a *Arena, count, size int, write func(k int, to []byte)) abi.Address {
	to := a.Alloc(count * size)
	d.stage(ctx, a, count, size, func(buffer []byte, first int) error {
		for k := range len(buffer) / size {
			write(first+k, buffer[k*size:][:size])
		}
		return a.Driver.Write(to+abi.Address(first*size), buffer)
	})
	return to
}

// Scatter downloads so many items of a size, each to its own place, on all cores.
func (d *Device) Scatter(ctx context.Context, a *Arena, from abi.Address, count, size int, place func(k int) []byte) {
	d.stage(ctx, a, count, size, func(buffer []byte, first int) error {
		if err := a.Driver.Read(buffer, from+abi.Address(first*size)); err != nil {
			return err
		}
		for k := range len(buffer) / size {
			copy(place(first+k), buffer[k*size:][:size])
		}
		return nil
	})
}

// stage lends move a buffer for each run of items, and leaves any error in the arena.
func (d *Device) stage(ctx context.Context, a *Arena, count, size int, move func(buffer []byte, first int) error) {
	if a.Err != nil || size == 0 {
		return
	}
	most := max(1, stagingBytes/size)
	a.Err = parallel.Each(ctx, (count+most-1)/most, func(run int) error {
		bytes := min(most, count-run*most) * size
		if count <= most || bytes > stagingBytes {
			return move(make([]byte, bytes), run*most)
		}
		buffer := <-d.staging()
		defer func() { d.staging() <- buffer }()
		return move(buffer[:bytes], run*most)
	})
}
