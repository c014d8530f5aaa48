package cfc

import (
	"context"
	"sync"
	"sync/atomic"

	"fxt/core/model/feature"
	"fxt/core/model/internal/simd"
	"fxt/core/parallel"
	"fxt/core/sched/priority"
	"fxt/core/tensor"
)

// CPU is the Device that uses all cores. Its results do not depend on their number.
type CPU struct{}

// Infer implements Device.
func (CPU) Infer(ctx context.Context, job *Inference) (*tensor.Tensor, error) {
	job.SetBlocks()
	history, err := feature.NewHistory(ctx, &job.Data.Tape().Tape)
	if err != nil {
		return nil, err
	}
	result, err := tensor.New(tensor.Float32, job.Rows(), job.Width())
	if err != nil {
		return nil, err
	}
	net, values := newNetwork(job.Weights), tensor.Items[float32](result)
	runners := sync.Pool{New: func() any {
		state := newStates()
		return &blockRunner{job, history, net, values, newMoment(state, state), simd.New(lanes, Readouts)}
	}}
	var done atomic.Int64
	err = parallel.Each(ctx, groups(len(job.Blocks)), func(group int) error {
		blocks := job.Blocks[group*lanes : min(len(job.Blocks), (group+1)*lanes)]
		runner := runners.Get().(*blockRunner)
		defer runners.Put(runner)
		runner.run(blocks)
		if job.Advance != nil {
			job.Advance(int(done.Add(int64(len(blocks)))))
		}
		return priority.Yield(ctx)
	})
	if err != nil {
		result.Release()
		return nil, err
	}
	return result, nil
}

func groups(sequences int) int { return (sequences + lanes - 1) / lanes }

// blockRunner is what one core needs for inference.
type blockRunner struct {
	job     *Inference
	history *feature.History
	net     *network
	result  []float32
	now     moment
	out     simd.Matrix
}

// run gives each block a lane. A lane whose block has ended runs on, unread.
func (r *blockRunner) run(blocks []Block) {
	var steps int64
	for _, block := range blocks {
		steps = max(steps, int64(block.Warmup+block.Events))
	}
	clear(r.now.before.Values)
	for step := range steps {
		writes := false
		for lane := range blocks {
			block := &blocks[lane]
			if at := step - int64(block.Warmup); at < int64(block.Events) {
				r.history.Write((*[Inputs]float32)(r.now.x.Row(lane)), block.DayOpen, block.First+at)
				r.now.dt[lane] = r.history.Elapsed(block.DayOpen, block.First+at)
				writes = writes || at >= 0
			}
		}
		if r.net.advance(&r.now); writes {
			r.write(blocks, step)
		}
	}
}

func (r *blockRunner) write(blocks []Block, step int64) {
	if r.net.read(r.out, &r.now); !r.job.Embed {
		simd.Sigmoid(r.out.Values)
	}
	var e embedding
	width := int64(r.job.Width())
	for lane := range blocks {
		at := step - int64(blocks[lane].Warmup)
		if at < 0 || at >= int64(blocks[lane].Events) {
			continue
		}
		values := r.out.Row(lane)
		if r.job.Embed {
			e.set(r.net.w, values[MaxHorizons:])
			values = e.values[:]
		}
		copy(r.result[(blocks[lane].Out+at)*width:][:width], values)
	}
}
