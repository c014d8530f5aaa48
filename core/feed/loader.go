package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"fxt/core/fault"
	"fxt/core/feed/internal/orders"
	"fxt/core/feed/internal/source"
	"fxt/core/internal/slab"
	"fxt/core/market"
)

const (
	recordsPerCheck = 1 << 13
	// recordsAfterFailure is how far reading goes on once it cannot succeed, to
	// count the books. Several books explain most failures best.
	recordsAfterFailure = 2_000_000
)

// errRoot says that instrument= is a futures root, whose rolls must be planned first.
var errRoot = errors.New("the instrument is a futures root")

// place is where the record at hand comes from.
type place interface {
	Where() string
	Info() source.Info
}

// loader turns the records of sources, one after another, into a dataset.
type loader struct {
	ctx     context.Context
	request request
	// definitions are files that may hold the book's terms.
	definitions definitionFiles
	// givenStatuses are the status files among the sources.
	givenStatuses []string
	tickers       tickers
	// folder is where the events go, or nil for memory.
	folder *slab.Folder

	chooser chooser
	chain   chain
	terms   terms
	builder *market.Builder
	report  report

	record source.Record
	// timelines has one for each contract of a root, or else just one.
	timelines map[string]*timeline
	// leaders is the timeline of the records that a root's rolls keep.
	leaders timeline
	// leadersClose is the end of the latest day among those.
	leadersClose int64
	rebuilt      map[bookID]*orders.Book
	statuses     map[bookID]*tradingStatus
	view         orderView
	// lacksOrders says that some event came from a source that names none.
	lacksOrders bool
	// afterGap says that the latest event's book may be wrong.
	afterGap bool
	lot      inferredLot
	// sources counts those begun, and sourceStart the records before the last.
	sources     int
	sourceStart int64
	// eventsBefore counts the events before the last source.
	eventsBefore int64
	caveats      market.Caveats
	// funding is that of the sources' metadata.
	funding []market.Funding

	failure       error
	recordsFailed int64
}

type bookID struct {
	publisher uint16
	id        uint32
}

func newLoader(ctx context.Context, r request) *loader {
	return &loader{
		ctx: ctx, request: r, report: newReport(),
		chooser:   chooser{request: r, candidates: map[*source.Book]*candidate{}},
		timelines: map[string]*timeline{}, rebuilt: map[bookID]*orders.Book{},
		statuses: map[bookID]*tradingStatus{},
	}
}

func (l *loader) discard() {
	if l.builder != nil {
		l.builder.Discard()
	}
}

func (l *loader) done() bool {
	return l.report.stopped || l.chooser.foundRoot() || (l.recordsFailed >= recordsAfterFailure && !l.request.inspect)
}

// reading returns what feeds the loader.
func (l *loader) reading() *reading {
	return &reading{
		ctx: l.ctx, request: l.request, sink: l, record: &l.record, cached: l.folder != nil,
		wants: func(book *source.Book) bool { return l.request.identify(book).wanted },
	}
}

func (l *loader) beginSource() {
	l.sources, l.sourceStart, l.eventsBefore = l.sources+1, l.report.records, l.report.events
}

// endSource takes the error that ended a source, which is io.EOF if all went well.
func (l *loader) endSource(info source.Info, err error) error {
	if !errors.Is(err, io.EOF) {
		return cmp.Or(context.Cause(l.ctx), l.failure, err)
	}
	l.report.addSource(info, l.report.records-l.sourceStart)
	l.noteCaveats(info)
	return nil
}

// noteCaveats takes those of the last source, and its funding, if it gave any events.
func (l *loader) noteCaveats(info source.Info) {
	if l.report.events > l.eventsBefore {
		l.caveats.NaiveZone = cmp.Or(l.caveats.NaiveZone, info.NaiveZone)
		l.caveats.TradesUnknown = l.caveats.TradesUnknown || info.TradesUnknown
		l.caveats.NeverShuts = l.caveats.NeverShuts || info.NeverShuts
		if described := info.Description; described != nil && described.Symbol == l.terms.layout.Instrument.Symbol {
			for _, settlement := range described.Funding {
				l.funding = append(l.funding, market.Funding(settlement))
			}
		}
	}
}

// accept takes in l.record.
func (l *loader) accept(from place) {
	book := l.chooser.see(l.record.Book, 1)
	l.report.records++
	switch {
	case l.failure != nil || l.chooser.several:
		l.recordsFailed++
	case book.wanted:
		l.failure = l.take(from, book)
	default:
		l.report.otherInstruments++
	}
}

// passOver counts records of a book that is not wanted.
func (l *loader) passOver(book *source.Book, records int64) {
	l.chooser.see(book, records)
	l.report.records += records
	l.report.otherInstruments += records
	if l.failure != nil || l.chooser.several {
		l.recordsFailed += records
	}
}

// take makes an event of a record of the chosen book, or counts why not.
func (l *loader) take(from place, book *candidate) error {
	if book.Fault != nil {
		return book.Fault
	}
	if l.builder == nil {
		if err := l.start(book, from.Info()); err != nil {
			return err
		}
	}
	if book.timeline == nil {
		book.timeline, book.status = entryOf(l.timelines, book.contract), entryOf(l.statuses, bookID{book.Publisher, book.ID})
	}
	if book.timeline.source != l.sources {
		info := from.Info()
		if err := cmp.Or(l.checkZone(info), book.timeline.enter(l.sources, info.Name, l.record.Time())); err != nil {
			return err
		}
	}
	if err := l.append(book); err != nil {
		return fmt.Errorf("%s: %w", from.Where(), err)
	}
	return nil
}

// checkZone refuses times without a zone where they are as likely to be the market's own as UTC.
func (l *loader) checkZone(info source.Info) error {
	zone, now := l.terms.layout.Hours.Zone(), time.Unix(0, l.record.Time())
	_, offset := now.In(zone).Zone()
	_, offsetInHalfAYear := now.AddDate(0, 6, 0).In(zone).Zone()
	if !info.ZoneIsGuessed || offset == 0 && offsetInHalfAYear == 0 {
		return nil
	}
	return fault.Data.Errorf(`%s has times without a zone; pass timezone=%q if they are the market's, or timezone="UTC"`,
		info.Name, zone)
}

// entryOf returns a map's value for a key, which it adds if need be.
func entryOf[K comparable, V any](values map[K]*V, key K) *V {
	if values[key] == nil {
		values[key] = new(V)
	}
	return values[key]
}

func (l *loader) start(book *candidate, info source.Info) (err error) {
	if len(l.givenStatuses) > 0 && (book.ID == 0 || book.Publisher == 0) {
		return fault.Data.Errorf("%s has no publisher_id and instrument_id by which to find its halts in %s; "+
			"add those columns, or leave that file out", info.Name, l.givenStatuses[0])
	}
	if l.terms, err = l.settleTerms(book, info.Description); err != nil {
		return err
	}
	if l.builder, err = market.NewBuilder(l.terms.layout); err != nil || l.folder == nil {
		return err
	}
	return l.builder.KeepIn(l.folder)
}
