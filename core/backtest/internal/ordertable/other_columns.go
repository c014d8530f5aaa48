package ordertable

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/apache/arrow/go/v17/arrow"

	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/market"
)

// Words that a log of live orders has for kinds that wait for a trigger or move by themselves.
var unsimulatedKinds = []string{"stop", "stp", "trail", "takeprofit", "iftouched", "peg", "onclose", "onopen"}

var plainStops = []string{"stop", "stp", "stopmarket", "stopmkt", "stoploss"}

var unsimulatedCodes = []string{"mit", "lit", "moc", "loc", "moo", "loo"}

// checkOtherColumns refuses a row of which an unread column says that it is not the order that would
// be sent. The record's rows are the table's from first on, and errors count them from 0.
func (t *columns) checkOtherColumns(record arrow.Record, first int) error {
	symbolColumn := slices.IndexFunc(record.Schema().Fields(), func(field arrow.Field) bool {
		return slices.Contains([]string{"symbol", "ticker", "instrument"}, letters(field.Name))
	})
	for k, cells := range record.Columns() {
		name := record.ColumnName(k)
		// A column that cannot be read in the way that its name suggests says nothing.
		switch plainName := letters(name); {
		case column.Canonical(name) == stopColumn:
		case strings.Contains(plainName, "type"):
			kinds, _ := words(name, cells)
			for row, kind := range kinds {
				if reason := t.misreading(first+row, letters(kind)); reason != "" {
					return cellError(name, row, "the order is %.60q, but %s", kind, reason)
				}
			}
		case strings.Contains(plainName, "stop") || strings.Contains(plainName, "trigger"):
			prices, _ := column.Floats(name, cells)
			if row := slices.IndexFunc(prices, func(price float64) bool { return math.Abs(price) > 0 }); row >= 0 {
				return cellError(name, row, "this tells of a stop order, but only stop_price makes one; rename the column, "+
					"or drop it if each ts is when its order went to the book")
			}
		case k == symbolColumn:
			symbols, _ := words(name, cells)
			for _, symbol := range symbols {
				if symbol != "" {
					t.symbols[symbol] = true
				}
			}
		}
	}
	return nil
}

// checkSymbols refuses a log of several instruments, unless they are the contracts of the
// data. One alone may have any name, as brokers have their own.
func (t *columns) checkSymbols(days []market.Day) error {
	contracts := map[string]bool{}
	for _, day := range days {
		contracts[day.Symbol] = true
	}
	symbols := slices.Sorted(maps.Keys(t.symbols))
	if len(symbols) < 2 || !slices.ContainsFunc(symbols, func(symbol string) bool { return !contracts[symbol] }) {
		return nil
	}
	return fault.Data.Errorf("the table has several instruments (%.200s), and all would trade on this one's book; "+
		"keep its rows alone, or pass a dict of datasets and name the column instrument", strings.Join(symbols, ", "))
}

// misreading says why a row would not be sent as the kind of order that it names, or is empty.
func (t *columns) misreading(row int, kind string) string {
	has := func(part string) bool { return strings.Contains(kind, part) }
	priced, tif := t.prices[row] != market.NoPrice, plain(t.tif[row])
	switch {
	case plain(t.actions[row]) != "new":
	case slices.Contains(plainStops, kind) && t.isStop(row):
	case slices.Contains(plainStops, kind):
		return "it has no stop_price, and so would be sent at once; drop the column if each ts is when its order went " +
			"to the book"
	case slices.ContainsFunc(unsimulatedKinds, has) || slices.Contains(unsimulatedCodes, kind):
		return "conditional orders other than a plain stop are not simulated; drop such rows, or drop the column if " +
			"each ts is when its order went to the book"
	case t.isStop(row) && slices.Contains([]string{"market", "mkt", "limit", "lmt"}, kind):
		return "its stop_price would make it a stop order"
	case (kind == "market" || kind == "mkt") && priced:
		return "its price would make it a limit order; a market order's price is null"
	case (kind == "limit" || kind == "lmt") && !priced:
		return "without a price it would go at market"
	case (kind == "postonly" || kind == "limitmaker") && tif != "post_only":
		return "its tif is not post_only, and tif alone is read"
	case (kind == "ioc" || kind == "fok") && tif != kind:
		return "its tif is not " + kind + ", and tif alone is read"
	}
	return ""
}

// letters is the same for "Stop-Limit", "STOP_LIMIT" and "StopLimit".
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}
