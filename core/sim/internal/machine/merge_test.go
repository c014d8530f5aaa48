package machine_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/sim/internal/machine"
)

func TestFindEarlierAgreesWithASearchForEachEvent(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		times := make([]int64, 1+r.IntN(200))
		for k := 1; k < len(times); k++ {
			times[k] = times[k-1] + r.Int64N([]int64{1, 2, 5, 100}[r.IntN(4)])
		}
		from, back := r.IntN(len(times)), 1+r.Int64N([]int64{1, 10, 1000}[seed%3])
		first, earlier := r.IntN(from+1), make([]int, r.IntN(len(times)-from+1))
		machine.FindEarlier(earlier, times, from, first, back)
		for k, got := range earlier {
			after, _ := slices.BinarySearch(times, times[from+k]-back+1)
			require.Equal(t, max(first, after-1), got, seed)
		}
	}
}
