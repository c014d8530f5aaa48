package parallel_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/parallel"
)

func useCores(t *testing.T, cores int) {
	before := runtime.GOMAXPROCS(cores)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

func TestEachConsumerGetsEveryItemInOrder(t *testing.T) {
	for _, cores := range []int{1, 2, 16} {
		useCores(t, cores)
		random := rand.New(rand.NewPCG(uint64(cores), 0))
		for range 100 {
			p := parallel.Pipeline{Items: random.IntN(40), Consumers: 1 + random.IntN(20), Buffers: 1 + random.IntN(6)}
			buffers, produced, got := make([]int, p.Buffers), make([]int, p.Items), make([][]int, p.Consumers)
			p.Produce = func(item int) {
				runtime.Gosched()
				buffers[item%p.Buffers] = item
				produced[item]++
			}
			p.Consume = func(_ context.Context, consumer, item int) error {
				runtime.Gosched()
				got[consumer] = append(got[consumer], buffers[item%p.Buffers])
				return nil
			}
			others := random.IntN(2 * cores)
			require.NoError(t, parallel.EachPipeline(t.Context(), 1+others, func(index int, spare <-chan struct{}) error {
				if index != others/2 {
					runtime.Gosched()
					return nil
				}
				p.Spare = spare
				return p.Run(t.Context())
			}))
			var want []int
			for item := range p.Items {
				want = append(want, item)
			}
			require.Equal(t, slices.Repeat([][]int{want}, p.Consumers), got)
			require.Equal(t, slices.Repeat([]int{1}, p.Items), produced)
		}
	}
}

func TestTheLastPipelineGetsTheCoresThatOthersLeave(t *testing.T) {
	useCores(t, 2)
	for _, count := range []int{1, 2, 5} {
		require.NoError(t, parallel.EachPipeline(t.Context(), count, func(index int, spare <-chan struct{}) error {
			var together sync.WaitGroup
			together.Add(2)
			p := parallel.Pipeline{Items: 1, Consumers: 2, Buffers: 1, Produce: func(int) {}, Spare: spare}
			p.Consume = func(context.Context, int, int) error {
				if together.Done(); index == 0 {
					together.Wait()
				}
				return nil
			}
			return p.Run(t.Context())
		}))
	}
}

func TestASlowConsumerDoesNotHoldUpTheOthers(t *testing.T) {
	useCores(t, 2)
	overtaken := make(chan struct{})
	p := parallel.Pipeline{Items: 9, Consumers: 2, Buffers: 4, Produce: func(int) {}}
	p.Consume = func(_ context.Context, consumer, item int) error {
		if consumer == 0 {
			<-overtaken
		} else if item == p.Buffers-1 {
			close(overtaken)
		}
		return nil
	}
	require.NoError(t, p.Run(t.Context()))
}

func TestAFailureEndsThePipelineAndItsWaitingWorkers(t *testing.T) {
	useCores(t, 8)
	failure := errors.New("failed")
	run := func(ctx context.Context, fail func() error) error {
		p := parallel.Pipeline{Items: 1000, Consumers: 3, Buffers: 4, Produce: func(int) {}}
		p.Consume = func(_ context.Context, consumer, item int) error {
			if consumer == 1 && item == 20 {
				return fail()
			}
			return nil
		}
		return p.Run(ctx)
	}
	require.ErrorIs(t, run(t.Context(), func() error { return failure }), failure)
	require.Panics(t, func() { _ = run(t.Context(), func() error { panic(failure) }) })
	ctx, cancel := context.WithCancel(t.Context())
	require.ErrorIs(t, run(ctx, func() error { cancel(); return nil }), context.Canceled)
}
