package backtest

import (
	"cmp"
	"math"
	"slices"

	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/market"
)

// checkTogether refuses datasets that cannot have been meant to run as one.
func (c *call) checkTogether() error {
	if len(c.parts) < 2 || c.span != nil {
		return nil
	}
	return cmp.Or(c.checkCurrencies(), c.checkOverlap())
}

// checkCurrencies lets one that is not known pass.
func (c *call) checkCurrencies() error {
	var first *call
	for _, part := range c.parts {
		own := part.job.Data.Instrument().Currency
		if own == "" {
			continue
		}
		first = cmp.Or(first, part)
		if theirs := first.job.Data.Instrument().Currency; !market.SameMoney(own, theirs) {
			return fault.Data.Errorf("%.60q is in %s and %.60q in %s, and their P&L cannot be added up; to convert at a fixed "+
				"rate, load one with currency=%[2]q and its multiplier times that rate", first.name, theirs, part.name, own)
		}
	}
	return nil
}

// stretch is a closed interval in which one of the parts has events.
type stretch struct {
	first, last int64
	part        int
}

// checkOverlap refuses an instrument that shares no moment with another, or in a portfolio no date's span.
func (c *call) checkOverlap() error {
	var stretches []stretch
	for k, part := range c.parts {
		days, local := part.job.Data.Days(), part.job.Tape().Local
		if !c.isJoint() {
			stretches = append(stretches, stretch{int64(days[0].Date), int64(days[len(days)-1].Date), k})
			continue
		}
		for _, day := range days {
			stretches = append(stretches, stretch{local[day.Start], local[day.End()-1], k})
		}
	}
	slices.SortFunc(stretches, func(a, b stretch) int { return cmp.Compare(a.first, b.first) })
	meets, longest := make([]bool, len(c.parts)), stretch{last: math.MinInt64}
	for _, s := range stretches {
		if s.first <= longest.last && s.part != longest.part {
			meets[s.part], meets[longest.part] = true, true
		}
		if s.last > longest.last {
			longest = s
		}
	}
	alone := slices.Index(meets, false)
	if alone < 0 {
		return nil
	}
	advice := "a portfolio's instruments trade side by side, so check the dates, or backtest it alone"
	if c.isJoint() {
		advice = "a strategy would never see it trade beside them, so check the dates, the hours and the time zones"
	}
	one, other := c.parts[alone], c.parts[(alone+1)%len(c.parts)]
	return fault.Data.Errorf("the instrument %.60q never overlaps with the others: it runs %s, and %.60q %s; %s",
		one.name, one.spanInWords(), other.name, other.spanInWords(), advice)
}

func (c *call) spanInWords() string {
	exchange := c.job.Tape().Exchange
	return "from " + column.FormatTime(exchange[0]) + " to " + column.FormatTime(exchange[len(exchange)-1])
}
