package machine_test

import (
	"flag"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/cpu"

	"fxt/core/policy/elementary"
	"fxt/core/policy/program"
	"fxt/core/policy/programtest"
	"fxt/core/sim/internal/machine"
)

var seeds = flag.Int("seeds", 1500, "random programs")

// processorRegisters is all that AVX has, so a function that uses more must spill.
const processorRegisters = 16

func spills(code []program.Instruction) bool {
	return slices.ContainsFunc(code, func(in program.Instruction) bool { return in.To >= processorRegisters })
}

func forEachInstructionSet(t *testing.T, test func(t *testing.T, lanes int)) {
	for _, set := range []struct {
		name    string
		lanes   int
		present bool
	}{{"AVX2", 4, cpu.X86.HasAVX2}, {"AVX-512", 8, cpu.X86.HasAVX512DQ}} {
		t.Run(set.name, func(t *testing.T) {
			if !set.present {
				t.Skip("the processor lacks " + set.name)
			}
			test(t, set.lanes)
		})
	}
}

// compiled puts another program first, so that this one's code and literals do not start the memory.
func compiled(t *testing.T, p *program.Program, lanes int) (_ *machine.Functions, free func()) {
	r := programtest.NewRandom(0, 5)
	functions := machine.Interpreted(p)
	other := machine.Interpreted(r.Taking(r.Condition(1)).Compile())
	free = machine.CompileFor([]*machine.Functions{other, functions}, lanes)
	require.False(t, reflect.DeepEqual(functions, machine.Interpreted(p)), "there is no machine code")
	return functions, free
}

func heldFrame(p *program.Program, f *machine.Functions, event programtest.Values) []float64 {
	frame := f.NewFrame()
	for at, v := range p.Variables {
		frame[at] = event[v]
	}
	f[program.FnSetup].Run(frame)
	f[program.FnHold].Run(frame)
	return frame
}

func TestMachineCodeDecidesAsTheInterpreterDoes(t *testing.T) {
	forEachInstructionSet(t, testDecisions)
}

func testDecisions(t *testing.T, lanes int) {
	var spilledHolds, spilledDecisions int
	for seed := range *seeds {
		r := programtest.NewRandom(seed, seed%120)
		d := r.Taking(r.Condition(seed % 24))
		for range seed % 31 { // each next state stays in a register until the end
			d.State = append(d.State, r.Any().Node)
		}
		held := r.Load(program.VarParam, 0)
		for k := range seed % 29 {
			held = r.Load(program.VarParam, 0).Mul(r.Number(float64(k) + 2)).Sub(held)
		}
		d.Tags[0] = held
		p := d.Compile()
		fast, free := compiled(t, p, lanes)
		for _, event := range r.Events(4) {
			var results [2][]uint64
			for k, f := range []*machine.Functions{machine.Interpreted(p), fast} {
				frame := heldFrame(p, f, event)
				f[program.FnDecide].Run(frame)
				for _, value := range frame[:len(p.Variables)] {
					results[k] = append(results[k], programtest.Bits(value))
				}
			}
			require.Equal(t, results[0], results[1], "seed %d at %v", seed, event)
		}
		if free(); spills(p.Setup) {
			spilledHolds++
		}
		if spills(p.Decide) {
			spilledDecisions++
		}
	}
	require.Greater(t, min(spilledHolds, spilledDecisions), *seeds/4)
}

// planesOf lays out events, and bounds for as many blocks, of which each is two events.
func planesOf(p *program.Program, events []programtest.Values) (planes []float64, starts []int) {
	size := machine.Events + len(events) + machine.Overrun
	planes, starts = make([]float64, size*len(p.Variables)), make([]int, len(p.Variables))
	for k, event := range events {
		lows, highs := programtest.Bounds(events[max(0, k-1) : k+1])
		for at, v := range p.Variables {
			starts[at] = at * size
			plane := planes[at*size+k:]
			plane[machine.Events], plane[machine.Lows], plane[machine.Highs] = event[v], lows[v], highs[v]
		}
	}
	return planes, starts
}

func TestMachineCodeFindsWhatTheInterpreterDoes(t *testing.T) { forEachInstructionSet(t, testSearches) }

func testSearches(t *testing.T, lanes int) {
	// These count the searches with spilled registers that pass over an item and then find one.
	var telling [2]int
	for seed := range *seeds {
		r := programtest.NewRandom(seed, seed%30)
		take := r.Condition(seed % 24)
		p, events := r.Taking(take).Compile(), r.Events(19)
		planes, starts := planesOf(p, events)
		fast, free := compiled(t, p, lanes)
		plain := machine.Interpreted(p)
		plainFrame, fastFrame := heldFrame(p, plain, events[0]), heldFrame(p, fast, events[0])
		for from := range events {
			end := from + r.IntN(len(events)-from+1)
			first := from
			for first < end && r.Evaluate(events[first])(take) == 0 {
				first++
			}
			require.Equal(t, first, plain[program.FnActs].Find(plainFrame, planes, starts, from, end), "seed %d", seed)
			require.Equal(t, first, fast[program.FnActs].Find(fastFrame, planes, starts, from, end), "seed %d", seed)
			block := plain[program.FnMayAct].Find(plainFrame, planes, starts, from, end)
			require.Equal(t, block, fast[program.FnMayAct].Find(fastFrame, planes, starts, from, end), "seed %d", seed)
			for k, found := range []int{first, block} {
				if from < found && found < end && spills([][]program.Instruction{p.Acts, p.MayAct}[k]) {
					telling[k]++
				}
			}
		}
		free()
	}
	require.Greater(t, min(telling[0], telling[1]), *seeds/20)
}

func TestAFollowedStateStopsWhereItActsAndCanBeTakenBack(t *testing.T) {
	forEachInstructionSet(t, func(t *testing.T, lanes int) {
		// The state adds up a column of ones, and the program takes once that reaches a parameter.
		g := program.NewGraph()
		sum, limit := g.Load(program.VarState, 0), g.Load(program.VarParam, 0)
		next := sum.Add(g.Load(program.VarColumn, 0))
		p := program.Decision{Take: limit.Less(next).AsNumber(), State: []*program.Node{next}}.Compile()
		f, free := compiled(t, p, lanes)
		defer free()
		follow, starts := &f[program.FnFollow], make([]int, len(p.Variables))
		ones := slices.Repeat([]float64{1}, machine.Events+1000)
		state := slices.Index(p.Variables, program.Variable{Kind: program.VarState})
		require.Positive(t, follow.Rewinds())
		for end := 1; end < 600; end += 7 {
			for _, acts := range []int{0, end / 2, end - 1, end, 900} {
				frame := heldFrame(p, f, programtest.Values{{Kind: program.VarParam}: float64(acts)})
				follower := machine.NewFollower(follow, frame, starts)
				found := follower.Follow(ones, 0, end, end)
				require.Equal(t, min(acts, end), found)
				require.Equal(t, float64(found), frame[state])
				if back := max(0, end-follow.Rewinds()); back < found {
					follower.Rewind(back)
					require.Equal(t, float64(back), frame[state])
				}
			}
		}
	})
}

// chained returns a program whose states read one another, in part through divisions and exps of the market.
func chained(r *programtest.Random, states int) *program.Program {
	load := func() *program.Node {
		return []*program.Node{r.Load(program.VarState, r.IntN(states)), r.Load(program.VarColumn, 0)}[r.IntN(2)]
	}
	var next []*program.Node
	for k := range states {
		x := load().Sub(r.Load(program.VarState, r.IntN(k+1)).Mul(r.Number(float64(r.IntN(2)))))
		if slow := (elementary.Math{Graph: r.Graph}).Exp(x.Abs().Neg()); r.IntN(3) == 0 {
			x = slow
		} else if r.IntN(2) == 0 {
			x = r.Number(1).Div(x.Abs().Add(r.Number(1))).Less(r.Number(0.6)).Select(load(), r.Number(0.3))
		}
		next = append(next, r.Load(program.VarState, k).Mul(r.Number(0.5)).Add(x.Mul(r.Number(0.4))))
	}
	take := r.Load(program.VarColumn, 0).Add(next[r.IntN(states)].Mul(r.Number(0.01))).Less(r.Number(-2.5))
	for range 40 { // so that the state is the smaller part
		take = take.Or(r.Number(9 + r.Float64()).Less(load()))
	}
	return program.Decision{Take: take.AsNumber(), State: next}.Compile()
}

func TestAStateThatIsFollowedInStagesIsTheInterpreters(t *testing.T) {
	forEachInstructionSet(t, func(t *testing.T, lanes int) {
		staged := 0
		for seed := range *seeds / 5 {
			r := programtest.NewRandom(seed, 0)
			p, planes := chained(r, 1+seed%5), make([]float64, machine.Events+500+machine.Overrun)
			for k := range planes {
				planes[k] = r.NormFloat64()
			}
			fast, free := compiled(t, p, lanes)
			plain, starts := machine.Interpreted(p), make([]int, len(p.Variables))
			plainFrame, fastFrame := heldFrame(p, plain, nil), heldFrame(p, fast, nil)
			follower := machine.NewFollower(&fast[program.FnFollow], fastFrame, starts)
			for from := 0; from < 500; from++ {
				found := plain[program.FnFollow].Find(plainFrame, planes, starts, from, 500)
				require.Equal(t, found, follower.Follow(planes, from, 500, 500), "seed %d", seed)
				for at, v := range p.Variables {
					if from = found; v.Kind == program.VarState {
						require.Equal(t, plainFrame[at], fastFrame[at], "seed %d", seed)
					}
				}
			}
			if free(); machine.Stages(p) > 1 && fast[program.FnFollow].Rewinds() > 0 {
				staged++
			}
		}
		require.Greater(t, staged, *seeds/50)
	})
}
