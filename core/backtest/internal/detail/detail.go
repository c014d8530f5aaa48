// Package detail makes the tables of one backtest from its trace: fills, orders, trades, P&L and markouts.
package detail

import (
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/backtest/internal/livelog"
	"fxt/core/backtest/internal/ordertable"
	"fxt/core/backtest/internal/table"
	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/sim/engine"
	"fxt/core/stats"
)

// Row is a backtest that was replayed. Each method adds the columns of one table to an empty builder.
type Row struct {
	Parts []Part
	// Timeline is nil unless there are several parts.
	Timeline *engine.Timeline
	// IsAgent is set if the policy is one.
	IsAgent bool
}

// Part is what one instrument did.
type Part struct {
	// Name is empty for a dataset alone.
	Name string
	Data *market.Dataset
	Plan *engine.Plan
	// ClockShift is how far the times at which orders were sent are ahead of the recorder's clock.
	ClockShift int64
	// Orders is nil unless the backtest replayed a user's table.
	Orders *ordertable.Table
	// Live is nil unless those orders came with their live fills.
	Live  *livelog.Log
	Trace *engine.Trace
}

var (
	sideNames = [...]string{tape.Bid: "buy", tape.Ask: "sell"}
	tifNames  = [...]string{engine.GTC: "gtc", engine.IOC: "ioc", engine.FOK: "fok", engine.PostOnly: "post_only"}
)

func (p *Part) price(ticks float64) float64 { return p.Data.Instrument().Points(ticks) }

// limit is NaN for a market order or a stop.
func (p *Part) limit(r *engine.Request) float64 {
	if r.Market+r.Stop != 0 {
		return math.NaN()
	}
	return p.price(float64(r.Price))
}

// addOrderIDs gives a table's orders their user's ids, and the close none.
func (r Row) addOrderIDs(t *table.Builder, order func(i int) (*Part, int64)) {
	kind := arrow.PrimitiveTypes.Int64
	if r.Parts[0].Orders != nil {
		kind = r.Parts[0].Orders.IDType()
	}
	t.Cells("order_id", kind, func(b array.Builder, i int) {
		switch part, number := order(i); {
		case number == 0:
			b.AppendNull()
		case part.Orders != nil:
			part.Orders.AppendID(b, number)
		default:
			b.(*array.Int64Builder).Append(number)
		}
	})
}

func liquidityName(maker bool) string {
	if maker {
		return "maker"
	}
	return "taker"
}

// AddFills adds the executions, in order.
func (r Row) AddFills(t *table.Builder) {
	fills := merge(r, t, func(trace *engine.Trace) []engine.Fill { return trace.Fills },
		func(_ *Part, fill *engine.Fill) int64 { return fill.Time })
	t.Times("ts", func(i int) int64 { return fills[i].item.Time })
	r.addOrderIDs(t, func(i int) (*Part, int64) { return fills[i].Part, fills[i].item.Order })
	t.Texts("side", func(i int) string { return sideNames[fills[i].item.Side] })
	t.Ints("qty", func(i int) int64 { return fills[i].item.Lots })
	t.Floats("price", func(i int) float64 { return fills[i].price(float64(fills[i].item.Price)) })
	t.Floats("fee_usd", func(i int) float64 { return stats.Currency(fills[i].item.Fee) })
	t.Texts("liquidity", func(i int) string { return liquidityName(fills[i].item.Maker) })
	t.Ints("position", func(i int) int64 { return fills[i].item.Position })
	t.Ints("event", func(i int) int64 { return int64(fills[i].item.Event) })
	t.Floats("mid", func(i int) float64 {
		return fills[i].price(float64(fills[i].Data.Tape().Touches[fills[i].item.Event].TwiceMid())) / 2
	})
}

// AddOrders adds the life of each order.
func (r Row) AddOrders(t *table.Builder) {
	orders := merge(r, t, func(trace *engine.Trace) []engine.OrderRecord { return trace.Orders },
		func(p *Part, order *engine.OrderRecord) int64 { return order.Sent - p.ClockShift })
	r.addOrderIDs(t, func(i int) (*Part, int64) { return orders[i].Part, orders[i].item.Order })
	t.Times("ts_sent", func(i int) int64 { return orders[i].item.Sent - orders[i].ClockShift })
	t.Times("ts_arrived", func(i int) int64 {
		if !orders[i].item.Arrived {
			return table.Null
		}
		return orders[i].item.Arrival
	})
	t.Texts("side", func(i int) string { return sideNames[orders[i].item.Side] })
	t.Ints("qty", func(i int) int64 { return orders[i].item.Lots })
	t.Floats("price", func(i int) float64 { return orders[i].limit(&orders[i].item.Request) })
	t.Texts("tif", func(i int) string { return tifNames[orders[i].item.TIF] })
	t.Floats("queue_ahead", func(i int) float64 { return orders[i].item.QueueAhead })
	t.Ints("filled", func(i int) int64 { return orders[i].item.Filled })
	t.Texts("status", func(i int) string { return orders[i].item.Status })
	t.Texts("reason", func(i int) string { return orders[i].item.Reason })
	t.Floats("stop_price", func(i int) float64 {
		if orders[i].item.Stop == 0 {
			return math.NaN()
		}
		return orders[i].price(float64(orders[i].item.Price))
	})
	t.Times("ts_ended", func(i int) int64 {
		if !orders[i].item.Arrived {
			return table.Null
		}
		return orders[i].item.Ended
	})
}

// AddTrades adds the round trips.
func (r Row) AddTrades(t *table.Builder) {
	trips := merge(r, t, func(trace *engine.Trace) []engine.Trip { return trace.Trips },
		func(_ *Part, trip *engine.Trip) int64 { return trip.ExitTime })
	t.Times("entry_ts", func(i int) int64 { return trips[i].item.EntryTime })
	t.Times("exit_ts", func(i int) int64 { return trips[i].item.ExitTime })
	t.Texts("side", func(i int) string { return sideNames[trips[i].item.Side] })
	t.Ints("peak_qty", func(i int) int64 { return trips[i].item.PeakLots })
	t.Floats("entry_price", func(i int) float64 { return trips[i].price(trips[i].item.EntryPrice) })
	t.Floats("exit_price", func(i int) float64 { return trips[i].price(trips[i].item.ExitPrice) })
	t.Floats("fees_usd", func(i int) float64 { return stats.Currency(trips[i].item.Fees) })
	t.Floats("pnl_usd", func(i int) float64 { return stats.Currency(trips[i].item.Pnl) })
	t.Floats("funding_usd", func(i int) float64 { return stats.Currency(trips[i].item.Funding) })
}
