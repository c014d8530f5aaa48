package backtest

import (
	"context"
	"slices"

	"fxt/core/backtest/input"
	"fxt/core/internal/warned"
	"fxt/core/market"
	"fxt/core/model"
	"fxt/core/policy"
	"fxt/core/policy/lower"
	"fxt/core/policy/strategy"
	"fxt/core/setting"
	"fxt/core/sim/engine"
)

// Labels are the columns that tell apart the rows of several Trials with one grid.
type Labels struct{ columns []setting.Dimension }

// NewLabels returns the labels that a Result would have, if there is one Trials.
func NewLabels(all []*Trials) Labels {
	spaces := make([]*setting.Space, len(all))
	var copies, ownPolicies bool
	for i, t := range all {
		spaces[i], copies, ownPolicies = t.c.space, copies || t.Base().Copies > 1, ownPolicies || t.c.policies.perCopy
	}
	for _, t := range all {
		ownPolicies = ownPolicies || t.c.policies.axis < 0 && t.c.policies.text(0) != all[0].c.policies.text(0)
	}
	columns := setting.Varying(spaces)
	if copies {
		columns = append(columns, setting.Dimension{Name: copyColumn, Type: setting.Integer})
	}
	if ownPolicies {
		columns = append(columns, setting.Dimension{Name: setting.PolicyAxis})
	}
	return Labels{columns}
}

// Names returns the names of the columns.
func (l Labels) Names() []string {
	names := []string{}
	for _, column := range l.columns {
		names = append(names, column.Name)
	}
	return names
}

// Batch reads alphas once, and then runs any rows of any Trials over them as one job.
type Batch struct {
	runner      Runner
	labels      Labels
	job         engine.Job
	members     map[*Trials]*member
	shapes      lower.Cache
	strategies  strategy.Cache
	timedAlphas *input.TimedRows
	// warned is what reading the alphas gave.
	warned warned.Log
}

// member holds the program and the text of each policy of some Trials.
type member struct {
	programs []code
	texts    []any
	warned   warned.Log
}

// NewBatch borrows the alphas until it returns, and runs a model on the device
// that some of the trials name. The caller closes the batch.
func (r Runner) NewBatch(
	ctx context.Context, data *market.Dataset, alphas *Alphas, some *Trials, labels Labels,
) (_ *Batch, err error) {
	b := &Batch{runner: r, labels: labels, members: map[*Trials]*member{}}
	if b.job.Plan, err = engine.NewPlan(data); err != nil {
		return nil, err
	}
	where := model.Where{Device: some.Base().Device, Priority: some.Base().Priority}
	if b.job.Alphas, b.timedAlphas, err = r.openAlphas(b.warned.Listen(ctx), data, alphas, where); err != nil {
		return nil, err
	}
	b.job.Data = data.Retain()
	if err := input.SetUpdates(ctx, &b.job, b.timedAlphas, nil); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Close lets go of the data and the alphas.
func (b *Batch) Close() {
	b.job.Alphas.Release()
	b.job.Data.Close()
}

// AlphasOnGPU reports whether a model ran on one.
func (b *Batch) AlphasOnGPU() bool { return b.job.Alphas.Device != "" }

// Add checks that the trials' policies suit the alphas. Adding them again does nothing.
func (b *Batch) Add(ctx context.Context, t *Trials) error {
	if b.members[t] != nil {
		return nil
	}
	if err := t.c.space.CheckInstruments(nil); err != nil {
		return err
	}
	p := t.c.policies
	m := &member{programs: make([]code, len(p.trees)), texts: make([]any, len(p.trees))}
	err := p.each(ctx, func(i int) (err error) {
		m.programs[i], err = t.compile(i, b.job.Horizons(), &b.strategies)
		m.texts[i] = p.text(i)
		return err
	})
	if err != nil {
		return err
	}
	if b.job.Columns == nil && t.Reads(input.Regime) {
		b.job.Columns = [][]float64{policy.Regime(b.job.Data)}
		if err := input.SetUpdates(ctx, &b.job, b.timedAlphas, []*input.TimedRows{nil}); err != nil {
			return err
		}
	}
	own := *p
	alone := call{space: t.c.space, job: b.job, policies: &own}
	alone.job.Rows = t.Len()
	alone.codes, own.programs = distinct(m.programs)
	if err := alone.checks().Policies(m.warned.Listen(ctx), false); err != nil {
		return err
	}
	p.warnOfUnreadParams(m.warned.Listen(ctx), t.c.space, m.programs)
	b.members[t] = m
	return nil
}

// Warnings returns those that adding some trials gave. A result's are of the data and the alphas alone.
func (b *Batch) Warnings(t *Trials) []string { return b.members[t].warned.Messages() }

// Pick is one row of some Trials.
type Pick struct {
	Trials *Trials
	Row    int
}

// Run runs rows of trials that were added, on the device of the first. The
// result's summary has the batch's labels, and cells numbered from 0.
func (b *Batch) Run(ctx context.Context, picks []Pick) (*Result, error) {
	rows, copies, texts := make([]setting.Pick, len(picks)), make([]any, len(picks)), make([]any, len(picks))
	var used []code
	uses, seen := make([]int, len(picks)), map[*code]int{}
	for i, pick := range picks {
		m, index := b.members[pick.Trials], pick.Trials.c.policyIndex(pick.Row)
		rows[i] = setting.Pick{Space: pick.Trials.c.space, Row: pick.Row}
		copies[i], texts[i] = int64(pick.Row)%pick.Trials.Base().Copies, m.texts[index]
		use, known := seen[&m.programs[index]]
		if !known {
			use = len(used)
			seen[&m.programs[index]], used = use, append(used, m.programs[index])
		}
		uses[i] = use
	}
	columns := slices.Clone(b.labels.columns)
	for i := range columns {
		switch columns[i].Name {
		case copyColumn:
			columns[i].Values = copies
		case setting.PolicyAxis:
			columns[i].Values, columns[i].Type = texts, setting.Text
		}
	}
	c := &call{space: setting.Gather(columns, rows), job: b.job, warned: &b.warned}
	var places []int32
	c.codes, places = distinct(used)
	c.lower(&b.shapes, "market", passive)
	c.job.Rows, c.job.Params = len(picks), picks[0].Trials.c.job.Params
	c.job.Row = func(index int, params []float64) engine.Row {
		var v setting.Values
		own, at := picks[index].Trials.c, picks[index].Row
		own.space.Row(own.gridRow(at), &v, params)
		row := own.rowFrom(at, &v)
		row.Policy = c.policyOf(places[uses[index]], v.Execution)
		return row
	}
	result, err := b.runner.execute(ctx, c)
	if err == nil {
		c.job.Data = c.job.Data.Retain()
		c.job.Alphas.Retain()
	}
	return result, err
}
