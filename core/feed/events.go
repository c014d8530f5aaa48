package feed

import (
	"fxt/core/fault"
	"fxt/core/feed/internal/source"
	"fxt/core/market"
)

// append makes an event of l.record, or counts why not.
func (l *loader) append(book *candidate) error {
	r := &l.record
	restamped := restamp(r)
	stepsBack, err := book.timeline.advance(r)
	if err != nil {
		return err
	}
	if err := l.verify(book); err != nil {
		return err
	}
	isEvent := true
	if book.ByOrder {
		if isEvent, err = l.followOrder(book); err != nil {
			return err
		}
	}
	if book.contract != "" {
		if leads, err := l.leads(book); err != nil || !leads {
			return err
		}
	}
	l.report.addRecord(r, restamped, stepsBack)
	before := l.report.events
	if !isEvent {
		l.report.ordersWithoutEvent++
	} else if err := l.store(book, restamped); err != nil {
		return err
	}
	return l.listMovesOf(book, l.report.events > before)
}

// restamp gives a record an exchange time that can be used, and reports whether it had none.
func restamp(r *source.Record) bool {
	if r.TsRecv == market.NoTime || (r.Flags&source.FlagSnapshot == 0 && r.TsEvent != market.NoTime) {
		return false
	}
	r.TsEvent = r.TsRecv // a snapshot's own is that of the book's last change, perhaps days ago
	return true
}

func (l *loader) store(book *candidate, restamped bool) error {
	r := &l.record
	if err := l.followStatus(book); err != nil {
		return err
	}
	l.afterGap = r.Flags&source.FlagGap != 0 || book.ByOrder && book.orders.AfterGap
	r.Halted = r.Halted || l.afterGap
	if book != l.chain.book {
		if err := l.changeBook(book); err != nil {
			return err
		}
	}
	if r.Action == 'R' {
		r.Bids, r.Asks = [market.MaxDepth]market.Level{}, [market.MaxDepth]market.Level{}
	}
	if int(r.SizeDecimals) != l.lot.decimals {
		l.alignSizes()
	}
	if r.Flags&source.FlagSnapshot != 0 && r.Action != 'T' && l.builder.Repeats(&r.Event) {
		l.report.repeatedSnapshots++
		return nil
	}
	outside := l.builder.OutsideHours()
	if err := l.builder.Append(&r.Event); err != nil || l.builder.OutsideHours() > outside {
		return err
	}
	l.report.addEvent(r, restamped)
	l.report.stopped = l.report.events == l.request.maxEvents
	return nil
}

func (l *loader) changeBook(book *candidate) error {
	if depth := l.terms.layout.Depth; book.Depth != depth {
		return fault.Data.Errorf("the book has %d levels here and %d before; load one schema at a time", book.Depth, depth)
	}
	if before := l.chain.book; before != nil && before.ByOrder != book.ByOrder {
		return fault.Data.Errorf("the book comes both as orders and as levels; load one schema at a time")
	}
	err := l.chain.follow(book, l.record.Time())
	l.builder.SetContract(l.chain.contract)
	return err
}
