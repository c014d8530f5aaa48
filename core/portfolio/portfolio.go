// Package portfolio runs one-instrument jobs that do not interact, and sums each row over them.
package portfolio

import (
	"slices"

	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/sim/engine"
)

// Portfolio is read-only, and borrows its parts. Its equity at an event is the sum of each part's at its last.
type Portfolio struct {
	*engine.Timeline
	Parts []*engine.Job
	*marks
	// logBytes is about the most that the parts' results take at once.
	logBytes int64
}

// New takes a job for each instrument, all with as many rows.
func New(parts []*engine.Job) (*Portfolio, error) {
	if len(parts) == 0 {
		return nil, fault.Data.Errorf("a portfolio needs at least one instrument")
	}
	data, plans := make([]*market.Dataset, len(parts)), make([]*engine.Plan, len(parts))
	for k, part := range parts {
		if data[k], plans[k] = part.Data, part.Plan; part.Rows != parts[0].Rows {
			return nil, fault.Setting.Errorf("a portfolio's instruments need as many rows each, not %d and %d",
				parts[0].Rows, part.Rows)
		}
	}
	timeline, err := engine.NewTimeline(data, plans, false)
	if err != nil {
		return nil, err
	}
	return &Portfolio{Timeline: timeline, Parts: parts, marks: newMarks(timeline), logBytes: 1 << 30}, nil
}

// WithRows returns the portfolio of other rows on the same instruments, in the same order.
func (p *Portfolio) WithRows(parts []*engine.Job) *Portfolio {
	changed := *p
	changed.Parts = parts
	return &changed
}

func (p *Portfolio) isHosted() bool { return slices.ContainsFunc(p.Parts, (*engine.Job).IsHosted) }

// logging returns a job of some of a part's rows, which logs their accounts.
func logging(part *engine.Job, rows []int) *engine.Job {
	job := *part
	job.Rows, job.LogsAccounts = len(rows), true
	job.Row = func(index int, params []float64) engine.Row { return part.Row(rows[index], params) }
	return &job
}
