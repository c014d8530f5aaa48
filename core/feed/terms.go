package feed

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fxt/core/fault"
	"fxt/core/feed/internal/source"
	"fxt/core/feed/internal/venue"
	"fxt/core/internal/eventtable"
	"fxt/core/market"
	"fxt/core/progress"
)

// terms are the chosen book's layout, and where its defaults came from.
type terms struct {
	pending
	layout   market.Layout
	defaults venue.Terms
	// multiplierOrigin is apart from the tick's, as a definition may hold only one of them.
	multiplierOrigin string
	// doubt completes the error for a multiplier that is not known.
	doubt   string
	inverse bool
	// tickIsFirm says that the default tick is a contract's own, which its prices should not overrule.
	tickIsFirm bool
}

func defaultTerms(book *source.Book, symbol string) venue.Terms {
	if book.Terms != nil {
		return *book.Terms
	}
	if book.Contract != "" { // a root says less than its contracts do
		symbol, _, _ = strings.Cut(book.Contract, "#")
	}
	return venue.Lookup(book.Publisher, symbol)
}

// settleTerms takes each term from the request, else from the source's own
// description, else from a definition, else from what is known of the venue.
func (l *loader) settleTerms(book *candidate, described *eventtable.Description) (terms, error) {
	r, symbol, lotSize := l.request, book.goesBy.symbol, 1.0
	t := terms{defaults: defaultTerms(book.Book, book.name.symbol), inverse: book.Inverse}
	t.tickIsFirm = !venue.IsUSEquities(book.Publisher) && book.Terms == nil
	t.multiplierOrigin = t.defaults.Origin
	if described != nil {
		lotSize = described.LotSize
	}
	switch {
	case described != nil && symbol == described.Symbol: // not a table that was relabelled or joined to another
		const origin = "the table's metadata"
		t.inverse, t.tickIsFirm = described.Inverse, false
		t.multiplierOrigin, t.defaults = origin, venue.Terms{
			TickSize: described.TickSize, Multiplier: described.Multiplier, Origin: origin,
			Hours: described.Hours, HoursOrigin: origin, CloseUnknown: described.CloseUnknown, Currency: described.Currency,
		}
	case venue.IsContinuous(symbol) && book.ID == 0 && book.Contract == "" && described == nil:
		return t, fault.Data.Errorf(
			"%s is a chain of contracts, so it needs the instrument_id column to mark its rolls", symbol)
	case book.Terms == nil && (r.tick == 0 || r.multiplier == 0):
		if !t.adapt(&l.record) {
			break
		}
		if err := t.define(l.ctx, l.definitions, book, l.record.Time()); err != nil {
			return t, err
		}
	}
	t.inverse = *cmp.Or(r.inverse, &t.inverse)
	tick, err := tickUnits(t.defaults.TickSize)
	if err != nil {
		return t, fault.Data.Errorf("%s: %w", t.defaults.Origin, err)
	}
	hours, err := market.ParseHours(t.defaults.Hours)
	if err != nil {
		return t, err
	}
	multiplier, err := t.multiplier(r, cmp.Or(symbol, "this instrument"))
	t.layout = market.Layout{
		Instrument: market.Instrument{
			Symbol: symbol, Tick: cmp.Or(r.tick, tick), Multiplier: multiplier, LotSize: cmp.Or(r.lotSize, lotSize),
			Inverse: t.inverse, Currency: cmp.Or(r.currency, t.defaults.Currency),
		},
		Hours: *cmp.Or(r.hours, &hours), Depth: book.Depth, RefineTick: r.tick == 0,
		ByOrder: book.ByOrder || book.NamesOrders,
	}
	if t.layout.Instrument.Currency == "" && multiplier == 1 && !t.inverse {
		t.layout.Instrument.Currency = stablecoinOf(symbol)
	}
	if r.multiplier != 0 || r.inspect {
		t.defined = nil
	}
	return t, cmp.Or(err, t.watch(r))
}

// againstStablecoin has no separator, as some venues that use one put the quote currency first.
var againstStablecoin = regexp.MustCompile(`^[A-Z0-9]{2,}(USD[TC])$`)

// stablecoinOf returns the one that a pair such as BTCUSDT is priced in, or "". That is its money's too, unless a
// multiplier converts it.
func stablecoinOf(symbol string) string {
	if parts := againstStablecoin.FindStringSubmatch(strings.ToUpper(symbol)); parts != nil {
		return parts[1]
	}
	return ""
}

// fractions are the codes of cents and pence, which leave open what a multiplier gives.
var fractions = []string{"USX", "USd", "GBX", "GBp"}

// define replaces the defaults that a definition file states.
func (t *terms) define(ctx context.Context, files definitionFiles, book *candidate, ts int64) error {
	definition, path, err := definitionOf(ctx, files, book, ts)
	if err != nil || path == "" {
		return err
	}
	origin := fmt.Sprintf("the definition of %s in %s", definition.Symbol, filepath.Base(path))
	if definition.TickSize != 0 {
		t.defaults.TickSize, t.defaults.Origin = definition.TickSize, origin
	}
	if !slices.Contains(fractions, definition.Currency) {
		t.defaults.Currency = cmp.Or(definition.Currency, t.defaults.Currency)
	}
	var multiplier float64
	if multiplier, t.doubt = definedMultiplier(definition); multiplier != 0 {
		if multiplier != t.defaults.Multiplier {
			t.defined = map[bookID]bool{{book.Publisher, book.ID}: true}
		}
		t.defaults.Multiplier, t.multiplierOrigin = multiplier, origin
	}
	return nil
}

func (t *terms) multiplier(r request, name string) (float64, error) {
	switch {
	case r.multiplier != 0:
		return r.multiplier, nil
	case t.defaults.Multiplier != 0:
		return t.defaults.Multiplier, nil
	case r.inspect: // nothing that it reports is money
		return 1, nil
	case t.inverse:
		return 0, fault.Data.Errorf("%s is an inverse contract; pass multiplier=, the face value of one contract in the "+
			"quote currency", name)
	}
	return 0, fault.Data.Errorf("the multiplier of %s is not known%s; pass multiplier=, the money that "+
		"one unit gains when the price rises by 1 (1 for shares, 50 for ES)", name, t.doubt)
}

// overruled describes prices that overruled a contract's tick, or is empty.
func (t terms) overruled(final market.Instrument) string {
	known := t.layout.Instrument
	if !t.tickIsFirm || known.Tick == 0 || final.Tick == known.Tick {
		return ""
	}
	return fmt.Sprintf("the book's prices do not fit the tick of %v from %s, but one of %v",
		known.TickSize(), t.defaults.Origin, final.TickSize())
}

// contradiction refuses the default multiplier of a contract whose prices are not like its own.
func (t terms) contradiction(r request, final market.Instrument) error {
	if how := t.overruled(final); how != "" && r.multiplier == 0 {
		return fault.Data.Errorf("%s; they may be rounded, scaled or of something else. "+
			"If they are right, pass tick_size=", how)
	}
	return nil
}

func (t terms) warn(ctx context.Context, r request, final market.Instrument) {
	if how := t.overruled(final); how != "" && r.multiplier != 0 {
		progress.Warnf(ctx, "%s, which is used", how)
	}
}

// assumed describes the terms that the request left open, given the final tick
// and lot.
func (t terms) assumed(r request, tick int64, lot inferredLot) map[string]string {
	assumed := map[string]string{}
	tickSize := market.Instrument{Tick: tick}.TickSize()
	switch {
	case r.tick != 0:
	case t.defaults.TickSize == 0:
		assumed["tick_size"] = fmt.Sprintf("%v, inferred from the book's prices", tickSize)
	case tick != t.layout.Instrument.Tick:
		assumed["tick_size"] = fmt.Sprintf("%v, refined from %v (%s) to fit the book's prices",
			tickSize, t.defaults.TickSize, t.defaults.Origin)
	default:
		assumed["tick_size"] = fmt.Sprintf("%v, from %s", tickSize, t.defaults.Origin)
	}
	switch {
	case r.multiplier != 0:
	case t.defaults.Multiplier == 0:
		assumed["multiplier"] = "not known, so loading needs multiplier=" + t.doubt
	default:
		assumed["multiplier"] = fmt.Sprintf("%.12g, from %s", t.defaults.Multiplier, t.multiplierOrigin)
	}
	if r.hours == nil {
		assumed["hours"] = fmt.Sprintf("%s, from %s", t.layout.Hours, t.defaults.HoursOrigin)
	}
	if lot.decimals != 0 {
		assumed["lot_size"] = strconv.FormatFloat(lot.size(), 'f', -1, 64) + ", inferred from the sizes"
	}
	if r.rolls != nil {
		assumed["contracts"] = fmt.Sprintf(
			"each day, the one that traded most the day before (on the first day, in its first %d trades)", openingTrades)
	}
	return assumed
}
