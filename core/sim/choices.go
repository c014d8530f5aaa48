package sim

import (
	"context"
	"slices"

	"fxt/core/parallel"
	"fxt/core/policy/program"
	"fxt/core/progress"
	"fxt/core/sim/engine"
)

// chooser is one row's agent on one day, with the actions chosen so far.
type chooser struct {
	*backtest
	actions *[]float32
}

// chooseActions has the host play each row through each day, all side by side, and keeps what it chose. The rows then
// run as any others do.
func (b *batch) chooseActions(ctx context.Context) error {
	steps, days := b.job.Steps, b.job.Plan.Days
	if steps == nil {
		return nil
	}
	var unknown []int
	for k, row := range b.rows {
		if b.chosen = append(b.chosen, steps.Kept(row)); b.chosen[k] == nil {
			b.chosen[k], unknown = make([][]float32, len(days)), append(unknown, k)
		}
	}
	if unknown == nil {
		return nil
	}
	e, err := newEpisodes(ctx, b, steps.Schedule)
	if err != nil {
		return err
	}
	defer e.close()
	var live []chooser
	for _, k := range unknown {
		for d := range days {
			if episode := engine.WholeDay(&b.job.Tape().Tape, &days[d]); !episode.IsOver() {
				one := chooser{e.newEpisodic(k), &b.chosen[k][d]}
				e.start(one.backtest, episode)
				live = append(live, one)
			}
		}
	}
	if err = e.play(ctx, live, int64(len(unknown)*b.job.Events())); err == nil {
		steps.Keep(b.rows[0], b.chosen[0])
	}
	return err
}

// play steps episodes until all have ended. They have so many events in all.
func (e *episodes) play(ctx context.Context, live []chooser, events int64) error {
	agent := e.job.Policies[0].Agent
	call := program.Call{Strategy: e.job.Steps.Host, Function: program.FnAct}
	observation := make([]float32, agent.Observations)
	for len(live) > 0 && ctx.Err() == nil {
		for part := range slices.Chunk(live, program.MostShown/agent.Observations) {
			call.Shown, call.Backtest = call.Shown[:0], int64(len(part))
			for _, one := range part {
				one.readObservation(observation)
				for _, number := range observation {
					call.Shown = append(call.Shown, float64(number))
				}
			}
			call.Answer = append(call.Answer[:0], make([]float64, program.AnswerArgument+len(part)*agent.Actions)...)
			e.host(&call)
			parallel.Spans(len(part), environmentsAtOnce, func(from, to int) {
				for k := from; k < to; k++ {
					part[k].take(e, call.Answer[program.AnswerArgument+k*agent.Actions:][:agent.Actions])
				}
			})
		}
		left := int64(0)
		live = slices.DeleteFunc(live, func(one chooser) bool {
			left += one.stepper.Day.End - one.stepper.Until
			return one.hasEnded()
		})
		progress.Advance(ctx, "evaluate", events-left, events)
	}
	return context.Cause(ctx)
}

func (c chooser) take(e *episodes, action []float64) {
	for _, number := range action {
		*c.actions = append(*c.actions, float32(number))
	}
	c.act(c.window, (*c.actions)[len(*c.actions)-len(action):])
	e.finishStep(c.backtest)
}
