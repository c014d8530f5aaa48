package engine

import (
	"math/bits"

	"fxt/core/policy/program"
)

// Trace is everything that one backtest did. Prices are in ticks, amounts in
// money units, and sides are tape.Bid for buys and tape.Ask for sells.
type Trace struct {
	Outcome Outcome
	Fills   []Fill
	Orders  []OrderRecord
	Trips   []Trip
	Curve   []CurvePoint
	// Accounts is as in Results.
	Accounts []AccountChange
	// Fault is the strategy's first, or nil.
	Fault *Decision
	// A joint job's trace has only its Outcome and Fault, and then one of these for each instrument. Their events are the
	// instrument's own, and their orders are numbered together. Each point of their curves is as of the instrument's last
	// event, which is -1 before its first.
	Parts []*Trace
}

// Decision is one call of a strategy's method.
type Decision struct {
	// Event is the last that it had received, at the local Time.
	Event    int
	Time     int64
	Function program.Function
	Line     program.Line
	// Instrument is that of the order that is explained.
	Instrument int
	// Fault says what went wrong, if anything did.
	Fault string
	// Before and After have the values of Program.Shown.
	Before, After []float64
}

// Fill is one execution.
type Fill struct {
	Time int64
	// Order is 0 for the close.
	Order int64
	Side  int
	Lots  int64
	Price int32
	Maker bool
	Fee   int64
	// Position is signed, and counts this fill.
	Position int64
	// Event is the row of the last tradable book before the fill.
	Event int
}

// Digest folds the fill into Outcome.FillDigest.
func (f *Fill) Digest(digest uint64) uint64 {
	const prime = 0x100000001b3
	kind := uint64(f.Order)<<2 | uint64(f.Side)<<1
	if f.Maker {
		kind++
	}
	for _, word := range [...]uint64{uint64(f.Time), kind, uint64(f.Lots)<<32 | uint64(uint32(f.Price))} {
		digest = (bits.RotateLeft64(digest, 5) ^ word) * prime
	}
	return digest
}

// The ways in which an order ends.
const (
	Filled    = "filled"
	Cancelled = "cancelled"
	Rejected  = "rejected"
	Expired   = "expired"
)

// OrderRecord is one order's life. A modify that loses the queue place ends one
// record and starts another with the same Order.
type OrderRecord struct {
	// Request is the order as it arrived, or would have.
	Request
	// Arrived is false for an order that was still in flight at the close.
	Arrived bool
	// Ended is the exchange time at which it left the exchange. That is its Arrival unless it rested.
	Ended int64
	// QueueAhead is the lots ahead on arrival, or NaN if the order did not
	// rest or its price was out of view.
	QueueAhead float64
	Filled     int64
	// Reason may be empty.
	Status, Reason string
}

// Trip is a round trip from flat to flat.
type Trip struct {
	EntryTime, ExitTime int64
	Side                int
	PeakLots            int64
	// EntryPrice and ExitPrice are means by lots. An inverse contract's EntryPrice is harmonic.
	EntryPrice, ExitPrice float64
	Fees, Funding, Pnl    int64
}

// CurvePoint is the account after an event, and after the close at a day's last.
type CurvePoint struct {
	Event int
	// Realised and Equity are in currency. They differ by the open position's
	// gain from its average cost to the mid.
	Realised, Equity float64
	Position         int64
}
