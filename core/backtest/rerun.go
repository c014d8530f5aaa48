package backtest

import (
	"context"
	"fmt"
	"math"
	"slices"

	"fxt/core/fault"
	"fxt/core/policy/program"
	"fxt/core/setting"
	"fxt/core/sim/engine"
	"fxt/core/stats"
)

// A change alters a row's settings, given the space that says which were chosen.
type change func(v *setting.Values, space *setting.Space)

func (c *call) values(row int) (v setting.Values) {
	c.space.Row(c.gridRow(row), &v, nil)
	return v
}

// changedJob is one instrument's part of changed.
func (c *call) changedJob(row int, changes []change) *engine.Job {
	job := c.job
	job.Rows, job.Row = len(changes), func(index int, params []float64) engine.Row {
		var v setting.Values
		c.space.Row(c.gridRow(row), &v, params)
		c.queues.settle(c.name, &v)
		changes[index](&v, c.space)
		return c.rowFrom(row, &v)
	}
	return &job
}

// pieces returns the results that really ran this one's rows: its folds, or itself.
func (r *Result) pieces() []*Result {
	if r.folds != nil {
		return r.folds
	}
	return []*Result{r}
}

// rerun returns a row's net P&L under each change, or NaN where its money overflowed.
func (r *Result) rerun(ctx context.Context, row int, changes []change) ([]float64, error) {
	pnl := make([]float64, len(changes))
	for _, piece := range r.pieces() {
		changed := piece.changed(row, changes...)
		out := engine.NewResults(changed.Job)
		if _, err := changed.run(ctx, piece.scheduler, piece.space.Base(), out); err != nil {
			return nil, err
		}
		for i := range pnl {
			if pnl[i] += stats.Currency(out.Outcomes[i].Pnl); out.Outcomes[i].Status != engine.Complete {
				pnl[i] = math.NaN()
			}
		}
	}
	return pnl, nil
}

// replay runs a row in the Go engine, with a curve at the given events. Without
// a change, that also checks the engine that made the summary.
func (r *Result) replay(ctx context.Context, row int, alter change, curveEvents []int) (*engine.Trace, error) {
	if err := checkCurves(len(r.parts), len(curveEvents), hostMemory()); err != nil {
		return nil, err
	} else if r.folds != nil {
		return r.replayFolds(ctx, alter, curveEvents)
	}
	if err := r.fetchAlphas(ctx); err != nil {
		return nil, err
	}
	if alter != nil {
		return r.changed(row, alter).replay(ctx, 0, curveEvents)
	}
	trace, err := r.work().replay(ctx, row, curveEvents)
	if err == nil && trace.Outcome != r.outcomes[row] && r.job.IsHosted() {
		return nil, fault.Setting.Errorf("row %d came out differently when the strategy was run again for this table; "+
			"seed what is random in on_start, and keep no state outside self", row)
	} else if err == nil && trace.Outcome != r.outcomes[row] {
		return nil, fmt.Errorf("row %d came out differently when it was replayed on the CPU, so do not trust this "+
			"result. That is a bug in fxt or a fault of %s; please report it. First %+v, then %+v",
			row, r.placement.Device, r.outcomes[row], trace.Outcome)
	}
	return trace, err
}

// QueueRun is a row's result under one queue model.
type QueueRun struct {
	Model string  `json:"queue_model"`
	Pnl   float64 `json:"total_pnl_usd"`
	Fills int64   `json:"n_fills"`
	// Equity is at the events of Result.Pnl.
	Equity []float64 `json:"equity_usd"`
}

// Queues runs a row again with the last place in the queue that the data allows and with the first.
// They do not bound its P&L. It is empty if the row rests no orders.
// If only some instruments have exact queues, those keep them.
func (r *Result) Queues(ctx context.Context, row, points int) ([]QueueRun, error) {
	return withRow(r, row, func(r *Result, row int) ([]QueueRun, error) {
		events, err := r.curveEvents(points)
		runs := []QueueRun{}
		if err != nil || !slices.ContainsFunc(r.pieces(), func(piece *Result) bool { return piece.rowRests(row) }) {
			return runs, err
		}
		guesses := slices.ContainsFunc(r.pieces(), func(piece *Result) bool { return piece.guessesQueues(row) })
		for _, model := range []string{riskAverse, front} {
			trace, err := r.replay(ctx, row, func(v *setting.Values, _ *setting.Space) {
				if v.QueueModel != fifo || !guesses {
					v.QueueModel = model
				}
			}, events)
			if err != nil {
				return nil, err
			}
			if trace.Outcome.Status != engine.Complete {
				return nil, fault.Setting.Errorf("under queue_model=%q, %s", model, r.failure(trace))
			}
			run := QueueRun{Model: model, Pnl: stats.Currency(trace.Outcome.Pnl), Fills: trace.Outcome.Fills}
			run.Equity = r.replayed(trace).Sum(func(point *engine.CurvePoint) float64 { return point.Equity })
			runs = append(runs, run)
		}
		return runs, nil
	})
}

func (c *call) guessesQueues(row int) bool {
	return slices.ContainsFunc(c.each(), func(part *call) bool { return part.job.Row(row, nil).QueueModel != engine.Fifo })
}

func (c *call) rowRests(row int) bool {
	if c.isScripted() {
		return slices.ContainsFunc(c.each(), func(part *call) bool { return part.checks().RestsOrders() })
	}
	return c.job.Policies[c.job.Row(row, nil).Policy].Orders[program.Bids] > 0
}
