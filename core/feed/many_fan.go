package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"fxt/core/fault"
	"fxt/core/feed/internal/source"
	"fxt/core/market"
)

// fan is the sink that hands each record to the loaders that may want it. What
// they would all count alike it counts once, so a record costs the same however many there are.
type fan struct {
	job *manyJob
	*pass
	record source.Record
	census census

	byName map[string]*member
	routes map[*source.Book]*route
	// discovered is set if each book makes a member, and namesSeen then has the names of the books so far.
	discovered map[bookName]*member
	namesSeen  map[string]bool

	statuses map[bookID]*tradingStatus
	watchers map[bookID][]*member
	// touched are the members that have had a record of the current source.
	touched []*member
	stopped int
	// failed is the first member whose failure is the job's, and failedAt the records until then.
	failed   *member
	failedAt int64
}

// route is where a book's records go.
type route struct {
	name    bookName
	members []*member
	records int64
	// total counts those of all books of the name.
	total *int64
}

func newFan(j *manyJob, p *pass) *fan {
	f := &fan{
		job: j, pass: p, census: newCensus(), byName: map[string]*member{}, routes: map[*source.Book]*route{},
		statuses: map[bookID]*tradingStatus{}, watchers: map[bookID][]*member{},
	}
	if len(p.members) == 0 {
		f.discovered, f.namesSeen = map[bookName]*member{}, map[string]bool{}
	}
	for _, m := range p.members {
		f.enlist(m)
	}
	return f
}

func (f *fan) enlist(m *member) {
	m.loader, f.byName[m.request.instrument] = newLoader(f.job.ctx, m.request), m
	m.loader.definitions, m.loader.givenStatuses, m.loader.tickers = f.job.definitions, f.job.givenStatuses, f.job.tickers
	if f.job.spills > 0 {
		m.loader.folder, f.job.spills = f.job.scratch, f.job.spills-1
	}
}

func ownName(book *source.Book) bookName { return request{}.identify(book).name }

func (f *fan) reading() *reading {
	return &reading{
		ctx: f.job.ctx, request: f.job.request, sink: f, record: &f.record, wants: f.wants, cached: f.job.scratch != nil,
	}
}

// wants is safe on any goroutine, as byName changes only while members are being discovered.
func (f *fan) wants(book *source.Book) bool {
	return f.discovered != nil ||
		slices.ContainsFunc(namesOf(book, ownName(book).venue), func(name string) bool { return f.byName[name] != nil })
}

// count notes records of a book, and returns where they go.
func (f *fan) count(book *source.Book, records int64) *route {
	r := f.routes[book]
	if r == nil {
		r = f.addRoute(book)
	}
	r.records, *r.total, f.census.records = r.records+records, *r.total+records, f.census.records+records
	return r
}

func (f *fan) addRoute(book *source.Book) *route {
	r := &route{name: ownName(book)}
	r.total, f.routes[book] = entryOf(f.census.books, r.name), r
	if f.discovered != nil && f.discovered[r.name] == nil {
		m := f.job.add(r.name.label(true))
		// If an earlier book also went by this name, its records are past and the member needs another pass.
		if f.discovered[r.name] = m; !f.namesSeen[m.name] {
			f.enlist(m)
		}
	}
	for _, name := range namesOf(book, r.name.venue) {
		if f.namesSeen != nil {
			f.namesSeen[name] = true
		}
		if m := f.byName[name]; m != nil {
			r.members = append(r.members, m)
			f.watch(m, bookID{book.Publisher, book.ID})
		}
	}
	return r
}

// watch gives a member a book's statuses, both those so far and those to come.
func (f *fan) watch(m *member, id bookID) {
	if m.loader.statuses[id] == nil {
		m.loader.statuses[id] = &tradingStatus{coming: slices.Clone(entryOf(f.statuses, id).coming)}
		f.watchers[id] = append(f.watchers[id], m)
	}
}

func (f *fan) addStatuses(changes []source.Status) {
	for _, change := range changes {
		id := bookID{change.Publisher, change.ID}
		entryOf(f.statuses, id).expect(change)
		for _, m := range f.watchers[id] {
			m.loader.statuses[id].expect(change)
		}
	}
}

func (f *fan) beginSource() { f.touched = f.touched[:0] }

func (f *fan) passOver(book *source.Book, records int64) { f.count(book, records) }

func (f *fan) accept(from place) {
	for _, m := range f.count(f.record.Book, 1).members {
		if m.stoppedAt == nil && (f.failed == nil || f.failed == m) {
			f.give(m, from)
		}
	}
}

// fileOnly spares each instrument that is left out the search for its record, which reads the file again.
type fileOnly struct{ *fileAhead }

func (f fileOnly) Where() string { return f.Info().Name }

func (f *fan) give(m *member, from place) {
	l, turn := m.loader, len(f.census.sources)
	if l.sources != turn+1 {
		l.sources, l.eventsBefore, f.touched = turn+1, l.report.events, append(f.touched, m)
	}
	if ahead, isAhead := from.(*fileAhead); isAhead && f.job.takesAll {
		from = fileOnly{ahead}
	}
	if l.record = f.record; !l.chooser.foundRoot() {
		l.accept(from)
	}
	if l.chooser.foundRoot() {
		l.failure = cmp.Or(l.failure, m.tally(f.order[turn]))
	}
	switch {
	case l.report.stopped:
		info := from.Info()
		l.noteCaveats(info)
		m.stoppedAt = f.census.endedHere(f.order[turn], info)
		f.stopped++
	case f.failed != nil:
	case l.failure != nil && !f.job.forgives(l.failure), l.chooser.several && !f.job.takesAll:
		f.failed, f.failedAt = m, f.census.records
	}
}

// tally counts the loader's record towards a root's rolls.
func (m *member) tally(file int) error {
	if m.talliers == nil {
		m.talliers = map[int]*tallier{}
	}
	if m.talliers[file] == nil {
		m.talliers[file] = newTallier(m.request)
	}
	return m.talliers[file].add(&m.loader.record)
}

func (f *fan) done() bool {
	return f.discovered == nil && f.stopped == len(f.members) ||
		f.failed != nil && f.census.records-f.failedAt >= recordsAfterFailure
}

func (f *fan) endSource(info source.Info, err error) error {
	if !errors.Is(err, io.EOF) {
		if f.failed != nil {
			err = f.failure()
		}
		return cmp.Or(context.Cause(f.job.ctx), err)
	}
	f.census.endSource(f.order[len(f.census.sources)], info)
	for _, m := range f.touched {
		if m.stoppedAt == nil {
			m.loader.noteCaveats(info)
		}
	}
	return nil
}

// failure returns the error of the whole pass, if its records alone show one.
func (f *fan) failure() error {
	if m := f.failed; m != nil {
		if m.loader.chooser.several {
			return m.loader.chooser.failure(f.done())
		}
		return m.blame(m.loader.failure)
	}
	if len(f.routes) == 0 {
		return fault.Data.Errorf("the data holds no events, and so no instruments")
	}
	var unknown []string
	for _, m := range f.members {
		if c := &m.loader.chooser; c.chosen == nil && !c.foundRoot() {
			unknown = append(unknown, m.name)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	all := chooser{request: request{instrument: unknown[0]}, candidates: map[*source.Book]*candidate{}}
	for book, r := range f.routes {
		all.see(book, r.records)
	}
	err := all.failure(false)
	if len(unknown) > 1 {
		err = fmt.Errorf("%w. Nor does it hold %q", err, unknown[1:])
	}
	return err
}

// finish returns a member's dataset, with the report of a loader that had seen every record.
func (f *fan) finish(m *member) (*market.Dataset, error) {
	seen, l := cmp.Or(m.stoppedAt, &f.census), m.loader
	seen.complete(&l.report, m.order)
	data, err := l.finish()
	if err == nil {
		maps.Copy(data.Report(), seen.reportBooks(m.name, l.chooser.candidates))
	}
	return data, err
}
