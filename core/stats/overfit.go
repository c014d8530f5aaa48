package stats

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"fxt/core/fault"
	"fxt/core/parallel"
	"fxt/core/progress"
)

const (
	// fewestActive is the periods with any P&L below which it has no shape to judge.
	fewestActive = 10
	// confident is the deflated Sharpe ratio from which a row is called significant.
	confident = 0.95
)

// Periods is the P&L of several backtests in the same periods.
type Periods struct {
	// Pnl is [backtests][Count].
	Pnl   []float64
	Count int
	// only lists the rows that count, or is nil for all.
	only []int
}

func (p Periods) rows() int {
	if p.only != nil {
		return len(p.only)
	}
	return len(p.Pnl) / p.Count
}

func (p Periods) row(row int) []float64 {
	if p.only != nil {
		row = p.only[row]
	}
	return p.Pnl[row*p.Count:][:p.Count]
}

// without leaves out some rows, and copies no P&L.
func (p Periods) without(rows []int) Periods {
	isOut, kept := make([]bool, p.rows()), []int{}
	for _, row := range rows {
		isOut[row] = true
	}
	for row, out := range isOut {
		if !out {
			kept = append(kept, row)
		}
	}
	p.only = kept
	return p
}

func (p Periods) differ() bool {
	for row := 1; row < p.rows(); row++ {
		if !slices.Equal(p.row(row), p.row(0)) {
			return true
		}
	}
	return false
}

// inRanges calls work, on all cores, for ranges of rows that cover them all.
func (p Periods) inRanges(ctx context.Context, stage string, work func(begin, end int)) error {
	const length = 512
	var done atomic.Int64
	return parallel.Each(ctx, (p.rows()+length-1)/length, func(i int) error {
		begin, end := i*length, min(p.rows(), (i+1)*length)
		work(begin, end)
		progress.Advance(ctx, stage, done.Add(int64(end-begin)), int64(p.rows()))
		return nil
	})
}

// Overfitting says how much of a chosen row's result may be luck. A figure that
// the data cannot support is nil, and Reason then says why.
type Overfitting struct {
	Row int `json:"row"`
	// DeflatedSharpe is the confidence, from 0 to 1, that the row is better than
	// the luckiest of the trials would be. Significant is whether it reaches 0.95.
	DeflatedSharpe *float64 `json:"deflated_sharpe"`
	Significant    bool     `json:"significant"`
	// PBO is how often the best row on half of the periods is no better than the
	// median on the other half, and LossProbability how often it makes no money there.
	PBO             *float64 `json:"pbo"`
	LossProbability *float64 `json:"loss_probability"`
	// Caution says why a low PBO is no good news, or is nil.
	Caution *string `json:"caution"`
	// Trials is how many independent trials the Backtests amount to.
	Trials    *int `json:"n_trials"`
	Backtests int  `json:"n_backtests"`
	Periods   int  `json:"n_periods"`
	// These are per period, and went into DeflatedSharpe.
	Sharpe     *float64 `json:"sharpe"`
	LuckSharpe *float64 `json:"luck_sharpe"`
	Skew       *float64 `json:"skew"`
	Kurtosis   *float64 `json:"kurtosis"`
	Reason     *string  `json:"reason"`
}

// Overfit judges a row, which made so many Trades, as the one chosen from
// all the rows. The excluded ones traded too little to be chosen: they count as
// trials, but not in the cross-validation. The same input always gives the same answer.
func Overfit(ctx context.Context, pnl Periods, row int, trades int64, excluded ...int) (Overfitting, error) {
	switch {
	case pnl.Count < 1 || len(pnl.Pnl)%pnl.Count != 0:
		return Overfitting{}, fault.Data.Errorf("%d values are not rows of %d periods", len(pnl.Pnl), pnl.Count)
	case row < 0 || row >= pnl.rows():
		return Overfitting{}, fault.Setting.Errorf("there is no row %d among %d", row, pnl.rows())
	case slices.ContainsFunc(excluded, func(row int) bool { return row < 0 || row >= pnl.rows() }):
		return Overfitting{}, fault.Setting.Errorf("the excluded rows must be from 0 to %d", pnl.rows()-1)
	case slices.ContainsFunc(pnl.Pnl, func(value float64) bool { return !(math.Abs(value) < 1e50) }):
		return Overfitting{}, fault.Data.Errorf("a period's P&L is missing, or is no amount of money")
	}
	o := Overfitting{Row: row, Backtests: pnl.rows(), Periods: pnl.Count}
	if reason := whyTooLittle(pnl.row(row), trades); reason != "" {
		o.Reason = new("too little data: " + reason)
		return o, nil
	}
	trials, err := effectiveTrials(ctx, pnl)
	if err != nil {
		return Overfitting{}, err
	}
	record := RecordOf(pnl.row(row))
	confidence, luck := DeflatedSharpe(record, trials, luckVariance(trials, pnl.Count))
	o.DeflatedSharpe, o.Significant, o.Trials, o.LuckSharpe = &confidence, confidence >= confident, &trials, &luck
	o.Sharpe, o.Skew, o.Kurtosis = &record.Sharpe, &record.Skew, &record.Kurtosis
	candidates := pnl.without(excluded)
	if !candidates.differ() {
		o.Reason = new("the probability of overfitting needs at least two backtests that traded enough and differ")
		return o, nil
	}
	overfit, loss, err := crossValidate(ctx, candidates)
	o.PBO, o.LossProbability = &overfit, &loss
	if caution := cautionAbout(pnl, row, overfit, loss); caution != "" {
		o.Caution = &caution
	}
	return o, err
}

// cautionAbout explains a PBO among rows that lose, since it ranks them against each other and not against 0.
func cautionAbout(pnl Periods, row int, overfit, loss float64) string {
	profits := func(periods []float64) bool {
		total := 0.0
		for _, amount := range periods {
			total += HalfUnits(amount)
		}
		return total > 0
	}
	switch {
	case !slices.ContainsFunc(slices.Collect(slices.Chunk(pnl.Pnl, pnl.Count)), profits):
		return "no backtest makes money, so a low pbo says only that one reliably loses less than the others"
	case !profits(pnl.row(row)):
		return "this row makes no money, so a low pbo says nothing in its favour"
	case overfit < 0.5 && loss > 0.5:
		return "the best row on one half mostly loses on the other, so a low pbo says only that it loses less than the others"
	case overfit < 0.5 && loss > max(overfit, 1-confident):
		return "the best row on one half makes no money on the other more often than pbo suggests; see loss_probability"
	}
	return ""
}

func whyTooLittle(pnl []float64, trades int64) string {
	active := floats.Count(func(value float64) bool { return value != 0 }, pnl)
	switch {
	case trades < FewestTrades:
		return fmt.Sprintf("the tests need %s, and the row's trading comes to %d round trips", FewestTradesInWords, trades)
	case len(pnl) < blocks:
		return fmt.Sprintf("the tests need %d periods, and there are %d", blocks, len(pnl))
	case active < fewestActive:
		return fmt.Sprintf("the tests need P&L in %d periods, and the row has it in %d of %d", fewestActive, active, len(pnl))
	case floats.Min(pnl) == floats.Max(pnl):
		return "the row made the same in every period, so its risk is unknown"
	}
	return ""
}
