package simtest

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/policy/strategy"
	"fxt/core/sim/engine"
	"fxt/core/tensor"
)

// Agents returns the first so many of tests/random_agents.py.
func Agents(t testing.TB, root string, count int) []*strategy.Strategy {
	return printedBy(t, root, filepath.Join(root, "tests", "random_agents.py"), fmt.Sprint(count))
}

// Step returns a short one.
func (r Random) Step() engine.Length {
	return pick(r, engine.Length{Count: millisecond / 2}, engine.Length{Count: 4 * millisecond},
		engine.Length{Count: 21 * millisecond}, engine.Length{Count: 1, InEvents: 1}, engine.Length{Count: 9, InEvents: 1})
}

// AgentJob is StrategyJob for an agent, whose days end flat.
func (r Random) AgentJob(t testing.TB, agent *strategy.Strategy, data *market.Dataset, rowCount int) *engine.Job {
	job := r.StrategyJob(t, agent, data, rowCount)
	build := job.Row
	job.Row = func(index int, params []float64) engine.Row {
		row := build(index, params)
		row.FlattenAtClose = 1
		return row
	}
	return job
}

// EnvironmentJob returns random environments of an agent, or nil if no episode fits the data.
func (r Random) EnvironmentJob(t testing.TB, agent *strategy.Strategy, data *market.Dataset) *engine.EnvironmentJob {
	job := &engine.EnvironmentJob{
		Job: r.AgentJob(t, agent, data, 1), Count: pick(r, 1, 7, 37), Autoreset: engine.Autoreset(r.IntN(3)),
	}
	job.Step = r.Step()
	job.Episode = pick(r, engine.Length{}, engine.Length{Count: 50 * millisecond}, engine.Length{Count: 60, InEvents: 1})
	if job.Runs, job.Starts = job.Schedule.Starts(&job.Tape().Tape, job.Plan.Days); job.Starts == 0 {
		return nil
	}
	return job
}

// RequireSameEpisodes makes the same random moves, some NaN, in several engines' environments, and closes those.
// It returns how many of the steps ended with a position, which the agents of Agents observe first.
func (r Random) RequireSameEpisodes(
	t testing.TB, job *engine.EnvironmentJob, name string, engines ...engine.Environments,
) (held int) {
	for _, e := range engines {
		defer e.Close()
	}
	for step := range 80 {
		move := r.move(job, step == 0)
		var want [][]byte
		for k, e := range engines {
			if err := e.Move(move, 0); err != nil {
				require.ErrorAs(t, err, new(*engine.Failure))
			}
			for output, buffer := range e.Buffers() {
				items, err := buffer.Host()
				require.NoError(t, err)
				if k == 0 {
					want = append(want, contentsOf(items))
				} else {
					require.Equal(t, want[output], contentsOf(items), "%s, engine %d, move %d, %s: %+v %+v",
						name, k, step, job.Outputs()[output].Name, job.Schedule, job.Row(0, make([]float64, 1)))
				}
				for at := 0; k == 0 && output == engine.OutObservations && at < items.Len(); at += items.Shape[1] {
					if tensor.Items[float32](items)[at] != 0 {
						held++
					}
				}
				items.Release()
			}
		}
	}
	return held
}

// contentsOf gives every NaN the same bits.
func contentsOf(items *tensor.Tensor) []byte {
	if items.Type != tensor.Float64 {
		return append([]byte{}, tape.BytesOf(tensor.Items[bool](items))...)
	}
	return fmt.Append(nil, tensor.Items[float64](items))
}

func (r Random) move(job *engine.EnvironmentJob, isFirst bool) (move engine.Move) {
	if move.Resets = isFirst || r.oneIn(25); move.Resets && (isFirst || r.oneIn(2)) {
		move.Seed = new(r.Uint64())
	}
	switch {
	case !move.Resets:
		for range job.Count * job.Policies[0].Agent.Actions {
			if move.Host = append(move.Host, float32(r.IntN(3))); r.oneIn(500) {
				move.Host[len(move.Host)-1] = float32(math.NaN())
			}
		}
	case !isFirst && !r.oneIn(3):
		for range job.Count {
			move.Host = append(move.Host, float32(r.IntN(2)))
		}
	}
	return move
}
