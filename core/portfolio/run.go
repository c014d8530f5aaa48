package portfolio

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"unsafe"

	"fxt/core/parallel"
	"fxt/core/sched/priority"
	"fxt/core/sim/engine"
)

const (
	// pilotRows run first, to show how long the logs are. A chunk is at most mostGrowth times the rows before it, in case
	// those missed a few busy ones.
	pilotRows  = 32
	mostGrowth = 256
	// Parts of fewer backtest-events than this leave a device partly idle, and so run side by side.
	smallPart   = 1 << 30
	changeBytes = int64(unsafe.Sizeof(engine.AccountChange{}))
)

// Runner runs a part's job. It is called from several goroutines at once.
type Runner = func(context.Context, *engine.Job, *engine.Results) error

// Run fills out with every row's joint results, by the timeline's Plan.
func (p *Portfolio) Run(ctx context.Context, run Runner, out *engine.Results) error {
	rows, events := p.Parts[0].Rows, int64(len(p.Event))
	whole, samples := newTally(ctx, engine.Stage, int64(rows)*events), p.samples()
	step, count, bytes := spreadingStep(rows), pilotRows, int64(0)
	if p.isHosted() { // what they print then comes in order
		step, count = 1, 1
	} else if int64(rows) <= p.logBytes/(events*changeBytes) {
		count = rows
	}
	out.Chunks, out.Streamed = 0, false
	for done := 0; done < rows; {
		chunk := make([]int, min(count, rows-done))
		for k := range chunk {
			chunk[k] = (done + k) * step % rows
		}
		slices.Sort(chunk)
		parts, err := p.runParts(ctx, run, chunk, whole)
		if err == nil {
			err = p.sumRows(ctx, parts, chunk, samples, out)
		}
		if err != nil {
			return err
		}
		for k := range parts {
			bytes, out.Streamed = bytes+bytesOf(&parts[k]), out.Streamed || parts[k].Streamed
		}
		if done, out.Chunks = done+len(chunk), out.Chunks+1; !p.isHosted() {
			count = max(1, min(mostGrowth*done, int(p.logBytes/(bytes/int64(done)))))
		}
	}
	return nil
}

// spreadingStep visits every row once, in an order that follows no axis of a grid. So any chunk stands for all rows.
func spreadingStep(rows int) int {
	for step := int(float64(rows) / math.Phi); ; step++ {
		divisor, rest := rows, step
		for rest != 0 {
			divisor, rest = rest, divisor%rest
		}
		if divisor == 1 {
			return step
		}
	}
}

func bytesOf(part *engine.Results) int64 {
	bytes := int64(len(part.Outcomes))*int64(unsafe.Sizeof(engine.Outcome{})) + 8*int64(len(part.KellyCaps))
	for _, log := range part.Accounts {
		bytes += int64(cap(log)) * changeBytes
	}
	return bytes
}

func (p *Portfolio) runParts(ctx context.Context, run Runner, rows []int, whole *tally) ([]engine.Results, error) {
	parts := make([]engine.Results, len(p.Parts))
	return parts, p.eachPart(ctx, len(rows), func(ctx context.Context, k int) error {
		job := logging(p.Parts[k], rows)
		parts[k] = *engine.NewResults(job)
		err := run(whole.share(ctx), job, &parts[k])
		parts[k].Periods = nil
		return err
	})
}

// eachPart does work of so many rows on each part.
func (p *Portfolio) eachPart(ctx context.Context, rows int, work func(ctx context.Context, part int) error) error {
	workers := runtime.GOMAXPROCS(0)
	if p.isHosted() || len(p.Event)/len(p.Parts) >= smallPart/rows {
		workers = 1
	}
	return shareOut(ctx, len(p.Parts), workers, func(ctx context.Context) func(int) error {
		return func(part int) error { return work(ctx, part) }
	})
}

// shareOut gives the items from 0 to count-1 to some workers.
func shareOut(ctx context.Context, count, workers int, newWorker func(context.Context) func(item int) error) error {
	var next atomic.Int64
	return parallel.Workers(ctx, min(count, workers), func(ctx context.Context) (err error) {
		work := newWorker(ctx)
		for item := int(next.Add(1) - 1); item < count && err == nil; item = int(next.Add(1) - 1) {
			if err = priority.Yield(ctx); err == nil {
				err = work(item)
			}
		}
		return err
	})
}

func (p *Portfolio) sumRows(
	ctx context.Context, parts []engine.Results, rows []int, samples [][]int, out *engine.Results,
) error {
	return shareOut(ctx, len(rows), runtime.GOMAXPROCS(0), func(context.Context) func(int) error {
		w := p.newWalk()
		return func(r int) error {
			out.Outcomes[rows[r]] = w.sum(parts, r, out.Periods[rows[r]*p.Plan.Periods:][:p.Plan.Periods])
			means := out.KellyCaps[rows[r]*p.Plan.Samples:][:p.Plan.Samples]
			clear(means)
			for k := range parts {
				for s, own := range samples[k] {
					means[s] += parts[k].KellyCaps[r*p.Plans[k].Samples+own]
				}
			}
			for s := range means {
				means[s] /= float64(len(parts))
			}
			return nil
		}
	})
}

// samples is [instrument][sample of the timeline] of the instrument's latest sample, or else its first.
func (p *Portfolio) samples() [][]int {
	samples, joint := make([][]int, len(p.Parts)), sampledEvents(p.Plan)
	for k := range samples {
		own, latest := sampledEvents(p.Plans[k]), 0
		for _, at := range joint {
			for latest+1 < len(own) && int(p.places[k][own[latest+1]].at) <= at {
				latest++
			}
			samples[k] = append(samples[k], latest)
		}
	}
	return samples
}

func sampledEvents(plan *engine.Plan) (events []int) {
	for _, segment := range plan.Segments {
		if segment.Sample != engine.NoSlot {
			events = append(events, int(segment.End)-1)
		}
	}
	return events
}
