package sim

import (
	"math"

	"fxt/core/policy/program"
	"fxt/core/sim/engine"
)

// stepper stops an agent's backtest at each of its steps.
type stepper struct {
	engine.Schedule
	engine.Episode
	// chosen has the actions of each day of a backtest, and actions those left of the present one. An environment, which
	// is handed each in turn, has neither.
	chosen  [][]float32
	actions []float32
	// prefetchedTo is the end of the next step's events whose lists are fetched.
	prefetchedTo int
	found        foundStep
}

// foundStep has the Now and Until of a step, and those of the next.
type foundStep struct{ now, until, nextNow, nextUntil int64 }

// pauseAt applies what is due by a time, which is before the next event's, and returns that moment.
func (b *backtest) pauseAt(w *window, now int64) moment {
	for b.beforeEvent(w, min(now+1, b.local[b.next])) {
		continue
	}
	return moment{w, b.next - 1, now, true}
}

// observe runs that method once the events before the step have been applied. After the last of them it sees nothing of
// the close but its cost.
func (b *backtest) observe(w *window, isFirst bool) {
	s, t, n := b.stepper, b.trader, b.first
	at, twiceGain := b.stepMoment(w), n.ledger.outcome.TwiceGain
	if !s.IsOver() {
		if at.between {
			t.arriveAt(b.pauseAt(w, at.now))
		}
		t.at = moment{w, at.event, at.now, true}
		t.deliver()
		// The ledger's own would tell of fills that have yet to be reported.
		twiceGain = t.first.known.TwiceGainAt(&n.plan.Terms, w.twiceMark(at.event))
	}
	if isFirst { // it has no reward, so a fill before it counts in the next
		twiceGain = 0
	}
	t.set(program.VarAnswer, program.StepIsFirst, truth(isFirst))
	t.set(program.VarAnswer, program.StepPnl, toCurrency(twiceGain-s.TwiceRewarded))
	t.set(program.VarAnswer, program.StepLeft, b.episodeLeft())
	s.TwiceRewarded = twiceGain
	t.at = at
	t.lookUp()
	t.call(program.FnObserve)
}

func (b *backtest) stepMoment(w *window) moment {
	s := b.stepper
	return moment{w, b.next - 1, s.Now, s.Step.InEvents == 0}
}

// act follows observe, and sets when the next step is. Like any decision, it needs a tradable book.
func (b *backtest) act(w *window, action []float32) {
	s, t, at := b.stepper, b.trader, b.stepMoment(w)
	for k, number := range action {
		t.set(program.VarAnswer, program.StepActions+k, float64(number))
	}
	if t.at = at; w.isTradable(at.event) {
		t.call(program.FnAct)
	}
	if at.between && t.timer > at.now { // timers that were idle may no longer be
		t.setTimer(at.now)
	}
	if s.found.until == s.Until && s.found.now == s.Now {
		s.Now, s.Until = s.found.nextNow, s.found.nextUntil
	} else {
		s.Next(&s.Episode, b.local)
	}
}

// hasFailed reports whether the agent has gone wrong, or its money has overflowed.
func (b *backtest) hasFailed() bool {
	return b.trader.faulted || b.outcome().Status != engine.Complete
}

// readObservation returns the reward, which is NaN after a failure.
func (b *backtest) readObservation(out []float32) (reward float64) {
	if b.hasFailed() {
		clear(out)
		return math.NaN()
	}
	frame, shown := b.trader.frame, b.trader.of[program.VarShown][:len(out)+1]
	for k := range out {
		out[k] = float32(frame[shown[k]])
	}
	return frame[shown[len(out)]]
}

// openEpisode follows the opening of its day.
func (b *backtest) openEpisode(e engine.Episode) {
	b.stepper.Episode = e
	b.trader.set(program.VarAnswer, program.StepLeft, b.episodeLeft())
	b.trader.set(program.VarAnswer, program.StepFeePerLot, b.row.Taker.PerLot/engine.MoneyScale)
	b.trader.set(program.VarAnswer, program.StepFeeBps, b.row.Taker.Bps)
}

func (b *backtest) episodeLeft() float64 {
	if b.trader.job.Steps != nil {
		return b.stepper.LeftInTurn(&b.stepper.Episode)
	}
	return b.stepper.Left(&b.stepper.Episode)
}

// takeChosenStep takes the next of a backtest's, if that comes before an event.
func (b *backtest) takeChosenStep(w *window, until int) (took bool) {
	s, count := b.stepper, b.trader.policy.Agent.Actions
	if int(s.Until) >= until || len(s.actions) == 0 {
		return false
	}
	if b.advance(w, int(s.Until)); b.next == int(s.Until) {
		b.observe(w, len(s.actions) == len(s.chosen[s.Day.Number]))
		b.act(w, s.actions[:count])
		s.actions = s.actions[count:]
	}
	return true
}
