package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Values from cuda.h.
const (
	attributeMultiprocessors   = 16
	attributeCapabilityMajor   = 75
	attributeCapabilityMinor   = 76
	functionDynamicSharedBytes = 8
	streamNonBlocking          = 1
	eventDisableTiming         = 2
	captureModeRelaxed         = 2
	pointerMemoryType          = 2
	pointerDeviceOrdinal       = 9
	memoryTypeDevice           = 2
)

// Device is one GPU, used through its primary context, which other libraries in
// the process share. Its methods are safe for concurrent use, and return when
// their work is done, unless they take a stream.
type Device struct {
	Ordinal int
	Name    string
	// Capability is the compute capability times ten, such as 90.
	Capability      int
	Multiprocessors int
	DriverVersion   Version

	handle  int32
	opening sync.Mutex
	context uintptr
	// Copies have a stream of their own, so that one can reach a running kernel.
	kernels, copies uintptr
}

// Devices lists the GPUs. It takes no memory on them.
func Devices() ([]*Device, error) {
	if err := loadDriver(); err != nil {
		return nil, err
	}
	var count int32
	if err := driver.deviceCount(&count).as("counting GPUs"); err != nil {
		return nil, err
	}
	devices := make([]*Device, count)
	for ordinal := range count {
		d := &Device{Ordinal: int(ordinal)}
		var name [256]byte
		var major, minor, units int32
		if err := errors.Join(
			driver.version(&d.DriverVersion).as("asking the driver's version"),
			driver.deviceAt(&d.handle, ordinal).as("finding a GPU"),
			driver.deviceName(&name[0], int32(len(name)), d.handle).as("naming a GPU"),
			driver.deviceAttribute(&major, attributeCapabilityMajor, d.handle).as("asking a GPU's capability"),
			driver.deviceAttribute(&minor, attributeCapabilityMinor, d.handle).as("asking a GPU's capability"),
			driver.deviceAttribute(&units, attributeMultiprocessors, d.handle).as("asking a GPU's size"),
		); err != nil {
			return nil, err
		}
		d.Name, d.Capability, d.Multiprocessors = unix.ByteSliceToString(name[:]), int(major*10+minor), int(units)
		devices[ordinal] = d
	}
	return devices, nil
}

// do runs driver calls with the context current, and leaves the thread as it was.
func (d *Device) do(doing string, calls ...func() status) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := d.enter(); err != nil {
		return err
	}
	defer driver.popContext(new(uintptr))
	// Otherwise allocating or waiting would fail, and spoil the graph, while any thread captures one.
	mode := int32(captureModeRelaxed)
	if driver.swapCaptureMode(&mode) == 0 {
		defer driver.swapCaptureMode(&mode)
	}
	for _, call := range calls {
		if err := call().as(doing); err != nil {
			return err
		}
	}
	return nil
}

// enter makes the context current, opening it if need be. A failure, such as a
// card that is full for now, is tried again at the next call.
func (d *Device) enter() error {
	const doing = "opening the GPU"
	d.opening.Lock()
	defer d.opening.Unlock()
	if d.context == 0 {
		if err := driver.retainContext(&d.context, d.handle).as(doing); err != nil {
			return err
		}
	}
	if err := driver.pushContext(d.context).as(doing); err != nil {
		return err
	}
	for _, stream := range []*uintptr{&d.kernels, &d.copies} {
		if *stream != 0 {
			continue
		}
		if err := driver.createStream(stream, streamNonBlocking).as(doing); err != nil {
			driver.popContext(new(uintptr))
			return err
		}
	}
	return nil
}

// Memory returns the device's free and total bytes.
func (d *Device) Memory() (free, total int64, err error) {
	var freeBytes, totalBytes uint64
	err = d.do("asking for free memory", func() status { return driver.memoryInfo(&freeBytes, &totalBytes) })
	return int64(freeBytes), int64(totalBytes), err
}

// Alloc returns the address of uninitialised device memory.
func (d *Device) Alloc(bytes int64) (address uint64, err error) {
	err = d.do(
		fmt.Sprintf("allocating %d bytes", bytes),
		func() status { return driver.allocate(&address, uint64(bytes)) },
	)
	return address, err
}

// Free releases what Alloc returned.
func (d *Device) Free(address uint64) {
	// It fails only when the context is gone, and the memory with it.
	_ = d.do("freeing memory", func() status { return driver.free(address) })
}

// AllocLocked returns page-locked host memory, which lasts as long as the context.
func (d *Device) AllocLocked(bytes int) ([]byte, error) {
	var first *byte
	if err := d.do("locking memory", func() status { return driver.allocateLocked(&first, uint64(bytes)) }); err != nil {
		return nil, err
	}
	return unsafe.Slice(first, bytes), nil
}

// Write copies to the device.
func (d *Device) Write(to uint64, from []byte) error {
	return d.do("copying to the GPU",
		func() status { return driver.copyToDevice(to, unsafe.SliceData(from), uint64(len(from)), d.copies) },
		func() status { return driver.awaitStream(d.copies) })
}

// Read copies from the device.
func (d *Device) Read(to []byte, from uint64) error {
	return d.do("copying from the GPU",
		func() status { return driver.copyToHost(unsafe.SliceData(to), from, uint64(len(to)), d.copies) },
		func() status { return driver.awaitStream(d.copies) })
}

// Owns reports whether an address is in this device's memory, whoever allocated it.
func (d *Device) Owns(address uint64) bool {
	var memoryType, ordinal int32
	var pinned runtime.Pinner
	defer pinned.Unpin()
	pinned.Pin(&memoryType)
	pinned.Pin(&ordinal)
	attributes, values := []int32{pointerMemoryType, pointerDeviceOrdinal}, []*int32{&memoryType, &ordinal}
	// Unlike the call for one attribute, this does not fail on an unknown address, which a checker would report.
	err := d.do("locating an address",
		func() status { return driver.describePointer(2, &attributes[0], &values[0], address) })
	return err == nil && memoryType == memoryTypeDevice && int(ordinal) == d.Ordinal
}
