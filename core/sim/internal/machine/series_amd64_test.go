package machine_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/policy/program"
	"fxt/core/policy/programtest"
	"fxt/core/sim/internal/machine"
)

// partlyOwn returns a program whose states read one another, the market, a parameter and, in part, the position.
func partlyOwn(r *programtest.Random, states int) *program.Program {
	column, rate := r.Load(program.VarColumn, 0), r.Load(program.VarParam, 0)
	var next []*program.Node
	for k := range states {
		state, x := r.Load(program.VarState, k), column
		for range r.IntN(20) { // which all stay in registers until they are added
			x = column.Mul(r.Number(r.Float64())).Abs().Apply(program.OpSqrt).Sub(x).Max(state.Neg())
		}
		other := []*program.Node{r.Load(program.VarState, r.IntN(states)), column, r.Load(program.VarPosition, 0)}[r.IntN(3)]
		moved := state.Add(rate.Mul(rate).Mul(x.Sub(state)))
		next = append(next, []*program.Node{other, other.Less(x).Select(moved, state), moved}[r.IntN(3)])
	}
	take := column.Add(next[r.IntN(states)].Mul(r.Number(0.1))).Less(r.Number(-2))
	for range r.IntN(2) * 200 { // so that the state is the smaller part
		take = take.Or(r.Number(9 + r.Float64()).Less(column))
	}
	return program.Decision{Take: take.AsNumber(), State: next}.Compile()
}

func TestRowsThatFollowTheirSeriesGetTheInterpretersStates(t *testing.T) {
	const events = 300
	forEachInstructionSet(t, func(t *testing.T, lanes int) {
		var room machine.SeriesRoom
		withSeries := 0
		for seed := range *seeds / 5 {
			r := programtest.NewRandom(seed, 0)
			p, planes := partlyOwn(r, 1+seed%6), make([]float64, machine.Events+events+machine.Overrun)
			var passed []int
			for k := range events {
				if planes[machine.Events+k] = r.NormFloat64(); r.IntN(20) == 0 {
					passed = append(passed, k)
				}
			}
			fast, free := compiled(t, p, lanes)
			plain, s, starts := machine.Interpreted(p), fast.Series(), make([]int, len(p.Variables))
			if s == nil {
				free()
				continue
			}
			var frames, plainFrames [][]float64
			var rows []*machine.Follower
			for range 1 + r.IntN(machine.Lanes) {
				own := programtest.Values{
					{Kind: program.VarParam}: r.Float64(), {Kind: program.VarPosition}: r.Float64(),
					{Kind: program.VarState}: r.Float64(),
				}
				frames, plainFrames = append(frames, heldFrame(p, fast, own)), append(plainFrames, heldFrame(p, plain, own))
				rows = append(rows, new(machine.NewFollower(&fast[program.FnFollow], frames[len(rows)], starts)))
			}
			s.Fill(&room, rows, planes, passed, 0, events)
			for row, frame := range frames {
				plainFrame := plainFrames[row]
				for from := 0; from < events; from++ {
					next, _ := slices.BinarySearch(passed, from)
					end := append(passed, events)[next]
					found := plain[program.FnFollow].Find(plainFrame, planes, starts, from, end)
					require.Equal(t, found, rows[row].Follow(planes, from, end, end), seed)
					require.True(t, rows[row].FollowedSeries(), seed)
					for at, v := range p.Variables {
						switch v.Kind {
						case program.VarColumn:
							frame[at], plainFrame[at] = planes[machine.Events+found], planes[machine.Events+found]
						case program.VarState:
							require.Equal(t, plainFrame[at], frame[at], seed)
						default:
						}
					}
					if from = found; found < end {
						plain[program.FnDecide].Run(plainFrame)
						fast[program.FnDecide].Run(frame)
					}
				}
			}
			free()
			withSeries++
		}
		require.Greater(t, withSeries, *seeds/10)
	})
}
