package feed

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"fxt/core/fault"
	"fxt/core/feed/internal/orders"
	"fxt/core/feed/internal/source"
	"fxt/core/feed/internal/venue"
	"fxt/core/internal/spelling"
)

// An error names so many of the busiest books, and the report so many.
const booksListed, booksReported = 12, 1000

// bookName identifies a book across dates, on which its id may change.
type bookName struct {
	// symbol is the id, as text, for a book that has no symbol.
	symbol string
	// venue is the publisher's id as text, or the exchange's name.
	venue string
}

// identity is what instrument= makes of a book.
type identity struct {
	name   bookName
	wanted bool
	// ofRoot says that instrument= is the root of this outright future.
	ofRoot bool
}

func (r request) identify(book *source.Book) identity {
	id := strconv.FormatUint(uint64(book.ID), 10)
	found := identity{name: bookName{venue: cmp.Or(book.Exchange, strconv.Itoa(int(book.Publisher)))}}
	if len(book.Symbols) > 0 && !venue.IsParent(book.Symbols[0]) {
		found.name.symbol = book.Symbols[0]
	} else if book.ID != 0 {
		found.name.symbol = id
	}
	for _, name := range []string{r.instrument, strings.TrimSuffix(r.instrument, "@"+found.name.venue)} {
		if name == "" || name == id || name == found.name.symbol {
			found.wanted = true
			return found
		}
		for _, symbol := range book.Symbols {
			switch {
			case symbol == name && !venue.IsParent(symbol):
				found.name.symbol, found.wanted = symbol, true
				return found
			case venue.IsOutrightOf(name, symbol) && book.Contract == "":
				found.name.symbol, found.wanted, found.ofRoot = symbol, r.rolls != nil, true
			}
		}
	}
	return found
}

// namesOf returns each instrument= of which identify may make something, for a book on a venue.
func namesOf(book *source.Book, venueName string) []string {
	names := append([]string{"", strconv.FormatUint(uint64(book.ID), 10)}, book.Symbols...)
	for _, symbol := range book.Symbols {
		for end := max(1, len(symbol)-len("H24")); end < len(symbol); end++ {
			if venue.IsOutrightOf(symbol[:end], symbol) {
				names = append(names, symbol[:end])
			}
		}
	}
	for _, name := range names {
		names = append(names, name+"@"+venueName)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// candidate is a book that a source has shown.
type candidate struct {
	*source.Book
	identity
	records int64
	// goesBy is the name of the dataset that it would be part of.
	goesBy bookName

	// The rest is the loader's, for a wanted book. contract is set for one of a root.
	timeline *timeline
	status   *tradingStatus
	orders   *orders.Book
	contract string
	days     dayFinder
	// leading says whether the contract leads the day that closes at judged.
	leading bool
	judged  int64
}

// chooser finds the one book that instrument= leaves, and counts the others.
type chooser struct {
	request    request
	candidates map[*source.Book]*candidate
	last       *candidate
	// chosen is the first wanted book, and several is set once another is too.
	chosen           *candidate
	several, sawRoot bool
}

// see counts records of a book.
func (c *chooser) see(book *source.Book, records int64) *candidate {
	if c.last == nil || c.last.Book != book {
		if c.last = c.candidates[book]; c.last == nil {
			c.last = c.add(book)
		}
	}
	c.last.records += records
	return c.last
}

func (c *chooser) add(book *source.Book) *candidate {
	added := &candidate{Book: book, identity: c.request.identify(book)}
	c.candidates[book], c.sawRoot = added, c.sawRoot || added.ofRoot
	if added.goesBy = added.name; added.ofRoot {
		added.contract = added.name.symbol
		added.goesBy.symbol = strings.TrimSuffix(c.request.instrument, "@"+added.name.venue)
	}
	switch chosen := c.chosen; {
	case !added.wanted:
	case chosen == nil:
		c.chosen = added
	case book.ID != 0 && book.ID == chosen.ID && added.name.venue == chosen.name.venue &&
		(len(book.Symbols) == 0 || len(chosen.Symbols) == 0):
		added.name, added.goesBy = chosen.name, chosen.goesBy // a record beyond the dates that the symbol is mapped for
	case added.goesBy != chosen.goesBy:
		c.several = true
	}
	return added
}

// foundRoot reports whether instrument= may be a root whose rolls are yet to be planned.
func (c *chooser) foundRoot() bool { return c.sawRoot && c.chosen == nil && !c.request.tallied }

// failure returns the error for no book or several, or nil if there is one.
// partial says that the source was not read to its end.
func (c *chooser) failure(partial bool) error {
	instrument := c.request.instrument
	switch {
	case c.several && instrument == "":
		return fault.Data.Errorf("the data holds several instruments; pick one with instrument=. %s", c.list(partial))
	case c.several:
		return fault.Data.Errorf("instrument=%q matches several books; pick one of them. %s", instrument, c.list(partial))
	case c.chosen != nil:
		return nil
	case len(c.candidates) == 0:
		return fault.Data.Errorf("the data holds no events")
	}
	var symbols []string
	for _, book := range c.candidates {
		symbols = append(symbols, book.name.symbol)
	}
	slices.Sort(symbols)
	return fault.Data.Errorf("the data holds no instrument %q%s %s",
		instrument, cmp.Or(spelling.Hint(instrument, symbols), "."), c.list(partial))
}

// bookCount is a book, as instrument= would name it, and its records.
type bookCount struct {
	label   string
	records int64
}

// busiest returns the books, or only the wanted ones, in order.
func (c *chooser) busiest(onlyWanted bool) []bookCount {
	records := map[bookName]int64{}
	for _, book := range c.candidates {
		if book.wanted || !onlyWanted {
			records[book.name] += book.records
		}
	}
	return rank(records, strings.Contains(c.request.instrument, "@"))
}

func onSeveralVenues[V any](books map[bookName]V) bool {
	venues := map[string]bool{}
	for name := range books {
		venues[name.venue] = true
	}
	return len(venues) > 1
}

func (n bookName) label(withVenue bool) string {
	if withVenue {
		return n.symbol + "@" + n.venue
	}
	return n.symbol
}

// rank puts the busiest book first. Its labels have the venue on request, or if there are several.
func rank(records map[bookName]int64, withVenue bool) []bookCount {
	withVenue = withVenue || onSeveralVenues(records)
	var books []bookCount
	for _, name := range slices.SortedFunc(maps.Keys(records), func(a, b bookName) int {
		return cmp.Or(cmp.Compare(records[b], records[a]), cmp.Compare(a.symbol, b.symbol), cmp.Compare(a.venue, b.venue))
	}) {
		books = append(books, bookCount{name.label(withVenue), records[name]})
	}
	return books
}

func (c *chooser) list(partial bool) string {
	books := c.busiest(c.several)
	var entries []string
	for _, book := range books[:min(len(books), booksListed)] {
		entry := fmt.Sprintf("%s (%d events)", cmp.Or(book.label, "one without a name"), book.records)
		entries = append(entries, strings.Replace(entry, "(1 events)", "(1 event)", 1))
	}
	if len(books) > booksListed {
		entries = append(entries, fmt.Sprintf("and %d more", len(books)-booksListed))
	}
	if partial {
		return "The busiest in the part that was read: " + strings.Join(entries, ", ")
	}
	return "The busiest: " + strings.Join(entries, ", ")
}

// toMap returns the report's keys about every book that was seen.
func (c *chooser) toMap() map[string]any { return reportBooks(c.busiest(false)) }

func reportBooks(books []bookCount) map[string]any {
	entries := []map[string]any{}
	for _, book := range books[:min(len(books), booksReported)] {
		entries = append(entries, map[string]any{"instrument": book.label, "records": book.records})
	}
	return map[string]any{"books": entries, "book_count": len(books)}
}
