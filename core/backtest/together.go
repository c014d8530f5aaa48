package backtest

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/market"
	"fxt/core/progress"
	"fxt/core/setting"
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

// warnOfIdleAxes points out one instrument's axis that gives identical rows.
func (c *call) warnOfIdleAxes(ctx context.Context) {
	for _, d := range c.space.Dimensions() {
		name, instrument, isOwn := setting.SplitKey(d.Name)
		if !isOwn || d.IsParam() || len(d.Values) < 2 {
			continue
		}
		part, err := c.partNamed(d.Name, instrument)
		if err != nil {
			progress.Warnf(ctx, "the grid's %s has no effect: the strategy does not name that instrument", d.Name)
		} else if strings.HasPrefix(name, "queue_") && len(c.parts) > 1 && !c.job.IsHosted() && !part.checks().RestsOrders() {
			progress.Warnf(ctx, "the grid's %s has no effect: no order rests in that instrument's queues", d.Name)
		}
	}
}

// warnOfOverlappingDates points out the first time that one instrument's date begins before another's last has ended.
func (c *call) warnOfOverlappingDates(ctx context.Context) {
	t := c.timeline
	for _, day := range t.Plan.Days[1:] {
		next, last := c.parts[t.Instrument[day.Begin]], c.parts[t.Instrument[day.Begin-1]]
		opens, closes := next.job.Tape().Local[t.Event[day.Begin]], last.job.Tape().Local[t.Event[day.Begin-1]]
		if opens < closes {
			progress.Warnf(ctx, "a trading date of %.60q opens at %s, before %.60q ends the date before at %s, and the "+
				"strategy does not decide on the new date until then; load them with the same hours= to avoid that",
				next.name, column.FormatTime(opens), last.name, column.FormatTime(closes))
			return
		}
	}
}
