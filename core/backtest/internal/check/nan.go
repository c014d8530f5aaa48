package check

import (
	"context"
	"math"
	"slices"

	"fxt/core/market/tape"
	"fxt/core/policy/program"
	"fxt/core/progress"
	"fxt/core/sim"
	"fxt/core/sim/engine"
)

// The replay stops at so many events or so many instructions, to take about a millisecond.
const watchedEvents, watchedInstructions, watchedPoints = 1024, 500_000, 8

// WarnOfLostState replays the start of the first row, for a number that has become NaN and keeps itself so.
func (c *Call) WarnOfLostState(ctx context.Context) {
	if len(c.Strategies) == 0 || c.Job.IsHosted() || c.Job.Alphas.Device != "" { // a replay would copy those back
		return
	}
	p := &c.Job.Policies[c.Job.Row(0, nil).Policy]
	divides := func(in program.Instruction) bool { return in.Op == program.OpDiv || in.Op == program.OpSqrt }
	if code := p.Code(); !p.Declares || p.Count(program.VarState) == 0 ||
		!slices.ContainsFunc(slices.Concat(code[:]...), divides) {
		return
	}
	states, meant := c.earlyStates(ctx, p), map[program.Variable]bool(nil)
	for slot := 0; slot < p.ShownState && len(states) > 0; slot++ {
		if slices.ContainsFunc(states, func(state []float64) bool { return state == nil || !math.IsNaN(state[slot]) }) {
			continue
		} else if meant == nil {
			meant = meantNaN(p)
		}
		v := program.Variable{Kind: program.VarState, Index: uint16(slot)}
		if !meant[v] && reachedFrom(p, func(source program.Variable) bool { return source == v }, false)[v] {
			progress.Warnf(ctx, "self.%s becomes NaN early in the first day and stays so, and NaN fails every comparison; "+
				"the likely cause is 0 / 0, such as a division by the volume before any trade, so guard it with if", p.Shown[slot])
			return
		}
	}
}

// earlyStates samples the later half of a short replay. Its errors are left for the backtest to meet.
func (c *Call) earlyStates(ctx context.Context, p *program.Policy) [][]float64 {
	job, plan, day := *c.Job, *c.Job.Plan, c.Job.Plan.Days[0]
	length := min(day.End-day.FirstTradable, watchedEvents, int64(watchedInstructions/(1+len(p.Decide))))
	if length < 2*watchedPoints || day.FirstTradable-day.Begin > 8*watchedEvents {
		return nil
	}
	day.End = day.FirstTradable + length
	plan.Days, job.Plan = []engine.Day{day}, &plan
	events := make([]int, watchedPoints)
	for k := range events {
		events[k] = int(day.FirstTradable + length*int64(watchedPoints+k)/(2*watchedPoints))
	}
	states, err := sim.States(progress.WithListener(ctx, progress.Listener{}), &job, 0, events)
	if err != nil {
		return nil
	}
	return states
}

// meantNaN returns the variables that can be given a NaN which stands for no value.
func meantNaN(p *program.Policy) map[program.Variable]bool {
	return reachedFrom(p, func(v program.Variable) bool {
		if v.Kind == program.VarPast {
			_, v = program.PastOf(v.Index)
		}
		return v.Kind == program.VarColumn || v.Kind == program.VarQueueAhead ||
			v.Kind == program.VarLevelPrice && v.Index%tape.MaxDepth > 0 ||
			v.Kind == program.VarConstant && math.IsNaN(p.Constants[v.Index])
	}, true)
}

// reachedFrom returns the variables that a source's value can be stored in, by way of any arithmetic but no condition.
func reachedFrom(p *program.Policy, isSource func(program.Variable) bool, fromNaN bool) map[program.Variable]bool {
	reached, registers := map[program.Variable]bool{}, make([]bool, p.Registers+1)
	code := p.Code()
	all := slices.Concat(code[:]...)
	for known := -1; known < len(reached); {
		known = len(reached)
		for _, in := range all {
			switch in.Op {
			case program.OpLiteral:
				registers[in.To] = fromNaN && math.IsNaN(p.Literals[in.A])
			case program.OpLoad, program.OpLoadLow, program.OpLoadHigh:
				registers[in.To] = reached[p.Variables[in.A]] || isSource(p.Variables[in.A])
			case program.OpStore:
				if registers[in.A] {
					reached[p.Variables[in.B]] = true
				}
			case program.OpSelect:
				registers[in.To] = registers[in.B] || registers[in.C]
			default:
				registers[in.To] = registers[in.A] || in.Op.Operands() > 1 && registers[in.B]
			}
		}
	}
	return reached
}
