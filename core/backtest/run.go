package backtest

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow/memory"

	"fxt/core/backtest/input"
	"fxt/core/backtest/internal/table"
	"fxt/core/fault"
	"fxt/core/internal/slab"
	"fxt/core/internal/warned"
	"fxt/core/market"
	"fxt/core/parallel"
	"fxt/core/sched"
	"fxt/core/setting"
	"fxt/core/sim/engine"
)

// Run backtests policies over data.
func (r Runner) Run(ctx context.Context, data *market.Dataset, o Options) (*Result, error) {
	return r.run(ctx, []Instrument{{Data: data}}, o)
}

// RunMany backtests policies over several instruments. A strategy trades those that it names, together. A policy that
// names none runs on each, and a row is their portfolio.
func (r Runner) RunMany(ctx context.Context, instruments []Instrument, o Options) (*Result, error) {
	if err := CheckNames(instruments); err != nil {
		return nil, err
	}
	return r.run(ctx, instruments, o)
}

func (r Runner) run(ctx context.Context, instruments []Instrument, o Options) (*Result, error) {
	log := &warned.Log{}
	ctx = log.Listen(ctx)
	instruments, err := withShared(instruments, o)
	if err != nil {
		return nil, err
	}
	c, err := newPolicyCall(ctx, instruments, o)
	if err != nil {
		return nil, err
	}
	c.warned, c.isStepped = log, o.Steps != nil
	return r.finish(ctx, c, func() error {
		if err := r.readInputs(ctx, c, instruments); err != nil || o.Steps == nil {
			return err
		}
		return c.setSteps(ctx, o.Steps)
	})
}

// newPolicyCall is newCall with the policies, which have yet to be compiled.
func newPolicyCall(ctx context.Context, instruments []Instrument, o Options) (*call, error) {
	chosen, err := readPolicies(ctx, o)
	if err != nil {
		return nil, err
	}
	if o.Settings, err = withCopies(o.Settings, len(o.Policies)); err != nil {
		return nil, err
	}
	given := allColumns(instruments)
	if o.Grid, err = chosen.claimAxes(o); err != nil {
		return nil, err
	} else if err := offerColumns(o.Grid, given); err != nil {
		return nil, err
	}
	columns := append(columnNames(given), input.Regime)
	free := slices.DeleteFunc(chosen.names(), func(name string) bool { return slices.Contains(columns, name) })
	c, err := newCall(ctx, instruments, o, free)
	if err == nil {
		c.policies = chosen
	}
	return c, err
}

// finish prepares a call and runs it. The result takes over its references, which are otherwise released.
func (r Runner) finish(ctx context.Context, c *call, prepare func() error) (result *Result, _ error) {
	defer func() {
		if result == nil {
			c.release()
		}
	}()
	if err := prepare(); err != nil {
		return nil, err
	}
	c.warnIfAll(ctx, func(ctx context.Context, part *call) { part.checks().WarnOfUnused(ctx) })
	c.warnTogether(ctx)
	if err := c.combine(ctx); err != nil {
		return nil, err
	}
	return r.execute(ctx, c)
}

// withCopies returns the settings with one copy for each of a list of policies.
func withCopies(settings map[string]any, policies int) (map[string]any, error) {
	if policies == 0 {
		return settings, nil
	}
	if given := settings["n_parallel"]; given != nil {
		if copies, err := setting.ParseNumber("n_parallel", given); err != nil || copies != float64(policies) {
			return nil, fault.Setting.Errorf("n_parallel is %v, but the policy grid has %d entries, one for each copy; "+
				"leave n_parallel out", given, policies)
		}
	}
	changed := map[string]any{}
	maps.Copy(changed, settings)
	changed["n_parallel"] = policies
	return changed, nil
}

// execute runs a call, whose references to the data and the alphas become the result's.
func (r Runner) execute(ctx context.Context, c *call) (result *Result, _ error) {
	if r.Scheduler == nil {
		r.Scheduler = &sched.Scheduler{}
	}
	if r.Memory == nil {
		r.Memory = memory.DefaultAllocator
	}
	job, outcomeSlab := &c.job, &slab.Slab[engine.Outcome]{}
	outcomes, err := outcomeSlab.Extend(job.Rows)
	if err != nil {
		return nil, err
	}
	defer func() {
		if result == nil {
			outcomeSlab.Free()
		}
	}()
	periodsBuffer, periods := table.Allocate[float64](r.Memory, job.Rows*job.Plan.Periods)
	defer periodsBuffer.Release()
	kellyBuffer, kellyCaps := table.Allocate[float64](r.Memory, job.Rows*job.Plan.Samples)
	defer kellyBuffer.Release()
	out := &engine.Results{Outcomes: outcomes, Periods: periods, KellyCaps: kellyCaps}
	t := table.New(ctx, r.Memory, job.Rows)
	defer t.Release()
	placement, err := r.runBeside(ctx, c, out, func(running context.Context) {
		c.addSummary(ctx, t, r.Memory, out, kellyBuffer)
		written := [][]byte{outcomeSlab.Bytes(), periodsBuffer.Bytes()}
		if job.Horizons() > 0 {
			written = append(written, kellyBuffer.Bytes())
		}
		slab.Populate(running, append(written, t.Memory()...)...)
	})
	if err != nil {
		return nil, err
	} else if err := c.checkOutcomes(ctx, outcomes); err != nil {
		return nil, err
	}
	summary, err := t.Finish()
	if err != nil {
		return nil, err
	}
	return &Result{
		call: c, memory: r.Memory, placement: placement, outcomes: outcomes, outcomeSlab: outcomeSlab,
		summary: summary, periods: periodsRecord(periodsBuffer, job.Rows, job.Plan.Periods),
		rows: job.Rows, events: job.Events(), scheduler: r.Scheduler, about: c.describe(), sharers: new(atomic.Int64),
	}, nil
}

// runBeside runs a call's rows and some other work at once, as a GPU leaves the cores idle. The other's context ends
// with the rows.
func (r Runner) runBeside(
	ctx context.Context, c *call, out *engine.Results, other func(running context.Context),
) (placement sched.Placement, _ error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	err := parallel.Each(ctx, 2, func(k int) (err error) {
		if k == 1 {
			other(running)
			return nil
		}
		defer stop()
		if c.span == nil || !c.span.Dry {
			placement, err = c.work().run(ctx, r.Scheduler, c.space.Base(), out)
		}
		return err
	})
	return placement, err
}
