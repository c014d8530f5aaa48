package sim

import (
	"context"
	"slices"
	"sync"

	"fxt/core/parallel"
	"fxt/core/sim/engine"
	"fxt/core/tensor"
)

// environmentsAtOnce is enough to be worth a core.
const environmentsAtOnce = 32

// environments are those of engine.Environments, on the CPU.
type environments struct {
	*episodes
	job       *engine.EnvironmentJob
	crew      parallel.Crew
	backtests []*backtest
	// draws key each one's next episode.
	draws   []uint64
	ended   []bool
	buffers []*tensor.Tensor
	// columns holds the batch's sideBySide.
	columns *tensor.Tensor

	observations, final   []float32
	rewards               []float64
	terminated, truncated []bool
	bounds                []int64
}

// NewEnvironments borrows a job.
func NewEnvironments(ctx context.Context, job *engine.EnvironmentJob) (engine.Environments, error) {
	return newEnvironments(ctx, job, fastest)
}

// ReferenceEnvironments is to NewEnvironments what Reference is to Run.
func ReferenceEnvironments(ctx context.Context, job *engine.EnvironmentJob) (engine.Environments, error) {
	return newEnvironments(ctx, job, plainest)
}

func newEnvironments(ctx context.Context, job *engine.EnvironmentJob, s speed) (_ engine.Environments, err error) {
	s.shares = true // as every episode reads the same windows
	rows := newBatch(ctx, job.Job, 0, 1, s)
	e := &environments{
		job: job, backtests: make([]*backtest, job.Count), draws: make([]uint64, job.Count), ended: make([]bool, job.Count),
	}
	if e.episodes, err = newEpisodes(ctx, rows, job.Schedule); err != nil {
		rows.free()
		return nil, err
	}
	if e.columns, err = rows.columnsSideBySide(); err != nil {
		e.Close()
		return nil, err
	} else if e.columns != nil {
		rows.sideBySide = tensor.Items[float32](e.columns)
	}
	for _, output := range job.Outputs() {
		buffer, err := tensor.New(output.Type, output.Shape...)
		if err != nil {
			e.Close()
			return nil, err
		}
		e.buffers = append(e.buffers, buffer)
	}
	out := e.buffers
	e.observations = tensor.Items[float32](out[engine.OutObservations])
	e.final = tensor.Items[float32](out[engine.OutFinal])
	e.terminated, e.truncated = tensor.Items[bool](out[engine.OutTerminated]), tensor.Items[bool](out[engine.OutTruncated])
	e.rewards, e.bounds = tensor.Items[float64](out[engine.OutRewards]), tensor.Items[int64](out[engine.OutBounds])
	return e, nil
}

func (e *environments) Buffers() []*tensor.Tensor { return e.buffers }

func (e *environments) Close() {
	for _, buffer := range e.buffers {
		buffer.Release()
	}
	if e.columns != nil {
		e.columns.Release()
	}
	e.close()
	e.free()
}

func (e *environments) Move(move engine.Move, _ uintptr) error {
	var first *engine.Failure
	var failing sync.Mutex
	e.crew.Share(e.job.Count, 1+(e.job.Count-1)/environmentsAtOnce, func(take func() int) {
		var next upcoming
		for taken := [...]int{-1, -1, -1, -1, take()}; slices.Max(taken[:]) >= 0; {
			next[0], next[1], next[2], next[3] = next[1], next[2], next[3], nil
			if taken[4] >= 0 && !move.Resets {
				next[3] = e.backtests[taken[4]]
			}
			k := taken[0]
			taken[0], taken[1], taken[2], taken[3], taken[4] = taken[1], taken[2], taken[3], taken[4], take()
			if k < 0 {
				next.beforeAct()
				next.beforeAdvance()
				next.beforeObserve()
			} else if failed := e.moveOne(k, &move, &next); failed != nil {
				failing.Lock()
				if first == nil || k < first.Environment {
					first = &engine.Failure{Environment: k, Fault: failed.trader.cause}
				}
				failing.Unlock()
			}
		}
	})
	if first != nil {
		return first
	}
	return nil
}

// moveOne returns a backtest that has failed, or nil.
func (e *environments) moveOne(k int, move *engine.Move, next *upcoming) (failed *backtest) {
	observation, mode := rowOf(e.observations, k, e.job.Count), e.job.Autoreset
	switch b := e.backtests[k]; {
	case move.Resets && move.Host != nil && move.Host[k] == 0:
		return nil
	case !move.Resets && !e.ended[k]:
		e.step(b, rowOf(move.Host, k, e.job.Count), next)
		e.rewards[k], e.ended[k] = b.readObservation(observation), b.hasEnded()
		if e.terminated[k], e.truncated[k] = e.ended[k] && !b.hasFailed(), b.hasFailed(); b.hasFailed() {
			failed = b
		}
		if !e.ended[k] || mode != engine.SameStep {
			return failed
		}
		copy(rowOf(e.final, k, e.job.Count), observation)
	case !move.Resets && mode == engine.Disabled:
		e.rewards[k] = 0
		return nil
	default:
		e.rewards[k], e.terminated[k], e.truncated[k] = 0, false, false
	}
	b := e.reset(k, move.Seed)
	if b.readObservation(observation); failed == nil && b.hasFailed() {
		return b
	}
	return failed
}

func rowOf[T any](items []T, k, rows int) []T { return items[len(items)/rows*k:][:len(items)/rows] }

func (e *environments) reset(k int, seed *uint64) *backtest {
	if seed != nil {
		e.draws[k] = engine.Mix(*seed + uint64(k))
	}
	job := e.job
	episode := job.Draw(&job.Tape().Tape, job.Plan.Days, job.Runs, job.Starts, engine.Mix(e.draws[k]))
	copy(e.bounds[3*k:], []int64{episode.Start - job.Data.ClockShift(), episode.Day.Begin, episode.Day.End})
	e.backtests[k], e.ended[k], e.draws[k] = e.start(0, episode), false, e.draws[k]+1
	return e.backtests[k]
}
