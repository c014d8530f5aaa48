package kernels

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/label"
	"fxt/core/label/batch"
	"fxt/core/market"
	"fxt/core/sim/simtest"
	"fxt/core/synth"
	"fxt/core/tensor"
	"fxt/kernels/internal/device"
	"fxt/kernels/internal/host"
)

// itemsOf returns each item's bits, with one pattern for all NaNs.
func itemsOf(t *testing.T, buffer *tensor.Tensor) (items []uint64) {
	host, err := buffer.Host()
	require.NoError(t, err)
	defer host.Release()
	add := func(value float64) {
		if math.IsNaN(value) {
			value = math.NaN()
		}
		items = append(items, math.Float64bits(value))
	}
	for k := range host.Len() {
		switch host.Type {
		case tensor.Float32:
			add(float64(tensor.Items[float32](host)[k]))
		case tensor.Float64:
			add(tensor.Items[float64](host)[k])
		case tensor.Int32:
			items = append(items, uint64(tensor.Items[int32](host)[k]))
		case tensor.Int64:
			items = append(items, uint64(tensor.Items[int64](host)[k]))
		}
	}
	return items
}

func requireSameBatches(t *testing.T, d device.Driver, data *market.Dataset, o label.Options, names []string) {
	want, err := batch.NewHostSampler(t.Context(), data, o, names)
	require.NoError(t, err)
	defer want.Close()
	fields, err := batch.Fields(o, names)
	require.NoError(t, err)
	e := newTestGPU(d)
	require.NoError(t, e.Upload(t.Context(), data))
	host, onHost := d.(*host.Host)
	var before int64
	if onHost {
		before = host.Allocated()
	}
	got, err := e.NewSampler(t.Context(), data, o, names)
	require.NoError(t, err)
	defer got.Close()
	if onHost {
		require.LessOrEqual(t, host.Allocated()-before, batch.Needs(data, o, fields))
	}

	for _, move := range []batch.Move{batch.Sample, batch.NextWindow, batch.CurrentWindow, batch.Sample} {
		require.NoError(t, want.Gather(move, 0))
		require.NoError(t, got.Gather(move, 0))
		for k, field := range fields {
			wanted := itemsOf(t, want.Buffers()[k])
			for at, item := range itemsOf(t, got.Buffers()[k]) {
				a, b := math.Float64frombits(wanted[at]), math.Float64frombits(item)
				if field.Name == "dt" {
					require.InEpsilon(t, a, b, 1e-6)
				} else if item != wanted[at] {
					require.Fail(t, fmt.Sprintf("%s%v, item %d: %v (%#x) on the CPU, %v (%#x) here; move %d of %+v",
						field.Name, field.Shape, at, a, wanted[at], b, item, move, o))
				}
			}
		}
	}
}

func TestSamplersAreIdenticalOnRandomMarkets(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		compared := 0
		for seed := range *seeds {
			random := simtest.NewRandom(seed)
			data := random.Market(300 + random.IntN(700)).Dataset(t)
			if seed%3 == 0 {
				data = data.Slice(data.Len()/3, data.Len()-7)
				t.Cleanup(data.Close)
			}
			o := label.Options{BatchSize: 1 + random.IntN(40), SeqLen: 1 + random.IntN(4<<(seed%5)), Seed: int64(seed) - 5}
			o.CostTicks = float64(random.IntN(4)) / 2
			for k := range 1 + random.IntN(8<<(seed%3)) {
				o.Horizons = append(o.Horizons, 1+2*k)
			}
			if _, err := label.NewWindows(t.Context(), data, o); err != nil {
				continue // its days are too short
			}
			var names []string
			if all, _ := batch.Fields(o, nil); seed%2 == 0 {
				names = []string{"dt", all[seed/2%len(all)].Name, all[random.IntN(len(all))].Name}
			}
			requireSameBatches(t, d, data, o, names)
			compared++
		}
		require.Greater(t, compared, *seeds/2)
	})
}

// Only long days fill every window of the features, and span several parts of the totals.
func TestSamplersAreIdenticalOnALongMarket(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		data, err := synth.Generate(t.Context(), synth.Options{Events: 72_000, Days: 3, Seed: 2, Edge: 1})
		require.NoError(t, err)
		t.Cleanup(data.Close)
		o := label.Options{Spec: label.Spec{Horizons: label.DefaultHorizons()}}
		for _, shape := range [][2]int{{64, 8}, {131, 1}, {21, 61}} {
			o.BatchSize, o.SeqLen = shape[0], shape[1]
			requireSameBatches(t, d, data, o, nil)
		}
	})
}
