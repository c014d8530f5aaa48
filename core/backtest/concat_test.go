package backtest

import (
	"testing"

	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The checked allocators fail the test if a buffer is freed twice, or never.
func TestAConcatenationAndItsMembersCloseInAnyOrder(t *testing.T) {
	data := synthetic(t, 3000, 3)
	quote := Options{Policy: named{"quote": named{"bid": "bid", "ask": "ask", "size": 1}}}
	takers, maker := run(t, data, thresholds()), run(t, data, quote)
	inner, err := Concat(t.Context(), []*Result{takers, maker})
	require.NoError(t, err)
	want, err := maker.Fills(t.Context(), 0)
	require.NoError(t, err)
	defer want.Release()
	maker.Close()
	outer, err := Concat(t.Context(), []*Result{inner, takers})
	require.NoError(t, err)
	inner.Close()

	assert.Equal(t, 4, outer.Len())
	got, err := outer.Fills(t.Context(), 3)
	require.NoError(t, err)
	defer got.Release()
	assert.True(t, array.RecordEqual(want, got))

	outer.Close()
	for _, table := range tables(t.Context(), takers, 1) {
		record, err := table()
		require.NoError(t, err)
		record.Release()
	}
	_, err = Concat(t.Context(), []*Result{takers, maker})
	assert.ErrorContains(t, err, "result 1: the result is closed")
	_, err = Concat(t.Context(), []*Result{takers, run(t, synthetic(t, 2000, 3), quote)})
	assert.ErrorContains(t, err, "different data")
}
