package backtest

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"fxt/core/backtest/input"
	"fxt/core/backtest/internal/ordertable"
	"fxt/core/fault"
	"fxt/core/internal/warned"
	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/policy/program"
	"fxt/core/policy/strategy"
	"fxt/core/sim"
	"fxt/core/sim/engine"
)

// Request is a row of a table of orders, without its time.
type Request = ordertable.Row

// Session is a simulation whose orders are sent as the market goes by. It is safe for concurrent use.
type Session struct {
	mu     sync.Mutex
	runner Runner
	// c is a call of Simulate that has yet to get its orders, and shown its job with what m shows.
	c      *call
	shown  engine.Job
	engine *sim.Session
	orders *ordertable.Writer
	script engine.ScriptWriter
	// workingAt is the place of working among the names. queue_ahead follows it.
	workingAt int
}

// OpenSession stops at the first tradable event. Alphas and columns are only shown. The caller closes the session.
func (r Runner) OpenSession(ctx context.Context, data *market.Dataset, o Options) (_ *Session, err error) {
	if o.Policy != nil || o.Steps != nil || len(o.Policies)+len(o.Params) > 0 {
		return nil, fault.Setting.Errorf("a session takes no policy or params")
	}
	log := &warned.Log{}
	ctx = log.Listen(ctx)
	c, err := newCall(ctx, []Instrument{{Data: data}}, o, nil)
	if err != nil {
		return nil, err
	}
	s := &Session{runner: r, c: c, shown: c.job, orders: ordertable.NewWriter(marketOf(data))}
	c.warned = log
	s.shown.Alphas.Retain()
	if err = cmp.Or(c.checkOneRow("a session"), c.checkNoPolicy(ctx)); err == nil {
		err = cmp.Or(c.checks().Session(ctx), s.show(ctx, o))
	}
	if err != nil {
		s.release()
		return nil, err
	}
	s.engine, s.workingAt = sim.NewSession(ctx, &s.shown), slices.Index(s.Names(), "working")
	return s, nil
}

// show gives the session's own job its inputs, and a program that shows them with the rest of m.
func (s *Session) show(ctx context.Context, o Options) error {
	job, base := &s.shown, s.c.space.Base()
	alphas, timed, err := s.runner.openAlphas(ctx, job.Data, o.Alphas, whereOf(base))
	if err != nil {
		return err
	}
	job.Alphas.Release()
	job.Alphas = alphas
	names := columnNames(o.Columns)
	timedColumns := make([]*input.TimedRows, len(names))
	job.Columns = make([][]float64, len(names))
	for k, name := range names {
		if _, isAlone := o.Columns[name]; !isAlone {
			return fault.Setting.Errorf("columns[%.60q] holds several columns, but a session has no grid to choose one", name)
		} else if job.Columns[k], timedColumns[k], err = input.Column(ctx, job.Data, name, name, o.Columns); err != nil {
			return err
		}
	}
	view, err := strategy.View(strategy.Scope{Horizons: alphas.Horizons, Columns: names})
	if err != nil {
		return err
	}
	job.Policies = []program.Policy{view.Policy}
	return cmp.Or(alphas.Fetch(ctx), input.SetUpdates(ctx, job, timed, timedColumns))
}

func (s *Session) release() {
	s.c.release()
	s.shown.Alphas.Release()
}

// Close frees the session. Nothing may use it afterwards, but its results stay open.
func (s *Session) Close() {
	s.engine.Close()
	s.release()
}

// Names are those of the numbers that View writes.
func (s *Session) Names() []string { return s.shown.Policies[0].Shown }

// HoursUnknown reports whether seconds_since_open and seconds_to_close are guesses.
func (s *Session) HoursUnknown() bool { return s.shown.Data.CloseUnknown() }

// Clock is where a session has got to.
type Clock struct {
	// Time is on the clock of ts_recv, and Event is the last that was received.
	Time, Event int64
	IsOver      bool
}

// Elapse moves the clock on by so many nanoseconds, or with NextEvent to that.
func (s *Session) Elapse(nanoseconds int64) (Clock, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case nanoseconds == NextEvent:
		s.engine.NextEvent()
	case nanoseconds < 0 || nanoseconds > engine.MaxDuration:
		return Clock{}, fault.Setting.Errorf("a session elapses from 0 nanoseconds to a year, not %d", nanoseconds)
	default:
		s.engine.Elapse(nanoseconds)
	}
	return s.clock(), nil
}

// NextEvent is an argument of Elapse.
const NextEvent = math.MinInt64

func (s *Session) clock() Clock {
	now, event := s.engine.Now()
	return Clock{now - s.shown.Data.ClockShift(), int64(event), s.engine.IsOver()}
}

// View writes all that m shows. What it shows of the past, of working and of queue_ahead is for an argument, which is
// seconds for the first and a price for the others.
func (s *Session) View(argument float64, shown []float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.engine.View(argument, shown)
	const onTick = 1e-6
	at, ticks := s.workingAt, argument/s.shown.Data.Instrument().TickSize()
	shown[at], shown[at+1] = 0, math.NaN()
	if price := math.Round(ticks); math.Abs(ticks-price) <= onTick && math.Abs(price) <= math.MaxInt32 {
		for _, o := range s.engine.Orders() {
			if o.Rests() && o.Price == int32(price) {
				shown[at] += float64(tape.Direction(int(o.Side)) * o.Lots)
			}
		}
		shown[at+1] = s.engine.QueueAhead(int32(price))
	}
}

// Send sends a request now, and returns the id of its order.
func (s *Session) Send(r Request) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.engine.IsOver() {
		return 0, fault.Setting.Errorf("the data has ended, so the session takes no more requests")
	}
	request, err := s.orders.Append(s.clock().Time, r, s.checkRequest)
	if err != nil {
		return 0, err
	}
	s.script.Complete(&s.shown, request)
	s.engine.Send(*request)
	return request.Order, nil
}

func (s *Session) checkRequest(r engine.Request) error {
	if !s.shown.Data.TradesUnknown() {
		return nil
	}
	alone := *s.c
	alone.job.Script = []engine.Request{r}
	return alone.checks().Trades()
}

// Order is one that is not known to have ended. A price that it lacks is NaN, and Lots are signed.
type Order struct {
	ID, Lots, Filled, Unanswered int64
	Price, StopPrice             float64
}

// Orders lists them, oldest first, as they were last reported or else as they were sent.
func (s *Session) Orders() (orders []Order) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.engine.Orders() {
		own := Order{o.Order, tape.Direction(int(o.Side)) * o.Lots, o.Filled, int64(o.Unanswered), math.NaN(), math.NaN()}
		if price := s.shown.Data.Instrument().Points(float64(o.Price)); o.Stop != 0 {
			own.StopPrice = price
		} else if o.Market == 0 {
			own.Price = price
		}
		orders = append(orders, own)
	}
	return orders
}

// Fill is one that has been reported. Order is 0 for the close, Lots are signed, and Maker is 0 or 1.
type Fill struct {
	Order, Lots, Maker int64
	Price              float64
}

// Fills lists those that the last Elapse brought news of.
func (s *Session) Fills() (fills []Fill) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.engine.Fills() {
		fill := Fill{f.Order, tape.Direction(f.Side) * f.Lots, 0, s.shown.Data.Instrument().Points(float64(f.Price))}
		if f.Maker {
			fill.Maker = 1
		}
		fills = append(fills, fill)
	}
	return fills
}

// Result is Simulate of the requests so far, over all the data.
func (s *Session) Result(ctx context.Context) (*Result, error) {
	s.mu.Lock()
	c := *s.c
	c.orders = new(s.orders.Table)
	s.mu.Unlock()
	c.job.Row, c.job.Script = c.row, c.orders.Requests
	c.retain()
	ctx = c.warned.Listen(ctx)
	return s.runner.finish(ctx, &c, func() error { return c.checks().Session(ctx) })
}
