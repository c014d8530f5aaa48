package kernels

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/sim/simtest"
	"fxt/kernels/internal/device"
)

func TestItemsOfAnySizeComeBackFromTheDeviceToTheirPlaces(t *testing.T) {
	onEachDevice(t, func(t *testing.T, driver device.Driver) {
		d := device.New(driver)
		memory := &device.Arena{Driver: d.Driver}
		defer memory.Free()
		for size, count := range map[int]int{0: 3, 8: 1, 216: 50_000, 1<<20 + 1: 3} {
			sent, got, order := make([]byte, count*size), make([]byte, count*size), rand.Perm(count)
			_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
			address := d.Gather(t.Context(), memory, count, size, func(k int, to []byte) { copy(to, sent[order[k]*size:]) })
			d.Scatter(t.Context(), memory, address, count, size, func(k int) []byte { return got[order[k]*size:] })
			require.NoError(t, memory.Err)
			require.Equal(t, sent, got, "items of %d bytes", size)
		}
	})
}

func TestThousandsOfRowsAreIdenticalInChunks(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device.Driver) {
		random, g := simtest.NewRandom(1), newTestGPU(d)
		job := random.Job(t, simtest.Quotes, random.Market(64).Dataset(t), 4000)
		g.ChunkRows = 2500
		require.Positive(t, fillsOf(requireIdentical(t, g, job, "thousands of rows")))
	})
}
