package backtest

import (
	"fmt"
	"slices"

	"fxt/core/internal/column"
	"fxt/core/market"
)

// dataDifference says how the data of two results differs, or is empty. The same events may be loaded twice.
func dataDifference(a, b *Result) string {
	if !slices.Equal(a.namesThatRan(), b.namesThatRan()) {
		return fmt.Sprintf("one traded %s and the other %s", a.instrumentsInWords(), b.instrumentsInWords())
	}
	for _, part := range a.each() {
		how := datasetDifference(part.job.Data, b.each()[b.placeOf(part.name)].job.Data)
		if how != "" && part.name != "" {
			return fmt.Sprintf("for %.60q, %s", part.name, how)
		} else if how != "" {
			return how
		}
	}
	if a.periodCount() != b.periodCount() {
		return fmt.Sprintf("it is cut into %d periods in one and %d in the other", a.periodCount(), b.periodCount())
	}
	return ""
}

func (c *call) namesThatRan() (names []string) {
	for _, part := range c.each() {
		names = append(names, part.name)
	}
	slices.Sort(names)
	return names
}

func (c *call) instrumentsInWords() string {
	if c.names == nil {
		return "a dataset alone"
	}
	return fmt.Sprintf("the instruments %.60q", c.namesThatRan())
}

func datasetDifference(a, b *market.Dataset) string {
	x, y := a.Instrument(), b.Instrument()
	if market.SameMoney(x.Currency, y.Currency) {
		y.Currency = x.Currency
	}
	for _, term := range []struct {
		name       string
		one, other any
	}{
		{"symbol", x.Symbol, y.Symbol},
		{"first event's time", timeOf(a, 0), timeOf(b, 0)},
		{"last event's time", timeOf(a, a.Len()-1), timeOf(b, b.Len()-1)},
		{"number of events", a.Len(), b.Len()},
		{"tick_size", x.TickSize(), y.TickSize()},
		{"multiplier", x.Multiplier, y.Multiplier},
		{"lot_size", x.LotSize, y.LotSize},
		{"value of inverse", x.Inverse, y.Inverse},
		{"currency", x.Currency, y.Currency},
	} {
		if term.one != term.other {
			return fmt.Sprintf("the %s is %v in one and %v in the other", term.name, term.one, term.other)
		}
	}
	sameDay := func(one, other market.Day) bool { return one.Date == other.Date && one.Start == other.Start }
	if !slices.EqualFunc(a.Days(), b.Days(), sameDay) {
		return fmt.Sprintf("the trading days differ, under the hours %q and %q", a.Hours(), b.Hours())
	}
	s, t := a.Tape(), b.Tape()
	if s.Whole == t.Whole && s.First == t.First {
		return ""
	}
	for k := range s.Len() {
		if s.Exchange[k] != t.Exchange[k] || s.Local[k] != t.Local[k] ||
			s.Books[k] != t.Books[k] || s.Records[k] != t.Records[k] {
			return fmt.Sprintf("event %d differs, at %s", k, timeOf(a, k))
		}
	}
	return ""
}

func timeOf(data *market.Dataset, event int) string {
	return column.FormatTime(data.Tape().Exchange[event])
}
