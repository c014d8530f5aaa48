// Package source is what every input format gives to package feed: a stream of
// book records, each with the book that it belongs to.
package source

import (
	"fxt/core/feed/internal/venue"
	"fxt/core/internal/eventtable"
	"fxt/core/market"
)

// The flags of a record that loading acts on, with Databento's values.
const (
	FlagGap            = 4
	FlagUnreliableRecv = market.FlagUnreliableRecv
	FlagSnapshot       = 32
)

// Actions and Sides hold the letters that a record may have.
const (
	Actions = "ACMRTFN"
	Sides   = "ABN"
)

// Book names an order book. A source gives the same pointer for as long as
// nothing in it changes.
type Book struct {
	// Publisher and ID are Databento's, or 0 if unknown.
	Publisher uint16
	ID        uint32
	// Symbols are the names that it goes by, the usual one first. There may be none.
	Symbols []string
	// Contract is set if the source itself names the contracts of a chain.
	Contract string
	// Depth is how many levels a side its records have.
	Depth int
	// Exchange takes the publisher's place for a vendor that names its venues.
	Exchange string
	// Terms are set if the format has defaults of its own.
	Terms *venue.Terms
	// Inverse marks a contract that is sized in the quote currency and settled in the base.
	Inverse bool
	// ByOrder says that its records are single orders, without levels; package feed rebuilds the book.
	ByOrder bool
	// NamesOrders says that its records have levels, and also the order that each one adds, cancels or fills.
	NamesOrders bool
	// FineSizes says that a ByOrder book's orders may have fractional sizes, which are added up before they become lots.
	FineSizes bool
	// Fault says why its records cannot be used. It is the error of a load that chooses this book.
	Fault error
}

// Record is an event of a book. Either timestamp may be market.NoTime. Levels
// past the book's depth are not set.
type Record struct {
	market.Event
	Book *Book
	// SizeDecimals says that this record's sizes count units of 10^-SizeDecimals.
	// It is 0 when the lot size is known, as they are lots then.
	SizeDecimals int8
	// Rounded says that a size lost part of such a unit.
	Rounded bool
	// OrderID is set in the records of a book that is ByOrder or NamesOrders.
	OrderID uint64
	// FineSize takes the place of Size, in units of 1e-9, if the book has FineSizes.
	FineSize int64
}

// Time returns the time by which a source's records are in order.
func (r *Record) Time() int64 {
	if r.TsRecv != market.NoTime {
		return r.TsRecv
	}
	return r.TsEvent
}

// Info is what a source knows beside its records.
type Info struct {
	// Name is a file's path, or "the table".
	Name string
	// Details go into the report's entry for this source.
	Details map[string]any
	// Assumed goes into the report: what was taken to be so, by subject.
	Assumed map[string]string
	// OtherRecords counts the records skipped for not being of a book.
	OtherRecords int64
	// Dropped counts, by reason, other records that were read but not given.
	Dropped map[string]int64
	// CrossedLevels counts the levels that were removed because their delete was missed.
	CrossedLevels int64
	market.Caveats
	// ZoneIsGuessed says that times without a zone were read as UTC, for want of timezone=.
	ZoneIsGuessed bool
	// Description is set if the source states its instrument and hours.
	Description *eventtable.Description
}

// Source reads one file or table.
type Source interface {
	// Next overwrites r with the next record. It returns io.EOF after the last;
	// any other error says where it arose.
	Next(r *Record) error
	// Where names the place of the latest record, for an error message.
	Where() string
	// Info is complete once Next has returned io.EOF.
	Info() Info
}
