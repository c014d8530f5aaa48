package backtest

import (
	"slices"

	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/portfolio"
	"fxt/core/sim/engine"
)

// joinData gives the result a call with the events that its folds ran on.
func (r *Result) joinData(instruments []Instrument) error {
	if len(r.folds) == 0 {
		return fault.Setting.Errorf("there are no folds to join")
	} else if err := checkFolds(r.folds, instruments); err != nil {
		return err
	}
	r.call = &call{job: engine.Job{Rows: 1}, names: namesOf(instruments), named: r.folds[0].named}
	for _, one := range instruments {
		begin, end, err := spanOf(one, r.folds)
		if err != nil {
			return err
		} else if begin == end {
			continue
		}
		part := r.call
		if r.names != nil {
			part = &call{job: engine.Job{Rows: 1}, name: one.Name}
			r.parts = append(r.parts, part)
		}
		part.job.Data, part.job.Alphas = one.Data.Slice(begin, end), engine.AlphasOf(nil, 0)
		if part.job.Plan, err = engine.NewPlan(part.job.Data); err != nil {
			return err
		}
	}
	return r.joinTimelines()
}

// checkFolds refuses what would not make one result. Its events must be those of the folds, in their order.
func checkFolds(folds []*Result, instruments []Instrument) error {
	for i, fold := range folds {
		if fold.call == nil || fold.rows != 1 || fold.isScripted() || fold.folds != nil || fold.members != nil {
			return fault.Setting.Errorf("fold %d is not an open result of one policy's backtest", i)
		}
		for _, part := range fold.each() {
			if !slices.ContainsFunc(instruments, func(one Instrument) bool { return one.Name == part.name }) {
				return fault.Setting.Errorf("fold %d did not run on these instruments", i)
			}
		}
		isLater := i == 0 || fold.about.FirstDate > folds[i-1].about.LastDate
		if fold.names != nil && (!isLater || fold.named != folds[0].named) {
			return fault.Setting.Errorf("fold %d did not run the same kind of policy on later dates", i)
		}
	}
	return nil
}

// spanOf returns the rows of an instrument's data that the folds cover.
func spanOf(one Instrument, folds []*Result) (begin, end int, err error) {
	whole := one.Data.Tape()
	for i, fold := range folds {
		k := fold.placeOf(one.Name)
		if k < 0 {
			continue
		}
		own := fold.each()[k].job.Tape()
		first := own.First - whole.First
		if begin == end {
			begin, end = first, first
		}
		if own.Whole != whole.Whole || first != end || first < 0 || first+own.Len() > whole.Len() {
			return 0, 0, fault.Setting.Errorf("fold %d did not run on the next view of the data", i)
		}
		end += own.Len()
	}
	return begin, end, nil
}

// placeOf returns an instrument's place among those that run, or -1.
func (c *call) placeOf(name string) int {
	return slices.IndexFunc(c.each(), func(part *call) bool { return part.name == name })
}

// joinTimelines is combine for a call that runs nothing itself.
func (c *call) joinTimelines() (err error) {
	var jobs []*engine.Job
	var plans []*engine.Plan
	var data []*market.Dataset
	for _, part := range c.each() {
		jobs, plans, data = append(jobs, &part.job), append(plans, part.job.Plan), append(data, part.job.Data)
	}
	if len(jobs) == 1 {
		c.job = *jobs[0]
		return nil
	}
	if c.isJoint() {
		c.timeline, err = engine.NewTimeline(data, plans, true)
	} else if c.portfolio, err = portfolio.New(jobs); err == nil {
		c.timeline = c.portfolio.Timeline
	}
	if err == nil {
		c.job.Plan = c.timeline.Plan
	}
	return err
}
