package input

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"fxt/core/backtest/internal/localclock"
	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/market"
	"fxt/core/progress"
)

const timeColumn, rateColumn = "ts", "rate"

// Venues cap a rate at a few percent, and a usual one is far below highRate.
const highestRate, highRate = 0.1, 0.005

// Funding is a checked Recording of that, in order. It is empty for NoFunding.
type Funding []market.Funding

// ReadFunding treats the zone as ReadLatency does.
func ReadFunding(ctx context.Context, r Recording, zone *time.Location) (Funding, error) {
	f := Funding{}
	if r.Name == NoFunding {
		return f, nil
	}
	err := r.eachBatch(ctx, []string{timeColumn, rateColumn}, func(columns []arrow.Array) error {
		return f.add(columns, zone)
	})
	if err != nil {
		return nil, fmt.Errorf("funding: %w", err)
	}
	slices.SortFunc(f, func(a, b market.Funding) int { return cmp.Compare(a.Time, b.Time) })
	for k := 1; k < len(f); k++ {
		if f[k].Time == f[k-1].Time {
			return nil, fault.Data.Errorf("funding: two rows are at %s; give one for each settlement of one instrument",
				column.FormatTime(f[k].Time))
		}
	}
	return f, nil
}

func (f *Funding) add(columns []arrow.Array, zone *time.Location) error {
	times, err := localclock.Read(timeColumn, columns[0], zone)
	if err != nil {
		return err
	}
	rates, err := column.Floats(rateColumn, columns[1])
	for row, rate := range rates {
		switch {
		case times[row] == market.NoTime:
			return column.CellError(timeColumn, row, errNoValue)
		case math.IsNaN(rate):
			return column.CellError(rateColumn, row, errNoValue)
		case math.Abs(rate) > highestRate:
			return column.CellError(rateColumn, row, fmt.Errorf("%v is too large; a rate is a share of the position's "+
				"value for one settlement, so 0.01%% is 0.0001", rate))
		}
		*f = append(*f, market.Funding{Time: times[row], Rate: rate})
	}
	return err
}

// Check refuses settlements that are far from a dataset's times, and warns of those that are unlike a venue's.
func (f Funding) Check(ctx context.Context, data *market.Dataset) error {
	if len(f) == 0 {
		return nil
	}
	const day = 24 * time.Hour
	covered := period{"funding", f[0].Time, f[len(f)-1].Time}
	if err := covered.check(data, day); err != nil {
		return err
	}
	shortest, longest, high := day, time.Duration(0), 0
	for k, one := range f {
		if k > 0 {
			gap := time.Duration(one.Time - f[k-1].Time)
			shortest, longest = min(shortest, gap), max(longest, gap)
		}
		if math.Abs(one.Rate) >= highRate {
			high++
		}
	}
	if covered.leftOut(data, min(cmp.Or(longest, day), day)+time.Minute) > 0 {
		progress.Warnf(ctx, "%v, which leaves out some of the data; there none is charged", covered)
	}
	if shortest < time.Minute {
		progress.Warnf(ctx, "funding has rows only %v apart, and each is charged in full; give one for each settlement, "+
			"not for each update of the rate", shortest)
	}
	if 2*high > len(f) {
		progress.Warnf(ctx, "most of funding's rates are %v%% or more of the position for one settlement; if they are "+
			"percentages or yearly rates, convert them: 0.01%% is 0.0001", 100*highRate)
	}
	return nil
}

// WriteCSV writes a table that ReadFunding reads back.
func (f Funding) WriteCSV(w io.Writer) error {
	text := []byte("ts,rate\n")
	for _, one := range f {
		text = fmt.Appendf(text, "%d,%v\n", one.Time, one.Rate)
	}
	_, err := w.Write(text)
	return err
}
