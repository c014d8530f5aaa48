package parallel_test

import (
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"fxt/core/parallel"
)

func TestACrewDoesEachItemOnceAndThenEnds(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	var crew parallel.Crew
	before := runtime.NumGoroutine()
	for n := 1; n < 600; n++ {
		counts := make([]int, n)
		crew.Share(n, 1+n%7, func(take func() int) {
			for k := take(); k >= 0; k = take() {
				counts[k]++
			}
		})
		if !slices.Equal(counts, slices.Repeat([]int{1}, n)) {
			t.Fatal(n, counts)
		} else if n%50 == 0 {
			time.Sleep(time.Millisecond)
		}
	}
	for began := time.Now(); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
		require.Less(t, time.Since(began), time.Minute)
	}
}

func TestACrewRaisesAWorkersPanicInItsCaller(t *testing.T) {
	var crew parallel.Crew
	require.Panics(t, func() {
		crew.Share(100, 2, func(take func() int) {
			for k := take(); k >= 0; k = take() {
				_ = 1 / (k - 60)
			}
		})
	})
	var done atomic.Int64
	crew.Share(100, 2, func(take func() int) {
		for take() >= 0 {
			done.Add(1)
		}
	})
	require.EqualValues(t, 100, done.Load())
}
