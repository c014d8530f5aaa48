package device

import (
	"context"
	"slices"
	"unsafe"

	"fxt/kernels/internal/abi"
)

// copyBytes is small enough to be copied well within a second.
const copyBytes = 1 << 28

// Alignment is that of the driver's own allocations.
const Alignment = 256

// Arena owns device memory that is freed together. After an error it does
// nothing more, so callers check Err once.
type Arena struct {
	Driver Driver
	owned  []abi.Address
	Err    error
	// start and end bound the block that reserve took, which is free from next.
	start, next, end abi.Address
}

// Reserve takes one block for all of an empty arena's allocations, as the driver's are slow. Each uses up to Alignment
// more than it asks for. Those that do not fit go to the driver.
func (a *Arena) Reserve(bytes int) {
	if start := a.Alloc(bytes); a.Err == nil {
		a.start, a.next, a.end = start, start, start+abi.Address(bytes)
	}
}

// Rewind releases everything but the reserved block, which it empties.
func (a *Arena) Rewind() {
	for len(a.owned) > 0 && a.owned[len(a.owned)-1] != a.start {
		a.Driver.Free(a.owned[len(a.owned)-1])
		a.owned = a.owned[:len(a.owned)-1]
	}
	a.next = a.start
}

// disown gives up the reserved block, and releases the rest.
func (a *Arena) disown() (block abi.Address) {
	a.Rewind()
	block, *a = a.start, Arena{Driver: a.Driver}
	return block
}

// Alloc returns 0 for no bytes.
func (a *Arena) Alloc(bytes int) (address abi.Address) {
	if a.Err != nil || bytes == 0 {
		return 0
	}
	if padded := abi.Address((bytes + Alignment - 1) / Alignment * Alignment); padded <= a.end-a.next {
		a.next += padded
		return a.next - padded
	}
	if address, a.Err = a.Driver.Alloc(int64(bytes)); a.Err == nil {
		a.owned = append(a.owned, address)
	}
	return address
}

// Upload copies data to new memory.
func (a *Arena) Upload(ctx context.Context, data []byte) abi.Address {
	address := a.Alloc(len(data))
	a.Write(ctx, address, data)
	return address
}

// Write copies to the device.
func (a *Arena) Write(ctx context.Context, to abi.Address, data []byte) {
	for part := range slices.Chunk(data, copyBytes) {
		if a.Err == nil {
			a.Err = ctx.Err()
		}
		if a.Err == nil {
			a.Err = a.Driver.Write(to, part)
		}
		to += abi.Address(len(part))
	}
}

// Read copies from the device.
func (a *Arena) Read(to []byte, from abi.Address) {
	if a.Err == nil {
		a.Err = a.Driver.Read(to, from)
	}
}

// Free releases everything.
func (a *Arena) Free() {
	a.start, a.end = 0, 0
	a.Rewind()
}

// StartKernel launches at least so many threads on the driver's own stream.
func (a *Arena) StartKernel(kernel *abi.Kernel, threads int, argument unsafe.Pointer) {
	if stream := a.ownStream(); a.Err == nil {
		a.Err = a.Driver.Enqueue(stream, kernel, kernel.BlocksFor(threads), argument)
	}
}

// Await waits for that stream.
func (a *Arena) Await() {
	if stream := a.ownStream(); a.Err == nil {
		a.Err = a.Driver.Await(stream)
	}
}

func (a *Arena) ownStream() (stream Stream) {
	if a.Err == nil {
		stream, a.Err = a.Driver.Stream()
	}
	return stream
}

// RunKernel launches at least so many threads on the driver's own stream, and waits for them.
func (a *Arena) RunKernel(kernel *abi.Kernel, threads int, argument unsafe.Pointer) {
	a.RunKernelOn(a.ownStream(), kernel, threads, argument)
}

// RunKernelOn does so on any stream.
func (a *Arena) RunKernelOn(stream Stream, kernel *abi.Kernel, threads int, argument unsafe.Pointer) {
	if a.Err == nil {
		a.Err = a.Driver.Enqueue(stream, kernel, kernel.BlocksFor(threads), argument)
	}
	if a.Err == nil {
		a.Err = a.Driver.Await(stream)
	}
}
