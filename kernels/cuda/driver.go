// Package cuda is the part of NVIDIA's driver API and of NVRTC that the kernels need. It loads
// both at run time, so that programs build and run on machines without them.
package cuda

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

type status int32

// driver holds libcuda's functions. Handles are opaque words.
var driver struct {
	initialise       func(flags uint32) status
	version          func(version *Version) status
	errorString      func(s status, text **byte) status
	deviceCount      func(count *int32) status
	deviceAt         func(device *int32, ordinal int32) status
	deviceName       func(name *byte, length, device int32) status
	deviceAttribute  func(value *int32, attribute, device int32) status
	retainContext    func(context *uintptr, device int32) status
	pushContext      func(context uintptr) status
	popContext       func(context *uintptr) status
	createStream     func(stream *uintptr, flags uint32) status
	awaitStream      func(stream uintptr) status
	memoryInfo       func(free, total *uint64) status
	allocate         func(address *uint64, bytes uint64) status
	free             func(address uint64) status
	allocateLocked   func(address **byte, bytes uint64) status
	copyToDevice     func(to uint64, from *byte, bytes uint64, stream uintptr) status
	copyToHost       func(to *byte, from uint64, bytes uint64, stream uintptr) status
	loadModule       func(module *uintptr, image *byte) status
	functionOfModule func(function *uintptr, module uintptr, name string) status
	copyWithin       func(to, from, bytes uint64, stream uintptr) status
	describePointer  func(count uint32, attributes *int32, values **int32, address uint64) status
	createEvent      func(event *uintptr, flags uint32) status
	destroyEvent     func(event uintptr) status
	recordEvent      func(event, stream uintptr) status
	awaitEvent       func(event uintptr) status
	streamWait       func(stream, event uintptr, flags uint32) status
	captureStatus    func(stream uintptr, capture *int32) status
	swapCaptureMode  func(mode *int32) status
	setAttribute     func(function uintptr, attribute, value int32) status
	launch           func(function uintptr, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes uint32,
		stream uintptr, parameters *unsafe.Pointer, extra uintptr) status
}

var loadDriver = sync.OnceValue(func() error {
	library, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return errors.New("NVIDIA's driver (libcuda.so.1) was not found")
	}
	missing := bind(library, map[string]any{
		"cuDriverGetVersion": &driver.version,
		"cuInit":             &driver.initialise, "cuGetErrorString": &driver.errorString,
		"cuDeviceGetCount": &driver.deviceCount, "cuDeviceGet": &driver.deviceAt,
		"cuDeviceGetName": &driver.deviceName, "cuDeviceGetAttribute": &driver.deviceAttribute,
		"cuDevicePrimaryCtxRetain": &driver.retainContext,
		"cuCtxPushCurrent_v2":      &driver.pushContext, "cuCtxPopCurrent_v2": &driver.popContext,
		"cuStreamCreate": &driver.createStream, "cuStreamSynchronize": &driver.awaitStream,
		"cuMemGetInfo_v2": &driver.memoryInfo, "cuMemAlloc_v2": &driver.allocate, "cuMemFree_v2": &driver.free,
		"cuMemAllocHost_v2":    &driver.allocateLocked,
		"cuMemcpyHtoDAsync_v2": &driver.copyToDevice, "cuMemcpyDtoHAsync_v2": &driver.copyToHost,
		"cuModuleLoadData": &driver.loadModule, "cuModuleGetFunction": &driver.functionOfModule,
		"cuFuncSetAttribute": &driver.setAttribute,
		"cuLaunchKernel":     &driver.launch, "cuMemcpyDtoDAsync_v2": &driver.copyWithin,
		"cuPointerGetAttributes": &driver.describePointer,
		"cuEventCreate":          &driver.createEvent, "cuEventDestroy_v2": &driver.destroyEvent,
		"cuEventRecord": &driver.recordEvent, "cuEventSynchronize": &driver.awaitEvent,
		"cuStreamWaitEvent": &driver.streamWait, "cuStreamIsCapturing": &driver.captureStatus,
		"cuThreadExchangeStreamCaptureMode": &driver.swapCaptureMode,
	})
	if missing != "" {
		return fmt.Errorf("NVIDIA's driver has no %s; update it", missing)
	}
	return driver.initialise(0).as("starting NVIDIA's driver")
})

// bind sets each function to the library's of its name. It returns a name that the library lacks, or "".
func bind(library uintptr, functions map[string]any) (missing string) {
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		symbol, err := purego.Dlsym(library, name)
		if err != nil {
			return name
		}
		purego.RegisterFunc(functions[name], symbol)
	}
	return ""
}

// as returns nil for success, and otherwise an error that says what was being done.
func (s status) as(doing string) error {
	if s == 0 {
		return nil
	}
	var text *byte
	if driver.errorString(s, &text) != 0 {
		return fmt.Errorf("%s: CUDA error %d", doing, s)
	}
	return fmt.Errorf("%s: %s (CUDA error %d)", doing, unix.BytePtrToString(text), s)
}
