package parallel_test

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"fxt/core/parallel"
)

func TestACrewDoesEachItemOnceAndThenEnds(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	var crew parallel.Crew
	before := runtime.NumGoroutine()
	for n := range 600 {
		counts := make([]int, n)
		crew.Spans(n, 1+n%40, func(begin, end int) {
			for k := begin; k < end; k++ {
				counts[k]++
			}
		})
		if n%50 == 0 {
			time.Sleep(time.Millisecond)
		} else if !slices.Equal(counts, slices.Repeat([]int{1}, n)) {
			t.Fatal(n, counts)
		}
	}
	for began := time.Now(); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
		require.Less(t, time.Since(began), time.Minute)
	}
}

func TestACrewRaisesAWorkersPanicInItsCaller(t *testing.T) {
	var crew parallel.Crew
	require.Panics(t, func() { crew.Spans(100, 1, func(begin, _ int) { _ = 1 / (begin - 99) }) })
	crew.Spans(100, 1, func(int, int) {})
}
