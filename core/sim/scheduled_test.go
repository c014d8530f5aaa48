package sim_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
)

// requireSameOnSchedules gives random jobs strides and intervals, and checks that they fill at least so often.
func requireSameOnSchedules(
	t *testing.T, name any, leastFills int, makeJob func(*testing.T, simtest.Random) *engine.Job,
) {
	var fills int64
	jobs := *seeds / 5
	for seed := range jobs {
		t.Run(fmt.Sprint(name, " ", seed), func(t *testing.T) {
			random := simtest.NewRandom(seed)
			job := makeJob(t, random)
			if random.Schedule(job); seed%4 != 0 && job.Joint == nil {
				simtest.JoinSegments(job)
			}
			fills += requireSameAsReference(t, job, 1+random.IntN(600), t.Name())
		})
	}
	require.Greater(t, fills, int64(leastFills*jobs), name)
}

func TestSkippingTheDecisionsOfAStrideOrAnIntervalChangesNothing(t *testing.T) {
	for _, kind := range []simtest.Kind{simtest.DefaultPolicy, simtest.Mixed} {
		requireSameOnSchedules(t, kind, 20, func(t *testing.T, random simtest.Random) *engine.Job {
			return random.Job(t, kind, random.AnyMarket(600).Dataset(t), 6)
		})
	}
	for k, s := range slices.Concat(simtest.Scheduled(t, "../..")[1:], simtest.Followed(t, "../..")) {
		requireSameOnSchedules(t, k, 20, func(t *testing.T, random simtest.Random) *engine.Job {
			return random.StrategyJob(t, s, random.AnyMarket(600).Dataset(t), 6)
		})
	}
	joint := simtest.JointStrategies(t, "../..", 10, 2)
	requireSameOnSchedules(t, "joint", 5, func(t *testing.T, random simtest.Random) *engine.Job {
		return random.JointJob(t, joint[random.IntN(len(joint))], 2, 600, 6)
	})
}
