package sim_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/policy/program"
	"fxt/core/policy/strategy"
	"fxt/core/sim"
	"fxt/core/sim/engine"
	"fxt/core/sim/simtest"
	"fxt/core/tensor"
)

func TestFastEnvironmentsGiveTheReferencesEpisodes(t *testing.T) {
	held := 0
	for k, agent := range simtest.Agents(t, "../..", *seeds/3) {
		for market := range 4 {
			random := simtest.NewRandom(4*k + market)
			job := random.EnvironmentJob(t, agent, random.AnyMarket(100+random.IntN(900)).Dataset(t))
			if job == nil {
				continue
			}
			for event := 0; market%2 == 1 && event < job.Events(); event++ { // as features are, which get a copy
				job.Columns[1][event] = float64(float32(job.Columns[1][event]))
			}
			want, err := sim.ReferenceEnvironments(t.Context(), job)
			require.NoError(t, err)
			got, err := sim.EnvironmentsIn(t.Context(), job, 1+random.IntN(300), market != 0)
			require.NoError(t, err)
			held += random.RequireSameEpisodes(t, job, fmt.Sprint("agent ", k, ", market ", market), want, got)
		}
	}
	require.Greater(t, held, 200**seeds)
}

// actionOf depends on all of an observation.
func actionOf(observation []float32, k int) float32 {
	hash := uint64(k)
	for _, number := range observation {
		hash = engine.Mix(hash + uint64(math.Float32bits(number)))
	}
	return float32(hash % 3)
}

func hostOf(agent *program.Agent) program.Host {
	return func(call *program.Call) {
		for row := range int(call.Backtest) {
			var observation []float32
			for _, number := range call.Shown[row*agent.Observations:][:agent.Observations] {
				observation = append(observation, float32(number))
			}
			for k := range agent.Actions {
				call.Answer[program.AnswerArgument+row*agent.Actions+k] = float64(actionOf(observation, k))
			}
		}
	}
}

// play returns the sum of the rewards of one environment's episode.
func play(t *testing.T, job *engine.EnvironmentJob) (sum float64) {
	e, err := sim.NewEnvironments(t.Context(), job)
	require.NoError(t, err)
	defer e.Close()
	require.NoError(t, e.Move(engine.Move{Resets: true, Seed: new(uint64(0))}, 0))
	for out := e.Buffers(); !tensor.Items[bool](out[engine.OutTerminated])[0]; {
		var move engine.Move
		for k := range job.Policies[0].Agent.Actions {
			move.Host = append(move.Host, actionOf(tensor.Items[float32](out[engine.OutObservations]), k))
		}
		require.NoError(t, e.Move(move, 0))
		sum += tensor.Items[float64](out[engine.OutRewards])[0]
	}
	return sum
}

func TestABacktestOfAnAgentEarnsTheRewardsOfItsDays(t *testing.T) {
	var fills, compared int64
	for k, agent := range simtest.Agents(t, "../..", *seeds/3) {
		random := simtest.NewRandom(k)
		job, step := random.AgentJob(t, agent, random.Market(400+random.IntN(1200)).Dataset(t), 3), random.Step()
		job.Steps = &engine.Steps{Schedule: engine.Schedule{Step: step}, Host: 1}
		ctx := engine.WithHost(t.Context(), hostOf(job.Policies[0].Agent))
		want, got := engine.NewResults(job), engine.NewResults(job)
		require.NoError(t, sim.Reference(ctx, job, want))
		require.NoError(t, sim.RunIn(ctx, job, got, 1+random.IntN(300), true))
		require.Equal(t, want, got, k)
		trace, err := sim.Replay(ctx, job, 2, engine.EvenlySpaced(job.Events(), 40))
		require.NoError(t, err)
		require.Equal(t, want.Outcomes[2], trace.Outcome, k)
		if fills += want.Outcomes[0].Fills; agent.HasMember("reward") {
			continue
		}
		rewards := 0.0
		runs, _ := engine.Schedule{}.Starts(&job.Tape().Tape, job.Plan.Days)
		for _, run := range runs {
			run.Before = 0
			rewards += play(t, &engine.EnvironmentJob{
				Job: job, Schedule: engine.Schedule{Step: step}, Count: 1, Runs: []engine.StartRun{run}, Starts: 1,
			})
		}
		require.InDelta(t, float64(want.Outcomes[0].Pnl)/engine.MoneyScale, rewards, 1e-6, k)
		compared += want.Outcomes[0].Fills
	}
	require.Greater(t, fills, int64(10**seeds))
	require.Greater(t, compared, int64(3**seeds))
}

// sessionsRequest is any that a table may have.
func sessionsRequest(
	random simtest.Random, job *engine.Job, s *sim.Session, sent []engine.Request, orders *int64,
) engine.Request {
	now, event := s.Now()
	r := engine.Request{
		Sent: now, Arrival: engine.AfterLatency, Lots: 1 + random.Int64N(6), Side: uint8(random.IntN(2)),
		Price: job.Tape().Touches[event].Bid + random.Int32N(7) - 3,
	}
	if len(sent) > 0 && random.IntN(2) == 0 {
		earlier := sent[len(sent)-1-random.IntN(min(6, len(sent)))]
		if r.Order, r.Action = earlier.Order, engine.Cancel; earlier.Market == 0 && earlier.Action != engine.Cancel {
			r.Action = engine.Modify
		}
		return r
	}
	*orders++
	switch r.Order, r.TIF = *orders, engine.TimeInForce(random.IntN(4)); random.IntN(8) {
	case 0:
		r.Market, r.TIF = 1, engine.GTC
	case 1:
		r.Stop, r.TIF = 1, engine.GTC
	}
	return r
}

func TestASessionHearsOfJustTheFillsOfItsScriptAndNoneEarly(t *testing.T) {
	fills := 0
	for seed := range *seeds {
		random := simtest.NewRandom(seed)
		job := random.Job(t, simtest.DefaultPolicy, random.AnyMarket(50+random.IntN(500)).Dataset(t), 1)
		view, err := strategy.View(strategy.Scope{})
		require.NoError(t, err)
		job.Policies = []program.Policy{view.Policy}
		s, row := sim.NewSession(t.Context(), job), job.Row(0, make([]float64, 1))
		var (
			writer engine.ScriptWriter
			sent   []engine.Request
			heard  []engine.Fill
			orders int64
		)
		for isOn := !s.IsOver(); isOn; {
			for random.IntN(3) == 0 {
				sent = append(sent, sessionsRequest(random, job, s, sent, &orders))
				writer.Complete(job, &sent[len(sent)-1])
				s.Send(sent[len(sent)-1])
			}
			_, before := s.Now()
			if random.IntN(2) == 0 {
				isOn = s.NextEvent()
			} else {
				isOn = s.Elapse(random.Int64N(4) * 700_000)
			}
			now, event := s.Now()
			isSameDay := true
			for _, day := range job.Plan.Days {
				isSameDay = isSameDay && (before >= int(day.End) || event+1 < int(day.End))
			}
			for _, fill := range s.Fills() {
				if heard = append(heard, fill); isSameDay && len(job.Latency.Requests.Times) == 0 {
					require.LessOrEqual(t, fill.Time+row.ResponseLatency, now, seed)
				}
			}
		}
		require.Empty(t, s.Orders(), seed)
		s.Close()
		job.Policies, job.Script = nil, sent
		trace, err := sim.Replay(t.Context(), job, 0, nil)
		require.NoError(t, err)
		require.Equal(t, trace.Fills, heard, seed)
		fills += len(heard)
	}
	require.Greater(t, fills, 20**seeds)
}
