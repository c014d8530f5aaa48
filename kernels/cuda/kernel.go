package cuda

import (
	"runtime"
	"unsafe"
)

// Kernel is a function compiled for a device.
type Kernel struct {
	device      *Device
	function    uintptr
	sharedBytes uint32
}

// LoadImage returns one of the kernels of a Compiler's image, which stays loaded for the life of the process.
// Its blocks get sharedBytes of dynamic shared memory.
func (d *Device) LoadImage(image []byte, name string, sharedBytes int) (*Kernel, error) {
	kernel := &Kernel{device: d, sharedBytes: uint32(sharedBytes)}
	var module uintptr
	if err := d.do("loading it",
		func() status { return driver.loadModule(&module, unsafe.SliceData(image)) },
		func() status { return driver.functionOfModule(&kernel.function, module, name) },
		func() status {
			if sharedBytes == 0 {
				return 0
			}
			return driver.setAttribute(kernel.function, functionDynamicSharedBytes, int32(sharedBytes))
		},
	); err != nil {
		return nil, err
	}
	return kernel, nil
}

// Enqueue launches the kernel on a stream. It copies the kernel's one parameter from argument before it returns.
func (k *Kernel) Enqueue(stream Stream, blocks, threads int, argument unsafe.Pointer) error {
	var pinned runtime.Pinner
	defer pinned.Unpin()
	pinned.Pin(argument)
	return k.device.do("launching a kernel", func() status {
		return driver.launch(k.function, uint32(blocks), 1, 1, uint32(threads), 1, 1, k.sharedBytes, stream, &argument, 0)
	})
}
