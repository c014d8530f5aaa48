// Package kernels runs backtests, samplers and models on NVIDIA GPUs. It compiles its kernels at run time, so it needs
// a driver for CUDA 12 or later and NVRTC then, and nothing of NVIDIA's to build.
package kernels

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"fxt/core/sched"
	"fxt/core/sim/engine"
	"fxt/kernels/cuda"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
	"fxt/kernels/model"
	"fxt/kernels/sampler"
	"fxt/kernels/sim"
)

const leastCapability, hopper = 75, "sm_90"

// GPUs returns the usable GPUs, and why any other is left out. It serves as that field of a sched.Scheduler.
func GPUs() ([]sched.GPU, error) { return findGPUs() }

var packageFolders struct {
	sync.Mutex
	paths []string
}

// SearchPackages names a folder of Python packages in which the first call of GPUs is to look for NVRTC.
func SearchPackages(folder string) {
	packageFolders.Lock()
	defer packageFolders.Unlock()
	packageFolders.paths = append(packageFolders.paths, folder)
}

var findGPUs = sync.OnceValues(func() ([]sched.GPU, error) {
	cards, err := cuda.Devices()
	if err != nil {
		return nil, err
	}
	packageFolders.Lock()
	defer packageFolders.Unlock()
	var gpus []sched.GPU
	var refusals []error
	for _, card := range cards {
		compiler, err := compilerOf(card)
		if err != nil {
			refusals = append(refusals, fmt.Errorf("cuda:%d: %w", card.Ordinal, err))
			continue
		}
		gpus = append(gpus, newGPU(&driver{Device: card, compiler: compiler}, card.Name, card.Multiprocessors))
	}
	return gpus, errors.Join(refusals...)
})

func compilerOf(card *cuda.Device) (*cuda.Compiler, error) {
	if card.Capability < leastCapability {
		return nil, fmt.Errorf("%s is older than compute capability 7.5", card.Name)
	}
	return cuda.FindCompiler(packageFolders.paths, card.DriverVersion, card.Capability)
}

type (
	samplers = sampler.Launcher
	models   = model.Launcher
)

// gpu has all that the core asks of a device.
type gpu struct {
	*device.Device
	*sim.Launcher
	samplers
	models
	name string
}

func newGPU(card device.Driver, name string, multiprocessors int) *gpu {
	d := device.New(card)
	g := &gpu{d, sim.NewLauncher(d, multiprocessors), samplers{Device: d}, models{Device: d}, name}
	if compiling, ok := card.(*driver); ok && compiling.compiler.Architecture == hopper {
		g.HopperUnits = multiprocessors
	}
	return g
}

func (g *gpu) ID() string    { return g.Driver.ID() }
func (g *gpu) Model() string { return g.name }

// driver compiles a kernel at its first use, so that a job waits only for what it runs.
type driver struct {
	*cuda.Device
	compiler *cuda.Compiler
	kernels  sync.Map // of *loading, by abi.Kernel
}

type loading struct {
	sync.Mutex
	kernel atomic.Pointer[cuda.Kernel]
}

func (d *driver) ID() string { return fmt.Sprintf("cuda:%d", d.Ordinal) }

func (d *driver) IsBuilt(kernel *abi.Kernel) bool {
	if l, begun := d.kernels.Load(*kernel); begun && l.(*loading).kernel.Load() != nil {
		return true
	}
	_, err := os.Stat(cachePath(d.compiler, kernel))
	return err == nil
}

func (d *driver) Load(kernel *abi.Kernel) error {
	_, err := d.loaded(kernel)
	return err
}

func (d *driver) Enqueue(stream device.Stream, kernel *abi.Kernel, blocks int, argument unsafe.Pointer) error {
	loaded, err := d.loaded(kernel)
	if err != nil {
		return err
	}
	return loaded.Enqueue(stream, blocks, kernel.Threads, argument)
}

// loaded tries again after a failure, such as a card that was full.
func (d *driver) loaded(kernel *abi.Kernel) (*cuda.Kernel, error) {
	entry, _ := d.kernels.LoadOrStore(*kernel, &loading{})
	l := entry.(*loading)
	l.Lock()
	defer l.Unlock()
	if loaded := l.kernel.Load(); loaded != nil {
		return loaded, nil
	}
	var loaded *cuda.Kernel
	image, err := build(d.compiler, kernel)
	if err == nil {
		loaded, err = d.LoadImage(image, kernel.Entry(), kernel.HopperBytes)
	}
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", engine.ErrNoKernel, kernel.Name, err)
	}
	l.kernel.Store(loaded)
	return loaded, nil
}
