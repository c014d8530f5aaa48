package backtest

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"fxt/core/internal/column"
	"fxt/core/progress"
	"fxt/core/setting"
)

// warnTogether points out what misleads only when several instruments run.
func (c *call) warnTogether(ctx context.Context) {
	c.warnOfIdleAxes(ctx)
	c.warnOfSharedLots(ctx)
	if c.isJoint() {
		openings := c.openings()
		c.warnOfMissingDates(ctx, openings)
		c.warnOfLateBooks(ctx, openings)
	}
}

// warnOfSharedLots points out one number of lots, or one price of a lot, for lots of different sizes.
func (c *call) warnOfSharedLots(ctx context.Context) {
	size := func(part *call) float64 { return part.job.Data.Instrument().LotSize }
	at := slices.IndexFunc(c.parts, func(part *call) bool { return size(part) != size(c.parts[0]) })
	if at < 0 {
		return
	}
	for _, name := range []string{maxLotsSetting, "fee_per_lot", "maker_fee_per_lot"} {
		matters := slices.ContainsFunc(c.space.Taken(name), func(value any) bool { return value != 0.0 })
		if c.space.Given(name) && !c.space.Differs(name) && matters {
			progress.Warnf(ctx, "%s is the same for every instrument, but a lot is %v of %.60q and %v of %.60q; "+
				"give it by instrument", name, size(c.parts[0]), c.parts[0].name, size(c.parts[at]), c.parts[at].name)
		}
	}
}

// opening is how a joint strategy's day starts.
type opening struct {
	// first is the part whose tradable book is received first, at that time. Bit k of present is set if part k has one.
	first   int
	at      int64
	present uint
}

// openings has one for each date with a tradable book, in order.
func (c *call) openings() (all []opening) {
	byDate := map[int64]opening{}
	for k, part := range c.parts {
		for i, day := range part.job.Plan.Days {
			if day.FirstTradable >= day.End {
				continue
			}
			date := int64(part.job.Data.Days()[i].Date)
			o, at := byDate[date], part.job.Tape().Local[day.FirstTradable]-part.job.Data.ClockShift()
			if o.present == 0 || at < o.at {
				o.first, o.at = k, at
			}
			o.present |= 1 << k
			byDate[date] = o
		}
	}
	for _, date := range slices.Sorted(maps.Keys(byDate)) {
		all = append(all, byDate[date])
	}
	return all
}

// warnOfMissingDates points out data that starts late or ends early. Weekends and holidays within it are expected.
func (c *call) warnOfMissingDates(ctx context.Context, openings []opening) {
	const longWeekend = 3
	for k, part := range c.parts {
		first, last := math.MaxInt, -1
		for i, o := range openings {
			if o.present>>k&1 != 0 {
				first, last = min(first, i), i
			}
		}
		if c.span == nil && last >= 0 && max(first, len(openings)-1-last) > longWeekend {
			progress.Warnf(ctx, "%.60q runs only %s, which is %d of the %d dates; on the others the strategy trades without "+
				"it, so cut the datasets to the same dates with between",
				part.name, part.spanInWords(), last+1-first, len(openings))
		}
	}
}

// warnOfLateBooks points out state that takes in an instrument's NaN at the start of a day, and keeps it.
func (c *call) warnOfLateBooks(ctx context.Context, openings []opening) {
	for k, part := range c.parts {
		late := 0
		for _, o := range openings {
			if o.first != k {
				late++
			}
		}
		if at := slices.IndexFunc(c.codes, func(one code) bool { return one.strategy.Lost(k) != "" }); at >= 0 && late > 0 {
			progress.Warnf(ctx, "self.%s takes in m[%.60q] before that has a book on %d of the %d days, and then stays NaN, "+
				"which fails every comparison; set it in on_event while math.isnan(self.%[1]s), or use an fxt.Ema",
				c.codes[at].strategy.Lost(k), part.name, late, len(openings))
			return
		}
	}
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
