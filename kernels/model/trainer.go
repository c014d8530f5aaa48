package model

import (
	"context"
	"slices"
	"unsafe"

	"fxt/core/fault"
	"fxt/core/label"
	"fxt/core/label/batch"
	"fxt/core/market/tape"
	"fxt/core/model/cfc"
	"fxt/core/sched/priority"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
	"fxt/kernels/sampler"
)

const (
	// mostParts of a gradient's sums fill an H100. It is fixed, as it decides how they round.
	mostParts = 132
	// Steps are queued until they have about so many events, counting a batch as at least fullBatch windows.
	queuedEvents, fullBatch, mostQueued = 1 << 22, 1 << 10, 64
)

// trainingFields are those that a step of training reads.
var trainingFields = []string{
	"features", "dt", "direction", "prof_long", "prof_short", "size_long", "size_short", "frd", "pos_fraction",
}

type trainer struct {
	device.Arena
	release  func()
	stream   device.Stream
	sampler  *sampler.Sampler
	job      abi.Training
	schedule cfc.Schedule
	taken    int
}

// lossSums is cfc.Losses as the kernels keep it.
type lossSums [abi.TileSide]float64

// NewTrainer implements cfc.Device.
func (e Launcher) NewTrainer(ctx context.Context, job *cfc.Training) (cfc.Trainer, error) {
	if err := checkRange(job.Start); err != nil {
		return nil, err
	}
	windows, err := label.NewWindows(ctx, job.Data, job.Options())
	if err != nil {
		return nil, err
	}
	t := &trainer{Arena: device.Arena{Driver: e.Driver}, schedule: job.Schedule}
	if err = e.Load(ctx, append(sampler.Kernels(), abi.StepKernels...)...); err == nil {
		t.stream, err = e.Driver.Stream()
	}
	if err != nil {
		return nil, device.Failure(err)
	}
	columns, release, err := e.Pin(ctx, job.Data)
	if err != nil {
		return nil, err
	}
	t.release = release
	t.sampler = sampler.New(ctx, &t.Arena, sampler.History(&t.Arena, columns, 0, job.Data.Len()), windows, trainingFields)
	if t.prepare(ctx, job); t.Err != nil {
		t.Close()
		return nil, device.Failure(t.Err)
	}
	return t, nil
}

func groupsOf(windows int) int { return (windows-1)/abi.WindowsPerGroup + 1 }

func (t *trainer) prepare(ctx context.Context, job *cfc.Training) {
	drawn, events := &t.sampler.Job, job.BatchSize*job.SeqLen
	parts := min(mostParts, groupsOf(job.BatchSize))
	zeros := tape.BytesOf(new(cfc.Weights)[:])
	t.job = abi.Training{
		Features: drawn.Features, Elapsed: drawn.Elapsed, Direction: drawn.Direction,
		ProfLong: drawn.ProfLong, ProfShort: drawn.ProfShort, PosFraction: drawn.PosFraction,
		SizeLong: drawn.SizeLong, SizeShort: drawn.SizeShort, Frd: drawn.Frd,

		Weights: t.Upload(ctx, tape.BytesOf(job.Start[:])), MeanSlope: t.Upload(ctx, zeros), MeanSquare: t.Upload(ctx, zeros),
		States:   t.Alloc(device.SizeOf[float32](events * cfc.Hidden)),
		Readouts: t.Alloc(device.SizeOf[float32](events * cfc.Readouts)),
		Events:   t.Alloc(device.SizeOf[abi.EventTerms](events)),
		Windows:  t.Alloc(device.SizeOf[abi.WindowTerms](job.BatchSize)),
		Partials: t.Alloc(device.SizeOf[float32](parts * abi.SumCount)), Gradient: t.Alloc(device.SizeOf[cfc.Weights](1)),
		Squares: t.Alloc(device.SizeOf[float32](abi.SquareCount)), Losses: t.Alloc(device.SizeOf[lossSums](1)),

		BatchSize: int32(job.BatchSize), SeqLen: int32(job.SeqLen), Horizons: int32(len(job.Horizons)), Parts: int32(parts),
		// The loss of frd falls on one event of each window, and so has slopes that grow with its length.
		LossScale: min(32, 8192/float32(job.SeqLen)),
	}
	tiles := gradientTiles(&t.job, t.Upload(ctx, tape.BytesOf(slices.Repeat([]float32{1}, quad))))
	t.job.Tiles, t.job.TileCount = t.Upload(ctx, tape.BytesOf(tiles)), int32(len(tiles))
}

func (t *trainer) enqueue(kernel *abi.Kernel, blocks int) {
	if t.Err == nil {
		t.Err = t.Driver.Enqueue(t.stream, kernel, blocks, unsafe.Pointer(&t.job))
	}
}

func (t *trainer) enqueueGradient() {
	if t.Err == nil {
		t.Err = t.sampler.Enqueue(batch.Sample, t.stream)
	}
	t.enqueue(abi.RunForward, groupsOf(int(t.job.BatchSize)))
	t.enqueue(abi.ScoreEvents, abi.ScoreEvents.BlocksFor(int(t.job.BatchSize*t.job.SeqLen)))
	t.enqueue(abi.RunBackward, int(t.job.Parts))
	t.enqueue(abi.SumTiles, int(t.job.TileCount*t.job.Parts))
	t.enqueue(abi.SumGradient, abi.SumGradient.BlocksFor(abi.SumCount))
}

func (t *trainer) enqueueStep() {
	t.enqueueGradient()
	t.job.Update = t.schedule.At(t.taken)
	t.enqueue(abi.ApplyAdamW, abi.ApplyAdamW.BlocksFor(cfc.WeightCount))
	t.taken++
}

// repeat enqueues the work of some batches, waits for it, and returns their mean losses.
func (t *trainer) repeat(ctx context.Context, batches int, enqueue func()) (cfc.Losses, error) {
	var sums lossSums
	t.Write(context.WithoutCancel(ctx), t.job.Losses, tape.BytesOf(sums[:]))
	queued := min(mostQueued, 1+int(queuedEvents/(max(t.job.BatchSize, fullBatch)*t.job.SeqLen)))
	for left := batches; left > 0 && t.Err == nil; left -= queued {
		if err := priority.Yield(ctx); err != nil {
			return cfc.Losses{}, err
		}
		for range min(left, queued) {
			enqueue()
		}
		if err := t.Driver.Await(t.stream); t.Err == nil {
			t.Err = err
		}
	}
	if t.Read(tape.BytesOf(sums[:]), t.job.Losses); t.Err != nil {
		return cfc.Losses{}, device.Failure(t.Err)
	}
	n := float64(max(batches, 1))
	return cfc.Losses{Direction: sums[0] / n, Profit: sums[1] / n, Size: sums[2] / n, FRD: sums[3] / n}, nil
}

func (t *trainer) Step(ctx context.Context, n int) (cfc.Losses, error) {
	return t.repeat(ctx, n, t.enqueueStep)
}

func (t *trainer) Gradient(ctx context.Context) (*cfc.Weights, cfc.Losses, error) {
	losses, err := t.repeat(ctx, 1, t.enqueueGradient)
	if err != nil {
		return nil, losses, err
	}
	gradient, err := t.download(t.job.Gradient)
	return gradient, losses, err
}

func (t *trainer) Weights() (*cfc.Weights, error) {
	weights, err := t.download(t.job.Weights)
	if err != nil {
		return nil, err
	}
	return weights, checkRange(weights)
}

// checkRange refuses weights that the tensor cores would take wrongly, as they multiply halves.
func checkRange(weights *cfc.Weights) error {
	const largestHalf = 65504
	for _, weight := range weights[:cfc.AuxW] {
		if weight > largestHalf || weight < -largestHalf {
			return fault.Setting.Errorf(`a weight of %g is too large to train on a GPU; pass a lower lr, or device="cpu"`,
				weight)
		}
	}
	return nil
}

func (t *trainer) download(from abi.Address) (*cfc.Weights, error) {
	weights := new(cfc.Weights)
	if t.Read(tape.BytesOf(weights[:]), from); t.Err != nil {
		return nil, device.Failure(t.Err)
	}
	return weights, nil
}

func (t *trainer) Close() {
	t.Free()
	t.release()
	t.release = func() {}
}
