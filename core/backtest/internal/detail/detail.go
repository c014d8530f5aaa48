// Package detail makes the tables of one backtest from its trace: fills, orders, trades, P&L and markouts.
package detail

import (
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/backtest/internal/ordertable"
	"fxt/core/backtest/internal/table"
	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/sim/engine"
	"fxt/core/stats"
)

// Row is a backtest that was replayed. Each method adds the columns of one table to an empty builder.
type Row struct {
	Data *market.Dataset
	Plan *engine.Plan
	// Orders is nil unless the backtest replayed a user's table.
	Orders *ordertable.Table
	Trace  *engine.Trace
}

var (
	sideNames = [...]string{tape.Bid: "buy", tape.Ask: "sell"}
	tifNames  = [...]string{engine.GTC: "gtc", engine.IOC: "ioc", engine.FOK: "fok", engine.PostOnly: "post_only"}
)

func (r Row) price(ticks float64) float64 { return r.Data.Instrument().Points(ticks) }

// addOrderIDs gives a table's orders their user's ids, and the close none.
func (r Row) addOrderIDs(t *table.Builder, order func(i int) int64) {
	kind := arrow.PrimitiveTypes.Int64
	appendID := func(b array.Builder, order int64) { b.(*array.Int64Builder).Append(order) }
	if r.Orders != nil {
		kind, appendID = r.Orders.IDType(), r.Orders.AppendID
	}
	t.Cells("order_id", kind, func(b array.Builder, i int) {
		if order(i) == 0 {
			b.AppendNull()
		} else {
			appendID(b, order(i))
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
	fills, touches := r.Trace.Fills, r.Data.Tape().Touches
	t.Rows = len(fills)
	t.Times("ts", func(i int) int64 { return fills[i].Time })
	r.addOrderIDs(t, func(i int) int64 { return fills[i].Order })
	t.Texts("side", func(i int) string { return sideNames[fills[i].Side] })
	t.Ints("qty", func(i int) int64 { return fills[i].Lots })
	t.Floats("price", func(i int) float64 { return r.price(float64(fills[i].Price)) })
	t.Floats("fee_usd", func(i int) float64 { return stats.Currency(fills[i].Fee) })
	t.Texts("liquidity", func(i int) string { return liquidityName(fills[i].Maker) })
	t.Ints("position", func(i int) int64 { return fills[i].Position })
	t.Ints("event", func(i int) int64 { return int64(fills[i].Event) })
	t.Floats("mid", func(i int) float64 { return r.price(float64(touches[fills[i].Event].TwiceMid())) / 2 })
}

// AddOrders adds the life of each order.
func (r Row) AddOrders(t *table.Builder) {
	orders := r.Trace.Orders
	t.Rows = len(orders)
	r.addOrderIDs(t, func(i int) int64 { return orders[i].Order })
	t.Times("ts_sent", func(i int) int64 { return orders[i].Sent - r.Data.ClockShift() })
	t.Times("ts_arrived", func(i int) int64 {
		if !orders[i].Arrived {
			return table.Null
		}
		return orders[i].Arrival
	})
	t.Texts("side", func(i int) string { return sideNames[orders[i].Side] })
	t.Ints("qty", func(i int) int64 { return orders[i].Lots })
	t.Floats("price", func(i int) float64 {
		if orders[i].Market+orders[i].Stop != 0 {
			return math.NaN()
		}
		return r.price(float64(orders[i].Price))
	})
	t.Texts("tif", func(i int) string { return tifNames[orders[i].TIF] })
	t.Floats("queue_ahead", func(i int) float64 { return orders[i].QueueAhead })
	t.Ints("filled", func(i int) int64 { return orders[i].Filled })
	t.Texts("status", func(i int) string { return orders[i].Status })
	t.Texts("reason", func(i int) string { return orders[i].Reason })
	t.Floats("stop_price", func(i int) float64 {
		if orders[i].Stop == 0 {
			return math.NaN()
		}
		return r.price(float64(orders[i].Price))
	})
}

// AddTrades adds the round trips.
func (r Row) AddTrades(t *table.Builder) {
	trips := r.Trace.Trips
	t.Rows = len(trips)
	t.Times("entry_ts", func(i int) int64 { return trips[i].EntryTime })
	t.Times("exit_ts", func(i int) int64 { return trips[i].ExitTime })
	t.Texts("side", func(i int) string { return sideNames[trips[i].Side] })
	t.Ints("peak_qty", func(i int) int64 { return trips[i].PeakLots })
	t.Floats("entry_price", func(i int) float64 { return r.price(trips[i].EntryPrice) })
	t.Floats("exit_price", func(i int) float64 { return r.price(trips[i].ExitPrice) })
	t.Floats("fees_usd", func(i int) float64 { return stats.Currency(trips[i].Fees) })
	t.Floats("pnl_usd", func(i int) float64 { return stats.Currency(trips[i].Pnl) })
}

// AddCurve adds the account at each point of the trace's curve.
func (r Row) AddCurve(t *table.Builder) {
	curve, exchange := r.Trace.Curve, r.Data.Tape().Exchange
	t.Rows = len(curve)
	t.Times("ts", func(i int) int64 { return exchange[curve[i].Event] })
	t.Floats("realised_usd", func(i int) float64 { return curve[i].Realised })
	t.Floats("equity_usd", func(i int) float64 { return curve[i].Equity })
	t.Ints("position", func(i int) int64 { return curve[i].Position })
}
