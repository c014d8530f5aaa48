package kernels

import (
	"fmt"
	"math"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"fxt/core/market/tape"
	"fxt/core/policy"
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
)

// Compiled filters work in float32. Alphas lie on the gates and a float32 to either side, and means of whole lots on
// the bands, as that is where they could round wrongly.
func TestFiltersInFloat32MissNoOrder(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		random, data := simtest.NewRandom(1), syntheticDays(t, 6000, 1)
		gates, bands := []float64{0, 0.1, 0.25, 0.5, 0.7, 1 - 0x1p-24}, []float64{0, 0.2, 0.6, 0.75, 1}
		alphas := make([]float32, 5*data.Len())
		for k := range alphas {
			near := float32(0.5 + (float64(random.IntN(2))-0.5)*gates[random.IntN(len(gates))])
			if alphas[k] = math.Nextafter32(near, []float32{0, near, 1}[random.IntN(3)]); k >= 5 && random.IntN(20) > 0 {
				alphas[k] = alphas[k-5]
			}
		}
		rows := make([]engine.Row, len(gates)*len(bands))
		for k := range rows {
			rows[k] = simtest.DefaultRow()
			rows[k].Threshold, rows[k].ExitThreshold = gates[k%len(gates)], gates[random.IntN(len(gates))]
			rows[k].RebalanceBand, rows[k].QueueModel = bands[k/len(gates)], engine.Front
			rows[k].Interval = int64(k%7/6) * 5e9 // whose timers read another clock than the event before
		}
		stopped := policy.Target("where(spread > 1 or seconds_in_position > 7, 0, intent[0] + intent[1])")
		for k, p := range []*policy.Policy{nil, nil, stopped, stopped} {
			job, g := simtest.NewJob(t, data, rows...), newGPU(d, "Test", 0)
			job.Policies, job.Alphas = []program.Policy{simtest.Compile(t, p, 5, k%2 == 1)}, engine.AlphasOf(alphas, 5)
			require.True(t, job.Policies[0].Filtered)
			require.Greater(t, fillsOf(requireIdentical(t, g, job, fmt.Sprint("policy ", k))), 10*len(rows))
		}
	})
}

// applied returns the bits of a C++ expression for each x of some values, which fill whole blocks.
func applied(t *testing.T, d device.Driver, expression string, values []float64, y float64) []uint64 {
	kernel := &abi.Kernel{Name: "applyToEach", Threads: 128, Source: `#include "sim/program.h"
		struct Operands { double* values; double y; };
		FXT_FN void applyToEach(const Operands& o) {
			double &x = o.values[blockIndex() * 128 + threadIndex()], y = o.y;
			x = ` + expression + `;
		}`}
	memory, results := &device.Arena{Driver: d}, make([]uint64, len(values))
	defer memory.Free()
	argument := struct {
		values abi.Address
		y      float64
	}{memory.Upload(t.Context(), tape.BytesOf(values)), y}
	memory.RunKernel(kernel, len(values), unsafe.Pointer(&argument))
	memory.Read(tape.BytesOf(results), argument.values)
	require.NoError(t, memory.Err)
	return results
}

func TestDividingByAWholeConstantRoundsAsDivisionDoes(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		random := simtest.NewRandom(1)
		for _, divisor := range []float64{3, 5, 6, 7, 1e4, 1e9, 2e9, math.MaxUint32} {
			values := []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.MaxFloat64, 5e-324}
			for len(values) < 1<<15 {
				anyNumber := math.Ldexp(random.NormFloat64(), random.IntN(2090)-1070)
				values = append(values, anyNumber, divisor*float64(random.Int64()>>random.IntN(60)))
			}
			for k, got := range applied(t, d, "overWhole(x, y)", values, divisor) {
				require.Equal(t, math.Float64bits(values[k]/divisor), got, "%v / %v", values[k], divisor)
			}
		}
	})
}

func TestDividingByACountRoundsAsDivisionDoes(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		random := simtest.NewRandom(1)
		for seed := range 90 {
			count := float64(int64(1)<<(1+seed/2) - 1 - random.Int64N(1<<(seed/2))*int64(seed%2))
			values := []float64{0, math.Copysign(0, -1)}
			for len(values) < 1<<12 { // the second of each pair gives a quotient near a tie
				tie := math.FMA(float64(1<<52+random.Int64N(1<<52)), count, count/2)
				values = append(values, math.Ldexp(random.NormFloat64(), random.IntN(400)-200), tie)
			}
			for k, got := range applied(t, d, "perCount(x, y)", values, count) {
				require.Equal(t, math.Float64bits(values[k]/count), got, "%v / %v", values[k], count)
			}
		}
	})
}

func TestAPriceBeyondTheRangeOfTicksIsItsNearestEnd(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		cases := [][2]float64{
			{2.9, 2}, {-2.1, -3}, {-5e-324, -1}, {math.MaxInt32 - 0.5, math.MaxInt32 - 1}, {1 << 31, math.MaxInt32},
			{math.Inf(1), math.MaxInt32}, {-math.MaxInt32, -math.MaxInt32}, {-math.MaxInt32 - 0.5, math.MinInt32},
			{-1e300, math.MinInt32}, {math.Inf(-1), math.MinInt32}, {math.NaN(), math.MinInt32},
		}
		values := make([]float64, 128)
		for k, c := range cases {
			values[k] = c[0]
		}
		for k, got := range applied(t, d, "floorToInt(x) + y", values, 0)[:len(cases)] {
			require.Equal(t, math.Float64bits(cases[k][1]), got, cases[k][0])
		}
	})
}

func TestQuotesAtAnyPriceAreIdentical(t *testing.T) {
	const price = "bid + where(alpha[0] < 0.3, 0 / 0, (alpha[1] - 0.5) * where(alpha[2] < 0.6, 4, 1e10))"
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		job := simtest.NewJob(t, syntheticDays(t, 6000, 1), simtest.DefaultRow())
		quote := policy.Quote(policy.Quotes{Bid: price, Ask: price, Size: "1"})
		job.Policies, job.Alphas = []program.Policy{simtest.Compile(t, quote, 5, false)}, engine.Imbalance(&job.Tape().Tape)
		require.Greater(t, fillsOf(requireIdentical(t, newGPU(d, "Test", 132), job, price)), 10)
	})
}
