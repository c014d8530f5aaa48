package stats

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"fxt/core/sim/engine"
)

const dollar = engine.MoneyScale

// outcomeOf counts trips and days, given in dollars, as an engine does.
func outcomeOf(trips, days []int64) *engine.Outcome {
	o := &engine.Outcome{}
	for _, dollars := range trips {
		pnl := dollars * dollar
		o.Pnl += pnl
		o.Trips++
		o.TripPnl.Add(float64(pnl))
		switch {
		case pnl > 0:
			o.Wins++
			o.GrossWin += pnl
		case pnl < 0:
			o.Losses++
			o.GrossLoss -= pnl
			o.LossSquares += float64(pnl) * float64(pnl)
		}
	}
	for _, dollars := range days {
		o.DayPnl.Add(float64(dollars * dollar))
	}
	return o
}

// figures returns the statistics that are defined.
func figures(o *engine.Outcome, basis Basis, periods ...float64) map[string]float64 {
	b, defined := Backtest{o, &basis, periods}, map[string]float64{}
	for _, s := range All() {
		switch {
		case s.Count != nil:
			defined[s.Name] = float64(s.Count(b))
		case s.Figure != nil && math.Abs(s.Figure(b)) < math.Inf(1):
			defined[s.Name] = s.Figure(b)
		}
	}
	return defined
}

func TestEveryStatisticByHand(t *testing.T) {
	// The trips' mean is 2. The days' mean is 4, and so is their sample sd.
	o := outcomeOf([]int64{10, -3, 0, 6, -4, 3}, []int64{0, 4, 8})
	o.Fees, o.Funding, o.TwiceDrawdown, o.Exposure = 7*dollar, -2*dollar, 10*dollar, 250
	o.Orders, o.Fills, o.Lots, o.MakerLots = 11, 13, 20, 5
	sd := math.Sqrt((64 + 25 + 4 + 16 + 36 + 1) / 5.0)
	want := map[string]float64{
		"total_pnl_usd": 12, "total_fees_usd": 7, "total_funding_usd": -2, "n_trades": 6,
		"sharpe_ann": 2 / sd * 10, "t_stat": 2 / sd * math.Sqrt(6),
		"sortino_ann":      2 / math.Sqrt((9+16)/6.0) * 10,
		"max_drawdown_usd": 5, "calmar": 2 * 100 / 5,
		"win_rate": 0.5, "avg_win": 19.0 / 3, "avg_loss": 3.5, "profit_factor": 19.0 / 7,
		"exposure_pct": 25, "sharpe_daily": 4.0 / 4 * 16,
		"n_orders": 11, "n_fills": 13, "volume_lots": 20, "maker_share": 0.25,
		"period_t_stat": 3 / math.Sqrt((4+1+0+9)/3.0) * 2,
	}
	got := figures(o, Basis{TripsPerYear: 100, DaysPerYear: 256, Span: 1000}, 1, 2, 3, 6)
	assert.InDeltaMapValues(t, want, got, 1e-12)

	// 6 trips in 1.5 days are 1,024 a year. The dates' P&L is 3 and 9.
	got = figures(o, Basis{DaysPerYear: 256, Days: 1.5, Span: 1000, DateEnds: []int{2, 4}}, 1, 2, 3, 6)
	want["sharpe_ann"], want["sortino_ann"], want["calmar"] = 2/sd*32, 2/math.Sqrt((9+16)/6.0)*32, 2*1024.0/5
	want["sharpe_daily"] = 6 / math.Sqrt(18) * 16
	assert.InDeltaMapValues(t, want, got, 1e-12)
}

func TestUndefinedFigures(t *testing.T) {
	for name, c := range map[string]struct {
		trips, days []int64
		undefined   []string
		zero        []string
	}{
		"no trips": {nil, []int64{0, 0}, []string{
			"sharpe_ann", "sortino_ann", "calmar", "win_rate", "avg_win", "avg_loss", "profit_factor", "t_stat",
			"sharpe_daily", "maker_share", "exposure_pct",
		}, []string{"total_pnl_usd", "max_drawdown_usd", "n_trades"}},
		"one loss": {
			[]int64{-5}, []int64{-5},
			[]string{"sharpe_ann", "t_stat", "sharpe_daily", "avg_win"}, []string{"win_rate", "profit_factor"},
		},
		"equal wins": {
			[]int64{7, 7, 7}, []int64{7, 7, 7},
			[]string{"sharpe_ann", "t_stat", "sharpe_daily", "sortino_ann", "avg_loss", "profit_factor", "calmar"}, nil,
		},
		"level": {[]int64{1, -1}, []int64{1, -1}, nil, []string{"sharpe_ann", "t_stat", "sharpe_daily", "sortino_ann"}},
	} {
		got := figures(outcomeOf(c.trips, c.days), Basis{TripsPerYear: 825, DaysPerYear: 252})
		for _, statistic := range c.undefined {
			assert.NotContains(t, got, statistic, name)
		}
		for _, statistic := range c.zero {
			assert.Contains(t, got, statistic, name)
			assert.Zero(t, got[statistic], "%s: %s", name, statistic)
		}
	}
}
