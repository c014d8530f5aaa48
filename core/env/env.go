// Package env steps an agent through many episodes at once, for reinforcement learning.
package env

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"fxt/core/backtest"
	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/model"
	"fxt/core/sched"
	"fxt/core/sched/lease"
	"fxt/core/sim"
	"fxt/core/sim/engine"
	"fxt/core/tensor"
)

// MaxCount is the most environments that are stepped together.
const MaxCount = 1 << 20

// Options are those beside a backtest's, whose policy is the agent.
type Options struct {
	Count int `json:"num_envs"`
	// Step and Episode are as backtest.ParseSchedule takes them.
	Step    any `json:"step"`
	Episode any `json:"episode"`
	// Autoreset is one of Gymnasium's names. Empty is the first.
	Autoreset string `json:"autoreset_mode"`
}

var autoresets = []string{engine.NextStep: "NextStep", engine.SameStep: "SameStep", engine.Disabled: "Disabled"}

// Env is safe for concurrent use. Its memory and its dataset last until it is closed and its tensors are released, as a
// captured graph may still use them.
type Env struct {
	Job       *engine.EnvironmentJob
	Placement lease.Placement
	// Span is that of its data.
	Span model.Span

	agent        *backtest.Agent
	moving       sync.Mutex
	environments engine.Environments
	isReset      bool
	// converted is room for values on the host that are not float32.
	converted []float32
	users     atomic.Int64
}

// Open places the environments, and does all their compiling, uploading and allocating.
func Open(
	ctx context.Context, r backtest.Runner, data *market.Dataset, call backtest.Options, o Options,
) (*Env, error) {
	job, err := o.check()
	if err != nil {
		return nil, err
	}
	agent, err := r.PrepareAgent(ctx, data, call)
	if err != nil {
		return nil, err
	}
	e := &Env{Job: job, agent: agent, Span: model.SpanOf(data)}
	job.Job = agent.Job()
	if err = findStarts(job); err == nil {
		err = e.place(ctx, cmp.Or(r.Scheduler, &sched.Scheduler{}))
	}
	if err != nil {
		agent.Close()
		return nil, err
	}
	e.users.Store(1)
	return e, nil
}

func (o Options) check() (_ *engine.EnvironmentJob, err error) {
	mode := slices.Index(autoresets, cmp.Or(o.Autoreset, autoresets[0]))
	job := &engine.EnvironmentJob{Count: o.Count, Autoreset: engine.Autoreset(mode)}
	if mode < 0 {
		return nil, fault.Setting.Errorf("autoreset_mode is one of %q, not %.60q", autoresets, o.Autoreset)
	} else if o.Count < 1 || o.Count > MaxCount {
		return nil, fault.Setting.Errorf("num_envs is from 1 to %d, not %d", MaxCount, o.Count)
	}
	job.Schedule, err = backtest.ParseSchedule(o.Step, o.Episode)
	return job, err
}

func findStarts(job *engine.EnvironmentJob) error {
	job.Runs, job.Starts = job.Schedule.Starts(&job.Tape().Tape, job.Plan.Days)
	var longest [2]int64
	for _, day := range job.Plan.Days {
		whole := engine.WholeDay(&job.Tape().Tape, &day)
		longest = [2]int64{max(longest[0], whole.Finish-whole.Start), max(longest[1], day.End-whole.Until)}
	}
	tooLong := func(what string, l engine.Length) error {
		room := engine.Length{Count: longest[l.InEvents], InEvents: l.InEvents}
		return fault.Setting.Errorf("%s of %s fits in no day: from its first tradable event, the longest has %s",
			what, backtest.LengthInWords(l), backtest.LengthInWords(room))
	}
	switch {
	case longest[1] == 0:
		return fault.Data.Errorf("no day of the data has a tradable book before its last event")
	case job.Starts == 0:
		return tooLong("an episode", job.Episode)
	case job.Step.Count > longest[job.Step.InEvents]:
		return tooLong("a step", job.Step)
	}
	return nil
}

// leastOnAGPU is how many environments the CPU steps in about the time of one launch.
const leastOnAGPU = 256

func (e *Env) place(ctx context.Context, scheduler *sched.Scheduler) (err error) {
	job, settings := e.Job, e.agent.Settings()
	request := lease.Request{
		Device: settings.Device, Priority: settings.Priority, Data: job.Data,
		BytesOn: func(gpu engine.Device) int64 { return gpu.(engine.EnvironmentDevice).EnvironmentBytes(job) },
	}
	isFew := request.Device == "auto" && job.Count < leastOnAGPU
	if isFew {
		request.Device = "cpu"
	}
	e.Placement, err = scheduler.Do(ctx, request, func(ctx context.Context, given lease.Lease) (err error) {
		if given.GPU != nil {
			e.environments, err = given.GPU.(engine.EnvironmentDevice).NewEnvironments(ctx, job)
		} else if err = job.Alphas.Fetch(ctx); err == nil {
			e.environments, err = sim.NewEnvironments(ctx, job)
		}
		return err
	})
	if isFew {
		e.Placement.Reason = "so few environments gain nothing from a GPU"
	}
	return err
}

// Reset starts new episodes: in all the environments, or in those that a mask marks. The first needs a seed.
func (e *Env) Reset(seed *uint64, mask *Values, stream uintptr) error {
	e.moving.Lock()
	defer e.moving.Unlock()
	move := engine.Move{Resets: true, Seed: seed}
	if !e.isReset && (mask != nil || seed == nil) {
		return fault.Setting.Errorf("the first reset needs a seed, and takes no mask")
	} else if mask != nil {
		if err := e.take(&move, "reset_mask", mask, 1); err != nil {
			return err
		}
	}
	return e.move(move, stream)
}

// Step takes an action for each environment.
func (e *Env) Step(actions *Values, stream uintptr) error {
	e.moving.Lock()
	defer e.moving.Unlock()
	var move engine.Move
	if !e.isReset {
		return fault.Setting.Errorf("call reset before the first step")
	} else if err := e.take(&move, "actions", actions, e.Job.Policies[0].Agent.Actions); err != nil {
		return err
	}
	return e.move(move, stream)
}

func (e *Env) move(move engine.Move, stream uintptr) error {
	err := e.environments.Move(move, stream)
	failure, failed := errors.AsType[*engine.Failure](err)
	if e.isReset = e.isReset || err == nil || failed; failed {
		return e.agent.Explain(failure)
	}
	return err
}

// Tensor returns the buffer of one of Job.Outputs, which the caller releases.
func (e *Env) Tensor(index int) *tensor.Tensor {
	e.users.Add(1)
	return e.environments.Buffers()[index].Alias(e.Close)
}

// Close drops one user.
func (e *Env) Close() {
	if e.users.Add(-1) == 0 {
		e.environments.Close()
		e.agent.Close()
	}
}
