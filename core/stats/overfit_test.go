package stats

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The paper's example: an annualised Sharpe ratio of 2.5 over five years of 250
// days, among trials whose annualised ratios have a variance of 1/2.
func TestDeflatedSharpeOfThePapersExample(t *testing.T) {
	record, variance := Record{Sharpe: 2.5 / math.Sqrt(250), Skew: -3, Kurtosis: 10, Periods: 1250}, 0.5/250
	confidence, luck := DeflatedSharpe(record, 100, variance)
	assert.InDelta(t, 0.1132, luck, 5e-5)
	assert.InDelta(t, 0.9004, confidence, 5e-5)
	confidence, _ = DeflatedSharpe(record, 46, variance)
	assert.InDelta(t, 0.9505, confidence, 5e-5)
	record.Skew, record.Kurtosis = 0, 3
	confidence, _ = DeflatedSharpe(record, 88, variance)
	assert.InDelta(t, 0.9505, confidence, 5e-5)
}

func TestRecordHasKurtosisThatIsNotExcess(t *testing.T) {
	// Deviations of -1, -1, -1 and 3 have the moments 3, 6 and 21.
	record := RecordOf([]float64{0, 0, 0, 4})
	assert.InDeltaSlice(t, []float64{0.5, 6 / math.Sqrt(27), 21.0 / 9},
		[]float64{record.Sharpe, record.Skew, record.Kurtosis}, 1e-12)
}

// noise returns rows without skill, each pair of which has the given correlation.
func noise(random *rand.Rand, rows, periods int, correlation float64) Periods {
	pnl := make([]float64, rows*periods)
	for t := range periods {
		shared := random.NormFloat64() * math.Sqrt(correlation)
		for row := range rows {
			pnl[row*periods+t] = shared + random.NormFloat64()*math.Sqrt(1-correlation)
		}
	}
	return Periods{Pnl: pnl, Count: periods}
}

func TestEffectiveTrials(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	trials := func(pnl Periods) int {
		n, err := effectiveTrials(t.Context(), pnl)
		require.NoError(t, err)
		return n
	}
	for _, periods := range []int{16, 250} {
		distinct := noise(random, 100, periods, 0)
		copied := Periods{Pnl: slices.Repeat(distinct.Pnl, 10), Count: periods}
		assert.InEpsilon(t, 100, trials(copied), 0.3, "copies add no trials")
		assert.Equal(t, 1, trials(Periods{Pnl: slices.Repeat(distinct.row(0), 50), Count: periods}))

		// Rows that all pay a heavy cost are no more alike for that.
		for i := range copied.Pnl {
			copied.Pnl[i] -= 50
		}
		assert.InEpsilon(t, 100, trials(copied), 0.3)
	}
	// The best of 1,000 is expected at √(1 - 0.5) × 3.24 = 2.29, as is the best of 56 that are independent.
	assert.InEpsilon(t, 56, trials(noise(random, 1000, 500, 0.5)), 0.4)
}

func TestNoiseIsRarelySignificant(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for name, c := range map[string]struct {
		rows, periods, active int
		correlation           float64
	}{
		"one row": {1, 64, 64, 0}, "one sparse row": {1, 64, 10, 0}, "few periods": {40, 16, 16, 0},
		"alike": {40, 32, 32, 0.9}, "alike and sparse": {40, 32, 10, 0.9},
	} {
		draws, significant := max(400, 2000/c.rows), 0
		for range draws {
			pnl, best := noise(random, c.rows, c.periods, c.correlation), Record{Sharpe: math.Inf(-1)}
			for row := range c.rows {
				clear(pnl.row(row)[c.active:])
				if record := RecordOf(pnl.row(row)); record.Sharpe > best.Sharpe {
					best = record
				}
			}
			trials, err := effectiveTrials(t.Context(), pnl)
			require.NoError(t, err)
			if confidence, _ := DeflatedSharpe(best, trials, luckVariance(trials, c.periods)); confidence >= confident {
				significant++
			}
		}
		assert.LessOrEqual(t, significant, draws*7/100, name) // 5%, and two standard errors
	}
}

func TestAnEdgeIsFoundAmongRowsThatLoseHeavily(t *testing.T) {
	pnl := noise(rand.New(rand.NewPCG(3, 3)), 50, 100, 0.3)
	for i := range pnl.Pnl {
		pnl.Pnl[i] += 1 - float64(i/pnl.Count)
	}
	o, err := Overfit(t.Context(), pnl, 0, 100)
	require.NoError(t, err)
	assert.True(t, o.Significant)
	assert.Equal(t, []float64{0, 0}, []float64{*o.PBO, *o.LossProbability})
}

func TestTooLittleDataGivesNoNumber(t *testing.T) {
	varied := noise(rand.New(rand.NewPCG(4, 4)), 1, 64, 0).Pnl
	for reason, c := range map[string]struct {
		pnl    []float64
		trades int64
	}{
		"comes to 29 round trips":      {varied, 29},
		"16 periods, and there are 15": {varied[:15], 30},
		"has it in 9 of 64":            {slices.Concat(varied[:9], make([]float64, 55)), 30},
		"the same in every period":     {slices.Repeat([]float64{0.1}, 64), 30},
	} {
		o, err := Overfit(t.Context(), Periods{Pnl: c.pnl, Count: len(c.pnl)}, 0, c.trades)
		require.NoError(t, err)
		assert.Contains(t, *o.Reason, reason)
		assert.Equal(t, Overfitting{Backtests: 1, Periods: len(c.pnl), Reason: o.Reason}, o)
	}
}

func TestOverfitRefusesBadInputAndStops(t *testing.T) {
	pnl := noise(rand.New(rand.NewPCG(5, 5)), 2, 16, 0)
	_, err := Overfit(t.Context(), pnl, 2, 30)
	require.ErrorContains(t, err, "no row 2")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Overfit(ended, pnl, 0, 30)
	require.ErrorIs(t, err, context.Canceled)
	pnl.Pnl[20] = math.NaN()
	_, err = Overfit(t.Context(), pnl, 0, 30)
	require.ErrorContains(t, err, "missing")
}
