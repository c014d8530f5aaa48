package parallel

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Pipeline makes items once, and passes all of them in order to each of its consumers. The cores do not wait for one
// another between items. A consumer tends to stay with its neighbours on one core, where its state is cached.
type Pipeline struct {
	Items, Consumers int
	// Buffers is how many items can exist at once. Item k may be kept in buffer k % Buffers.
	Buffers int
	Produce func(item int)
	Consume func(ctx context.Context, consumer, item int) error
	// While Spare is open, one core does it all, and consumes each item while that is in its cache.
	Spare <-chan struct{}
}

// EachPipeline is Each for work that runs pipelines. It closes spare once too few are left to give each core its own.
func EachPipeline(ctx context.Context, n int, work func(index int, spare <-chan struct{}) error) error {
	spare, cores := make(chan struct{}), runtime.GOMAXPROCS(0)
	if n < cores {
		close(spare)
	}
	var finished atomic.Int64
	return Each(ctx, n, func(index int) error {
		err := work(index, spare)
		if n-int(finished.Add(1)) == cores-1 {
			close(spare)
		}
		return err
	})
}

// pipelineRun is the progress of a Pipeline. Its lock is held except while an item is produced or consumed.
type pipelineRun struct {
	Pipeline
	changed *sync.Cond
	// begun counts the items whose production has begun, and held has each buffer's last finished item.
	begun int
	held  []int
	// Each consumer has its next item, the worker that ran it last, and whether that is running it now.
	next, worker []int
	busy         []bool
	// ahead is how many items are made before they are needed, once there are several workers.
	ahead int
}

// Run ends early if a consumer fails or ctx ends. There must be a buffer and a consumer.
func (p Pipeline) Run(ctx context.Context) error {
	r := pipelineRun{
		Pipeline: p, changed: sync.NewCond(&sync.Mutex{}), held: slices.Repeat([]int{-1}, p.Buffers),
		next: make([]int, p.Consumers), worker: make([]int, p.Consumers), busy: make([]bool, p.Consumers),
	}
	var workers atomic.Int64
	count := min(runtime.GOMAXPROCS(0), p.Consumers+min(p.Buffers, p.Items)-1)
	for c := range r.worker {
		r.worker[c] = 1 + c*count/p.Consumers
	}
	ended := make(chan struct{})
	return Workers(ctx, count, func(ctx context.Context) error {
		worker := int(workers.Add(1))
		if worker == 1 {
			defer close(ended)
		} else if p.Spare != nil {
			select {
			case <-p.Spare:
			case <-ended:
				return nil
			}
		}
		defer context.AfterFunc(ctx, func() {
			r.changed.L.Lock()
			defer r.changed.L.Unlock()
			r.changed.Broadcast()
		})()
		return r.work(ctx, worker)
	})
}

func (r *pipelineRun) work(ctx context.Context, worker int) (err error) {
	r.changed.L.Lock()
	defer r.changed.L.Unlock()
	if worker > 1 {
		r.ahead = r.Buffers / 2
	}
	for oldest := slices.Min(r.next); oldest < r.Items && ctx.Err() == nil; oldest = slices.Min(r.next) {
		c, hasRoom := r.choose(worker), r.begun < min(r.Items, oldest+r.Buffers)
		switch {
		case hasRoom && (c < 0 || r.begun <= r.next[c]+r.ahead): // so that no consumer finds its item missing
			item := r.begun
			r.begun++
			r.unlocked(func() { r.Produce(item) })
			r.held[item%r.Buffers] = item
		case c >= 0:
			item := r.next[c]
			r.busy[c], r.worker[c] = true, worker
			if r.unlocked(func() { err = r.Consume(ctx, c, item) }); err != nil {
				return err
			}
			r.busy[c], r.next[c] = false, item+1
		default:
			r.changed.Wait()
			continue
		}
		r.changed.Broadcast()
	}
	return nil
}

// choose returns the ready consumer that is furthest behind, or -1. Another worker's must be two items behind this
// worker's own to be chosen over them.
func (r *pipelineRun) choose(worker int) int {
	best, least := -1, 0
	for c, item := range r.next {
		rank := 2 * item
		if r.worker[c] != worker {
			rank += 3
		}
		if (best < 0 || rank < least) && !r.busy[c] && r.held[item%r.Buffers] == item {
			best, least = c, rank
		}
	}
	return best
}

func (r *pipelineRun) unlocked(work func()) {
	r.changed.L.Unlock()
	defer r.changed.L.Lock()
	work()
}
