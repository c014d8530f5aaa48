package backtest

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"
	"time"

	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/progress"
	"fxt/internal/column"
	"fxt/internal/engine"
	"fxt/internal/parallel"
	"fxt/internal/tape"
)

const (
	noMaxAge = -1
	// Times in seconds, milliseconds or microseconds, read as nanoseconds, fall before this.
	firstYearEnd = int64(365 * 24 * time.Hour)
)

// spread gives each event the values of the latest row that was available at
// its local time, if that row first applied on the same day; otherwise NaN.
func (r *reader[T]) spread(ctx context.Context, times []int64, rows []T, width int) ([]T, error) {
	local, days := tape.Of(r.data).Local, r.data.Days()
	if err := r.checkTimes(ctx, times, local); err != nil {
		return nil, err
	}
	if onExchangeClock(times, &tape.Of(r.data).Tape) {
		progress.Warnf(ctx, "%s: %s holds the events' ts_event, but they reach you only at ts_recv, so each row is "+
			"used before it could be known; stamp the rows with ts_recv", r.what, availableAt)
	}
	times, rows = inTimeOrder(times, rows, width)
	nan := T(math.NaN())
	values := newValues[T](len(local) * width)
	return values, parallel.Chunks(ctx, len(local), func(begin, end int) error {
		known := sort.Search(len(times), func(k int) bool { return times[k] > local[begin] })
		day := sort.Search(len(days), func(d int) bool { return days[d].End() > begin })
		for i := begin; i < end; i++ {
			for known < len(times) && times[known] <= local[i] {
				known++
			}
			if i == days[day].End() {
				day++
			}
			out, start := values[i*width:][:width], days[day].Start
			gone := known == 0 || start > 0 && times[known-1] <= local[start-1] ||
				r.maxAge != noMaxAge && times[known-1] < local[i]-r.maxAge
			if !gone {
				copy(out, rows[(known-1)*width:])
				continue
			}
			for k := range out {
				out[k] = nan
			}
		}
		return nil
	})
}

func (r *reader[T]) checkTimes(ctx context.Context, times, local []int64) error {
	if row := slices.Index(times, market.NoTime); row >= 0 {
		return fault.Data.Errorf("%s: row %d has no %s time", r.what, row, availableAt)
	}
	if len(times) == 0 {
		progress.Warnf(ctx, "%s: the table has no rows, so every event gets NaN", r.what)
		return nil
	}
	earliest, latest := slices.Min(times), slices.Max(times)
	first, last := local[0], local[len(local)-1]
	// Such a table's last row, which knows the most, would apply from the first event.
	if earliest < latest && latest < firstYearEnd && first > 10*firstYearEnd {
		return fault.Data.Errorf("%s: every %s is before 1971 (the last is %s); integer times must be nanoseconds",
			r.what, availableAt, column.FormatTime(latest))
	}
	if earliest > last || earliest < latest && latest < first {
		progress.Warnf(ctx, "%s: %s runs from %s to %s, outside the data's %s to %s",
			r.what, availableAt, column.FormatTime(earliest), column.FormatTime(latest),
			column.FormatTime(first), column.FormatTime(last))
	}
	return nil
}

// onExchangeClock reports whether nearly all of a sample of times are exchange times of events, and not local ones.
func onExchangeClock(times []int64, events *tape.Tape) bool {
	const fewest, most = 16, 256
	if len(times) < fewest {
		return false
	}
	inside, matches := 0, 0 // the table may cover more than a view does
	for _, row := range engine.EvenlySpaced(len(times), most) {
		at, isExchange := slices.BinarySearch(events.Exchange, times[row])
		_, isLocal := slices.BinarySearch(events.Local, times[row])
		if isExchange || at > 0 && at < events.Len() {
			inside++
		}
		if isExchange && !isLocal {
			matches++
		}
	}
	return matches >= fewest && 10*matches >= 9*inside
}

// inTimeOrder sorts stably, so that of rows with one time the last given applies.
func inTimeOrder[T float](times []int64, rows []T, width int) ([]int64, []T) {
	if slices.IsSorted(times) {
		return times, rows
	}
	order := make([]int, len(times))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(times[a], times[b]), cmp.Compare(a, b)) })
	sortedTimes, sortedRows := make([]int64, len(times)), make([]T, len(rows))
	for to, from := range order {
		sortedTimes[to] = times[from]
		copy(sortedRows[to*width:][:width], rows[from*width:])
	}
	return sortedTimes, sortedRows
}
