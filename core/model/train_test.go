package model

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/model/cfc"
	"fxt/core/progress"
	"fxt/core/sched"
	"fxt/core/synth"
)

func TestAUCCountsEveryPair(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	draw := func() []float32 {
		alphas := make([]float32, 1+dice.IntN(20))
		for i := range alphas {
			alphas[i] = float32(dice.IntN(6)) / 5
		}
		return alphas
	}
	for range 200 {
		rises, falls, wins := draw(), draw(), 0.0
		for _, rise := range rises {
			for _, fall := range falls {
				if rise > fall {
					wins++
				} else if rise == fall {
					wins += 0.5
				}
			}
		}
		require.InDelta(t, wins/float64(len(rises)*len(falls)), auc(rises, falls), 1e-12)
	}
	require.True(t, math.IsNaN(auc(draw(), nil)))
}

func TestTrainingReportsProgressAndStopsWhenAsked(t *testing.T) {
	data, err := synth.Generate(t.Context(), synth.Options{Events: 2000, Days: 1, Edge: 1})
	require.NoError(t, err)
	defer data.Close()
	ctx, cancel := context.WithCancel(t.Context())
	var reports [][2]int64
	ctx = progress.WithListener(ctx, progress.Listener{Advance: func(_ string, done, total int64) {
		if reports = append(reports, [2]int64{done, total}); done >= 50 {
			cancel()
		}
	}})
	o := DefaultTraining()
	o.Steps, o.BatchSize, o.SeqLen, o.Horizons = 100, 1, 2, []int{10}
	_, err = Train(ctx, &sched.Scheduler{}, data, o)
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, [][2]int64{{0, 100}, {25, 100}, {50, 100}}, reports)
}

func TestAModelThatRemembersPastTheWarmUpIsNoticed(t *testing.T) {
	data, err := synth.Generate(t.Context(), synth.Options{Events: 2000, Days: 1})
	require.NoError(t, err)
	defer data.Close()
	var warnings []string
	listener := progress.Listener{Warn: func(text string) { warnings = append(warnings, text) }}
	ctx := progress.WithListener(t.Context(), listener)
	m := random(t)
	require.NoError(t, m.warnOfLongMemory(ctx, data))
	require.Empty(t, warnings)
	for i := range cfc.Hidden {
		m.weights[cfc.Tau+i] = 500
	}
	require.NoError(t, m.warnOfLongMemory(ctx, data))
	require.Len(t, warnings, 1)
}

func TestASpanCountsTheEventsBeforeAndWithinIt(t *testing.T) {
	generate := func(seed int64) (span, otherEnd Span, count func(Span) [2]int) {
		data, err := synth.Generate(t.Context(), synth.Options{Events: 100, Days: 4, Seed: seed})
		require.NoError(t, err)
		first, second := data.Slice(0, 40), data.Slice(40, 100)
		t.Cleanup(func() { data.Close(); first.Close(); second.Close() })
		return SpanOf(first), SpanOf(second), func(s Span) [2]int {
			before, within := s.eventsOf(data)
			return [2]int{before, within}
		}
	}
	first, second, count := generate(0)
	require.Equal(t, [2]int{0, 40}, count(first))
	require.Equal(t, [2]int{40, 60}, count(second))
	require.Equal(t, [2]int{0, 100}, count(second.with(first)))
	require.Zero(t, count(Span{First: 0, Last: first.First}), "they only touch")
	require.Equal(t, [2]int{100, 0}, count(Span{First: second.Last, Last: second.Last + 1}), "they only touch")
	other, _, _ := generate(1)
	require.Zero(t, count(other))
	require.Positive(t, count(Span{First: other.First, Last: other.Last})[1])
}
