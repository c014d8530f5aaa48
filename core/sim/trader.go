package sim

import (
	"math"

	"fxt/internal/engine"
	"fxt/internal/tape"
	"fxt/internal/vm"
)

// trader runs a policy on what the link has delivered, and sends its orders.
type trader struct {
	tape      *tape.Tape
	tickValue int64
	columns   [][]float64
	params    []float64
	program   vm.Program
	quotes    bool
	row       *engine.Row
	link      *link
	stack     [vm.MaxStack]entry

	// The alphas of the event being decided start at alphaAt, and are alphaStep apart.
	alphas             []float32
	alphaAt, alphaStep int

	day      *engine.Segment
	dayStart int64 // twice the equity then
	known    account
	sizer    sizer
	orders   int64
	heard    int // reports so far
	// waiting is set while a market order's final report is due.
	waiting bool
	working [2]workingOrder
	stop    stop
}

func newTrader(job *engine.Job, row *engine.Row, params []float64, link *link) *trader {
	program := job.Programs[row.Program]
	return &trader{
		tape: &job.Tape().Tape, tickValue: job.Plan.TickValue, columns: job.Columns, params: params,
		program: program, quotes: program.Quotes(), row: row, link: link, sizer: newSizer(row, job.Horizons()),
	}
}

func (t *trader) openDay(day *engine.Segment, known account, twiceEquity int64) {
	t.day, t.known, t.dayStart = day, known, twiceEquity
}

// closeDay delivers every report, and forgets the orders that have expired.
func (t *trader) closeDay(now int64) {
	t.hearReports(math.MaxInt64)
	t.waiting, t.working = false, [2]workingOrder{}
	t.settleStop(now)
}

// hear takes delivery of the reports that are due by a local time.
func (t *trader) hear(now int64) {
	t.hearReports(now)
	t.settleStop(now)
}

func (t *trader) hearReports(now int64) {
	for !t.link.reports.empty() && t.link.reports.front().due <= now {
		r := t.link.reports.pop()
		t.known = r.account
		t.heard++
		t.sizer.learn(r.closed)
		if r.market {
			t.waiting = false
		} else {
			t.working[r.side].hear(&r)
		}
	}
}

func (t *trader) decide(event, alphaAt int) {
	t.alphaAt = alphaAt
	switch {
	case t.quotes:
		t.quote(event, t.evaluate(event))
	case t.row.Passive != 0:
		t.followTouch(event, t.evaluate(event)[0])
	case !t.waiting: // so one intent never becomes many orders
		wish := t.evaluate(event)[0]
		if lots := t.lotsToTarget(wish.value); lots != 0 {
			t.sendMarket(event, lots, wish.votes)
		}
	}
}

// lotsToTarget is the signed distance to the target: the value, clipped and
// rounded, if it is at least the band away from the position.
func (t *trader) lotsToTarget(value float64) int64 {
	if math.IsNaN(value) {
		value = 0
	}
	value = max(-t.row.MaxLots, min(t.row.MaxLots, value))
	if math.Abs(value-float64(t.known.position)) < t.row.RebalanceBand {
		return 0
	}
	return rounded(value) - t.known.position
}

// rounded is math.Round without its branches. Adding a whole half would round up what is just below one.
func rounded(x float64) int64 { return int64(x + math.Copysign(0.5-0x1p-54, x)) }

func (t *trader) sendMarket(event int, lots int64, v votes) {
	t.orders++
	t.waiting = true
	t.send(event, engine.Request{Order: t.orders, Lots: abs(lots), Side: uint8(sideOf(lots)), Market: 1}, v, 0)
}

func (t *trader) send(event int, r engine.Request, v votes, seen int64) {
	r.Sent, r.Arrival = t.tape.Local[event], engine.AfterLatency
	t.link.send(request{Request: r, credit: v.on(int(r.Side)), seen: seen})
}
