package backtest

import (
	"testing"

	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"fxt/core/market"
)

func foldsAt(t *testing.T, data *market.Dataset, o Options, cuts ...int) (folds []*Result) {
	for i := range cuts[1:] {
		view := data.Slice(cuts[i], cuts[i+1])
		folds = append(folds, run(t, view, o))
		view.Close()
	}
	return folds
}

// Policies that keep nothing overnight trade the same however the days are cut.
func TestJoinedFoldsEqualOneBacktest(t *testing.T) {
	data := synthetic(t, 18_000, 18)
	for _, policy := range []named{
		{"target": "where(alpha[0] > 0.8, 2, where(alpha[0] < 0.2, -1, position))"},
		{"target": "1"},
		{"quote": named{"bid": "bid", "ask": "ask", "size": 1}},
	} {
		for _, latency := range []string{"0ns", "1ms"} {
			o := Options{Alphas: &Alphas{Imbalance: true}, Policy: policy}
			o.Settings = named{"latency_ns": latency, "fee_per_lot": 0.25}
			whole := run(t, data, o)
			joined, err := Join(t.Context(), data, foldsAt(t, data, o, 0, 1000, 7000, 9000, 18_000))
			require.NoError(t, err)
			defer joined.Close()

			want, got := whole.outcomes[0], joined.outcomes[0]
			assert.InDelta(t, 1, got.TripPnl.SampleVariance()/want.TripPnl.SampleVariance(), 1e-9)
			assert.InDelta(t, 1, got.DayPnl.SampleVariance()/want.DayPnl.SampleVariance(), 1e-9)
			assert.InEpsilon(t, want.LossSquares, got.LossSquares, 1e-9)
			got.TripPnl, got.DayPnl = want.TripPnl, want.DayPnl
			got.LossSquares, got.FillDigest = want.LossSquares, want.FillDigest
			assert.Equal(t, want, got)

			for i, table := range tables(t.Context(), joined, 0)[1:] {
				record, err := table()
				require.NoError(t, err)
				expected, err := tables(t.Context(), whole, 0)[i+1]()
				require.NoError(t, err)
				assert.True(t, array.RecordApproxEqual(expected, record), "table %d of %v", i+1, policy)
				record.Release()
				expected.Release()
			}
			wantCurve, err := whole.FeeSensitivity(t.Context(), 0)
			require.NoError(t, err)
			gotCurve, err := joined.FeeSensitivity(t.Context(), 0)
			require.NoError(t, err)
			assert.InDelta(t, wantCurve.Points[1].Pnl, gotCurve.Points[1].Pnl, 1e-6)
		}
	}
}

func TestJoinRefusesWhatIsNotConsecutive(t *testing.T) {
	data, o := synthetic(t, 3000, 3), Options{Alphas: &Alphas{Imbalance: true}}
	once := foldsAt(t, data, o, 0, 1000)[0]
	for _, folds := range [][]*Result{
		nil, {once, once},
		append(foldsAt(t, data, o, 0, 1000), foldsAt(t, data, o, 2000, 3000)...),
		foldsAt(t, synthetic(t, 3000, 3), o, 0, 1000),
		foldsAt(t, data, thresholds(), 0, 1000),
	} {
		_, err := Join(t.Context(), data, folds)
		assert.ErrorContains(t, err, "fold")
	}
}

func TestJoinManyRefusesFoldsOfOtherInstrumentsOrDates(t *testing.T) {
	a, b := synthetic(t, 3000, 3), synthetic(t, 6000, 3)
	whole := []Instrument{{Name: "a", Data: a}, {Name: "b", Data: b}}
	fold := func(name string, data *market.Dataset, day int) *Result {
		view := data.Slice(data.Days()[day].Start, data.Days()[day].End())
		defer view.Close()
		o := Options{Alphas: &Alphas{Imbalance: true}}
		result, err := Runner{}.RunMany(t.Context(), []Instrument{{Name: name, Data: view}}, o)
		require.NoError(t, err)
		return result
	}
	for _, folds := range [][]*Result{
		{fold("c", a, 0)},
		{fold("a", b, 0)},
		{fold("a", a, 0), fold("b", b, 0)},
		{fold("a", a, 0), fold("b", b, 1), fold("a", a, 2)},
		foldsAt(t, a, Options{Alphas: &Alphas{Imbalance: true}}, 0, 1000),
	} {
		_, err := JoinMany(t.Context(), whole, folds)
		assert.ErrorContains(t, err, "fold")
	}
	joined, err := JoinMany(t.Context(), whole, []*Result{fold("a", a, 0), fold("b", b, 1)})
	require.NoError(t, err)
	defer joined.Close()
	assert.Equal(t, 1000+2000, joined.Events())
}
