package sim

import (
	"fmt"
	"math"

	"fxt/core/market/tape"
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
)

// trader runs a policy on what has been reported, at the moments when it decides.
type trader struct {
	strategy
	job   *engine.Job
	local []int64
	row   *engine.Row
	day   *engine.Day
	// managers has one for each instrument.
	managers []*orderManager
	// first is the first of them.
	first  *orderManager
	hosted *hosted
	log    *recorder

	// at is when the program runs, and function which part of it.
	at       moment
	function program.Function
	sizer    *sizer
	orders   int64
	// settled says that the last decision changed nothing, and that neither a report nor a new touch has come since.
	settled bool
	// kept says that wanting the same orders as the last decision would send nothing.
	kept bool
	// canFollow says that the program has a Follow, which serves at each event. With a stride or an interval,
	// listsDecisions says that it or Acts can serve on a decisionList.
	canFollow, listsDecisions bool

	// restates is set for a strategy that must state its orders again after any news.
	restates bool
	// followsQuotes is set for one of those that always skips by Follow, and decidesAtEach unless the row has an interval
	// or a stride.
	followsQuotes, decidesAtEach bool
	// decidesOnPlanes is set if nothing needs the market of a decision in the frame.
	decidesOnPlanes bool

	// prepares says which functions need prepare.
	prepares [program.Functions]bool

	// timer is when the row's settings next have it decide between events, and wake when the strategy has.
	timer, wake int64
	// hasTimers is set if either may ever be due, or a report for on_fill.
	hasTimers bool
	// lastTimer is the time of the latest moment between events. wakes counts those of the strategy's since wokenAfter.
	lastTimer         int64
	wakes, wokenAfter int
	// busyTimers counts the latest in this window that each changed something.
	busyTimers int
	// updates counts those of the job that have come, and inputs says which are the policy's.
	updates int
	inputs  uint64

	// opensAt is the day's first tradable event, until that has passed.
	opensAt int
	// started is set from the first tradable event on. A strategy that has faulted does no more that day.
	started, faulted, closed bool
	// cause is its first fault.
	cause *engine.Decision
	// before is what View gave as the method in progress began, if an order is to be explained.
	before []float64
}

func (t *trader) openDay(day *engine.Day) {
	t.day, t.orders, t.updates, t.stale, t.settled, t.kept = day, 0, 0, true, false, false
	t.faulted, t.closed, t.lastTimer, t.wokenAfter, t.followedTo = false, false, 0, -1, 0
	t.opensAt = int(day.FirstTradable)
	for _, m := range t.managers {
		m.known = m.ledger.account
	}
	t.set(program.VarDayLength, 0, float64(day.Close-day.Open))
	t.setWake(math.Inf(1))
	t.setTimer(t.local[day.Begin] - 1)
}

// closeDay delivers every report, too late for any order, and forgets the orders that have expired.
func (t *trader) closeDay(last moment, exchangeTime int64) {
	t.closed, t.at = true, last
	for _, m := range t.managers {
		if !m.idle() {
			m.deliverBy(never - 1)
			m.taking, m.knownAt = 0, exchangeTime
			for k := range m.working {
				m.working[k] = workingOrder{slotPlaces: m.working[k].slotPlaces}
			}
		}
	}
}

// nextNews returns when the next report or answer is due that may change a decision.
func (t *trader) nextNews() int64 {
	next := t.first.inFlight.nextNews
	for k := 1; k < len(t.managers); k++ {
		next = min(next, t.managers[k].inFlight.nextNews)
	}
	return next
}

// deliver takes in the reports and answers that are due.
func (t *trader) deliver() {
	for _, m := range t.managers {
		if m.inFlight.nextNews <= t.at.now {
			m.deliver()
		}
	}
}

// moveTo moves the clock to an event.
func (t *trader) moveTo(event int) { t.at.event, t.at.now, t.at.between = event, t.local[event], false }

func (t *trader) onFill(instrument int, fills [2]reportedFill) {
	for side, fill := range fills {
		if t.stale = true; fill.lots != 0 {
			t.set(program.VarFill, 0, float64(tape.Direction(side)*fill.lots))
			t.set(program.VarFill, 1, fill.price)
			t.set(program.VarFill, 2, truth(fill.maker))
			t.set(program.VarFill, 3, float64(instrument))
			t.call(program.FnFill)
		}
	}
}

// canAct is false while a decision would be ignored.
func (t *trader) canAct() bool {
	return !t.faulted && (!t.onlyTakes || t.first.taking == 0)
}

// nextOnStride returns the first event from the given one at which the stride lets the policy decide.
func (t *trader) nextOnStride(event int) int {
	if stride := int(t.row.Stride); stride > 1 {
		return event + stride - 1 - (event-int(t.day.Begin)+stride-1)%stride
	}
	return event
}

func (t *trader) onEvent(event int) {
	if t.moveTo(event); len(t.managers) > 1 {
		t.deliver()
	} else if t.first.inFlight.nextNews <= t.at.now {
		t.first.deliver()
	}
	if t.at.event == t.opensAt {
		t.open()
	}
	changes := t.at.w.changesAt(t.at.event)
	t.settled = count(t.settled)&count(changes&engine.Moved == 0) != 0
	switch {
	case t.at.event < t.followedTo:
		if t.restates && !t.kept {
			t.restate()
		}
	case changes&engine.Tradable == 0 || !t.canAct():
	case t.decidesAtEach || t.row.Interval == 0 && t.nextOnStride(t.at.event) == t.at.event:
		t.decide()
	}
}

func (t *trader) open() {
	if !t.started {
		t.call(program.FnStart)
	}
	t.call(program.FnDay)
	t.started, t.opensAt = true, math.MaxInt
}

// restate stands for a decision that wants what the last did, as an answer may let more be sent.
func (t *trader) restate() {
	t.kept, t.function = true, program.FnDecide
	for _, m := range t.managers {
		m.sendRequests(m.taking)
	}
}

// nextTimer is when the program next runs, unless an event comes first.
func (t *trader) nextTimer() int64 {
	next := min(t.timer, t.wake)
	for k := 0; t.hearsOfFills && k < len(t.managers); k++ {
		next = min(next, t.managers[k].inFlight.nextReport())
	}
	return next
}

// onTimer runs on the book of the last event received, which a slow feed may have brought after a report was due.
func (t *trader) onTimer(w *window, event int) {
	at := moment{w, event, max(t.nextTimer(), t.lastTimer, t.local[event]), true}
	t.arriveAt(at)
	t.deliver()
	switch {
	case min(t.timer, t.wake) <= at.now && w.isTradable(event) && t.canAct():
		t.call(program.FnDecide)
	case t.wake <= at.now && event+1 < int(t.day.End):
		t.setWake(float64(t.local[event+1] - t.day.Open)) // the book may be tradable then
	case t.wake <= at.now:
		t.setWake(math.Inf(1))
	}
	if t.timer <= at.now {
		t.setTimer(at.now)
		return
	} else if t.wokenAfter != event {
		t.wakes, t.wokenAfter = 0, event
	}
	if t.wakes++; t.wakes >= engine.MaxWakes && at.now-t.local[event] < int64(t.wakes)*engine.LeastWakeGap {
		t.fault(program.Line{}, fmt.Sprintf("it was woken, or told of a fill, %d times in %d ns without an event, "+
			"which looks endless; give wake_at a later time", t.wakes, at.now-t.local[event]))
	}
}

// arriveAt moves the clock to a moment between events.
func (t *trader) arriveAt(at moment) {
	times := t.job.Updates.Times
	t.lastTimer, t.updates = at.now, firstAfter(times, at.now, t.updates, len(times))
	t.at = at
	t.rewind()
}

// setTimer finds the next multiple of the interval or, for a policy that decides at every event, the next timed row of
// an input that it reads.
func (t *trader) setTimer(after int64) {
	t.timer = never
	if updates := &t.job.Updates; t.row.Interval > 0 {
		t.timer = t.timerAfter(after)
	} else if t.row.Stride == 1 {
		next := firstAfter(updates.Times, after, t.updates, len(updates.Times))
		for next < len(updates.Times) && updates.Arrives[next]&t.inputs == 0 {
			next++
		}
		if next < len(updates.Times) {
			t.timer = updates.Times[next]
		}
	}
}

// timerAfter returns the next multiple of the interval.
func (t *trader) timerAfter(time int64) int64 {
	return t.day.Open + (time-t.day.Open+t.row.Interval)/t.row.Interval*t.row.Interval
}

func (t *trader) setWake(sinceOpen float64) {
	t.set(program.VarWake, 0, sinceOpen)
	if t.wake = never; !math.IsInf(sinceOpen, 1) {
		t.wake = t.day.Open + int64(sinceOpen)
	}
}

// call runs a function, if the program has it, and sends the requests that bring about what it wants.
func (t *trader) call(function program.Function) {
	if !t.Functions[function].Exists() || t.faulted {
		return
	}
	if t.readsQueuesIn[function] || t.readsQueues && (t.log != nil || t.hosted != nil) {
		t.readQueues()
	}
	if t.read(); t.prepares[function] {
		t.prepare(function)
	}
	t.Functions[function].Run(t.frame)
	t.function = function
	t.act()
}

// decide is call for Decide at an event, and reads the window itself if that has all that it needs.
func (t *trader) decide() {
	if !t.decidesOnPlanes {
		t.call(program.FnDecide)
		return
	}
	if t.refresh(); t.prepares[program.FnDecide] {
		t.prepare(program.FnDecide)
	}
	if t.readsQueuesIn[program.FnDecide] {
		t.readQueues()
	}
	t.function = program.FnDecide
	t.Functions.DecideAt(t.frame, t.at.w.planes, t.starts, t.at.event-t.at.w.first)
	t.act()
}

// act follows a function.
func (t *trader) act() {
	if t.settled = *t.changedCell == 0; t.has(program.VarWake) {
		t.setWake(t.result(program.VarWake, 0))
	}
	if *t.faultCell != 0 {
		fault := &t.policy.Faults[int(*t.faultCell)-1]
		t.fault(t.line(fault.Line), fault.Message)
		return
	} else if t.closed {
		return
	}
	t.kept = t.kept || t.quotes && t.function == program.FnDecide
	if len(t.managers) == 1 {
		t.first.sendRequests(t.first.wantsToTake())
		return
	}
	for _, m := range t.managers {
		m.sendRequests(m.wantsToTake())
	}
}

// prepare clears the results that only some of a strategy's functions write.
func (t *trader) prepare(function program.Function) {
	if t.hosted != nil {
		t.ask(function)
	} else if t.log != nil && t.log.explains != 0 && t.log.explanation == nil {
		t.before = t.view()
	}
	for _, m := range t.managers {
		m.set(program.VarTake, 0, 0)
		m.set(program.VarLimit, 0, math.NaN())
	}
	*t.faultCell = 0
}

func (t *trader) fault(line program.Line, message string) {
	t.faulted = true
	if t.setWake(math.Inf(1)); t.cause == nil {
		t.cause = &engine.Decision{Event: t.at.event, Time: t.at.now, Line: line, Fault: message}
	}
	if t.log != nil {
		t.log.Fault = t.cause
	}
}
