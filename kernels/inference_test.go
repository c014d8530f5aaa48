package kernels

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/market"
	"fxt/core/model/cfc"
	"fxt/core/model/feature"
	"fxt/core/sim/simtest"
	"fxt/core/synth"
	"fxt/core/tensor"
	"fxt/kernels/cuda"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
	"fxt/kernels/internal/host"
)

var _ cfc.Device = (*gpu)(nil)

// docs/model-kernels.md promises these.
const alphaTolerance, embedTolerance = 1e-5, 1e-4

func isHost(d device.Driver) bool {
	_, onHost := d.(*host.Host)
	return onHost
}

// threeDays returns a view that starts within a day.
func threeDays(t *testing.T, events int) *market.Dataset {
	whole, err := synth.Generate(t.Context(), synth.Options{Events: events, Days: 3, Seed: 2, Edge: 1})
	require.NoError(t, err)
	t.Cleanup(whole.Close)
	view := whole.Slice(77, events)
	t.Cleanup(view.Close)
	return view
}

// unevenWeights gives the biases and gains values, which random weights start without.
func unevenWeights(seed, horizons int) *cfc.Weights {
	w, random := cfc.RandomWeights(int64(seed), horizons), simtest.NewRandom(seed)
	vary := func(first, count int) {
		for i := range count {
			w[first+i] += float32(random.NormFloat64() * 0.3)
		}
	}
	vary(cfc.Bias, cfc.Hidden+horizons)
	vary(cfc.ProjB, 3*cfc.Embedding)
	for head := 0; head < cfc.AuxFRD; head += cfc.MaxHorizons {
		vary(cfc.AuxB+head, horizons)
	}
	vary(cfc.AuxB+cfc.AuxFRD, cfc.FRDHeads*cfc.FRDBins)
	return w
}

// shortBlocks returns blocks of a few events, spread over the days, since the host's build is slow.
func shortBlocks(data *market.Dataset, count int) (blocks []cfc.Block) {
	days, out := feature.Days(data), int64(0)
	for k := range int64(count) {
		day := days[k*int64(len(days))/int64(count)]
		before, events := k*97%(day.End-day.Start-3), int32(3-k%3)
		blocks = append(blocks, cfc.Block{
			DayStart: day.Start, DayOpen: day.Open, First: day.Start + before, Out: out,
			Warmup: int32(min(before, k%4)), Events: events,
		})
		out += int64(events)
	}
	return blocks
}

// adjoiningBlocks returns blocks that each warm up on the one before, as the default ones do. They make a run from so
// many events into each day that is long enough.
func adjoiningBlocks(data *market.Dataset, runBlocks int64, starts ...int64) (blocks []cfc.Block) {
	const events, warmup = 5, 2
	for _, day := range feature.Days(data) {
		for _, start := range starts {
			first := day.Start + start
			for end := min(day.End, first+runBlocks*events); first+events <= end; first += events {
				blocks = append(blocks, cfc.Block{
					DayStart: day.Start, DayOpen: day.Open, First: first, Out: int64(len(blocks) * events),
					Warmup: int32(min(warmup, first-day.Start)), Events: events,
				})
			}
		}
	}
	return blocks
}

func inferred(t *testing.T, device cfc.Device, job *cfc.Inference) []float32 {
	result, err := device.Infer(t.Context(), job)
	require.NoError(t, err)
	defer result.Release()
	require.Equal(t, []int{job.Rows(), job.Width()}, result.Shape)
	onHost, err := result.Host()
	require.NoError(t, err)
	defer onHost.Release()
	return slices.Clone(tensor.Items[float32](onHost))
}

// requireWithin fails on NaN too.
func requireWithin[T float32 | float64](t *testing.T, want []T, got []float32, tolerance float64, name string) {
	require.Len(t, got, len(want), name)
	var worst float64
	for i := range want {
		worst = max(worst, math.Abs(float64(want[i])-float64(got[i])))
	}
	t.Logf("%s: off by at most %.2g", name, worst)
	require.True(t, worst <= tolerance, "%s is off by %g", name, worst)
}

// withEachKernel returns a GPU for each kernel of inference that the driver can run.
func withEachKernel(d device.Driver) []*gpu {
	portable, onHopper := newTestGPU(d), newTestGPU(d)
	portable.HopperUnits = 0
	if isHost(d) {
		onHopper.HopperUnits = 1
	} else if onHopper.HopperUnits == 0 {
		return []*gpu{portable}
	}
	return []*gpu{portable, onHopper}
}

func requireLikeCPU(t *testing.T, d device.Driver, job *cfc.Inference, name string) {
	tolerance := alphaTolerance
	if job.Embed {
		tolerance = embedTolerance
	}
	want := inferred(t, cfc.CPU{}, new(*job))
	for _, g := range withEachKernel(d) {
		requireWithin(t, want, inferred(t, g, new(*job)), tolerance, fmt.Sprint(name, ", Hopper: ", g.HopperUnits > 0))
	}
}

func TestInferenceMatchesTheCPU(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		for seed, c := range []struct {
			horizons, blocks int
			embed, streams   bool
		}{{5, 83, false, false}, {1, 1, false, false}, {8, 5, false, true}, {3, 16, true, false}} {
			data := threeDays(t, 30_011)
			if seed == 1 {
				data = simtest.NewRandom(seed).Market(3000).Dataset(t) // some of its books cannot be traded
			}
			job := &cfc.Inference{
				Data: data, Weights: unevenWeights(seed, c.horizons), Horizons: c.horizons,
				Embed: c.embed, Streams: c.streams,
			}
			if isHost(d) {
				job.Blocks = shortBlocks(data, c.blocks)
			}
			requireLikeCPU(t, d, job, fmt.Sprintf("%+v", c))
		}
	})
}

// A run's totals are made as it goes, so its windows must fill, slide and leave the day's opening as the CPU's do.
func TestInferenceLooksBackLikeTheCPUFromAnywhereInADay(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		// These weights pass the features of the longest windows on, so that one event too many in those would show.
		w := unevenWeights(2, 1)
		for unit := range cfc.Hidden {
			w[cfc.WIn+unit*cfc.Inputs+feature.VolatilityAt] *= 8
		}
		long, random := syntheticDays(t, 9000, 1), simtest.NewRandom(4).Market(900).Dataset(t)
		for data, blocks := range map[*market.Dataset][]cfc.Block{
			long:   adjoiningBlocks(long, 36, 0, feature.ShortWindow-30, feature.LongWindow-50, 4300, 8000),
			random: adjoiningBlocks(random, 30, 0),
		} {
			job := &cfc.Inference{Data: data, Weights: w, Horizons: 1, Embed: true, Blocks: blocks}
			requireLikeCPU(t, d, job, fmt.Sprint(len(blocks), " blocks"))
		}
	})
}

func TestTheDeviceListsTheBlocksOfDaysOfAnyLength(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		data := threeDays(t, 3*(cfc.BlockEvents+9)) // the view leaves the first day under a block
		job := &cfc.Inference{Data: data, Weights: unevenWeights(1, 1), Horizons: 1}
		require.Equal(t, 5, job.BlockCount())
		got := inferred(t, newTestGPU(d), new(*job))
		requireWithin(t, inferred(t, cfc.CPU{}, job), got, alphaTolerance, "alphas")
	})
}

func TestAlphasAreTheSameWithLittleRoomForTheirInputs(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		data, kernels := syntheticDays(t, 1500, 1), withEachKernel(d)
		job := &cfc.Inference{Data: data, Weights: unevenWeights(1, 2), Horizons: 2, Blocks: adjoiningBlocks(data, 50, 9)}
		roomy, small := kernels[len(kernels)-1], newSmallGPU(d, 1<<24)
		small.HopperUnits = roomy.HopperUnits
		small.leave(t, small.Takes(data)+245_000) // the weights take 184,000
		require.Equal(t, inferred(t, roomy, job), inferred(t, small, job))
		small.requireUnderCeiling(t)
	})
}

func TestInferenceKeepsItsWorkingMemoryOnlyWhileThereIsRoom(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		data, g, allocations := syntheticDays(t, 1500, 1), newSmallGPU(d, 1<<26), 0
		g.card.beforeAlloc = func() { allocations++ }
		infer := func(seed int) {
			job := &cfc.Inference{Data: data, Weights: unevenWeights(seed, 2), Horizons: 2, Blocks: adjoiningBlocks(data, 50, 9)}
			requireWithin(t, inferred(t, cfc.CPU{}, job), inferred(t, g, job), alphaTolerance, "alphas")
		}
		infer(1)
		allocations = 0
		infer(2)
		require.Equal(t, 1, allocations, "only the result is new")
		usage, err := g.Usage()
		require.NoError(t, err)
		require.Equal(t, usage.Ours, usage.Idle)

		// An allocation that passes the target only by that memory evicts it, and leaves the dataset.
		other, err := g.Driver.Alloc(usage.Target() - g.Takes(data))
		require.NoError(t, err)
		require.Equal(t, usage.Target(), g.card.ours)
		require.True(t, g.Holds(data))
		g.Driver.Free(other)

		infer(3)
		g.DropIfIdle(data)
		require.Zero(t, g.card.ours)

		g.card.others = g.card.total / 2
		infer(4)
		require.Equal(t, g.Takes(data), g.card.ours)
	})
}

// nanDriver's new memory holds NaNs, as halves and as floats, which not even a weight of 0 hides.
type nanDriver struct{ device.Driver }

func (d nanDriver) Alloc(size int64) (abi.Address, error) {
	address, err := d.Driver.Alloc(size)
	if err == nil {
		err = d.Write(address, slices.Repeat([]byte{0xff}, int(size)))
	}
	return address, err
}

func TestNoAlphaDependsOnMemoryThatWasNotWritten(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		data := threeDays(t, 3000)
		for _, blocks := range [][]cfc.Block{shortBlocks(data, 1), shortBlocks(data, 11), adjoiningBlocks(data, 3, 40)} {
			job := &cfc.Inference{Data: data, Weights: unevenWeights(1, 2), Horizons: 2, Blocks: blocks}
			for _, g := range withEachKernel(d) {
				poisoned := newTestGPU(nanDriver{d})
				poisoned.HopperUnits = g.HopperUnits
				requireWithin(t, inferred(t, cfc.CPU{}, job), inferred(t, poisoned, job), alphaTolerance, "alphas")
			}
		}
	})
}

func TestInferenceTakesEveryBlockByDefault(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		data := simtest.NewRandom(1).Market(12).Dataset(t)
		for _, streams := range []bool{false, true} {
			job := &cfc.Inference{Data: data, Weights: unevenWeights(1, 2), Horizons: 2, Streams: streams}
			requireLikeCPU(t, d, job, fmt.Sprint("streams ", streams))
			require.Len(t, inferred(t, newTestGPU(d), job), 2*data.Len())
		}
	})
}

func TestTheNetworkMatchesTheCPUInItsBuildForTheOldestGPUs(t *testing.T) {
	gpu := firstGPU(t)
	compiler := *gpu.compiler
	compiler.Architecture = fmt.Sprint("compute_", leastCapability)
	if _, err := cuda.FindCompiler(packages(), gpu.DriverVersion, math.MaxInt16); err != nil {
		t.Skip("needs a driver that loads NVRTC's PTX: ", err)
	}
	oldest := &driver{Device: gpu.Device, compiler: &compiler}
	data := threeDays(t, 30_011)
	job := &cfc.Inference{Data: data, Weights: unevenWeights(0, 5), Horizons: 5, Blocks: cfc.Blocks(data)}
	requireLikeCPU(t, oldest, job, "oldest")
	requireGradientLikeCPU(t, oldest, trainingOf(data, 21, 17, 5), 1)
}

func TestInferenceTakesWeightsBeyondTheRangeOfHalves(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		w := unevenWeights(1, 4)
		scale := func(first, count int, by float32) {
			for i := range count {
				w[first+i] *= by
			}
		}
		for unit, by := range []float32{1e6, 1e30, 1e-12, 1e-42, 0} {
			scale(cfc.WIn+unit*cfc.Inputs, cfc.Inputs, by)
			scale(cfc.WRec+unit*cfc.Hidden, cfc.Hidden, by)
		}
		w[cfc.Tau+5], w[cfc.Tau+6], w[cfc.Bias+7] = 1e-30, 1e30, -3e38
		scale(cfc.HeadsW, cfc.Hidden, 1e20)
		scale(cfc.ProjW, cfc.Embedding*cfc.Hidden, 1e9)
		data := threeDays(t, 3000)
		for _, embed := range []bool{false, true} {
			job := &cfc.Inference{Data: data, Weights: w, Horizons: 4, Embed: embed, Blocks: shortBlocks(data, 9)}
			requireLikeCPU(t, d, job, fmt.Sprint("embed ", embed))
		}
	})
}

func TestInferenceTakesWeightsOnBothSidesOfHoppersRange(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		data := threeDays(t, 3000)
		for _, most := range []struct{ weight, bias float32 }{{1 << 14, 20}, {1 << 15, 20}, {100, 99}} {
			w := unevenWeights(1, 4)
			for unit := range 8 { // neighbours saturate in each way, and some weights undo a bias
				w[cfc.Bias+unit] = most.bias * float32(1-unit&2)
				w[cfc.WIn+unit*cfc.Inputs+feature.TradingAt] = most.weight * float32(1-unit&4/2)
				w[cfc.Bias+8+unit] = most.bias
				w[cfc.WIn+(8+unit)*cfc.Inputs+unit] = -2 * most.bias
			}
			w[cfc.Tau+5], w[cfc.Tau+6] = 1e-30, 1e30
			job := &cfc.Inference{Data: data, Weights: w, Horizons: 4, Blocks: shortBlocks(data, 9)}
			requireLikeCPU(t, d, job, fmt.Sprint(most))
		}
	})
}

func TestABlocksAlphasDependOnNoOtherBlock(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		data, count := threeDays(t, 3000), 6
		if !isHost(d) {
			count = 140_000 // more than one launch takes
		}
		for _, g := range withEachKernel(d) {
			job := &cfc.Inference{Data: data, Weights: unevenWeights(1, 2), Horizons: 2, Blocks: shortBlocks(data, count)}
			var done int
			job.Advance = func(blocks int) { done = blocks }
			together := inferred(t, g, job)
			require.Equal(t, count, done)

			last := job.Blocks[count-1]
			want := together[2*last.Out:]
			last.Out = 0
			job.Blocks = []cfc.Block{last}
			require.Equal(t, want, inferred(t, g, job))
		}
	})
}

func TestCancelledInferenceFreesItsMemory(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		data := threeDays(t, 3000)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := newTestGPU(d).Infer(ctx, &cfc.Inference{
			Data: data, Weights: unevenWeights(1, 2), Horizons: 2, Streams: true, Blocks: shortBlocks(data, 3),
			Advance: func(int) { cancel() },
		})
		require.ErrorIs(t, err, context.Canceled)
	})
}
