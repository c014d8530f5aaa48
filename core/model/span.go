package model

import (
	"fmt"
	"sort"

	"fxt/core/internal/column"
	"fxt/core/market"
)

// Span is the time that a model was trained and validated on.
type Span struct {
	// First and Last are its events' exchange times, in nanoseconds.
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	// Market names a synthetic market, and is empty for any other. Synthetic
	// markets share their dates, but one says nothing about another.
	Market string `json:"market"`
}

func (s Span) String() string { return column.FormatTime(s.First) + " to " + column.FormatTime(s.Last) }

// SpanOf returns that of a dataset with events.
func SpanOf(data *market.Dataset) Span {
	times := data.Tape().Exchange
	span := Span{First: times[0], Last: times[len(times)-1]}
	if report := data.Report(); report["source"] == "synthetic" {
		span.Market = fmt.Sprintf("synthetic seed %v", report["seed"])
	}
	return span
}

// with returns a span that covers another too.
func (s Span) with(other Span) Span {
	if s.Market != other.Market {
		s.Market = ""
	}
	s.First, s.Last = min(s.First, other.First), max(s.Last, other.Last)
	return s
}

// sharedEvents counts the events of other that lie within the span of one of data's days.
func sharedEvents(data, other *market.Dataset) (shared int) {
	span, times := SpanOf(data), data.Tape().Exchange
	for _, day := range data.Days() {
		span.First, span.Last = times[day.Start], times[day.End()-1]
		_, within := span.eventsOf(other)
		shared += within
	}
	return shared
}

// eventsOf counts a dataset's events before the span and within it. None are within
// if the two only touch, since a split may fall between events with the same time.
func (s Span) eventsOf(data *market.Dataset) (before, within int) {
	if data.Len() == 0 {
		return 0, 0
	}
	other, times := SpanOf(data), data.Tape().Exchange
	switch {
	case other.First >= s.Last || s.Market != "" && other.Market != "" && s.Market != other.Market:
		return 0, 0
	case other.Last <= s.First:
		return len(times), 0
	}
	before = sort.Search(len(times), func(row int) bool { return times[row] >= s.First })
	return before, sort.Search(len(times), func(row int) bool { return times[row] > s.Last }) - before
}
