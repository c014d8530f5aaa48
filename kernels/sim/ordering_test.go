package sim

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/kernels/internal/abi"
)

func TestAWarpGetsRowsWithNearParameters(t *testing.T) {
	// Each latency has a square of 16 × 16 rows in any order, and a parameter that is the same for all.
	const side, perClass = 16, 16 * 16
	random := rand.New(rand.NewPCG(1, 2))
	var indexes []int
	var keys []uint64
	var params []float64
	for class := range latencyClasses {
		for _, cell := range random.Perm(perClass) {
			indexes, keys = append(indexes, len(indexes)), append(keys, uint64(class)<<16)
			params = append(params, float64(cell/side), 7, float64(cell%side))
		}
	}
	before := slices.Clone(indexes)
	gatherByParams(indexes, keys, params, 3)

	require.Equal(t, before, slices.Sorted(slices.Values(indexes)))
	for warp := range slices.Chunk(indexes, abi.WarpLanes) { // three halvings leave 4 × 8
		for _, row := range warp {
			require.Equal(t, keys[warp[0]], keys[row])
			require.Equal(t, int(params[3*warp[0]])/4, int(params[3*row])/4)
			require.Equal(t, int(params[3*warp[0]+2])/8, int(params[3*row+2])/8)
		}
	}
}

func TestRowsWithEqualKeysKeepTheirOrder(t *testing.T) {
	random, keys := rand.New(rand.NewPCG(1, 2)), make([]uint64, 5000)
	var indexes []int
	for k := range keys {
		if keys[k] = random.Uint64()&0x8100_0000_01ff_0001 | 0xff00; k%3 > 0 {
			indexes = append(indexes, k)
		}
	}
	want := slices.SortedStableFunc(slices.Values(indexes), func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
	sortByKey(indexes, keys)
	require.Equal(t, want, indexes)
}
