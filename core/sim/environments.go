package sim

import (
	"context"
	"sync"

	"fxt/core/market/tape"
	"fxt/core/parallel"
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
	"fxt/core/sim/internal/machine"
	"fxt/core/tensor"
)

// environmentsAtOnce is enough to be worth a core.
const environmentsAtOnce = 32

// takenAtOnce is how many a core takes at a time, as that waits for all its stores.
const takenAtOnce = 4

// environments are those of engine.Environments, on the CPU.
type environments struct {
	*episodes
	job       *engine.EnvironmentJob
	crew      parallel.Crew
	backtests []*backtest
	// pristine has only nils in a reference, which makes a backtest for each episode.
	pristine []*pristine
	agent    *program.Agent
	tape     *tape.Tape
	// footprints and sampledTimes serve to prefetch.
	footprints   []stepFootprint
	sampledTimes []int64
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
		agent: job.Policies[0].Agent, tape: &job.Tape().Tape, footprints: make([]stepFootprint, job.Count),
		sampledTimes: sampleTimes(job.Local()), pristine: make([]*pristine, job.Count),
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
	runs := 1 + (e.job.Count-1)/takenAtOnce
	e.crew.Share(runs, 1+(e.job.Count-1)/environmentsAtOnce, func(takeRun func() int) {
		// Each goes through the stages while others do, so that it waits for no memory.
		take, taken := e.oneByOne(takeRun), [stages]int{-1, -1, -1, -1, -1, -1}
		for left := stages; left > 1; {
			copy(taken[:], taken[1:])
			if taken[stages-1] = take(); taken[stages-1] < 0 {
				left--
			}
			if !move.Resets {
				e.prepare(&taken, move.Host)
			}
			if k := taken[0]; k < 0 {
				continue
			} else if failed := e.moveOne(k, &move); failed != nil {
				failing.Lock()
				if first == nil || k < first.Environment {
					first = failed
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

// oneByOne returns a function that gives each environment of the runs that it takes, and then -1.
func (e *environments) oneByOne(takeRun func() int) func() int {
	next, end := 0, 0
	return func() int {
		if next == end {
			run := takeRun()
			if run < 0 {
				return -1
			}
			next, end = run*takenAtOnce, min(e.job.Count, (run+1)*takenAtOnce)
		}
		next++
		return next - 1
	}
}

// stages counts those of a step: the five of prepare, and then moveOne.
const stages = 6

// prepare takes each of the next environments a stage further. The last stage takes its action.
func (e *environments) prepare(next *[stages]int, actions []float32) {
	steps := func(k int) bool { return k >= 0 && !e.ended[k] }
	if k := next[5]; steps(k) {
		f := &e.footprints[k]
		machine.Prefetch(f.backtest[0], f.stepper, f.sampledTimes)
	}
	if k := next[4]; steps(k) {
		e.backtests[k].prefetchTimes(e.tape, e.sampledTimes)
	}
	if k := next[3]; steps(k) {
		machine.Prefetch(e.footprints[k].backtest[1:]...)
		e.backtests[k].prefetchEnds(e.tape, e.batch)
	}
	if k := next[2]; steps(k) {
		e.backtests[k].prefetchLists()
	}
	if k := next[1]; steps(k) {
		b := e.backtests[k]
		b.act(b.window, actions[k*e.agent.Actions:][:e.agent.Actions])
		b.prefetchReaches()
	}
}

// moveOne returns nil unless the environment has failed.
func (e *environments) moveOne(k int, move *engine.Move) (failed *engine.Failure) {
	width, mode := e.agent.Observations, e.job.Autoreset
	observation := e.observations[k*width:][:width]
	switch b := e.backtests[k]; {
	case move.Resets && move.Host != nil && move.Host[k] == 0:
		return nil
	case !move.Resets && !e.ended[k]:
		e.finishStep(b)
		e.footprints[k].sampledTimes = machine.SpanAt(e.sampledTimes, (b.next-1)/sampleEvents, 16)
		e.rewards[k], e.ended[k] = b.readObservation(observation), b.hasEnded()
		if e.terminated[k], e.truncated[k] = e.ended[k] && !b.hasFailed(), b.hasFailed(); b.hasFailed() {
			failed = &engine.Failure{Environment: k, Fault: b.trader.cause}
		}
		if !e.ended[k] || mode != engine.SameStep {
			return failed
		}
		copy(e.final[k*width:], observation)
	case !move.Resets && mode == engine.Disabled:
		e.rewards[k] = 0
		return nil
	default:
		e.rewards[k], e.terminated[k], e.truncated[k] = 0, false, false
	}
	b := e.reset(k, move.Seed)
	if b.readObservation(observation); failed == nil && b.hasFailed() {
		return &engine.Failure{Environment: k, Fault: b.trader.cause}
	}
	return failed
}

func (e *environments) reset(k int, seed *uint64) *backtest {
	if seed != nil {
		e.draws[k] = engine.Mix(*seed + uint64(k))
	}
	job := e.job
	episode := job.Draw(e.tape, job.Plan.Days, job.Runs, job.Starts, engine.Mix(e.draws[k]))
	copy(e.bounds[3*k:], []int64{episode.Start - job.Data.ClockShift(), episode.Day.Begin, episode.Day.End})
	b := e.blank(k)
	e.start(b, episode)
	e.ended[k], e.draws[k] = false, e.draws[k]+1
	return b
}

// blank returns an environment's backtest, with no trace of any episode.
func (e *environments) blank(k int) *backtest {
	if e.pristine[k] != nil {
		e.pristine[k].restore(e.backtests[k])
		return e.backtests[k]
	}
	b := e.newEpisodic(0)
	e.backtests[k], e.footprints[k] = b, stepFootprint{backtest: b.footprint(), stepper: machine.SpanOfOne(b.stepper)}
	if e.skips {
		e.pristine[k] = pristineOf(b)
	}
	return b
}
