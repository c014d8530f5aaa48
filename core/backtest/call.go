package backtest

import (
	"cmp"
	"context"
	"slices"

	"fxt/core/backtest/internal/check"
	"fxt/core/backtest/internal/livelog"
	"fxt/core/backtest/internal/ordertable"
	"fxt/core/internal/warned"
	"fxt/core/market"
	"fxt/core/portfolio"
	"fxt/core/setting"
	"fxt/core/sim/engine"
	"fxt/core/tensor"
)

// call is a checked request: all that it takes to run, or to rerun, any row.
type call struct {
	// job has no Data or Alphas if several instruments run.
	job   engine.Job
	space *setting.Space
	// queues is nil in a call that has no data.
	queues defaultQueues
	// A call has either policies or a table of orders.
	policies *policies
	orders   *ordertable.Table
	// live is nil unless those came with their live fills.
	live *livelog.Log
	// codes are the distinct policies, and executions the values of that setting that the job has each for.
	codes      []code
	executions []any
	// isStepped is set if the one policy is an agent. agentFlaws are those of its training on this data.
	isStepped  bool
	agentFlaws map[string]string
	// features holds those that it reads, or is nil. On Go's heap they would let as much garbage again pile up.
	features *tensor.Tensor
	// columnsRead counts those that the policies name, of which columnAxes have several choices.
	columnsRead int
	columnAxes  []columnAxis
	// only lists the rows of the space that are run, or is nil for all.
	only []int
	// picks are the rows of a Batch's call.
	picks []Pick
	// recorded is one instrument's.
	recorded Recorded
	// warned is nil in a call that only joins others.
	warned *warned.Log

	// names is nil for a dataset alone. Otherwise parts has a call of its own for each of them that runs, with that
	// name, its data, its inputs and its settings.
	names []string
	parts []*call
	name  string
	// place is a part's among those that run.
	place int
	// named counts the instruments that its strategies name.
	named int
	span  *SpanOptions
	// timeline is nil unless several run, and portfolio unless they run apart.
	timeline  *engine.Timeline
	portfolio *portfolio.Portfolio
}

// newCall takes references to the data, which the caller releases. A dataset alone has no name.
func newCall(ctx context.Context, instruments []Instrument, o Options, free []string) (*call, error) {
	space, err := setting.NewSpace(o.Settings, o.Params, o.Grid, free)
	if err != nil {
		return nil, err
	}
	c := &call{space: space, names: append(namesOf(instruments), o.Span.absent()...), span: o.Span}
	c.queues = defaultQueuesOf(instruments)
	if err := checkColumnNames(space); err != nil {
		return nil, err
	} else if err := cmp.Or(space.CheckInstruments(c.names), o.CheckSharedBy(len(c.names))); err != nil {
		return nil, err
	}
	c.job = engine.Job{Rows: space.Rows(), Params: len(space.Params()), Row: c.row}
	if err := c.narrow(o.Rows); err != nil {
		return nil, err
	}
	for _, name := range namesOf(instruments) {
		part := &call{job: c.job, only: c.only, queues: c.queues, name: name}
		part.job.Row, c.parts = part.row, append(c.parts, part)
	}
	known := readLatencies{}
	err = c.eachPart(ctx, func(ctx context.Context, k int, part *call) (err error) {
		if part != c {
			if part.space, err = space.Of(part.name); err != nil {
				return err
			}
		}
		part.job.Data, part.job.Alphas = instruments[k].Data.Retain(), engine.AlphasOf(nil, 0)
		if part.job.Plan, err = engine.NewPlan(part.job.Data); err != nil {
			return err
		} else if err := part.readRecordings(ctx, instruments[k].Recordings, o.Recordings, known); err != nil {
			return err
		}
		return cmp.Or(part.checkOneLatency(), checkMemory(&part.job, hostMemory()))
	})
	if err != nil {
		c.release()
		return nil, err
	}
	return c, nil
}

// each returns the call of each instrument that runs.
func (c *call) each() []*call {
	if c.parts != nil {
		return c.parts
	}
	return []*call{c}
}

func (c *call) jobs() []*engine.Job {
	jobs := make([]*engine.Job, len(c.parts))
	for k, part := range c.parts {
		jobs[k] = &part.job
	}
	return jobs
}

// datasets returns those of the instruments that run.
func (c *call) datasets() (all []*market.Dataset) {
	for _, part := range c.each() {
		if part.job.Data != nil {
			all = append(all, part.job.Data)
		}
	}
	return all
}

// release lets go of the data and the alphas.
func (c *call) release() {
	if c.features != nil {
		c.features.Release()
	}
	for _, part := range c.each() {
		if part.job.Data != nil {
			part.job.Data.Close()
			part.job.Alphas.Release()
		}
	}
}

// fetchAlphas brings them to the host, for a replay.
func (c *call) fetchAlphas(ctx context.Context) error {
	for _, part := range c.each() {
		if err := part.job.Alphas.Fetch(ctx); err != nil {
			return err
		}
	}
	return nil
}

// isScripted reports whether the call replays a table of orders.
func (c *call) isScripted() bool {
	return slices.ContainsFunc(c.each(), func(part *call) bool { return part.orders != nil })
}

// checks returns what package check needs of one instrument's call.
func (c *call) checks() *check.Call {
	checked := &check.Call{Job: &c.job, Space: c.space, Row: func(row int, params []float64) int {
		return int(c.row(row, params).Policy) / max(1, len(c.executions)) / c.columnSets()
	}}
	for _, one := range c.codes {
		if checked.Bytecodes = append(checked.Bytecodes, one.bytecode); one.strategy != nil {
			checked.Strategies = append(checked.Strategies, one.strategy)
		}
	}
	if c.isJoint() {
		return checked.Of(c.place)
	}
	return checked
}
