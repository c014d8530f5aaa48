package feed

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/feed/internal/tardis"
	"fxt/core/internal/column"
	"fxt/core/market"
	"fxt/core/progress"
)

// tickers gives what the derivative_ticker files among the sources hold. It is nil if there are none.
type tickers func() (tardis.Tickers, error)

// readOnce shares one reading of the files among all instruments.
func readOnce(ctx context.Context, files []tardis.File) tickers {
	if len(files) == 0 {
		return nil
	}
	return sync.OnceValues(func() (tardis.Tickers, error) {
		return tardis.ReadTickers(ctx, files, func(path string) (array.RecordReader, func(), error) {
			return openTableFile(ctx, path, new(atomic.Int64))
		})
	})
}

// settleFunding gives the builder the settlements of tables' metadata and of tickers. It returns the latter, or nil.
func (l *loader) settleFunding() (*tardis.Funding, error) {
	var found *tardis.Funding
	if book := l.chooser.chosen; l.tickers != nil {
		all, err := l.tickers()
		if err != nil {
			return nil, err
		}
		if found = all.Of(book.Exchange, book.name.symbol); found != nil {
			l.funding = append(l.funding, found.Settlements...)
		}
	}
	slices.SortStableFunc(l.funding, func(a, b market.Funding) int { return cmp.Compare(a.Time, b.Time) })
	l.builder.SetFunding(slices.CompactFunc(l.funding, func(a, b market.Funding) bool { return a.Time == b.Time }))
	return found, nil
}

func reportFunding(data *market.Dataset) []map[string]any {
	entries := []map[string]any{}
	for _, settlement := range data.Funding() {
		entries = append(entries, map[string]any{"ts": column.FormatTime(settlement.Time), "rate": settlement.Rate})
	}
	return entries
}

// warnOfFunding speaks up where a symbol has a ticker, and yet would hold positions for nothing.
func warnOfFunding(ctx context.Context, ticker *tardis.Funding, data *market.Dataset) {
	if ticker == nil || !ticker.HasRates {
		return
	}
	if len(ticker.Settlements) == 0 {
		progress.Warnf(ctx, "the derivative_ticker has funding rates but no funding_timestamp, so no funding is "+
			"charged; give the backtest a table as funding=")
		return
	}
	var missing []int32
	for _, day := range data.Days() {
		if date := int32(data.TsRecv(day.Start+day.Events/2) / oneDay); !ticker.Dates[date] {
			missing = append(missing, date)
		}
	}
	if len(missing) > 0 {
		progress.Warnf(ctx, "no derivative_ticker covers %d of the days, the first %s, so their funding is incomplete",
			len(missing), column.FormatDate(missing[0]))
	}
}
