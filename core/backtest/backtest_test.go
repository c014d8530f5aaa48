package backtest

import (
	"context"
	"sync"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"fxt/core/market"
	"fxt/core/policy"
	"fxt/core/setting"
	"fxt/core/sim/engine"
	"fxt/core/synth"
)

type named = map[string]any

func synthetic(t *testing.T, events, days int) *market.Dataset {
	data, err := synth.Generate(t.Context(), synth.Options{Events: events, Days: days, Edge: 1})
	require.NoError(t, err)
	t.Cleanup(data.Close)
	return data
}

// checkedRunner fails the test if any Arrow buffer outlives it.
func checkedRunner(t *testing.T) Runner {
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	t.Cleanup(func() { mem.AssertSize(t, 0) })
	return Runner{Memory: mem}
}

func run(t *testing.T, data *market.Dataset, o Options) *Result {
	result, err := checkedRunner(t).Run(t.Context(), data, o)
	require.NoError(t, err)
	t.Cleanup(result.Close)
	return result
}

func thresholds() Options {
	return Options{
		Alphas: &Alphas{Imbalance: true},
		Grid:   setting.Grid{Axes: []setting.Axis{{Name: "threshold", Values: []any{0.1, 0.3, 1}}}},
	}
}

// tables returns a function for each of a result's records.
func tables(ctx context.Context, r *Result, row int) []func() (arrow.Record, error) {
	return []func() (arrow.Record, error){
		r.Summary, r.Periods,
		func() (arrow.Record, error) { return r.Fills(ctx, row) },
		func() (arrow.Record, error) { return r.Orders(ctx, row) },
		func() (arrow.Record, error) { return r.Trades(ctx, row) },
		func() (arrow.Record, error) { return r.Pnl(ctx, row, 0) },
	}
}

func TestResultOutlivesItsDatasetAndRecordsOutliveIt(t *testing.T) {
	data := synthetic(t, 5000, 2)
	result := run(t, data, thresholds())
	data.Close()
	var records []arrow.Record
	for _, table := range tables(t.Context(), result, 0) {
		record, err := table()
		require.NoError(t, err)
		require.NotZero(t, record.NumRows())
		records = append(records, record)
	}
	result.Close()
	assert.Equal(t, "cell_0002", records[0].Column(0).ValueStr(2))
	for i, table := range tables(t.Context(), result, 0) {
		_, err := table()
		assert.ErrorIs(t, err, errClosed)
		records[i].Release()
	}
}

func TestClosingWhileOthersRead(t *testing.T) {
	result := run(t, synthetic(t, 5000, 2), thresholds())
	var readers, started sync.WaitGroup
	for row := range result.Len() {
		started.Add(1)
		readers.Go(func() {
			warm := sync.OnceFunc(started.Done)
			defer warm()
			for {
				for _, table := range tables(t.Context(), result, row) {
					record, err := table()
					if err != nil {
						assert.ErrorIs(t, err, errClosed)
						return
					}
					record.Release()
				}
				warm()
			}
		})
	}
	started.Wait()
	result.Close()
	readers.Wait()
}

func TestAReplayThatDisagreesIsAnError(t *testing.T) {
	result := run(t, synthetic(t, 2000, 1), thresholds())
	result.outcomes[1].FillDigest++
	_, err := result.Fills(t.Context(), 1)
	assert.ErrorContains(t, err, "row 1 came out differently")
}

func TestFailuresFreeEverything(t *testing.T) {
	data := synthetic(t, 2000, 1)
	o := thresholds()
	o.Grid.Axes[0] = setting.Axis{Name: "fee_per_lot", Values: []any{1, 1e9}}
	_, err := checkedRunner(t).Run(t.Context(), data, o)
	assert.ErrorContains(t, err, "row 1 (cell_0001): an amount of money overflowed")

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = checkedRunner(t).Run(ended, data, thresholds())
	assert.ErrorIs(t, err, context.Canceled)
}

func TestEachCopyHasItsPolicyAndEqualOnesShareAProgram(t *testing.T) {
	o := thresholds()
	o.Policies = []any{policy.Leaf(1), nil, named{"leaf": 1}, `{"leaf": 1}`}
	result := run(t, synthetic(t, 2000, 1), o)
	assert.Equal(t, 12, result.Len())
	assert.Len(t, result.codes, 2)
	for row := range result.Len() {
		assert.Equal(t, []int32{0, 1, 0, 0}[row%4], result.row(row, nil).Policy)
	}

	o.Settings = named{"n_parallel": 3}
	_, err := Runner{}.Run(t.Context(), result.job.Data, o)
	assert.ErrorContains(t, err, "n_parallel is 3, but the policy grid has 4 entries")
}

func TestResultsThatCannotFitAreRefused(t *testing.T) {
	job := &engine.Job{Rows: 1 << 20, Plan: &engine.Plan{Periods: 2500, Samples: 64}}
	assert.ErrorContains(t, checkMemory(job, 16e9), "this machine has 16.0 GB")
	assert.NoError(t, checkMemory(job, 32e9))
	assert.Greater(t, hostMemory(), int64(1e8))
}

func TestCellNames(t *testing.T) {
	for row, want := range map[int]string{
		0: "cell_0000", 1: "cell_0001", 10: "cell_0010", 999: "cell_0999", 1000: "cell_1000",
		9999: "cell_9999", 10000: "cell_10000", 123456: "cell_123456",
	} {
		assert.Equal(t, want, string(appendCellName(nil, row)))
		assert.Len(t, want, cellNameLength(row))
	}
}
