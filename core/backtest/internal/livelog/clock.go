package livelog

import (
	"context"
	"time"

	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/sim/engine"
)

const (
	sampledFills = 200
	// A fill's price is looked for so long before and after its time.
	reach = int64(time.Second)
	// Zones differ by quarters of an hour, and by up to 26 hours.
	zoneStep, zoneSteps = int64(15 * time.Minute), 26 * 4
	// A shift is believed if it explains so many more of the fills, which chance does not do for ten or more.
	tellingShare, tellingFills = 0.3, 10
)

// checkClock refuses fills at prices that the market did not have then. A log in another zone may well lie within data
// of several days, so its dates alone do not tell.
func checkClock(ctx context.Context, data *market.Dataset, fills []engine.Fill) error {
	sample := engine.EvenlySpaced(len(fills), sampledFills)
	share := func(shift int64) float64 {
		near := 0
		for _, k := range sample {
			if wasQuoted(data, fills[k].Price, fills[k].Time+shift) {
				near++
			}
		}
		return float64(near) / float64(len(sample))
	}
	given := share(0)
	if given > 1-tellingShare {
		return nil
	}
	best, bestShift := given, int64(0)
	for step := int64(-zoneSteps); step <= zoneSteps && ctx.Err() == nil; step++ {
		if shifted := share(step * zoneStep); shifted > best {
			best, bestShift = shifted, step*zoneStep
		}
	}
	const problem = "fills: only %.0f%% are at a price that the market had within a second of their ts"
	if best > 1-tellingShare && best >= given+tellingShare && len(sample) >= tellingFills {
		return fault.Data.Errorf(problem+", but %.0f%% would be with %+g hours added; the log seems to be in another "+
			"time zone", 100*given, 100*best, time.Duration(bestShift).Hours())
	} else if given < 0.5 {
		return fault.Data.Errorf(problem+"; check the log's time zone, and that it is of this contract", 100*given)
	}
	return ctx.Err()
}

// wasQuoted reports whether a price lies within a tick of the quotes or the trades around a time.
func wasQuoted(data *market.Dataset, price int32, ts int64) bool {
	events := data.Tape()
	if ts+reach < events.Exchange[0] || ts-reach > events.Exchange[events.Len()-1] {
		return false
	}
	var below, above bool
	for event, last := eventAt(events.Exchange, ts-reach), eventAt(events.Exchange, ts+reach); event <= last; event++ {
		low, high := int64(events.Touches[event].Bid), int64(events.Touches[event].Ask)
		if record := &events.Records[event]; record.Action == 'T' {
			low, high = min(low, record.Price/events.Tick), max(high, record.Price/events.Tick)
		}
		if below, above = below || low <= int64(price)+1, above || high >= int64(price)-1; below && above {
			return true
		}
	}
	return false
}
