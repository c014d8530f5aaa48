package sim

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheWarpsFurthestBehindGoFirst(t *testing.T) {
	turns := make([]uint32, 5)
	orderByEventsLeft(turns, []uint32{7, 0, 900, 7, 300})
	require.Equal(t, []uint32{2, 4, 0, 3, 1}, turns)
	orderByEventsLeft(turns, []uint32{0, math.MaxUint32, 0, 0, 1 << 31})
	require.Equal(t, []uint32{1, 4, 0, 2, 3}, turns)
	orderByEventsLeft(turns, make([]uint32, 5))
	require.Equal(t, []uint32{0, 1, 2, 3, 4}, turns)
}
