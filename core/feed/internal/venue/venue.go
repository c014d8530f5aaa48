// Package venue holds what fxt knows of markets without being told: trading
// hours, and the terms of US equities and of common futures.
package venue

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Terms are a book's defaults. A zero TickSize or Multiplier is unknown.
type Terms struct {
	TickSize, Multiplier float64
	// Currency is "" if it is not known.
	Currency string
	// Origin says where the tick size and the multiplier come from.
	Origin string
	// Hours is text for market.ParseHours, and HoursOrigin its reason.
	Hours, HoursOrigin string
	// CloseUnknown says that Hours only cut the days, and do not end at the product's own close.
	CloseUnknown bool
	// Watched are the hours in which trades show that Hours are wrong to be closed, or "" for none.
	Watched string
	// Doubt completes the error for a multiplier that is not known.
	Doubt string

	// root is set for a future of the table.
	root string
	// fromExchange says that the prices are in the exchange's unit, unless they show otherwise.
	fromExchange bool
}

const wholeDays, dollars = "00:00-00:00 UTC", "USD"

// IsCME reports whether a Databento publisher is CME Globex.
func IsCME(publisher uint16) bool { return publisher == 1 }

var icePublishers = []uint16{57, 58, 84, 85, 97, 98, 99, 100}

// IsICE reports whether a Databento publisher is one of ICE's futures exchanges.
func IsICE(publisher uint16) bool { return slices.Contains(icePublishers, publisher) }

// weekdayVenues have no calendar here. Their days meet at a time when all their products are closed.
var weekdayVenues = []struct {
	// currency is empty if the products have several.
	name, currency, hours string
	// isSession says that the hours are also when each of the venue's products trades.
	isSession  bool
	publishers []uint16
}{
	{"ICE", "", "18:00-18:00 America/New_York Mon-Fri", false, icePublishers},
	{"Eurex", "", "00:00-00:00 Europe/Berlin Mon-Fri", false, []uint16{101, 103}},
	{"Cboe Futures", dollars, "17:00-17:00 America/Chicago Mon-Fri", false, []uint16{105, 106}},
	{"Blue Ocean", dollars, "20:00-04:00 America/New_York Mon-Fri", true, []uint16{107}},
	{"US options", dollars, "18:00-18:00 America/New_York Mon-Fri", false, []uint16{
		20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 61, 108, 109,
	}},
}

// equityPublishers are the runs of Databento's publisher ids that carry US
// equities in the daytime session.
var equityPublishers = [][2]uint16{{2, 19}, {38, 56}, {59, 60}, {62, 83}, {86, 96}, {111, 135}}

// IsUSEquities reports whether a Databento publisher carries US equities.
func IsUSEquities(publisher uint16) bool {
	for _, run := range equityPublishers {
		if run[0] <= publisher && publisher <= run[1] {
			return true
		}
	}
	return false
}

var (
	outright   = regexp.MustCompile(`^([A-Z0-9]{2,3})[FGHJKMNQUVXZ]\d\d?$`)
	expiry     = regexp.MustCompile(`^[FGHJKMNQUVXZ]\d\d?$`)
	continuous = regexp.MustCompile(`^(\w+)\.[cnv]\.\d+$`)
)

// IsContinuous reports whether a symbol, like ES.c.0, stands for a chain of contracts.
func IsContinuous(symbol string) bool { return continuous.MatchString(symbol) }

// IsParent reports whether a symbol, like ES.FUT, covers many books and so names none.
func IsParent(symbol string) bool {
	return strings.HasSuffix(symbol, ".FUT") || strings.HasSuffix(symbol, ".OPT")
}

// IsOutrightOf reports whether a symbol, like ESH4, is one expiry of a root.
func IsOutrightOf(root, symbol string) bool {
	rest, found := strings.CutPrefix(symbol, root)
	return found && expiry.MatchString(rest)
}

// Root returns the product of an outright or continuous future, else "".
func Root(symbol string) string {
	for _, pattern := range []*regexp.Regexp{outright, continuous} {
		if parts := pattern.FindStringSubmatch(symbol); parts != nil {
			return parts[1]
		}
	}
	return ""
}

// Lookup returns the defaults for a symbol from a publisher, which is 0 if unknown.
func Lookup(publisher uint16, symbol string) Terms {
	if IsUSEquities(publisher) {
		const origin = "the default for US equities"
		return Terms{
			TickSize: 0.01, Multiplier: 1, Currency: dollars, Origin: origin,
			Hours: "US equities", HoursOrigin: origin, Watched: "09:30-13:00 America/New_York",
		}
	}
	if terms, found := lookUpCME(publisher, symbol); found {
		return terms
	}
	for _, v := range weekdayVenues {
		if slices.Contains(v.publishers, publisher) {
			return Terms{
				Hours: v.hours, HoursOrigin: "the default for " + v.name, CloseUnknown: !v.isSession, Watched: wholeDays,
				Currency: v.currency,
			}
		}
	}
	return Terms{Hours: wholeDays, HoursOrigin: "the default for other venues", CloseUnknown: true}
}

func lookUpCME(publisher uint16, symbol string) (Terms, bool) {
	terms := Terms{
		HoursOrigin: "the default for CME", Watched: "17:00-16:00 America/Chicago", fromExchange: IsCME(publisher),
	}
	if publisher != 0 && !IsCME(publisher) {
		return terms, false
	}
	root := Root(symbol)
	if future, calendar := findFuture(root); calendar != "" {
		terms.TickSize, terms.Multiplier, terms.Hours = future.tickSize, future.multiplier, calendar
		terms.Origin, terms.root, terms.Currency = "the built-in terms of "+root, root, dollars
		return terms, true
	}
	// A spread or an option keeps the hours of the future that its symbol begins with.
	legs := strings.FieldsFunc(symbol, func(r rune) bool { return r == '-' || r == ' ' || r == ':' })
	if len(legs) > 1 {
		_, terms.Hours = findFuture(cmp.Or(Root(legs[0]), legs[0]))
	}
	terms.Hours, terms.CloseUnknown = cmp.Or(terms.Hours, "CME"), terms.Hours == ""
	return terms, IsCME(publisher)
}
