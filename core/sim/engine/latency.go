package engine

import (
	"cmp"
	"math"
	"slices"

	"fxt/core/market/tape"
)

// Latency changes over time, and replaces each row's two constants.
type Latency struct {
	// Requests go by the local time of sending, and Reports by exchange time.
	Requests, Reports LatencySeries
}

// LatencySeries has a span from each of its times to the next. The first also holds before its time, and has no slope.
type LatencySeries struct {
	// Times never fall.
	Times []int64
	Spans []LatencySpan
}

// LatencySpan is a latency that changes by Slope each nanosecond. One in which requests are rejected has the complement
// of the time until their answer, which saves a third field in a series that may be as long as the data.
type LatencySpan struct {
	Latency int64
	Slope   float64
}

// Rejects reports whether the exchange turns away a request that is sent in the span.
func (s LatencySpan) Rejects() bool { return s.Latency < 0 }

// After returns the latency so long into the span, times a row's LatencyScale.
func (s LatencySpan) After(elapsed int64, scale float64) int64 {
	return Scaled(max(s.Latency, ^s.Latency)+int64(s.Slope*float64(elapsed)), scale)
}

// Scaled multiplies a latency, to the nearest nanosecond.
func Scaled(latency int64, scale float64) int64 {
	return int64(max(0, min(math.Round(float64(latency)*scale), MaxDuration)))
}

// rejectsAt reports whether a request that is sent at a time is rejected.
func (s *LatencySeries) rejectsAt(time int64) bool {
	if len(s.Times) == 0 {
		return false
	}
	later, _ := slices.BinarySearch(s.Times[1:], time+1)
	return s.Spans[later].Rejects()
}

func (s *LatencySeries) add(time int64, span LatencySpan) {
	last := len(s.Times) - 1
	switch {
	case last >= 0 && span.Slope == 0 && span == s.Spans[last]:
	case last > 0 && time == s.Times[last]:
		s.Spans[last] = span
	default:
		s.Times, s.Spans = append(s.Times, time), append(s.Spans, span)
	}
}

// RoundTrip is one recorded request: when it was sent, handled and answered. Handled is 0 if it was rejected.
type RoundTrip struct{ Sent, Handled, Answered int64 }

// RecordedLatency interpolates between round trips, in any order, of which at least one was handled. Requests are
// rejected from the one before a rejected one to the one after it.
func RecordedLatency(trips []RoundTrip) (l Latency) {
	trips = slices.Clone(trips)
	slices.SortStableFunc(trips, func(a, b RoundTrip) int { return cmp.Compare(a.Sent, b.Sent) })
	l.Requests = through(trips, func(from, to RoundTrip) (int64, LatencySpan) {
		if from.Handled == 0 || to.Handled == 0 {
			return from.Sent, LatencySpan{^(from.Answered - from.Sent), slope(from.Sent, from.Answered, to.Sent, to.Answered)}
		}
		return from.Sent, LatencySpan{from.Handled - from.Sent, slope(from.Sent, from.Handled, to.Sent, to.Handled)}
	})
	trips = slices.DeleteFunc(trips, func(trip RoundTrip) bool { return trip.Handled == 0 })
	slices.SortStableFunc(trips, func(a, b RoundTrip) int { return cmp.Compare(a.Handled, b.Handled) })
	l.Reports = through(trips, func(from, to RoundTrip) (int64, LatencySpan) {
		rise := slope(from.Handled, from.Answered, to.Handled, to.Answered)
		return from.Handled, LatencySpan{from.Answered - from.Handled, rise}
	})
	return l
}

// through has a span between each two neighbours, and a level one at each end.
func through(trips []RoundTrip, between func(from, to RoundTrip) (int64, LatencySpan)) (s LatencySeries) {
	s.add(between(trips[0], trips[0]))
	for k := range trips {
		s.add(between(trips[k], trips[min(k+1, len(trips)-1)]))
	}
	return s
}

// slope is that of the latency, from one message to a later one.
func slope(sent, received, nextSent, nextReceived int64) float64 {
	if sent == nextSent {
		return 0
	}
	return float64(nextReceived-nextSent-(received-sent)) / float64(nextSent-sent)
}

// FeedLatency gives a request the delay of the last event received, and a report that of the last at the exchange.
func FeedLatency(t *tape.Tape) (l Latency) {
	for _, s := range []*LatencySeries{&l.Requests, &l.Reports} {
		s.Times, s.Spans = make([]int64, 0, t.Len()), make([]LatencySpan, 0, t.Len())
	}
	for event, local := range t.Local {
		span := LatencySpan{Latency: local - t.Exchange[event]}
		l.Requests.add(local, span)
		l.Reports.add(t.Exchange[event], span)
	}
	return l
}
