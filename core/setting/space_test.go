package setting

import (
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type named = map[string]any

func axis(name string, values ...any) Axis { return Axis{Name: name, Values: values} }

func product(axes ...Axis) Grid { return Grid{Axes: axes} }

func counting(name string, n int) Axis {
	a := Axis{Name: name}
	for i := range n {
		a.Values = append(a.Values, i)
	}
	return a
}

func rowsOf(t *testing.T, settings named, grid Grid) []Values {
	space, err := NewSpace(settings, nil, grid, nil)
	require.NoError(t, err)
	rows := make([]Values, space.Rows())
	for row := range rows {
		space.Row(row, &rows[row], nil)
	}
	return rows
}

func TestDefaults(t *testing.T) {
	assert.Equal(t, []Values{{
		Latency: 100e6, ResponseLatency: 100e6, LatencyScale: 1, DecisionStride: 1,
		Execution: "market", QueueModel: "risk_averse",
		QueuePower: 1, FlattenAtClose: true, Threshold: 0.1, RebalanceBand: 0.75, MinLots: 1, MaxLots: 5,
		KellyPrior: 0.2, KellyWarmupTrades: 16, VolTarget: 50, AnnualisationFactor: 825, DaysPerYear: 252,
		Copies: 1, Device: "auto", Priority: "medium", omitted: allBits(),
	}}, rowsOf(t, named{"threshold": nil}, Grid{}))
}

func allBits() (bits uint64) {
	for _, spec := range table {
		bits |= spec.bit
	}
	return bits
}

func TestAnOmittedSettingIsToldFromItsDefaultValue(t *testing.T) {
	const name = "days_per_year"
	var spaces []*Space
	var picks []Pick
	for _, settings := range []named{{name: nil}, {name: 252}, {}} {
		space, err := NewSpace(settings, nil, Grid{}, nil)
		require.NoError(t, err)
		spaces, picks = append(spaces, space), append(picks, Pick{Space: space})
	}
	gathered := Gather(Varying(spaces), picks, nil, nil)
	for row, want := range []bool{true, false, true} {
		var v Values
		gathered.Row(row, &v, nil)
		assert.Equal(t, []any{want, 252.0}, []any{v.Omitted(name), v.DaysPerYear})
	}
	assert.False(t, rowsOf(t, nil, product(axis(name, 252)))[0].Omitted(name))
}

func TestProductRunsLastKeyFastestAndCopiesFaster(t *testing.T) {
	var got [][2]int64
	for _, v := range rowsOf(t, named{"n_parallel": 2}, product(axis("seed", 7, 8), axis("max_lots", 1, 2, 3))) {
		got = append(got, [2]int64{v.Seed, v.MaxLots})
	}
	assert.Equal(t, [][2]int64{
		{7, 1}, {7, 1}, {7, 2}, {7, 2}, {7, 3}, {7, 3}, {8, 1}, {8, 1}, {8, 2}, {8, 2}, {8, 3}, {8, 3},
	}, got)
}

func TestFollowersFollowUnlessGiven(t *testing.T) {
	grid := product(axis("maker_fee_bps", -1), axis("latency_ns", 5, 6), axis("fee_per_lot", 2), axis("fee_bps", 3))
	last := rowsOf(t, named{"maker_fee_per_lot": 0}, grid)[1]
	assert.Equal(t, int64(6), last.ResponseLatency)
	assert.Equal(t, 0.0, last.MakerFeePerLot)
	assert.Equal(t, -1.0, last.MakerFeeBps)
	assert.Equal(t, 2.0, rowsOf(t, named{"fee_per_lot": 2}, Grid{})[0].MakerFeePerLot)
}

func TestParamsComeFromTheCallOrTheGrid(t *testing.T) {
	space, err := NewSpace(nil, named{"b": 1, "a": "2"}, product(axis("c", 3, 4), axis("b", 5, 6)), []string{"c"})
	require.NoError(t, err)
	params := make([]float64, 3)
	space.Row(2, new(Values), params)
	assert.Equal(t, []string{"a", "b", "c"}, space.Params())
	assert.Equal(t, []float64{2, 5, 4}, params)
}

func TestTheLargestGridIsLazy(t *testing.T) {
	space, err := NewSpace(nil, nil, product(counting("seed", 4096), counting("latency_ns", 4096)), nil)
	require.NoError(t, err)
	var last Values
	space.Row(MaxBacktests-1, &last, nil)
	assert.Equal(t, []int64{4095, 4095, MaxBacktests}, []int64{last.Seed, last.Latency, int64(space.Rows())})
}

func TestBadCalls(t *testing.T) {
	for message, c := range map[string]struct {
		settings, params named
		grid             Grid
	}{
		`no setting "treshold"; did you mean "threshold"?`: {settings: named{"treshold": 1}},
		`did you mean "latency_ns"?`:                       {grid: product(axis("latency", 1))},
		`did you mean "stop"?`:                             {params: named{"stop": 1}, grid: product(axis("stpo", 1))},
		`did you mean "passive"?`:                          {settings: named{"execution": "pasive"}},
		`grid["threshold"][1]: threshold must be`:          {grid: product(axis("threshold", 0.5, nil))},
		`no values for "seed"`:                             {grid: product(axis("seed"))},
		`"seed" twice`:                                     {grid: product(axis("seed", 1), axis("seed", 2))},
		"device is the same for a whole call":              {grid: product(axis("device", "cpu"))},
		"n_parallel is the same for a whole call":          {grid: product(axis("n_parallel", 2))},
		"min_lots (6) is above max_lots (5)":               {settings: named{"min_lots": 6}},
		"parameter stop must be a finite number":           {params: named{"stop": "nan"}},
		"rename the parameter":                             {params: named{"seed": 1}, grid: product(axis("seed", 1))},
		`2 rows of "seed" but 1`: {
			grid: Grid{Axes: []Axis{axis("seed", 1, 2), axis("max_lots", 1)}, Rows: true},
		},
		"at most 16,777,216 backtests": {
			settings: named{"n_parallel": 4097}, grid: product(counting("seed", 4096)),
		},
	} {
		_, err := NewSpace(c.settings, c.params, c.grid, nil)
		assert.ErrorContains(t, err, message)
	}
}

func TestGridFromATable(t *testing.T) {
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer mem.AssertSize(t, 0)
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "latency_ns", Type: arrow.FixedWidthTypes.Duration_ms},
		{Name: "threshold", Type: arrow.PrimitiveTypes.Float32},
		{Name: "seed", Type: arrow.PrimitiveTypes.Int64},
		{Name: "execution", Type: arrow.BinaryTypes.String},
	}, nil)
	batch, _, err := array.RecordFromJSON(mem, schema, strings.NewReader(`[
		{"latency_ns": 2, "threshold": 0.1, "seed": "9007199254740993", "execution": "passive"},
		{"latency_ns": 3, "threshold": 0.2, "seed": 1, "execution": "market"}]`))
	require.NoError(t, err)
	defer batch.Release()
	reader, err := array.NewRecordReader(schema, []arrow.Record{batch, batch})
	require.NoError(t, err)
	defer reader.Release()
	grid, err := ReadGrid(reader)
	require.NoError(t, err)

	rows := rowsOf(t, nil, grid)
	require.Len(t, rows, 4)
	v := rows[2]
	assert.Equal(t, []any{int64(2e6), 0.1, int64(9007199254740993), "passive"},
		[]any{v.Latency, v.Threshold, v.Seed, v.Execution})
}
