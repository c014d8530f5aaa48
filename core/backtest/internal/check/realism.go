package check

import (
	"context"
	"slices"
	"time"

	"fxt/core/market/tape"
	"fxt/core/progress"
	"fxt/core/setting"
)

const (
	// manySideless is the share of trades without an aggressor that earns a warning.
	manySideless = 0.25
	// So many events of any real market include a trade.
	manyEvents = 10_000
	// The share is estimated from so many runs of events, to cost nothing on a long dataset.
	sampledRuns, sampledRunLength = 64, 4096
)

// warnAboutRealism points out what would make the results mislead.
func (c *Call) warnAboutRealism(ctx context.Context) {
	if !c.Space.Given("fee_per_lot") && !c.Space.Given("fee_bps") {
		progress.Warnf(ctx, "no fee was given, so trading is free; set fee_per_lot or fee_bps (0 silences this)")
	}
	for _, name := range []string{"latency_ns", "response_latency_ns", "latency_jitter_ns"} {
		if c.Space.Given(name) {
			warnOfUnits(ctx, name, c.Space.Taken(name))
		}
	}
	c.warnOfMissedFunding(ctx)
	if !c.RestsOrders() {
		return
	}
	trades, sideless := sampleTrades(c.Job.Tape().Records)
	if share := float64(sideless) / float64(max(1, trades)); trades == 0 && c.Job.Data.Len() >= manyEvents {
		progress.Warnf(ctx, "the data shows no trades, so a resting order fills only when the price moves through it")
	} else if share >= manySideless {
		progress.Warnf(ctx, "about %.0f%% of the data's trades have no aggressor side, and those fill no resting "+
			"order: expect too few maker fills, mostly when the price moves through the order", 100*share)
	}
}

// warnOfMissedFunding points out the settlements that the default close lets every position escape.
func (c *Call) warnOfMissedFunding(ctx context.Context) {
	const lateStamp = int64(time.Second) // a venue may stamp midnight's a few milliseconds into the day
	if c.Space.Given("flatten_at_close") {
		return
	}
	times, exchange, missed := c.Job.Funding.Times, c.Job.Tape().Exchange, 0
	for _, day := range c.Job.Plan.Days {
		if day.EndsContract+day.EndsData == 0 && len(times) > 0 {
			from, _ := slices.BinarySearch(times, exchange[day.End-1]+1)
			to, _ := slices.BinarySearch(times, exchange[day.End]+lateStamp)
			missed += to - from
		}
	}
	if missed > 0 {
		progress.Warnf(ctx, "positions are closed at each day's end, so the funding due between days is never paid or "+
			"received (%d of %d settlements); set flatten_at_close to false to hold them (true silences this)",
			missed, len(times))
	}
}

// warnOfUnits points out a duration so short that its number was probably meant in another unit.
func warnOfUnits(ctx context.Context, name string, durations []any) {
	for _, duration := range durations {
		if ns := duration.(int64); setting.TooShort(ns) {
			progress.Warnf(ctx, `%s is %d nanoseconds, which is next to nothing; for another unit write "%[2]dms" or "%[2]ds"`,
				name, ns)
			return
		}
	}
}

func sampleTrades(records []tape.Record) (trades, sideless int) {
	for run := range sampledRuns {
		begin, end := run*len(records)/sampledRuns, (run+1)*len(records)/sampledRuns
		for _, record := range records[begin:min(end, begin+sampledRunLength)] {
			if record.Action != 'T' {
				continue
			}
			trades++
			if _, hasSide := record.SideHit(); !hasSide {
				sideless++
			}
		}
	}
	return trades, sideless
}
