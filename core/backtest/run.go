package backtest

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"fxt/core/backtest/input"
	"fxt/core/backtest/internal/check"
	"fxt/core/backtest/internal/ordertable"
	"fxt/core/backtest/internal/table"
	"fxt/core/fault"
	"fxt/core/internal/slab"
	"fxt/core/internal/warned"
	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/progress"
	"fxt/core/sched"
	"fxt/core/setting"
	"fxt/core/sim/engine"
)

// call is a checked request: all that it takes to run, or to rerun, any row.
type call struct {
	job   engine.Job
	space *setting.Space
	// A call has either policies or a table of orders.
	policies *policies
	orders   *ordertable.Table
	// codes are the distinct policies, and executions the values of that setting that the job has each for.
	codes      []code
	executions []any
	// columnsRead counts those that the policies name, of which columnAxes have several choices.
	columnsRead int
	columnAxes  []columnAxis
	// only lists the rows of the space that are run, or is nil for all.
	only []int
	// warned is nil in a call that only joins others.
	warned *warned.Log
}

// Run backtests policies over data.
func (r Runner) Run(ctx context.Context, data *market.Dataset, o Options) (*Result, error) {
	log := &warned.Log{}
	ctx = log.Listen(ctx)
	data = data.Retain()
	defer data.Close()
	chosen, err := readPolicies(ctx, o)
	if err != nil {
		return nil, err
	}
	if o.Settings, err = withCopies(o.Settings, len(o.Policies)); err != nil {
		return nil, err
	}
	if o.Grid, err = chosen.claimAxes(o); err != nil {
		return nil, err
	} else if err := offerColumns(o.Grid, o.Columns); err != nil {
		return nil, err
	}
	columns := append(columnNames(o.Columns), input.Regime)
	free := slices.DeleteFunc(chosen.names(), func(name string) bool { return slices.Contains(columns, name) })
	c, err := newCall(data, o, free)
	if err != nil {
		return nil, err
	}
	c.policies, c.warned = chosen, log
	return r.runWithAlphas(ctx, c, o)
}

// Simulate replays a table of requests over data.
func (r Runner) Simulate(
	ctx context.Context, data *market.Dataset, orders array.RecordReader, o Options,
) (*Result, error) {
	if o.Alphas != nil || o.Policy != nil || len(o.Policies)+len(o.Params)+len(o.Columns) > 0 {
		return nil, fault.Setting.Errorf("a table of orders takes no alphas, policy, params or columns")
	}
	log := &warned.Log{}
	ctx = log.Listen(ctx)
	data = data.Retain()
	defer data.Close()
	c, err := newCall(data, o, nil)
	if err != nil {
		return nil, err
	}
	c.warned = log
	if err := c.checkNoPolicy(ctx); err != nil {
		return nil, err
	}
	if err := c.readOrders(ctx, orders); err != nil {
		return nil, err
	}
	return r.execute(ctx, c)
}

func newCall(data *market.Dataset, o Options, free []string) (*call, error) {
	space, err := setting.NewSpace(o.Settings, o.Params, o.Grid, free)
	if err != nil {
		return nil, err
	}
	if err := checkColumnNames(space); err != nil {
		return nil, err
	}
	plan, err := engine.NewPlan(data)
	if err != nil {
		return nil, err
	}
	c := &call{space: space}
	c.job = engine.Job{Data: data, Plan: plan, Rows: space.Rows(), Params: len(space.Params()), Row: c.row}
	if err := c.narrow(o.Rows); err != nil {
		return nil, err
	}
	return c, checkMemory(&c.job, hostMemory())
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

// readOrders gives the call a table of orders, if that suits the data.
func (c *call) readOrders(ctx context.Context, orders array.RecordReader) (err error) {
	data := c.job.Data
	c.orders, err = ordertable.Read(orders, ordertable.Market{
		Tick: data.Instrument().Tick, NaiveZone: data.NaiveZone(), ClockShift: data.ClockShift(), Days: data.Days(),
	})
	if err != nil {
		return err
	}
	c.job.SetScript(c.orders.Requests)
	c.job.Alphas = engine.AlphasOf(nil, 0)
	return c.checks().Orders(ctx)
}

// checks returns what package check needs of the call.
func (c *call) checks() *check.Call {
	checked := &check.Call{Job: &c.job, Space: c.space, Row: func(row int, params []float64) int {
		return int(c.row(row, params).Policy) / max(1, len(c.executions)) / c.columnSets()
	}}
	for _, one := range c.codes {
		if checked.Bytecodes = append(checked.Bytecodes, one.bytecode); one.strategy != nil {
			checked.Strategies = append(checked.Strategies, one.strategy)
		}
	}
	return checked
}

// checkNoPolicy refuses an axis that would give a table of orders identical rows. A
// single such setting may come from a dictionary shared with Run, so it only warns.
func (c *call) checkNoPolicy(ctx context.Context) error {
	unused := []string{setting.PolicyAxis}
	for _, spec := range setting.Table() {
		if spec.PolicyOnly {
			unused = append(unused, spec.Name)
		}
	}
	for _, d := range c.space.Dimensions() {
		if slices.Contains(unused, d.Name) {
			return fault.Setting.Errorf("%s has no effect on a table of orders; take it out of the grid", d.Name)
		}
	}
	for _, name := range unused {
		if c.space.Given(name) {
			progress.Warnf(ctx, "%s has no effect on a table of orders", name)
		}
	}
	return nil
}

func (r Runner) execute(ctx context.Context, c *call) (*Result, error) {
	if r.Scheduler == nil {
		r.Scheduler = &sched.Scheduler{}
	}
	if r.Memory == nil {
		r.Memory = memory.DefaultAllocator
	}
	job := &c.job
	periodsBuffer, periods := table.Allocate[float64](r.Memory, job.Rows*job.Plan.Periods)
	defer periodsBuffer.Release()
	kellyBuffer, kellyCaps := table.Allocate[float64](r.Memory, job.Rows*job.Plan.Samples)
	defer kellyBuffer.Release()
	out := &engine.Results{Outcomes: make([]engine.Outcome, job.Rows), Periods: periods, KellyCaps: kellyCaps}
	slab.PreferHugePages(tape.BytesOf(out.Outcomes))
	placement, err := r.Scheduler.Run(ctx, c.space.Base().Device, c.space.Base().Priority, job, out)
	if err != nil {
		return nil, err
	}
	if err := c.checkOutcomes(ctx, out.Outcomes); err != nil {
		return nil, err
	}
	summary, err := c.summarise(ctx, r.Memory, out, kellyBuffer)
	if err != nil {
		return nil, err
	}
	job.Data = job.Data.Retain()
	job.Alphas.Retain()
	return &Result{
		call: c, memory: r.Memory, placement: placement, outcomes: out.Outcomes,
		summary: summary, periods: periodsRecord(periodsBuffer, job.Rows, job.Plan.Periods),
		rows: job.Rows, events: job.Data.Len(), scheduler: r.Scheduler, about: c.describe(),
	}, nil
}
