package feed

import (
	"math"
	"time"

	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/market"
)

// Options are the arguments of fxt.load. The zero value takes every default.
type Options struct {
	// Instrument picks a book by symbol or id, with "@publisher" if need be.
	Instrument string `json:"instrument,omitempty"`
	// TickSize is in price points. A book price off a given tick is an error.
	TickSize *float64 `json:"tick_size,omitempty"`
	// Multiplier is the currency that one unit of size gains per price point.
	Multiplier *float64 `json:"multiplier,omitempty"`
	// LotSize is the units of size in one lot, for a table with fractional sizes.
	LotSize *float64 `json:"lot_size,omitempty"`
	// Inverse overrules what is known of whether the contract is sized in the quote currency.
	Inverse *bool `json:"inverse,omitempty"`
	// Currency is that of the instrument's money, such as "USD".
	Currency string `json:"currency,omitempty"`
	// Trades, if false, accepts a source that says nothing of trades.
	Trades *bool `json:"trades,omitempty"`
	// Hours is like "17:00-16:00 America/Chicago".
	Hours string `json:"hours,omitempty"`
	// Timezone is the IANA zone of a table's times that have none.
	Timezone string `json:"timezone,omitempty"`
	// Rename maps a table's own column names to Databento's.
	Rename map[string]string `json:"rename,omitempty"`
	// MaxEvents stops reading once so many events are kept. 0 is no limit.
	MaxEvents int64 `json:"max_events,omitempty"`
	// CacheDir is a folder in which Load keeps decoded events for the next time.
	CacheDir string `json:"cache_dir,omitempty"`
}

// request is Options, checked. What was not given is zero or nil.
type request struct {
	instrument, currency string
	tick                 int64
	multiplier, lotSize  float64
	hours                *market.Hours
	zone                 *time.Location
	rename               map[string]string
	maxEvents            int64
	inverse              *bool
	withoutTrades        bool

	// tallied is set once the sources have been read for a root's rolls, which
	// are nil if instrument turned out to be a book's own name.
	tallied bool
	rolls   *rolls
	// inspect says to count every book, and to do without a multiplier.
	inspect bool
}

func (o Options) check() (request, error) {
	r := request{instrument: o.Instrument, rename: o.Rename, maxEvents: o.MaxEvents, inverse: o.Inverse}
	r.withoutTrades = o.Trades != nil && !*o.Trades
	if o.MaxEvents < 0 {
		return r, fault.Setting.Errorf("max_events is %d; it must be at least 1", o.MaxEvents)
	}
	var tickSize float64
	for _, option := range []struct {
		name       string
		given, out *float64
	}{
		{"tick_size", o.TickSize, &tickSize},
		{"multiplier", o.Multiplier, &r.multiplier},
		{"lot_size", o.LotSize, &r.lotSize},
	} {
		if option.given == nil {
			continue
		}
		if *option.out = *option.given; !(*option.out > 0) || math.IsInf(*option.out, 0) {
			return r, fault.Setting.Errorf("%s is %v; it must be a number above 0", option.name, *option.given)
		}
	}
	var err error
	if r.tick, err = tickUnits(tickSize); err != nil {
		return r, err
	}
	if r.currency, err = market.ParseCurrency(o.Currency); err != nil {
		return r, err
	}
	if o.Hours != "" {
		hours, err := market.ParseHours(o.Hours)
		if err != nil {
			return r, err
		}
		r.hours = &hours
	}
	if o.Timezone != "" {
		r.zone, err = column.Zone("timezone", o.Timezone)
	}
	return r, err
}

func (o Options) checkForTable() (request, error) {
	r, err := o.check()
	if err == nil && o.CacheDir != "" {
		err = fault.Setting.Errorf("cache_dir= is for files, and the source is a table")
	}
	return r, err
}

func tickUnits(tickSize float64) (int64, error) {
	tick, err := column.Price(tickSize)
	if err != nil || math.Abs(float64(tick)/market.PriceScale-tickSize) > 1e-9*tickSize || tick == market.NoPrice {
		return 0, fault.Setting.Errorf("tick_size is %v; it must be a multiple of 1e-9, and at most 9e9", tickSize)
	}
	return tick, nil
}
