package backtest

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"fxt/core/fault"
	"fxt/core/internal/spelling"
	"fxt/core/progress"
	"fxt/core/sim/engine"
	"fxt/core/stats"
)

// Best returns the first row with the highest value of a statistic, or the lowest if it is a cost or a risk, among
// those with at least minTrades round trips. If there are none it warns, and takes the best of all.
//
// The defaults of the other interfaces are stats.PeriodTStat and stats.EnoughTrades. The latter asks for
// stats.FewestTrades, counted by stats.Trades unless the statistic is one of round trips.
func (r *Result) Best(ctx context.Context, by string, minTrades int) (int, error) {
	return whileOpen(r, func() (int, error) {
		statistic, err := findRanking(by)
		if err != nil {
			return 0, err
		} else if first, _ := r.ranOn(0); statistic.Independent && first.timeline != nil {
			return 0, fault.Setting.Errorf("%s is undefined for several instruments, whose round trips overlap; "+
				"rank by sharpe_daily or %s", by, stats.PeriodTStat)
		}
		backtest := r.statistics()
		enough, needed := enoughTrading(statistic, minTrades)
		found := choose(r.rows, backtest, statistic, enough)
		if found.candidates == 0 {
			progress.Warnf(ctx, "no backtest has %s, so the best of all may be luck", needed)
			found = choose(r.rows, backtest, statistic, func(*engine.Outcome) bool { return true })
		}
		switch {
		case !math.IsNaN(found.score):
		case !found.traded:
			progress.Warnf(ctx, "no backtest traded, so %s is undefined and the best is simply the first", by)
		case found.candidates > 1:
			return 0, fault.Data.Errorf("%s is undefined for every backtest that could be chosen, so it cannot rank "+
				"them; use more data, or another statistic", by)
		}
		return found.row, nil
	})
}

// enoughTrading returns the test that a candidate must pass, and the same in words.
func enoughTrading(by stats.Statistic, minTrades int) (enough func(*engine.Outcome) bool, words string) {
	if minTrades == stats.EnoughTrades && !by.OfTrips {
		return func(o *engine.Outcome) bool { return trades(o) >= stats.FewestTrades }, stats.FewestTradesInWords
	} else if minTrades == stats.EnoughTrades {
		minTrades = stats.FewestTrades
	}
	return func(o *engine.Outcome) bool { return o.Trips >= int64(minTrades) },
		fmt.Sprintf("%d round trips (min_trades)", minTrades)
}

func trades(o *engine.Outcome) int64 { return stats.Trades(o.Trips, o.Orders, o.Fills) }

// choice is the best of some candidates. Its score is NaN if they all have that.
type choice struct {
	row, candidates int
	score           float64
	traded          bool
}

func choose(rows int, backtest func(int) stats.Backtest, by stats.Statistic, admit func(*engine.Outcome) bool) choice {
	var best choice
	for row := range rows {
		b := backtest(row)
		if !admit(b.Outcome) {
			continue
		}
		score := by.Score(b)
		if best.candidates == 0 || score > best.score || math.IsNaN(best.score) && !math.IsNaN(score) {
			best.row, best.score = row, score
		}
		best.candidates, best.traded = best.candidates+1, best.traded || b.Fills > 0
	}
	return best
}

func findRanking(name string) (stats.Statistic, error) {
	var known []string
	for _, s := range stats.All() {
		if s.Name == stats.KellyCapHistory {
			continue
		}
		if s.Name == name {
			return s, nil
		}
		known = append(known, s.Name)
	}
	hint := spelling.Hint(name, known)
	if hint == "" {
		hint = "; choose from " + strings.Join(known, ", ")
	}
	return stats.Statistic{}, fault.Setting.Errorf("rows cannot be ranked by %.60q%s", name, hint)
}

// Overfit says how much of the best row's result may be luck.
func (r *Result) Overfit(ctx context.Context) (stats.Overfitting, error) {
	// If too few trades make Best warn, the answer's Reason says as much.
	best, err := r.Best(progress.WithListener(ctx, progress.Listener{}), stats.PeriodTStat, stats.EnoughTrades)
	if err != nil && fault.KindOf(err) != fault.Data {
		return stats.Overfitting{}, err
	}
	return whileOpen(r, func() (stats.Overfitting, error) {
		pnl := stats.Periods{Pnl: r.periodPnl(), Count: r.periodCount()}
		var excluded []int
		for row := range r.rows {
			if trades(r.outcomeOf(row)) < stats.FewestTrades {
				excluded = append(excluded, row)
			}
		}
		return stats.Overfit(ctx, pnl, best, trades(r.outcomeOf(best)), excluded...)
	})
}

func (r *Result) periodPnl() []float64 {
	return arrow.GetValues[float64](r.periods.Column(0).Data().Children()[0], 1)
}

func (r *Result) periodCount() int {
	return int(r.periods.Column(0).DataType().(*arrow.FixedSizeListType).Len())
}

func (r *Result) periodsOf(row int) []float64 {
	return r.periodPnl()[row*r.periodCount():][:r.periodCount()]
}
