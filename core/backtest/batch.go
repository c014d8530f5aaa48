package backtest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"fxt/core/backtest/input"
	"fxt/core/internal/warned"
	"fxt/core/policy"
	"fxt/core/policy/lower"
	"fxt/core/policy/strategy"
	"fxt/core/setting"
	"fxt/core/sim/engine"
)

// Batch reads alphas once, and then runs any rows of any Trials over them as one job.
type Batch struct {
	runner Runner
	labels Labels
	// inputs is a call without settings, which holds each instrument's data and alphas.
	inputs      *call
	timedAlphas []*input.TimedRows
	members     map[*Trials]*member
	shapes      lower.Cache
	strategies  strategy.Cache
	// last is the latest call that ran, whose timeline the next may share.
	last *call
	// warned is what reading the alphas gave.
	warned warned.Log
}

// member is some Trials that suit the batch.
type member struct {
	// programs and texts have an item for each policy.
	programs []code
	texts    []any
	// spaces has the settings of each instrument that runs.
	spaces []*setting.Space
	warned warned.Log
}

// NewBatch borrows the alphas until it returns, and runs a model on the device that some of the trials name. A dataset
// alone has no name, and none has columns. The caller closes the batch.
func (r Runner) NewBatch(ctx context.Context, instruments []Instrument, some *Trials, labels Labels) (*Batch, error) {
	c := &call{names: namesOf(instruments)}
	if len(instruments) != 1 || c.names != nil {
		if err := cmp.Or(CheckNames(instruments), checkAlphaTables(instruments)); err != nil {
			return nil, err
		}
	}
	c.queues = defaultQueuesOf(instruments)
	for _, name := range c.names {
		c.parts = append(c.parts, &call{name: name})
	}
	b := &Batch{runner: r, labels: labels, inputs: c, members: map[*Trials]*member{}}
	where := whereOf(some.Base())
	known := readLatencies{}
	err := c.eachPart(b.warned.Listen(ctx), func(ctx context.Context, k int, part *call) error {
		plan, err := engine.NewPlan(instruments[k].Data)
		if err != nil {
			return err
		}
		alphas, timed, err := r.openAlphas(ctx, instruments[k].Data, instruments[k].Alphas, where)
		if err != nil {
			return err
		}
		if alphas.Model != "" { // a model's last digits depend on the device, so the others follow the first
			where.Device = cmp.Or(alphas.Device, "cpu")
		}
		part.job = engine.Job{Data: instruments[k].Data.Retain(), Plan: plan, Alphas: alphas}
		b.timedAlphas = append(b.timedAlphas, timed)
		if err := part.readRecordings(ctx, instruments[k].Recordings, Recordings{}, known); err != nil {
			return err
		}
		return input.SetUpdates(ctx, &part.job, timed, nil)
	})
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Close lets go of the data and the alphas.
func (b *Batch) Close() { b.inputs.release() }

// AlphasOnGPU reports whether a model ran on one.
func (b *Batch) AlphasOnGPU() bool {
	return slices.ContainsFunc(b.inputs.each(), func(part *call) bool { return part.job.Alphas.Device != "" })
}

// newCall returns a call of so many rows, which borrows the inputs of the instruments at some places, or else of all.
func (b *Batch) newCall(space *setting.Space, rows int, places []int) *call {
	c := &call{space: space, queues: b.inputs.queues, names: b.inputs.names, named: len(places)}
	for k, own := range b.inputs.each() {
		part := c
		if len(places) > 0 && !slices.Contains(places, k) {
			continue
		} else if c.names != nil {
			part = &call{space: space, queues: c.queues, name: own.name}
			c.parts = append(c.parts, part)
		}
		part.job, part.recorded = own.job, own.recorded
		part.job.Rows, part.job.Params = rows, len(space.Params())
	}
	c.job.Rows, c.job.Params = rows, len(space.Params())
	return c
}

// retain gives a call references of its own to what it borrowed.
func (c *call) retain() {
	if c.features != nil {
		c.features.Retain()
	}
	for _, part := range c.each() {
		part.job.Data = part.job.Data.Retain()
		part.job.Alphas.Retain()
	}
}

// Add checks that the trials suit the instruments and their alphas. Adding them again does nothing.
func (b *Batch) Add(ctx context.Context, t *Trials) error {
	if b.members[t] != nil {
		return nil
	}
	if err := cmp.Or(t.CheckCompiled(), t.c.policies.checkNoAgent(), t.CheckInstruments(b.inputs.names)); err != nil {
		return err
	} else if err := b.addRegime(ctx, t); err != nil {
		return err
	}
	m, c := &member{}, b.newCall(t.c.space, t.Len(), nil)
	c.retain() // compiling releases the instruments that the policies ignore
	defer c.release()
	ctx, c.policies = m.warned.Listen(ctx), new(*t.c.policies)
	var err error
	if m.programs, err = c.compileNamed(ctx, t.scope(c.horizons(), c.names, &b.strategies)); err != nil {
		return err
	}
	c.codes, c.policies.programs = distinct(m.programs)
	if err := cmp.Or(c.checkHorizons(), c.checkTogether()); err != nil {
		return err
	}
	err = c.eachPart(ctx, func(ctx context.Context, k int, part *call) (err error) {
		part.policies, part.codes, part.named, part.place = c.policies, c.codes, c.named, k
		if t.c.space.VariesByInstrument() {
			if part.space, err = t.c.space.Of(part.name); err != nil {
				return err
			}
		}
		m.spaces = append(m.spaces, part.space)
		return cmp.Or(part.checkOneLatency(), part.checks().Policies(ctx, false))
	})
	if err != nil {
		return err
	}
	c.policies.warnOfUnreadParams(ctx, c.space, m.programs)
	c.warnTogether(ctx)
	m.texts = make([]any, len(m.programs))
	columns := b.labels.Names()
	err = c.policies.each(ctx, func(i int) error {
		m.texts[i] = c.textBeside(i, columns)
		return nil
	})
	if err == nil {
		b.members[t] = m
	}
	return err
}

// addRegime works out that column once some trials read it.
func (b *Batch) addRegime(ctx context.Context, t *Trials) error {
	if !t.Reads(input.Regime) {
		return nil
	}
	return b.inputs.eachPart(ctx, func(ctx context.Context, k int, part *call) error {
		if part.job.Columns != nil {
			return nil
		}
		job := part.job
		job.Columns, b.last = [][]float64{policy.Regime(job.Data)}, nil
		err := input.SetUpdates(ctx, &job, b.timedAlphas[k], []*input.TimedRows{nil})
		if err == nil {
			part.job = job
		}
		return err
	})
}

// Warnings returns those that adding some trials gave. A result's are of the data and the alphas alone.
func (b *Batch) Warnings(t *Trials) []string { return b.members[t].warned.Messages() }

// Kind is the same for added trials whose policies name the same instruments. Only those can run together.
func (b *Batch) Kind(t *Trials) string { return fmt.Sprint(b.members[t].programs[0].instruments()) }

// Pick is one row of some Trials.
type Pick struct {
	Trials *Trials
	Row    int
}

// Run runs rows of trials of one Kind, on the device of the first. The
// result's summary has the batch's labels, and cells numbered from 0. Close it before the batch.
func (b *Batch) Run(ctx context.Context, picks []Pick) (*Result, error) {
	members, used := make([]*member, len(picks)), []code{}
	uses, seen := make([]int, len(picks)), map[*code]int{}
	for i, pick := range picks {
		members[i] = b.members[pick.Trials]
		own := &members[i].programs[pick.Trials.c.policyIndex(pick.Row)]
		use, known := seen[own]
		if !known {
			use = len(used)
			seen[own], used = use, append(used, *own)
		}
		uses[i] = use
	}
	c := b.newCall(b.labels.gather(picks, b.inputs, func(pick Pick) any {
		return b.members[pick.Trials].texts[pick.Trials.c.policyIndex(pick.Row)]
	}), len(picks), used[0].instruments())
	var places []int32
	c.warned, c.picks = &b.warned, picks
	c.codes, places = distinct(used)
	c.lower(&b.shapes, "market", passive)
	for k, part := range c.each() {
		part.codes, part.job.Policies = c.codes, c.job.Policies
		part.job.Row = func(index int, params []float64) engine.Row {
			var v setting.Values
			members[index].spaces[k].Row(picks[index].Row, &v, params)
			c.queues.settle(part.name, &v)
			row := picks[index].Trials.c.rowFrom(picks[index].Row, &v)
			row.Policy = c.policyOf(places[uses[index]], v.Execution)
			return row
		}
	}
	c.job.Row = c.each()[0].job.Row
	if err := b.combine(ctx, c); err != nil {
		return nil, err
	}
	result, err := b.runner.execute(ctx, c)
	if err == nil {
		c.retain()
	}
	return result, err
}

// combine spares each chunk of a sweep the merging of its instruments' events.
func (b *Batch) combine(ctx context.Context, c *call) error {
	sameStrategy := func(one, other code) bool { return one.strategy == other.strategy }
	switch last := b.last; {
	case last != nil && last.portfolio != nil && len(c.codes[0].instruments()) == 0:
		c.portfolio, c.timeline, c.job.Plan = last.portfolio.WithRows(c.jobs()), last.timeline, last.job.Plan
	case last != nil && last.job.Joint != nil && slices.EqualFunc(last.codes, c.codes, sameStrategy):
		c.job, c.timeline = *last.job.WithRows(c.jobs()), last.timeline
	default:
		if err := c.combine(ctx); err != nil {
			return err
		}
		b.last = c
	}
	return nil
}

// pickedSettings is Result.Settings for a batch's call, whose own space has only the labels.
func (c *call) pickedSettings(index int) (map[string]any, error) {
	pick, own := c.picks[index], *c
	own.space, own.policies, own.picks = pick.Trials.c.space, pick.Trials.c.policies, nil
	own.job.Row = func(_ int, params []float64) engine.Row { return c.job.Row(index, params) }
	return (&Result{call: &own, rows: pick.Trials.Len()}).Settings(pick.Row)
}
