package sim

import (
	"math"

	"fxt/core/market/tape"
	"fxt/core/sim/engine"
)

// recorder writes a backtest's trace. A nil recorder writes nothing, which is
// how a sweep runs.
type recorder struct {
	engine.Trace
	// latest maps an order to the index of its last record.
	latest map[int64]int
	// earlierOrders counts a policy's on the days before, so that the trace numbers them on.
	earlierOrders int64
	// explains is the order, if any, whose first decision from the time explainsFrom on is wanted as explanation.
	explains, explainsFrom int64
	explanation            *engine.Decision
	// journal is nil but in a session.
	journal *journal

	// point is the account at the last event marked.
	point engine.CurvePoint

	// The open trip, whose prices are sums of ticks × lots until it closes.
	trip     engine.Trip
	tripLots int64
	// An inverse contract's trip has the harmonic mean for its entry price, as the ledger does.
	inverse       bool
	harmonicEntry float64
}

// begin starts the record of an order, which is nil if the request never arrived.
func (r *recorder) begin(sent *request, o *order) {
	if r == nil {
		return
	}
	record := engine.OrderRecord{Request: sent.Request, Arrived: o != nil, Ended: sent.Arrival, QueueAhead: math.NaN()}
	if record.Order += r.earlierOrders; o != nil {
		record.TIF, record.Lots = o.tif, o.remaining
	}
	r.latest[sent.Order] = len(r.Orders)
	r.Orders = append(r.Orders, record)
}

func (r *recorder) order(id int64) *engine.OrderRecord { return &r.Orders[r.latest[id]] }

func (r *recorder) rested(o *order) {
	if r != nil && o.ahead != tape.Unknown {
		r.order(o.id).QueueAhead = o.ahead
	}
}

func (r *recorder) resized(id, remaining int64) {
	if r != nil {
		r.order(id).Lots = r.order(id).Filled + remaining
	}
}

func (r *recorder) end(id int64, status, reason string) {
	if r != nil {
		record := r.order(id)
		record.Status, record.Reason = status, reason
	}
}

// removed dates the end of an order that may have rested.
func (r *recorder) removed(id, now int64) {
	if r != nil {
		r.order(id).Ended = now
	}
}

func (r *recorder) refused(sent *request, reason string) {
	if r != nil && r.order(sent.Order).Reason == "" {
		r.order(sent.Order).Reason = reason
	}
}

func (r *recorder) fill(fill *engine.Fill, completes bool) {
	if r == nil {
		return
	}
	r.Fills = append(r.Fills, *fill)
	if fill.Order != 0 {
		r.Fills[len(r.Fills)-1].Order += r.earlierOrders
		r.order(fill.Order).Filled += fill.Lots
		if completes {
			r.removed(fill.Order, fill.Time)
			r.end(fill.Order, engine.Filled, "")
		}
	}
	r.tellFill(fill)
}

// trade enters lots of a fill, given the position before it in the fill's direction.
func (r *recorder) trade(fill *engine.Fill, lots, held int64) {
	if r == nil {
		return
	}
	if held == 0 {
		r.trip, r.tripLots = engine.Trip{EntryTime: fill.Time, Side: fill.Side}, 0
		r.harmonicEntry = float64(fill.Price)
	} else if held > 0 && r.inverse {
		r.harmonicEntry = harmonicMean(r.harmonicEntry, r.tripLots, float64(fill.Price), lots)
	}
	value := float64(lots * int64(fill.Price))
	if held >= 0 {
		r.trip.EntryPrice += value
		r.tripLots += lots
	} else {
		r.trip.ExitPrice += value
	}
}

func (r *recorder) funded(paid int64) {
	if r != nil {
		r.trip.Funding += paid
	}
}

func (r *recorder) closeTrip(now, peakLots, costs, pnl int64) {
	if r == nil {
		return
	}
	trip := r.trip
	trip.ExitTime, trip.PeakLots, trip.Fees, trip.Pnl = now, peakLots, costs-trip.Funding, pnl
	trip.EntryPrice /= float64(r.tripLots)
	trip.ExitPrice /= float64(r.tripLots)
	if r.inverse {
		trip.EntryPrice = r.harmonicEntry
	}
	r.Trips = append(r.Trips, trip)
}

// newPart returns the recorder of one of several instruments.
func (r *recorder) newPart() *recorder {
	if r == nil {
		return nil
	}
	part := &recorder{}
	r.Parts = append(r.Parts, &part.Trace)
	return part
}

// marked needs Outcome to be that of the days before.
func (r *recorder) marked(event int, l *ledger, twiceGain int64) {
	if r == nil {
		return
	}
	// Marking at the average cost, not subtracting from equity, keeps this the same between fills.
	open := float64(l.cash)
	if l.terms.FaceValue == 0 {
		open = float64((open + float64(float64(l.Position)*l.Entry)) * float64(l.terms.TickValue))
	}
	r.point = engine.CurvePoint{
		Event: event, Equity: toCurrency(r.Outcome.TwiceGain + twiceGain), Position: l.Position,
		Realised: (float64(r.Outcome.Pnl+l.outcome.Pnl-l.fees) + open) / engine.MoneyScale,
	}
}
