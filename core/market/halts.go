package market

import "fxt/core/market/tape"

// Added returns the number of events that only mark a halt or its end.
func (b *Builder) Added() int64 { return b.added }

// SetHalted adds an event that shows the latest book again, as halted or as
// tradable. It adds none if that changes nothing, or if the book's session is over.
func (b *Builder) SetHalted(halted bool, tsEvent, tsRecv int64) error {
	if _, inSession := b.StillOpen(tsEvent); !inSession {
		return nil
	}
	b.exchange = max(b.exchange, tsEvent)
	return b.showAgain(halted, stamps{tsEvent, tsRecv}, b.exchange)
}

// haltForBreak marks the start of the break that has passed since the latest
// event. Without the mark, orders in the break would meet the book before it.
func (b *Builder) haltForBreak(next stamps) error {
	tsEvent, tsRecv := b.store.timestamps(b.Len() - 1)
	received := max(0, min(b.sessionEnd+tsRecv-tsEvent, next.recv)) // on the recorder's clock, slow or fast
	return b.showAgain(true, stamps{b.sessionEnd, received}, b.sessionEnd)
}

func (b *Builder) showAgain(halted bool, at stamps, exchange int64) error {
	if !isOrderly(&b.book) || b.wasHalted() == halted {
		return nil
	}
	b.added++
	return b.appendRow(tape.Record{Price: NoPrice, Action: 'N', Side: 'N'}, halted, at, exchange)
}

func (b *Builder) wasHalted() bool { return b.store.records.Items()[b.Len()-1].Tradable == 0 }
