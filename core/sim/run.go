package sim

import (
	"context"
	"sync/atomic"

	"fxt/core/fault"
	"fxt/core/progress"
	"fxt/core/sched/priority"
	"fxt/core/sim/engine"
)

// batchRows is the most rows that go through the events together.
const batchRows = 4096

var errNoHost = fault.Setting.Errorf("a strategy under compile=False runs only in the Python process that made it")

// Run runs every row of a job, on all cores.
func Run(ctx context.Context, job *engine.Job, out *engine.Results) error {
	return run(ctx, job, out, fastest)
}

// Reference interprets every row of a job at every event, one day after another. It is slow, and it is what the other
// engines are tested against.
func Reference(ctx context.Context, job *engine.Job, out *engine.Results) error {
	return run(ctx, job, out, plainest)
}

func run(ctx context.Context, job *engine.Job, out *engine.Results, s speed) error {
	var done atomic.Int64
	advanced := func(backtestEvents int) {
		progress.Advance(ctx, engine.Stage, done.Add(int64(backtestEvents)), int64(job.Rows)*int64(job.Events()))
	}
	if job.LogsAccounts {
		out.Accounts = make([][]engine.AccountChange, job.Rows)
	}
	rows := batchRows
	if job.IsHosted() && engine.HostOf(ctx) == nil {
		return errNoHost
	} else if job.IsHosted() && job.Steps == nil { // what they print then comes in order
		rows = 1
	}
	for first := 0; first < job.Rows; first += rows {
		b := newBatch(ctx, job, first, min(job.Rows, first+rows), s)
		err := b.run(ctx, out, advanced)
		if b.free(); err != nil {
			return err
		}
	}
	return nil
}

// Replay runs one row again, through every event, and records all that it does. The curve has a point at each of
// curveEvents, which must ascend.
func Replay(ctx context.Context, job *engine.Job, row int, curveEvents []int) (*engine.Trace, error) {
	log := &recorder{}
	return &log.Trace, replay(ctx, job, row, log, curveEvents, func(*backtest) {})
}

// States returns a strategy's state after each of some events, which must ascend. It is nil before there is any.
func States(ctx context.Context, job *engine.Job, row int, events []int) (states [][]float64, _ error) {
	err := replay(ctx, job, row, &recorder{}, events, func(b *backtest) {
		if states = append(states, nil); b.trader.started {
			states[len(states)-1] = b.trader.view()[:b.trader.policy.ShownState]
		}
	})
	return states, err
}

// Explain returns the first decision of a strategy, from a local time on, that placed or modified an order, or nil.
// It also returns how many orders it sent in all.
func Explain(
	ctx context.Context, job *engine.Job, row int, order, from int64,
) (_ *engine.Decision, orders int64, _ error) {
	log := &recorder{explains: order, explainsFrom: from}
	err := replay(ctx, job, row, log, nil, nil)
	return log.explanation, log.earlierOrders, err
}

func replay(
	ctx context.Context, job *engine.Job, row int, log *recorder, curveEvents []int, atCurve func(*backtest),
) error {
	if job.IsHosted() && engine.HostOf(ctx) == nil {
		return errNoHost
	}
	rows := newBatch(ctx, job, row, row+1, speed{compiles: true, windowEvents: maxWindowEvents})
	defer rows.free()
	if err := rows.chooseActions(ctx); err != nil {
		return err
	}
	b := rows.newBacktest(0, make([]float64, job.Plan.Samples), log)
	for _, n := range b.instruments {
		n.log.latest, n.log.inverse = map[int64]int{}, n.plan.FaceValue != 0
		n.log.Curve, n.log.point.Event = make([]engine.CurvePoint, 0, len(curveEvents)), -1
	}
	alone := newDayRun(0, 1)
	for d := range job.Plan.Days {
		b.openDay(&job.Plan.Days[d])
		err := rows.eachWindow(ctx, b.day, &alone, 1, func(ctx context.Context, _ int, w *window) error {
			for ; len(curveEvents) > 0 && curveEvents[0] < w.end; curveEvents = curveEvents[1:] {
				if err := b.reach(ctx, w, curveEvents[0]+1); err != nil {
					return err
				}
				for _, n := range b.instruments {
					if b.joint == nil {
						log.marked(curveEvents[0], &n.ledger, n.ledger.twiceGain(w.twiceMark(curveEvents[0])))
					}
					n.log.Curve = append(n.log.Curve, n.log.point)
				}
				atCurve(b)
			}
			progress.Advance(ctx, "replay", int64(w.end), int64(job.Events()))
			return b.reach(ctx, w, w.end)
		})
		if err != nil {
			return err
		}
		log.Accounts = append(log.Accounts, b.accounts...)
		if log.Outcome.Append(b.outcome()); b.trader != nil {
			log.earlierOrders += b.trader.orders
		}
		for k := 0; b.joint != nil && k < len(b.instruments); k++ {
			n := b.instruments[k]
			n.log.Outcome.Append(&n.ledger.outcome)
			n.log.earlierOrders = log.earlierOrders
		}
	}
	return nil
}

// reach advances to an event, however many steps that takes.
func (b *backtest) reach(ctx context.Context, w *window, until int) error {
	for b.stepper != nil && b.takeChosenStep(w, until) {
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	for b.advance(w, until); b.next < until; b.advance(w, until) {
		if err := priority.Yield(ctx); err != nil {
			return err
		}
	}
	return nil
}
