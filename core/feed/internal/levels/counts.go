package levels

import "fxt/core/feed/internal/source"

// Counts are the rows of a source that did not become events as they were.
type Counts struct {
	// Merged rows share an event with another, and Crossed levels went without a delete.
	Merged, Crossed int64
	// TradesWithoutBook is the reader's to count.
	TradesWithoutBook int64

	tradesMoved, tradesTooLate         int64
	quotes, quotesMoved, quotesTooLate int64
}

// Report adds them to a source's Info, whose maps must exist.
func (c *Counts) Report(info *source.Info) {
	info.CrossedLevels = c.Crossed
	info.Dropped["merged_or_unchanged"], info.Dropped["trades_without_a_book"] = c.Merged, c.TradesWithoutBook
	info.Details["late_trades_moved"], info.Details["late_trades_without_side"] = c.tradesMoved, c.tradesTooLate
	if c.tradesMoved+c.tradesTooLate > 0 {
		info.Assumed["late_trades"] = "put before the book that shows them, which is then received no earlier than " +
			"they are; one that is over a second late, or is older than the first book, loses its side"
	}
	if c.quotes > 0 {
		info.Details["quotes"], info.Details["late_quotes_moved"] = c.quotes, c.quotesMoved
		info.Details["late_quotes_not_moved"] = c.quotesTooLate
		info.Assumed["quotes"] = "fused with the depth: the newer by exchange time sets the touch, " +
			"and levels that it has passed are dropped"
	}
}
