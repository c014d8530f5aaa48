// Package livelog places a user's live orders and fills in the market data that was recorded beside them.
package livelog

import (
	"context"
	"slices"
	"sort"

	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/market"
	"fxt/core/progress"
	"fxt/core/sim/engine"
)

// Log is the part of one instrument's log that the data covers.
type Log struct {
	// Orders are those sent between the first and the last event of a day.
	Orders []Order
	// Fills are theirs until that day's end, in order of time.
	Fills []engine.Fill
}

// Order is the request that placed one.
type Order struct {
	*engine.Request
	// DayEnd is the row after the last event of its day.
	DayEnd int
	// LastEvent is the last up to the end of that day's log.
	LastEvent int
}

// New refuses fills that do not suit the data. The log refers to the requests, and takes over the fills.
func New(ctx context.Context, data *market.Dataset, requests []engine.Request, fills []engine.Fill) (*Log, error) {
	log, times, days := &Log{}, data.Tape().Exchange, data.Days()
	dayEnds, latest, placed := map[int64]int{}, map[int]int64{}, 0
	for k := range requests {
		r := &requests[k]
		day := sort.Search(len(days), func(d int) bool { return times[days[d].End()-1] >= r.Sent })
		if r.Action == engine.New {
			placed++
		}
		if day == len(days) || r.Sent < times[days[day].Start] {
			continue
		}
		end := days[day].End()
		if latest[end] = max(latest[end], r.Sent); r.Action == engine.New {
			log.Orders, dayEnds[r.Order] = append(log.Orders, Order{Request: r, DayEnd: end}), end
		}
	}
	fills = slices.DeleteFunc(fills, func(f engine.Fill) bool { return dayEnds[f.Order] == 0 })
	if len(fills) == 0 {
		return nil, fault.Data.Errorf("fills: no order that was sent during the data has a fill, so there is nothing to "+
			"compare; the data runs from %s to %s, so check the log's dates and its time zone",
			column.FormatTime(times[0]), column.FormatTime(times[len(times)-1]))
	} else if err := checkClock(ctx, data, fills); err != nil {
		return nil, err
	}
	for _, fill := range fills {
		if end := dayEnds[fill.Order]; fill.Time <= times[end-1] {
			fill.Event, latest[end] = eventAt(times, fill.Time), max(latest[end], fill.Time)
			log.Fills = append(log.Fills, fill)
		}
	}
	for k, order := range log.Orders {
		log.Orders[k].LastEvent = eventAt(times, latest[order.DayEnd])
	}
	if left := placed - len(log.Orders); left > 0 {
		progress.Warnf(ctx, "%d of the log's %d orders were sent outside the data's days, and are not compared", left, placed)
	}
	return log, nil
}

// eventAt returns the last event at or before a time, or else the first.
func eventAt(times []int64, ts int64) int {
	after, _ := slices.BinarySearch(times, ts+1)
	return max(0, after-1)
}
