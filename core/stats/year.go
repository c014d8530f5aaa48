package stats

import (
	"maps"
	"slices"
	"time"

	"fxt/core/market"
	"fxt/core/market/tape"
)

// DaysCovered counts the trading days of some views, and a part of a day as its greatest share of the hours.
func DaysCovered(views ...*market.Dataset) (covered float64) {
	shares := map[int32]float64{}
	for _, data := range views {
		coverDates(shares, data)
	}
	for _, date := range slices.Sorted(maps.Keys(shares)) {
		covered += shares[date]
	}
	return covered
}

func coverDates(shares map[int32]float64, data *market.Dataset) {
	hours, clock, dates := data.Hours(), data.Tape().Exchange, data.Dates()
	for i, date := range dates {
		first, last := clock[date.Start], clock[len(clock)-1]
		if i+1 < len(dates) {
			last = clock[dates[i+1].Start-1]
		}
		// A market whose hours are not known may be shut for most of each day, so only the data's ends cut a day short.
		if isRoundTheClock(hours) && i > 0 {
			first = date.Open
		}
		if isRoundTheClock(hours) && i+1 < len(dates) {
			last = date.Close
		}
		share := float64(hours.TradingTime(first, last)) / float64(max(1, hours.TradingTime(date.Open, date.Close)))
		shares[date.Date] = max(shares[date.Date], share)
	}
}

// TimeCovered adds up the nanoseconds from each date's first event in any of some views to its last.
func TimeCovered(views ...*market.Dataset) (covered int64) {
	spans := map[int32][2]int64{}
	for _, data := range views {
		clock := data.Tape().Exchange
		for _, day := range data.Days() {
			first, last := clock[day.Start], clock[day.End()-1]
			if known, has := spans[day.Date]; has {
				first, last = min(first, known[0]), max(last, known[1])
			}
			spans[day.Date] = [2]int64{first, last}
		}
	}
	for _, span := range spans {
		covered += span[1] - span[0]
	}
	return covered
}

var roundTheClock = market.Hours{}.String()

func isRoundTheClock(hours market.Hours) bool { return hours.String() == roundTheClock }

// yearLength is kept with a dataset, so that its views agree.
type yearLength float64

type yearLengthKey struct{}

// Free has nothing to free.
func (yearLength) Free() {}

// yearLengths are the trading days a year of a market that trades on five, six or seven days a week.
var yearLengths = [...]yearLength{252, 252 + 52, 365}

// DaysPerYear returns the trading days in a year of the market that a view is part of.
func DaysPerYear(data *market.Dataset) float64 {
	whole := data.Tape().Whole
	return float64(whole.CopyOn(yearLengthKey{}, func() tape.Copy {
		return yearLengths[extraDays(data, datesOf(whole.Exchange, data.Hours()))]
	}).(yearLength))
}

func datesOf(clock []int64, hours market.Hours) (dates []int32) {
	for len(clock) > 0 {
		day := hours.DayAt(clock[0])
		end, _ := slices.BinarySearch(clock, day.Close)
		dates, clock = append(dates, day.Date), clock[max(1, end):]
	}
	return dates
}

func weekday(date int32) time.Weekday { return time.Unix(int64(date)*24*60*60, 0).UTC().Weekday() }

// extraDays returns on how many more days than five the market trades in a week.
func extraDays(data *market.Dataset, dates []int32) int {
	// A longer gap is missing data, and says nothing of the market.
	const longWeekend = 4
	var seen, skipped [7]int
	for i, date := range dates {
		seen[weekday(date)]++
		if i > 0 && date-dates[i-1] <= longWeekend {
			for between := dates[i-1] + 1; between < date; between++ {
				skipped[weekday(between)]++
			}
		}
	}
	trades := func(day time.Weekday) bool { return seen[day] > skipped[day] }
	shut := func(day time.Weekday) bool { return skipped[day] > 0 && !trades(day) }
	switch open := trades(time.Saturday) || trades(time.Sunday); {
	case !shut(time.Saturday) && !shut(time.Sunday) && (open || data.NeverShuts()):
		return 2
	case open && !shut(time.Friday): // or else its week only starts on another day
		return 1
	}
	return 0
}
