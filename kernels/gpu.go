// Package kernels runs backtests, samplers and models on NVIDIA GPUs, from embedded PTX. It needs a
// driver for CUDA 12.4 or later at run time, and nothing of NVIDIA's to build.
package kernels

import (
	"embed"
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"fxt/core/sched"
	"fxt/kernels/cuda"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/launch"
)

//go:embed ptx/*.ptx
var ptx embed.FS

// build_ptx.py compiles every kernel for the least capability, and some for a newer one too.
const leastCapability, newerCapability = 75, 80

// GPUs returns the usable GPUs, or says why there are none. It serves as the
// field of that name in a sched.Scheduler.
func GPUs() ([]sched.GPU, error) { return findGPUs() }

var findGPUs = sync.OnceValues(func() ([]sched.GPU, error) {
	devices, err := cuda.Devices()
	if err != nil {
		return nil, err
	}
	var gpus []sched.GPU
	for _, device := range devices {
		if device.Capability >= leastCapability {
			gpus = append(gpus, newGPU(device))
		}
	}
	if len(gpus) == 0 {
		return nil, errors.New("no GPU has compute capability 7.5 or later")
	}
	return gpus, nil
})

type gpu struct {
	*launch.Engine
	*cuda.Device
	// capability chooses among the builds of a kernel.
	capability int

	compiling sync.Mutex
	compiled  map[string]*cuda.Kernel
}

func newGPU(device *cuda.Device) *gpu {
	g := &gpu{Device: device, capability: device.Capability, compiled: map[string]*cuda.Kernel{}}
	g.Engine = launch.NewEngine(g)
	g.Units = device.Multiprocessors
	return g
}

func (g *gpu) ID() string    { return fmt.Sprintf("cuda:%d", g.Ordinal) }
func (g *gpu) Model() string { return g.Name }

func (g *gpu) Launch(name string, blocks, threads int, job *abi.Launch) error {
	stream, err := g.Stream()
	if err != nil {
		return err
	}
	kernel, err := g.kernel(name)
	if err != nil {
		return err
	}
	kernel.LeaveCache(blocks)
	if err := kernel.Enqueue(stream, blocks, threads, unsafe.Pointer(job)); err != nil {
		return err
	}
	return g.Await(stream)
}

func (g *gpu) Load(kernel *abi.Kernel) error {
	_, err := g.kernel(kernel.Name)
	return err
}

func (g *gpu) Enqueue(stream launch.Stream, kernel *abi.Kernel, blocks int, argument unsafe.Pointer) error {
	compiled, err := g.kernel(kernel.Name)
	if err != nil {
		return err
	}
	return compiled.Enqueue(stream, blocks, kernel.Threads, argument)
}

// ptxFor returns the best build of a kernel that a GPU can run.
func ptxFor(name string, capability int) ([]byte, error) {
	newer, err := ptx.ReadFile(fmt.Sprintf("ptx/%s.%d.ptx", name, newerCapability))
	if err == nil && capability >= newerCapability {
		return newer, nil
	}
	return ptx.ReadFile("ptx/" + name + ".ptx")
}

// kernel compiles on first use, so that a job waits only for what it runs.
func (g *gpu) kernel(name string) (*cuda.Kernel, error) {
	g.compiling.Lock()
	defer g.compiling.Unlock()
	if kernel := g.compiled[name]; kernel != nil {
		return kernel, nil
	}
	text, err := ptxFor(name, g.capability)
	if err != nil {
		return nil, err
	}
	kernel, err := g.Compile(string(text), "run")
	g.compiled[name] = kernel
	return kernel, err
}
