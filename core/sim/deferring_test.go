package sim_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/market"
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
)

// Had a confirmation been left waiting, reports that fill their room would hold it back.
func TestConfirmationsThatWaitChangeNothingWhenReportsPileUp(t *testing.T) {
	followed := simtest.Followed(t, "../..")
	patient := simtest.CompileStrategy(t, followed[len(followed)-1], 1)
	var fills int64
	for seed := range *seeds / 5 {
		random := simtest.NewRandom(seed)
		var rows []engine.Row
		for range 4 {
			row := simtest.DefaultRow()
			row.MaxLotsGiven, row.ResponseLatency = 0, 100e6+random.Int64N(300e6)
			rows = append(rows, row)
		}
		job := simtest.NewJob(t, random.Market(3000).Dataset(t), rows...)
		job.Policies = []program.Policy{patient}
		simtest.JoinSegments(job)
		fills += requireSameAsReference(t, job, 1+random.IntN(3000), t.Name())
	}
	require.Greater(t, fills, int64(engine.MaxReports**seeds))
}

// The levels are far apart, so that many of ours are in view, and trades are large enough to get past those.
func TestDeferredMovesReachEachOfManyOrdersInView(t *testing.T) {
	const spacing, scale, levels = 32, 100, 200
	var fills int64
	for seed := range *seeds / 5 {
		random := simtest.NewRandom(seed)
		m := random.Market(1500)
		for k := range m.Events {
			e := &m.Events[k]
			e.Price, e.Size = spacing*e.Price, scale*e.Size
			for depth := range market.MaxDepth {
				for _, level := range []*market.Level{&e.Bids[depth], &e.Asks[depth]} {
					level.Price, level.Size = spacing*level.Price, scale*level.Size
				}
			}
		}
		job := simtest.NewJob(t, m.Dataset(t), simtest.DefaultRow(), simtest.DefaultRow())
		var script []engine.Request
		for event, tape := 0, job.Tape(); event < tape.Len(); event += 300 {
			for k := range int32(2 * levels) {
				side := k % 2
				script = append(script, engine.Request{
					Sent: tape.Exchange[event], Arrival: engine.AfterLatency, Order: int64(len(script) + 1), Lots: 1,
					Side: uint8(side), Price: tape.Touches[event].Best(int(side)) + (2*side-1)*(k/2),
				})
			}
		}
		job.SetScript(script)
		fills += requireSameAsReference(t, job, 1+random.IntN(40), t.Name())
	}
	require.Greater(t, fills, int64(20**seeds))
}
