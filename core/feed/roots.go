package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"fxt/core/feed/internal/source"
	"fxt/core/market"
)

// rolls says which contract of a futures root leads on each trading day.
type rolls struct {
	// leaders has days by the time at which they close.
	leaders map[int64]string
}

// activity is one contract's trading day, in one source or all.
type activity struct {
	// records leaves out snapshots, which go on after trading has moved elsewhere.
	volume, records int64
	// first is the time of its first record.
	first int64
	// opening holds its first trades.
	opening []openingTrade
}

// openingTrades is how many of a root's first trades choose a contract when no earlier day can.
const openingTrades = 200

type openingTrade struct {
	time, lots int64
	contract   string
}

type contractDay struct {
	close    int64
	contract string
}

// tally is what a source holds of a root's contracts.
type tally struct {
	days map[contractDay]*activity
	// named says that a book has the root as its own name, as the stock CL has.
	named bool
}

// dayFinder finds the trading days of one contract's records, as a builder would.
type dayFinder struct {
	hours    market.Hours
	exchange int64
	day      market.Day
}

// find returns the record's day or, if it is outside the hours, the next.
func (f *dayFinder) find(r *source.Record) (closes int64, inside bool) {
	f.exchange = max(f.exchange, min(r.TsEvent, market.LastTime))
	if f.exchange >= f.day.Close {
		f.day = f.hours.DayAt(f.exchange)
	}
	return f.day.Close, f.exchange >= f.day.Open
}

// tallier makes the tally of one source, for a request whose root is not yet planned.
type tallier struct {
	tally
	request  request
	counters map[*source.Book]*contractCounter
}

type contractCounter struct {
	identity
	dayFinder
	today    contractDay
	activity *activity
}

func newTallier(r request) *tallier {
	return &tallier{tally{days: map[contractDay]*activity{}}, r, map[*source.Book]*contractCounter{}}
}

// add counts a record, which it may restamp.
func (t *tallier) add(record *source.Record) error {
	c := t.counters[record.Book]
	if c == nil {
		c = &contractCounter{identity: t.request.identify(record.Book)}
		t.counters[record.Book], t.named = c, t.named || c.wanted
		if c.ofRoot {
			hours, err := market.ParseHours(defaultTerms(record.Book, c.name.symbol).Hours)
			if err != nil {
				return err
			}
			c.hours = *cmp.Or(t.request.hours, &hours)
		}
	}
	if !c.ofRoot {
		return nil
	}
	restamp(record)
	closes, inside := c.find(record)
	if !inside {
		return nil
	}
	if c.today.close != closes {
		c.today = contractDay{closes, c.name.symbol}
		c.activity = entryOf(t.days, c.today)
		c.activity.first = cmp.Or(c.activity.first, record.Time())
	}
	c.activity.add(record, c.name.symbol)
	return nil
}

// tallySource reads a source to its end.
func tallySource(ctx context.Context, s source.Source, r request, advance func(records int64)) (tally, error) {
	t := newTallier(r)
	var record source.Record
	for read := int64(0); ; read++ {
		if read%recordsPerCheck == 0 {
			if advance(read); ctx.Err() != nil {
				return t.tally, context.Cause(ctx)
			}
		}
		if err := s.Next(&record); errors.Is(err, io.EOF) {
			return t.tally, nil
		} else if err != nil {
			return t.tally, err
		}
		if err := t.add(&record); err != nil {
			return t.tally, err
		}
	}
}

func (a *activity) add(r *source.Record, contract string) {
	if r.Flags&source.FlagSnapshot == 0 {
		a.records++
	}
	if r.Action == 'T' {
		if a.volume += int64(r.Size); len(a.opening) < openingTrades {
			a.opening = append(a.opening, openingTrade{r.Time(), int64(r.Size), contract})
		}
	}
}

// planRolls gives each day to the contract that traded most on the last day
// with trades before it, out of those still quoted. It returns nil if the
// root is a book's own name.
func planRolls(tallies []tally) *rolls {
	days := map[int64]map[string]*activity{}
	for _, t := range tallies {
		if t.named {
			return nil
		}
		for key, part := range t.days {
			if days[key.close] == nil {
				days[key.close] = map[string]*activity{}
			}
			whole := entryOf(days[key.close], key.contract)
			whole.volume, whole.records = whole.volume+part.volume, whole.records+part.records
			whole.opening = append(whole.opening, part.opening...)
		}
	}
	plan := &rolls{leaders: map[int64]string{}}
	var before map[string]*activity
	var leader string
	for _, closes := range slices.Sorted(maps.Keys(days)) {
		today := days[closes]
		leader = pickLeader(today, before, leader)
		plan.leaders[closes] = leader
		if slices.ContainsFunc(slices.Collect(maps.Values(today)), func(a *activity) bool { return a.volume > 0 }) {
			before = today
		}
	}
	return plan
}

// openingVolumes returns each contract's lots in a day's first trades. Those of the whole day would be hindsight.
func openingVolumes(today map[string]*activity) map[string]*activity {
	var trades []openingTrade
	for _, contract := range slices.Sorted(maps.Keys(today)) {
		trades = append(trades, today[contract].opening...)
	}
	slices.SortStableFunc(trades, func(a, b openingTrade) int { return cmp.Compare(a.time, b.time) })
	volumes := map[string]*activity{}
	for _, trade := range trades[:min(len(trades), openingTrades)] {
		entryOf(volumes, trade.contract).volume += trade.lots
	}
	return volumes
}

func pickLeader(today, before map[string]*activity, incumbent string) string {
	if before == nil {
		before, incumbent = openingVolumes(today), ""
	}
	rank := func(contract string) []int64 {
		now, stays := today[contract], int64(0)
		if contract == incumbent {
			stays = 1
		}
		return []int64{min(now.records, 1), cmp.Or(before[contract], &activity{}).volume, stays, now.records}
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(today)), func(a, b string) int {
		return slices.Compare(rank(a), rank(b))
	})
}

// firstKept returns the time of a source's first record that the rolls keep, or 0.
func (r *rolls) firstKept(t tally) (first int64) {
	for key, a := range t.days {
		if r.leaders[key.close] == key.contract && (first == 0 || a.first < first) {
			first = a.first
		}
	}
	return first
}

// leads reports whether l.record, of one of a root's contracts, is of its day's
// leader. If not, it counts why.
func (l *loader) leads(book *candidate) (bool, error) {
	book.days.hours = l.terms.layout.Hours
	closes, inside := book.days.find(&l.record)
	if closes != book.judged {
		book.judged, book.leading = closes, l.request.rolls.leaders[closes] == book.contract
	}
	if !inside {
		l.report.outsideHours++
		return false, nil
	}
	if book.leading {
		if _, err := l.leaders.advance(&l.record); err != nil {
			return false, fmt.Errorf("%w. If the root rolls back to a contract that has a file of its own, "+
				"cut the files by day", err)
		}
		// Where days meet, a late record of the old contract must not roll back to it.
		l.leadersClose = max(l.leadersClose, closes)
		if closes == l.leadersClose || l.request.rolls.leaders[l.leadersClose] == book.contract {
			return true, nil
		}
	}
	l.report.otherInstruments++
	return false, nil
}
