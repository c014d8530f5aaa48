package sim

import (
	"context"
	"math"

	"fxt/internal/engine"
	"fxt/internal/tape"
	"fxt/internal/turn"
)

// backtest is one row of a job on its way through the events.
type backtest struct {
	plan     *engine.Plan
	tape     *tape.Tape
	row      engine.Row
	link     link
	ledger   ledger
	exchange exchange
	// trader is nil when a script is replayed.
	trader *trader
	log    *recorder

	periods, kellyCaps    []float64
	dayStart, periodStart int64 // twice the equity at each
}

// newBacktest returns a row that writes its periods and samples to out, unless that is nil.
func newBacktest(job *engine.Job, index int, out *engine.Results, log *recorder) *backtest {
	params := make([]float64, job.Params)
	b := &backtest{plan: job.Plan, tape: &job.Tape().Tape, row: job.Row(index, params), log: log}
	if periods, samples := job.Plan.Periods, job.Plan.Samples; out == nil {
		b.periods, b.kellyCaps = make([]float64, periods), make([]float64, samples)
	} else {
		b.periods, b.kellyCaps = out.Periods[index*periods:][:periods], out.KellyCaps[index*samples:][:samples]
	}
	b.link = link{row: &b.row, script: job.Script}
	b.ledger = ledger{plan: job.Plan, row: &b.row, log: log}
	b.exchange = exchange{book: liquidity{tape: b.tape, event: -1}, row: &b.row, ledger: &b.ledger, log: log}
	if len(job.Programs) > 0 {
		b.trader = newTrader(job, &b.row, params, &b.link)
		b.exchange.link = &b.link
	}
	return b
}

func (b *backtest) run(ctx context.Context, job *engine.Job, reached func(event int64)) error {
	var alphas []float32
	for s := range b.plan.Segments {
		if err := turn.Yield(ctx); err != nil {
			return err
		}
		segment := &b.plan.Segments[s]
		if segment.Begin == segment.DayBegin {
			b.openDay(segment)
		}
		if b.trader != nil {
			alphas = job.Alphas.Window(alphas, b.tape, int(segment.Begin), int(segment.End))
			b.trader.alphas, b.trader.alphaStep = alphas, 1
		}
		for i := int(segment.Begin); i < int(segment.End); i++ {
			b.step(segment, i)
		}
		b.endSegment(segment)
		reached(segment.End)
	}
	return nil
}

// finish rejects what a script sends after the last event.
func (b *backtest) finish() engine.Outcome {
	for b.link.inFlight(math.MaxInt64) {
		b.exchange.receive(new(b.link.pop()), false)
	}
	return b.ledger.result()
}

func (b *backtest) openDay(day *engine.Segment) {
	b.ledger.openDay(b.tape.Exchange[day.DayBegin])
	b.exchange.book.openDay(int(day.DayBegin))
	if b.trader != nil {
		b.trader.openDay(day, b.ledger.account, b.dayStart)
	}
}

// step is the loop of the rules, for one event.
func (b *backtest) step(day *engine.Segment, i int) {
	b.meet(day, i)
	if b.trader != nil && b.decidesAt(day, i) {
		b.trader.decide(i, (i-int(day.Begin))*b.trader.sizer.horizons)
	}
	if b.log != nil && i+1 < int(day.DayEnd) {
		b.log.curve(i, &b.ledger, b.tape.Touches[i])
	}
}

// meet is all of an event's rules but the decision.
func (b *backtest) meet(day *engine.Segment, i int) {
	for b.link.arrivesBefore(b.tape.Exchange[i]) {
		b.exchange.receive(new(b.link.pop()), i > int(day.DayBegin))
	}
	if b.exchange.tradable = b.tape.Tradable(i); b.exchange.tradable {
		b.exchange.match(i)
	}
	b.ledger.mark(b.tape.Touches[i])
	if b.trader != nil {
		b.trader.hear(b.tape.Local[i])
	}
}

func (b *backtest) decidesAt(day *engine.Segment, i int) bool {
	return b.tape.Tradable(i) && b.onStride(day, i)
}

func (b *backtest) onStride(day *engine.Segment, i int) bool {
	return b.row.Stride == 1 || (i-int(day.DayBegin))%int(b.row.Stride) == 0
}

func (b *backtest) endSegment(segment *engine.Segment) {
	if segment.Sample != engine.NoSlot {
		b.kellyCaps[segment.Sample] = 0
		if b.trader != nil {
			b.kellyCaps[segment.Sample] = b.trader.sizer.meanScale()
		}
	}
	if segment.End == segment.DayEnd {
		b.closeDay(segment)
	}
	if segment.Period != engine.NoSlot {
		equity := b.ledger.twiceEquity(b.tape.Touches[segment.End-1])
		b.periods[segment.Period] = toCurrency(equity - b.periodStart)
		b.periodStart = equity
	}
}

// closeDay applies the requests that arrive exactly at the last event's time,
// expires the rest, closes the position if it must, and marks once more.
func (b *backtest) closeDay(day *engine.Segment) {
	last := int(day.DayEnd - 1)
	now, touch := b.tape.Exchange[last], b.tape.Touches[last]
	for b.link.inFlight(now) {
		if request := b.link.pop(); request.Arrival <= now {
			b.exchange.receive(&request, true)
		} else {
			b.exchange.expireInFlight(&request)
		}
	}
	b.link.lastArrival = 0 // what has expired holds nothing back
	b.exchange.expireResting()
	if b.row.FlattenAtClose != 0 || day.EndsContract != 0 {
		b.exchange.closePosition(now)
	}
	b.ledger.mark(touch)
	equity := b.ledger.twiceEquity(touch)
	b.ledger.closeDay(now, equity-b.dayStart)
	b.dayStart = equity
	if b.trader != nil {
		b.trader.closeDay(now)
	}
	if b.log != nil {
		b.log.curve(last, &b.ledger, touch)
	}
}
