package market

import (
	"math"

	"fxt/core/market/tape"
)

// MaxDepth is the number of price levels kept on each side.
const MaxDepth = tape.MaxDepth

// PriceScale is the number of price units in one price point.
const PriceScale = 1_000_000_000

// NoPrice and NoTime stand for an absent price and an absent timestamp.
const (
	NoPrice = math.MaxInt64
	NoTime  = math.MinInt64
)

// Level is a price, in units of 1/PriceScale, and the lots shown at it. It is
// absent when Price is NoPrice or Size is 0.
type Level struct {
	Price int64
	Size  uint32
}

// Absent reports whether the level shows nothing.
func (l Level) Absent() bool { return l.Size == 0 || l.Price == NoPrice }

// Event is one market-data record, with the fields of Databento's MBP schemas.
type Event struct {
	// TsEvent and TsRecv are nanoseconds since 1970 UTC. TsRecv may be NoTime.
	TsEvent, TsRecv int64
	Price           int64
	Size            uint32
	// Action 'T' is a trade, whose Side is the aggressor's: 'B', 'A' or 'N'.
	Action, Side, Flags byte
	// Halted says that trading is suspended, so the book is not tradable.
	Halted bool
	// Bids and Asks are best first.
	Bids, Asks [MaxDepth]Level
}

// Instrument says what a dataset's prices and sizes are worth.
type Instrument struct {
	Symbol string
	// Tick is the tick size in units of 1/PriceScale.
	Tick int64
	// Multiplier is the currency that one unit of size gains per price point.
	Multiplier float64
	// LotSize is the units of size in one lot: 1 unless sizes are fractional.
	LotSize float64
	// Inverse marks a contract that is sized in the quote currency and settled in the base.
	Inverse bool
	// Currency is that of its amounts of money, such as "USD", or "" if it is not known.
	Currency string
}

// TickSize returns the tick in price points.
func (i Instrument) TickSize() float64 { return float64(i.Tick) / PriceScale }

// Points converts ticks to price points. Dividing last gives a whole number of
// ticks the float that its decimal would.
func (i Instrument) Points(ticks float64) float64 { return ticks * float64(i.Tick) / PriceScale }

// Day is one trading day of one contract.
type Day struct {
	// Date is the date on which the day closes, as days since 1970-01-01.
	Date   int32
	Symbol string
	// Start is the row of its first event.
	Start, Events int
	// Open and Close bound its hours, in nanoseconds. Close is excluded.
	Open, Close int64
}

// End returns the row after the day's last event.
func (d Day) End() int { return d.Start + d.Events }
