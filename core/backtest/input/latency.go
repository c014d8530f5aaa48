package input

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"fxt/core/backtest/internal/localclock"
	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/market"
	"fxt/core/progress"
	"fxt/core/setting"
	"fxt/core/sim/engine"
)

var latencyColumns = []string{"req_ts", "exch_ts", "resp_ts"}

// A longer latency comes from a wrong zone or unit.
const longestLatency = 10 * time.Minute

// An exchange that turns requests away for more of the time than this is rarer than a gap in the recording.
const mostRejecting = 0.05

// Latency is a checked Recording of that. It has no trips if it is the feed's.
type Latency struct {
	trips  []engine.RoundTrip
	series engine.Latency
}

// ReadLatency takes times without a zone to be in the given one, or refuses them if that is nil.
func ReadLatency(ctx context.Context, r Recording, zone *time.Location) (*Latency, error) {
	l := &Latency{}
	if _, err := setting.ParseDuration("", r.Name); err == nil {
		return nil, fault.Setting.Errorf("latency is a table or %q; for a constant write latency_ns=%.60q", Feed, r.Name)
	} else if r.Name == Feed {
		return l, nil
	}
	err := r.eachBatch(ctx, latencyColumns, func(columns []arrow.Array) error { return l.add(columns, zone) })
	if err != nil {
		return nil, fmt.Errorf("latency: %w", err)
	} else if !slices.ContainsFunc(l.trips, func(trip engine.RoundTrip) bool { return trip.Handled != 0 }) {
		return nil, fault.Data.Errorf("latency: every exch_ts is 0, so every request would be rejected")
	}
	l.series = engine.RecordedLatency(l.trips)
	return l, nil
}

func (l *Latency) add(columns []arrow.Array, zone *time.Location) (err error) {
	var times [3][]int64
	for k, name := range latencyColumns {
		if times[k], err = localclock.Read(name, columns[k], zone); err != nil {
			return err
		} else if row := slices.Index(times[k], market.NoTime); row >= 0 {
			return column.CellError(name, row, errNoValue)
		}
	}
	for row := range times[0] {
		trip, from := engine.RoundTrip{Sent: times[0][row], Handled: times[1][row], Answered: times[2][row]}, 0
		for to := 1; to < len(times); to++ {
			if to == 1 && trip.Handled == 0 {
				continue
			} else if err := checkLatency(times[from][row], times[to][row], latencyColumns[from]); err != nil {
				return column.CellError(latencyColumns[to], row, err)
			}
			from = to
		}
		l.trips = append(l.trips, trip)
	}
	return nil
}

func checkLatency(sent, received int64, earlier string) error {
	const advice = "check that the three columns share a unit and a zone, and correct any offset between the clocks"
	gap := time.Unix(0, received).Sub(time.Unix(0, sent))
	if gap < 0 {
		return fmt.Errorf("it is %v before %s, and a latency cannot be negative; %s", gap.Abs(), earlier, advice)
	} else if gap > longestLatency {
		return fmt.Errorf("it is %v after %s, which is too long for a latency; %s", gap, earlier, advice)
	}
	return nil
}

// IsFeed reports whether it follows each dataset's own.
func (l *Latency) IsFeed() bool { return l.trips == nil }

// For returns it on a dataset's clocks, if it suits that.
func (l *Latency) For(ctx context.Context, data *market.Dataset) (engine.Latency, error) {
	if whole := data.Tape().Whole; l.IsFeed() && slices.Equal(whole.Local, whole.Exchange) {
		return engine.Latency{}, fault.Data.Errorf("latency=%q needs data whose ts_recv differs from its ts_event; give "+
			"latency_ns or a table", Feed)
	} else if l.IsFeed() {
		return engine.FeedLatency(&data.Tape().Tape), nil
	}
	first, last := l.trips[0].Sent, l.trips[0].Answered
	for _, trip := range l.trips {
		first, last = min(first, trip.Sent), max(last, trip.Answered)
	}
	own := l.series
	if shift := data.ClockShift(); shift != 0 {
		own.Requests.Times = slices.Clone(own.Requests.Times)
		for k := range own.Requests.Times {
			own.Requests.Times[k] += shift
		}
	}
	covered := period{"latency", first, last}
	if err := covered.check(data, time.Minute); err != nil {
		return own, err
	} else if covered.leftOut(data, time.Minute) > 0.5 {
		progress.Warnf(ctx, "%v, which leaves out most of the data; there its first or last row holds", covered)
	}
	if share := shareRejecting(own.Requests, data.Tape().Local); share > mostRejecting {
		progress.Warnf(ctx, "latency rejects every request for %.0f%% of the data's time, as an exch_ts of 0 holds from "+
			"the row before it to the row after; drop those rows that border on a gap in the recording, or its ends", 100*share)
	}
	l.warnOfInstantRequests(ctx)
	return own, nil
}

// shareRejecting is of the time from the first event to the last.
func shareRejecting(requests engine.LatencySeries, events []int64) float64 {
	begin, end, rejecting := events[0], events[len(events)-1], int64(0)
	from := begin
	for k, span := range requests.Spans {
		to := end
		if k+1 < len(requests.Times) {
			to = min(max(requests.Times[k+1], begin), end)
		}
		if span.Rejects() {
			rejecting += to - from
		}
		from = to
	}
	return float64(rejecting) / float64(max(1, end-begin))
}

func (l *Latency) warnOfInstantRequests(ctx context.Context) {
	instant := 0
	for _, trip := range l.trips {
		if trip.Handled != 0 && trip.Handled-trip.Sent < int64(time.Microsecond) {
			instant++
		}
	}
	if 2*instant > len(l.trips) {
		progress.Warnf(ctx, "most of latency's requests reach the exchange in under a microsecond, which no real one "+
			"does; exch_ts must be the exchange's own time, or else halfway from req_ts to resp_ts")
	}
}

// WriteCSV writes a table that ReadLatency reads back.
func (l *Latency) WriteCSV(w io.Writer) error {
	text := []byte("req_ts,exch_ts,resp_ts\n")
	for _, trip := range l.trips {
		text = fmt.Appendf(text, "%d,%d,%d\n", trip.Sent, trip.Handled, trip.Answered)
	}
	_, err := w.Write(text)
	return err
}
