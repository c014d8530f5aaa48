// Package stats turns what an engine counted into the statistics of a summary.
package stats

import (
	"math"
	"slices"

	"fxt/core/sim/engine"
)

// Basis is what the statistics need beside a backtest's own results.
type Basis struct {
	// TripsPerYear is annualisation_factor, or 0 for each row's own rate.
	TripsPerYear, DaysPerYear float64
	// Days is the trading days covered, in which a part of a day counts as its share.
	Days float64
	// Span is the days' exchange time in nanoseconds.
	Span int64
	// DateEnds is how many periods have ended by the end of each date. It is nil unless a contract changes within
	// a date, where the engines' days are not the dates.
	DateEnds []int
	// TripsOverlap says that the round trips are those of several instruments, and so are not independent.
	TripsOverlap bool
}

// Backtest is what one row's statistics are made from.
type Backtest struct {
	*engine.Outcome
	*Basis
	// Periods is its net P&L in each period, in currency.
	Periods []float64
}

// Statistic is one column of a summary. It has a Count or a Figure, or else it
// is KellyCapHistory, which the engines write themselves.
type Statistic struct {
	Name  string
	Count func(b Backtest) int64
	// Figure is NaN when it is undefined, and infinite for a gain or loss that shows no risk. A summary has null for both.
	Figure func(b Backtest) float64
	// LowerIsBetter is set for costs and risks.
	LowerIsBetter bool
	// OfTrips is set if it describes round trips, and so says little of a row that made few.
	OfTrips bool
	// Independent is set if it takes them to be independent, and so is undefined under Basis.TripsOverlap.
	Independent bool
}

const (
	// KellyCapHistory names the one statistic that is a list.
	KellyCapHistory = "kelly_cap_history_sample"
	// PeriodTStat names the statistic that ranks rows by default. It does not depend on how often they are flat.
	PeriodTStat = "period_t_stat"
	// TotalFunding names a statistic that earlier run folders lack.
	TotalFunding = "total_funding_usd"
)

var all = []Statistic{
	{Name: "total_pnl_usd", Figure: func(b Backtest) float64 { return Currency(b.Pnl) }},
	{Name: "total_fees_usd", LowerIsBetter: true, Figure: func(b Backtest) float64 { return Currency(b.Fees) }},
	{Name: "n_trades", Count: func(b Backtest) int64 { return b.Trips }},
	ofIndependentTrips("sharpe_ann", func(b Backtest) float64 {
		return meanOverSD(b.Pnl, b.TripPnl) * math.Sqrt(b.yearlyTrips())
	}),
	ofIndependentTrips("sortino_ann", func(b Backtest) float64 {
		downside := math.Sqrt(ratio(b.LossSquares, b.Trips))
		return ratio(b.Pnl, b.Trips) / downside * math.Sqrt(b.yearlyTrips())
	}),
	{Name: "max_drawdown_usd", LowerIsBetter: true, Figure: func(b Backtest) float64 {
		return Currency(b.TwiceDrawdown) / 2
	}},
	{Name: "calmar", Figure: func(b Backtest) float64 {
		return ratio(b.Pnl, b.Trips) * b.yearlyTrips() / (float64(b.TwiceDrawdown) / 2)
	}},
	{Name: "win_rate", OfTrips: true, Figure: func(b Backtest) float64 { return ratio(b.Wins, b.Trips) }},
	{Name: "avg_win", OfTrips: true, Figure: func(b Backtest) float64 { return ratio(Currency(b.GrossWin), b.Wins) }},
	{Name: "avg_loss", OfTrips: true, LowerIsBetter: true, Figure: func(b Backtest) float64 {
		if b.Wins > 0 && b.Losses == 0 {
			return math.Inf(-1)
		}
		return ratio(Currency(b.GrossLoss), b.Losses)
	}},
	{Name: "profit_factor", OfTrips: true, Figure: func(b Backtest) float64 { return ratio(b.GrossWin, b.GrossLoss) }},
	{Name: "exposure_pct", Figure: func(b Backtest) float64 { return 100 * ratio(b.Exposure, b.Span) }},
	{Name: KellyCapHistory},
	ofIndependentTrips("t_stat", func(b Backtest) float64 {
		return meanOverSD(b.Pnl, b.TripPnl) * math.Sqrt(float64(b.Trips))
	}),
	{Name: "sharpe_daily", Figure: func(b Backtest) float64 {
		return meanOverSD(b.Pnl, b.datePnl()) * math.Sqrt(b.DaysPerYear)
	}},
	{Name: "n_orders", Count: func(b Backtest) int64 { return b.Orders }},
	{Name: "n_fills", Count: func(b Backtest) int64 { return b.Fills }},
	{Name: "volume_lots", Count: func(b Backtest) int64 { return b.Lots }},
	{Name: "maker_share", Figure: func(b Backtest) float64 { return ratio(b.MakerLots, b.Lots) }},
	{Name: PeriodTStat, Figure: func(b Backtest) float64 {
		var periods engine.Moments
		for _, pnl := range b.Periods {
			periods.Add(HalfUnits(pnl))
		}
		return meanOverSD(b.Pnl, periods) * math.Sqrt(float64(periods.Count))
	}},
	{Name: TotalFunding, LowerIsBetter: true, Figure: func(b Backtest) float64 { return Currency(b.Funding) }},
}

// ofIndependentTrips is a figure that grows with the root of their number, as it would with copies of one instrument.
func ofIndependentTrips(name string, figure func(Backtest) float64) Statistic {
	return Statistic{Name: name, OfTrips: true, Independent: true, Figure: func(b Backtest) float64 {
		if b.TripsOverlap {
			return math.NaN()
		}
		return figure(b)
	}}
}

// All returns the statistics in the order of a summary's columns.
func All() []Statistic { return slices.Clone(all) }

// Score is higher for a better row, and NaN where the statistic is undefined.
func (s Statistic) Score(b Backtest) float64 {
	switch {
	case s.Count != nil:
		return float64(s.Count(b))
	case s.LowerIsBetter:
		return -s.Figure(b)
	}
	return s.Figure(b)
}

// Currency converts an amount from the engines' integer units.
func Currency(money int64) float64 { return float64(money) / engine.MoneyScale }

// HalfUnits converts back, to the half unit at which equity is marked, so that equal amounts stay equal when summed.
func HalfUnits(currency float64) float64 { return math.RoundToEven(currency*2*engine.MoneyScale) / 2 }

func (b *Backtest) yearlyTrips() float64 {
	switch {
	case b.TripsPerYear != 0:
		return b.TripsPerYear
	case b.Days == 0:
		return math.NaN()
	}
	return float64(b.Trips) / b.Days * b.DaysPerYear
}

func (b *Backtest) datePnl() (dates engine.Moments) {
	if b.DateEnds == nil {
		return b.DayPnl
	}
	begin := 0
	for _, end := range b.DateEnds {
		sum := 0.0
		for _, pnl := range b.Periods[begin:end] {
			sum += HalfUnits(pnl)
		}
		dates.Add(sum)
		begin = end
	}
	return dates
}

// meanOverSD is mean / sample sd of values that add up to total. The integer
// total keeps a mean of 0 exact.
func meanOverSD(total int64, values engine.Moments) float64 {
	if values.Count < 2 {
		return math.NaN()
	}
	return ratio(total, values.Count) / math.Sqrt(values.SampleVariance())
}

func ratio[A, B int64 | float64](numerator A, denominator B) float64 {
	return float64(numerator) / float64(denominator)
}
