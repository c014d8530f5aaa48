package setting

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"fxt/core/fault"
)

func TestValuesAsPeopleWriteThem(t *testing.T) {
	for _, c := range []struct {
		name        string
		given, want any
	}{
		{"latency_ns", json.Number("1e6"), int64(1_000_000)},
		{"latency_ns", "100_000_000", int64(100_000_000)},
		{"latency_ns", "250us", int64(250_000)},
		{"latency_ns", "250µs", int64(250_000)},
		{"latency_ns", " 1.5 MS ", int64(1_500_000)},
		{"latency_ns", "5min", int64(300e9)},
		{"latency_ns", "1m30s", int64(90e9)},
		{"latency_ns", "1e-3s", int64(1e6)},
		{"latency_ns", "365d", int64(365 * 86400e9)},
		{"latency_ns", 3 * time.Second, int64(3e9)},
		{"latency_ns", 333333.3333, int64(333_333)},
		{"latency_ns", json.Number("31535999999999999"), int64(31535999999999999)},
		{"max_lots", json.Number("3.0"), int64(3)},
		{"max_lots", 7.999999999999999, int64(8)},
		{"max_lots", uint8(2), int64(2)},
		{"seed", "9223372036854775807", int64(math.MaxInt64)},
		{"threshold", "0.25", 0.25},
		{"threshold", 1, 1.0},
		{"maker_fee_bps", -0.5, -0.5},
		{"flatten_at_close", "False", false},
		{"flatten_at_close", json.Number("0"), false},
		{"flatten_at_close", true, true},
		{"execution", "Passive", "passive"},
		{"device", "cuda:1", "cuda:1"},
	} {
		got, err := find(c.name).parse(c.given)
		require.NoError(t, err, c)
		assert.Equal(t, c.want, got, c)
	}
}

func TestBadValuesNameTheirSetting(t *testing.T) {
	for name, values := range map[string][]any{
		"latency_ns":           {-1, "-1ms", 0.001, "fast", "10 parsecs", "366d", "1e99s", 1e300, math.NaN(), true, ""},
		"max_lots":             {0, 2.5, "1e10", true, time.Second, 1e9 - 0.5},
		"seed":                 {-1, "9223372036854775808", uint64(1 << 63)},
		"threshold":            {math.NaN(), "nan", "inf", math.Inf(1), 1.01, -0.1, false, []any{0.1}, map[string]any{}},
		"fee_per_lot":          {-1.25},
		"annualisation_factor": {0},
		"flatten_at_close":     {2, "maybe"},
		"queue_model":          {"lifo", 1},
		"device":               {"gpu", "cuda:", "cuda:-1", 0},
	} {
		for _, value := range values {
			_, err := NewSpace(map[string]any{name: value}, nil, Grid{}, nil)
			assert.ErrorContains(t, err, name+" must be", value)
			assert.Equal(t, fault.Setting, fault.KindOf(err))
		}
	}
}

func TestDurationTextIsExact(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		ns := rapid.Int64Range(0, durations.high).Draw(t, "ns")
		for _, text := range []string{time.Duration(ns).String(), fmt.Sprintf("%d.%09ds", ns/1e9, ns%1e9)} {
			got, err := ParseDuration("wait", text)
			require.NoError(t, err)
			require.Equal(t, ns, got, text)
		}
	})
}
