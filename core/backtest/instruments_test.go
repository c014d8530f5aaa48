package backtest

import (
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"fxt/core/market/tape"
)

// freed is kept with a dataset, and notes when its last reference is closed.
type freed struct{ is bool }

func (f *freed) Free() { f.is = true }

func TestSeveralInstrumentsAreKeptByTheResultAlone(t *testing.T) {
	for _, fees := range []named{{"a": 1, "b": 2}, {"a": 1}} {
		instruments := []Instrument{{Name: "a", Data: synthetic(t, 2000, 2)}, {Name: "b", Data: synthetic(t, 3000, 2)}}
		last := &freed{}
		instruments[1].Data.Tape().Whole.CopyOn(last, func() tape.Copy { return last })
		o := thresholds()
		o.Settings = named{"fee_per_lot": fees}
		result, err := checkedRunner(t).RunMany(t.Context(), instruments, o)
		instruments[1].Data.Close()
		if len(fees) == 1 {
			require.ErrorContains(t, err, `leaves out the instrument "b"`)
			assert.True(t, last.is)
			continue
		}
		require.NoError(t, err)
		byInstrument := func() (arrow.Record, error) { return result.ByInstrument(t.Context(), 0) }
		for _, table := range append(tables(t.Context(), result, 0), byInstrument) {
			record, err := table()
			require.NoError(t, err)
			record.Release()
		}
		assert.Equal(t, 5000, result.Events())
		assert.False(t, last.is)
		result.Close()
		assert.True(t, last.is)
	}
}

func TestCurvesThatCannotFitAreRefused(t *testing.T) {
	assert.ErrorContains(t, checkCurves(500, 5_000_000, 16e9), "ask for fewer points")
	assert.NoError(t, checkCurves(500, 4096, 16e9))
}
