package backtest

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"fxt/core/fault"
	"fxt/core/portfolio"
	"fxt/core/sched"
	"fxt/core/setting"
	"fxt/core/sim"
	"fxt/core/sim/engine"
)

// keepNamed drops the instruments that strategies ignore, so that they change nothing.
func (c *call) keepNamed(compiled []code) error {
	named := compiled[0].instruments()
	for k, one := range compiled {
		if !slices.Equal(one.instruments(), named) {
			return fault.Setting.Errorf("the policies of one call must name the same instruments, but policy 0 names %s and "+
				"policy %d names %s; run them in separate calls", c.inWords(named), k, c.inWords(one.instruments()))
		}
	}
	if slices.ContainsFunc(named, func(k int) bool { return slices.Contains(c.span.absent(), c.names[k]) }) {
		return fault.Data.Errorf("the strategy names %s, and not all of them have events in this span", c.inWords(named))
	}
	if c.named = len(named); c.named > 0 {
		c.parts = slices.DeleteFunc(c.parts, func(part *call) bool {
			ignored := !slices.ContainsFunc(named, func(k int) bool { return c.names[k] == part.name })
			if ignored {
				part.release()
			}
			return ignored
		})
	}
	return c.checkComplete()
}

// checkComplete refuses a dict of settings that leaves out an instrument which runs.
func (c *call) checkComplete() error {
	var names []string
	for _, part := range c.parts {
		names = append(names, part.name)
	}
	return c.space.CheckComplete(names)
}

func (c code) instruments() []int {
	if c.strategy == nil {
		return nil
	}
	return c.strategy.Instruments
}

func (c *call) inWords(places []int) string {
	if len(places) == 0 {
		return "none"
	}
	names := make([]string, len(places))
	for k, place := range places {
		names[k] = c.names[place]
	}
	return fmt.Sprintf("%.60q", names)
}

// isJoint reports whether one strategy trades several instruments together.
func (c *call) isJoint() bool { return c.named > 1 }

// combine makes the call's job from those of its instruments.
func (c *call) combine(ctx context.Context) (err error) {
	switch jobs := c.jobs(); {
	case c.parts == nil:
		return nil
	case len(jobs) == 1:
		c.job = *jobs[0]
	case c.isJoint():
		joined, err := engine.Join(ctx, jobs)
		if err != nil {
			return err
		}
		c.job, c.timeline = *joined, joined.Joint.Timeline
		c.warnOfOverlappingDates(ctx)
	default:
		if c.portfolio, err = portfolio.New(jobs); err != nil {
			return err
		}
		c.job.Plan, c.timeline = c.portfolio.Plan, c.portfolio.Timeline
	}
	return checkMemory(&c.job, hostMemory())
}

// work is some rows of a call: a job, which only gives their shape if there is a portfolio.
type work struct {
	*engine.Job
	portfolio *portfolio.Portfolio
}

func (c *call) work() work { return work{&c.job, c.portfolio} }

// changed has a version of one row for each change.
func (c *call) changed(row int, changes ...change) work {
	var jobs []*engine.Job
	for _, part := range c.each() {
		jobs = append(jobs, part.changedJob(row, changes))
	}
	switch {
	case c.portfolio != nil:
		return work{&engine.Job{Plan: c.job.Plan, Rows: len(changes)}, c.portfolio.WithRows(jobs)}
	case c.job.Joint != nil:
		return work{Job: c.job.WithRows(jobs)}
	}
	return work{Job: jobs[0]}
}

// run says of a portfolio where most of its instruments ran.
func (w work) run(
	ctx context.Context, s *sched.Scheduler, base setting.Values, out *engine.Results,
) (most sched.Placement, err error) {
	if w.portfolio == nil {
		return s.Run(ctx, base.Device, base.Priority, w.Job, out)
	}
	var mu sync.Mutex
	runs := map[string]int{}
	err = w.portfolio.Run(ctx, func(ctx context.Context, job *engine.Job, out *engine.Results) error {
		placement, err := s.Run(ctx, base.Device, base.Priority, job, out)
		mu.Lock()
		defer mu.Unlock()
		if runs[placement.Device]++; runs[placement.Device] > runs[most.Device] {
			most = placement
		}
		return err
	}, out)
	if len(runs) > 1 {
		most.Reason += "; some of the instruments ran elsewhere"
	}
	return most, err
}

func (w work) replay(ctx context.Context, row int, curveEvents []int) (*engine.Trace, error) {
	if w.portfolio != nil {
		return w.portfolio.Replay(ctx, row, curveEvents)
	}
	return sim.Replay(ctx, w.Job, row, curveEvents)
}

// ownEvent returns the instrument that one of the call's events is of, and its row there.
func (c *call) ownEvent(event int) (*call, int) {
	if c.timeline == nil {
		return c.each()[0], event
	}
	return c.parts[c.timeline.Instrument[event]], int(c.timeline.Event[event])
}

// clockShift is that of an instrument's decisions. A joint strategy has one clock for all.
func (c *call) clockShift(part *call) int64 {
	if c.timeline != nil && c.portfolio == nil {
		return c.timeline.ClockShift
	}
	return part.job.Data.ClockShift()
}

// tracesOf returns a trace for each instrument that runs.
func tracesOf(trace *engine.Trace) []*engine.Trace {
	if trace.Parts != nil {
		return trace.Parts
	}
	return []*engine.Trace{trace}
}
