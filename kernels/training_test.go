package kernels

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"fxt/core/market"
	"fxt/core/model/cfc"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
)

const gradientTolerance = 1e-4

// weightParts are where each tensor starts, and where the last ends.
var weightParts = []int{
	cfc.WIn, cfc.WRec, cfc.HeadsW, cfc.ProjW, cfc.AuxW, cfc.Bias, cfc.HeadsB, cfc.ProjB, cfc.ProjG, cfc.ProjN, cfc.AuxB,
	cfc.Tau, cfc.WeightCount,
}

func trainingOf(data *market.Dataset, batchSize, seqLen, horizons int) *cfc.Training {
	return &cfc.Training{
		Data: data, Horizons: []int{1, 3, 10, 20, 30, 50, 70, 100}[8-horizons:], CostTicks: -0.25,
		BatchSize: batchSize, SeqLen: seqLen, Seed: 3, Start: unevenWeights(batchSize, horizons),
		Schedule: cfc.Schedule{Steps: 6, Rate: 0.01, WeightDecay: 0.1},
	}
}

func newTrainer(t *testing.T, device cfc.Device, job *cfc.Training) cfc.Trainer {
	trainer, err := device.NewTrainer(t.Context(), job)
	require.NoError(t, err)
	t.Cleanup(trainer.Close)
	return trainer
}

// relativeError is the length of the difference, as a share of the length of want.
func relativeError[T float32 | float64](want []T, got []float32) float64 {
	var difference, length float64
	for i := range want {
		difference, length = math.Hypot(difference, float64(want[i])-float64(got[i])), math.Hypot(length, float64(want[i]))
	}
	return difference / max(length, 1e-30)
}

func requireEachTensorWithin(t *testing.T, want, got *cfc.Weights, tolerance float64, name string) {
	var worst float64
	for k, first := range weightParts[:len(weightParts)-1] {
		off := relativeError(want[first:weightParts[k+1]], got[first:])
		require.True(t, off <= tolerance, "%s: tensor %d is off by %g", name, k, off)
		worst = max(worst, off)
	}
	t.Logf("%s: off by at most %.2g", name, worst)
}

func lossesOf(l cfc.Losses) []float32 {
	return []float32{float32(l.Direction), float32(l.Profit), float32(l.Size), float32(l.FRD)}
}

func requireGradientLikeCPU(t *testing.T, d device.Driver, job *cfc.Training, batches int) {
	name := fmt.Sprintf("B=%d, K=%d, H=%d", job.BatchSize, job.SeqLen, len(job.Horizons))
	theirs, ours := newTrainer(t, cfc.CPU{}, job), newTrainer(t, newTestGPU(d), job)
	for range batches {
		want, wantLosses, err := theirs.Gradient(t.Context())
		require.NoError(t, err)
		got, losses, err := ours.Gradient(t.Context())
		require.NoError(t, err)
		require.InDeltaSlice(t, lossesOf(wantLosses), lossesOf(losses), 1e-5*wantLosses.Total(), name)
		requireEachTensorWithin(t, want, got, gradientTolerance, name)
	}
}

func TestGradientsMatchTheCPU(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		data := threeDays(t, 9000)
		shapes := [][3]int{{1, 1, 1}, {7, 19, 5}, {13, 2, 8}}
		if !isHost(d) {
			shapes = append(shapes, [3]int{1021, 33, 5}, [3]int{2, 700, 2}, [3]int{2500, 3, 4}, [3]int{9, 2600, 8})
		}
		for _, shape := range shapes {
			requireGradientLikeCPU(t, d, trainingOf(data, shape[0], shape[1], shape[2]), 2)
		}
	})
}

func TestEventsWithoutLabelsAreMasked(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		events := simtest.NewRandom(1).Market(200)
		for k := range 100 {
			events.Events[k].Halted = true // labels begin at a day's first tradable event
		}
		job := trainingOf(events.Dataset(t), 18, 4, 2)
		job.Horizons = []int{1, 3}
		batch := torchBatch(t, job)
		require.Contains(t, batch["direction"].Values, "NaN")
		require.Contains(t, batch["frd"].Values, "-1")
		requireGradientLikeCPU(t, d, job, 1)
	})
}

func trained(t *testing.T, device cfc.Device, job *cfc.Training, calls ...int) (*cfc.Weights, cfc.Losses) {
	trainer := newTrainer(t, device, job)
	var losses cfc.Losses
	var err error
	for _, steps := range calls {
		losses, err = trainer.Step(t.Context(), steps)
		require.NoError(t, err)
	}
	weights, err := trainer.Weights()
	require.NoError(t, err)
	return weights, losses
}

func TestStepsMatchTheCPUAndRepeatBitForBit(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		job := trainingOf(threeDays(t, 9000), 6, 9, 3)
		if !isHost(d) {
			job.BatchSize, job.SeqLen = 130, 17
		}
		job.Start[cfc.Tau], job.Start[cfc.Tau+1] = cfc.MinTau, cfc.MaxTau
		want, wantLosses := trained(t, cfc.CPU{}, job, 1, 3)
		got, losses := trained(t, newTestGPU(d), job, 1, 3)
		again, _ := trained(t, newTestGPU(d), job, 4)
		require.True(t, *got == *again)
		require.InDeltaSlice(t, lossesOf(wantLosses), lossesOf(losses), 1e-4*wantLosses.Total())

		for i, start := range job.Start {
			want[i] -= start
			got[i] -= start
		}
		// AdamW makes as much of a tiny derivative, and of its rounding, as of a large one.
		requireEachTensorWithin(t, want, got, 2e-3, "the weights' moves")
	})
}

func TestAWeightBeyondTheRangeOfHalvesIsRefused(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		data := threeDays(t, 9000)
		for _, place := range []int{cfc.WIn + 1, cfc.WRec + 1, cfc.HeadsW + 1, cfc.ProjW + 1} {
			job := trainingOf(data, 6, 9, 3)
			job.Start[place] = -1e5
			_, err := newTestGPU(d).NewTrainer(t.Context(), job)
			require.ErrorContains(t, err, "a weight of -100000 is too large")
		}

		job := trainingOf(data, 6, 9, 3)
		job.Rate = 1e7 // AdamW's first step moves a weight by about its rate
		trainer, err := newTestGPU(d).NewTrainer(t.Context(), job)
		require.NoError(t, err)
		defer trainer.Close()
		_, err = trainer.Step(t.Context(), 1)
		require.NoError(t, err)
		_, err = trainer.Weights()
		require.ErrorContains(t, err, "too large to train on a GPU")
	})
}

// watchedDriver notes each call as a letter, and refuses memory once it has none left.
type watchedDriver struct {
	device.Driver
	calls       string
	allocations int
}

func (d *watchedDriver) Alloc(bytes int64) (abi.Address, error) {
	if d.allocations--; d.allocations < 0 {
		return 0, errors.New("no memory")
	}
	d.calls += "a"
	return d.Driver.Alloc(bytes)
}

func (d *watchedDriver) Write(to abi.Address, from []byte) error {
	d.calls += "w"
	return d.Driver.Write(to, from)
}

func (d *watchedDriver) Read(to []byte, from abi.Address) error {
	d.calls += "r"
	return d.Driver.Read(to, from)
}

func (d *watchedDriver) Enqueue(stream device.Stream, kernel *abi.Kernel, blocks int, argument unsafe.Pointer) error {
	d.calls += "k"
	return d.Driver.Enqueue(stream, kernel, blocks, argument)
}

func TestStepsOnlyLaunchKernels(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		watched := &watchedDriver{Driver: d, allocations: math.MaxInt}
		trainer := newTrainer(t, newTestGPU(watched), trainingOf(threeDays(t, 3000), 2, 2, 1))
		watched.calls = ""
		_, err := trainer.Step(t.Context(), 3)
		require.NoError(t, err)
		// The sums of the losses are cleared before, and read after.
		require.Equal(t, "w"+strings.Repeat("k", 3*7)+"r", watched.calls)

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err = trainer.Step(ctx, 1_000_000)
		require.ErrorIs(t, err, context.Canceled)
	})
}

func TestTheNetworkReportsRefusedMemoryAndLeaksNone(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		data := threeDays(t, 600)
		job := trainingOf(data, 2, 2, 1)
		inference := &cfc.Inference{Data: data, Weights: job.Start, Horizons: 1, Blocks: shortBlocks(data, 1)}
		for allowed := 0; ; allowed++ {
			result, err := newTestGPU(&watchedDriver{Driver: d, allocations: allowed}).Infer(t.Context(), inference)
			if err == nil {
				result.Release()
				break
			}
			require.ErrorAs(t, err, new(*engine.NoRoomError))
		}
		for allowed := 0; ; allowed++ {
			trainer, err := newTestGPU(&watchedDriver{Driver: d, allocations: allowed}).NewTrainer(t.Context(), job)
			if err == nil {
				trainer.Close()
				break
			}
			require.ErrorAs(t, err, new(*engine.NoRoomError))
		}
	})
}
