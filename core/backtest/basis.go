package backtest

import (
	"slices"

	"fxt/core/parallel"
	"fxt/core/setting"
	"fxt/core/sim/engine"
	"fxt/core/stats"
)

const tripsPerYearSetting, daysPerYearSetting = "annualisation_factor", "days_per_year"

// daysPerYear is that of the instrument that trades most often.
func (c *call) daysPerYear() (most float64) {
	for _, data := range c.datasets() {
		most = max(most, stats.DaysPerYear(data))
	}
	return most
}

// yearSettings returns those of the settings of the yearly figures that were given.
func yearSettings(v *setting.Values) map[string]any {
	given := map[string]any{}
	for _, name := range []string{tripsPerYearSetting, daysPerYearSetting} {
		if !v.Omitted(name) {
			given[name] = v.Map()[name]
		}
	}
	return given
}

// backtests returns a function that gives what each row's statistics are made from.
func (c *call) backtests(outcomes []engine.Outcome, periods []float64) func(row int) stats.Backtest {
	bases, count := c.bases(), c.job.Plan.Periods
	return func(row int) stats.Backtest {
		basis := &bases[min(row, len(bases)-1)]
		return stats.Backtest{Outcome: &outcomes[row], Basis: basis, Periods: periods[row*count:][:count]}
	}
}

// bases returns each row's basis or, as in most grids, the one that they share.
func (c *call) bases() []stats.Basis {
	bases := []stats.Basis{c.basis()}
	if len(c.space.Taken(tripsPerYearSetting)) > 1 || len(c.space.Taken(daysPerYearSetting)) > 1 {
		bases = slices.Repeat(bases, c.job.Rows)
	}
	parallel.Ranges(len(bases), func(begin, end int) {
		var v setting.Values
		for row := begin; row < end; row++ {
			c.space.Row(c.gridRow(row), &v, nil)
			setYear(&bases[row], &v)
		}
	})
	return bases
}

// basis is what the data says, before any setting.
func (c *call) basis() stats.Basis {
	return stats.Basis{
		DaysPerYear: c.daysPerYear(), Days: stats.DaysCovered(c.datasets()...), Span: c.job.Plan.Span, DateEnds: c.dateEnds(),
		TripsOverlap: c.timeline != nil,
	}
}

func setYear(basis *stats.Basis, v *setting.Values) {
	if !v.Omitted(tripsPerYearSetting) {
		basis.TripsPerYear = v.AnnualisationFactor
	}
	if !v.Omitted(daysPerYearSetting) {
		basis.DaysPerYear = v.DaysPerYear
	}
}

// dateEnds is stats.Basis.DateEnds.
func (c *call) dateEnds() (ends []int) {
	if c.timeline != nil { // whose days are dates
		return nil
	}
	dates := c.job.Data.Dates()
	if len(dates) == len(c.job.Data.Days()) {
		return nil
	}
	for _, segment := range c.job.Plan.Segments {
		if next := len(ends) + 1; next < len(dates) && int(segment.End) == dates[next].Start {
			ends = append(ends, int(segment.Period)+1)
		}
	}
	return append(ends, c.job.Plan.Periods)
}
