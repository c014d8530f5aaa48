package sim

import (
	"context"
	"math"
	"slices"

	"fxt/core/policy/program"
	"fxt/core/sim/engine"
)

// Session replays a script that is written as the market goes by. It never stops after a day's last event, as the close
// has then passed, and so gives what the finished script does.
type Session struct {
	batch    *batch
	backtest *backtest
	window   window
	journal  *journal
	// viewer runs only the View of the job's program.
	viewer *trader
	at     moment
	isOver bool
}

// NewSession stops at the first tradable event. It borrows a job of one row, whose policy only shows the market.
func NewSession(ctx context.Context, job *engine.Job) *Session {
	s := &Session{batch: newBatch(ctx, job, 0, 1, fastest)}
	log := &recorder{latest: map[int64]int{}}
	b := s.batch.newBacktest(0, make([]float64, job.Plan.Samples), log)
	n := b.first
	s.backtest, s.viewer, b.trader, n.exchange.toTrader = b, b.trader, nil, nil
	b.interleaves = false
	s.journal = &journal{instrument: n, notices: newQueue[notice]()}
	log.journal = s.journal
	s.openDay(0)
	return s
}

// Close frees the session.
func (s *Session) Close() { s.batch.free() }

// openDay goes to the first tradable event of a day, or of the next that has one before its last.
func (s *Session) openDay(number int32) {
	b, days := s.backtest, s.batch.job.Plan.Days
	b.openDay(&days[number])
	s.viewer.openDay(b.day)
	first := int(b.day.FirstTradable)
	if number > 0 { // what a script sends at the time of a contract's last event goes to that one
		first = searchAfter(b.local, b.first.tape.Exchange[b.day.Begin-1], first, int(b.day.End))
	}
	if first+1 < int(b.day.End) {
		s.stopAfter(first)
	} else {
		s.closeDay()
	}
}

func (s *Session) closeDay() {
	b := s.backtest
	s.reach(int(b.day.End))
	s.journal.deliver(never)
	s.journal.forgetArrived()
	if s.isOver = b.day.EndsData != 0; !s.isOver {
		s.openDay(b.day.Number + 1)
		return
	}
	s.at, s.journal.account = moment{&s.window, b.next - 1, b.local[b.next-1], true}, b.first.ledger.account
}

func (s *Session) reach(until int) {
	for b, w := s.backtest, &s.window; b.next < until; b.advance(w, min(until, w.end)) {
		if b.next == w.end {
			s.batch.load(w, b.day, b.next, min(int(b.day.End), b.next+s.batch.windowEvents))
		}
	}
}

func (s *Session) stopAfter(event int) {
	s.reach(event + 1)
	s.at = moment{&s.window, event, s.backtest.local[event], false}
	s.journal.deliver(s.at.now)
}

// NextEvent moves on by one. Like Elapse, it returns false at the end of the data.
func (s *Session) NextEvent() bool {
	if b := s.backtest; s.begin() && b.next+1 < int(b.day.End) {
		s.stopAfter(b.next)
	} else if !s.isOver {
		s.closeDay()
	}
	return !s.isOver
}

// Elapse moves the clock on, but from a day's end no further than to the next day's first tradable event.
func (s *Session) Elapse(nanoseconds int64) bool {
	b, now := s.backtest, s.at.now+nanoseconds
	if s.begin() && now < b.local[b.day.End-1] {
		s.reach(searchAfter(b.local, now, b.next, int(b.day.End)))
		s.at = b.pauseAt(&s.window, now)
		s.journal.deliver(now)
	} else if !s.isOver {
		s.closeDay()
	}
	return !s.isOver
}

func (s *Session) begin() (goesOn bool) {
	s.journal.fills = s.journal.fills[:0]
	return !s.isOver
}

// IsOver reports whether the data has ended.
func (s *Session) IsOver() bool { return s.isOver }

// Now returns the local time, and the last event received.
func (s *Session) Now() (time int64, event int) { return s.at.now, s.at.event }

// Send takes the next request of the script, which is sent now.
func (s *Session) Send(r engine.Request) {
	f := &s.backtest.first.inFlight
	f.script = append(f.script, r)
	f.awaitRequest()
	s.journal.sent(&r)
}

// Orders returns those that are not known to have ended, oldest first. They are good until the next call.
func (s *Session) Orders() []KnownOrder { return s.journal.working }

// Fills returns those that the last move brought news of. They are good until the next.
func (s *Session) Fills() []engine.Fill { return s.journal.fills }

// View writes the values of Program.Shown, with the past as of so many seconds ago.
func (s *Session) View(secondsAgo float64, shown []float64) {
	t := s.viewer
	if t.first.known != s.journal.account {
		t.first.known, t.stale = s.journal.account, true
	}
	t.set(program.VarAnswer, program.AnswerArgument, secondsAgo)
	t.arriveAt(s.at)
	t.lookUp()
	t.read()
	t.viewInto(shown)
}

// QueueAhead returns the lots before the oldest order at a price, or NaN unless all its requests have been answered.
func (s *Session) QueueAhead(price int32) float64 {
	at := slices.IndexFunc(s.journal.working, func(o KnownOrder) bool { return o.Price == price && o.Rests() })
	if at < 0 || s.journal.working[at].Unanswered > 0 {
		return math.NaN()
	}
	o := &s.journal.working[at]
	return s.backtest.first.exchange.aheadOf(int(o.Side), o.Order, price, s.at.event)
}
