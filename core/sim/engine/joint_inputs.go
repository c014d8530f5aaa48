package engine

import (
	"context"
	"maps"
	"math"
	"slices"

	"fxt/core/fault"
	"fxt/core/parallel"
	"fxt/core/policy/program"
)

// AlphaOf is what a program reads of an alpha.
func AlphaOf(alpha float32) float64 {
	if alpha != alpha {
		return 0.5
	}
	return float64(alpha)
}

// joinInputs makes a column of the timeline for each alpha and column of an instrument that is read, and has the
// policies read those. So the engines need to know of only one series of timed rows.
func (j *Job) joinInputs(ctx context.Context) error {
	var inputs []program.Variable
	rewritten := map[*program.Program]*program.Program{}
	for _, policy := range j.Joint.Parts[0].Policies {
		joined, isNew := policy, rewritten[policy.Program] == nil
		if isNew {
			rewritten[policy.Program] = new(*policy.Program)
			rewritten[policy.Program].Variables = slices.Clone(policy.Variables)
		}
		joined.Program, joined.Columns = rewritten[policy.Program], []uint16{}
		for at, v := range policy.Variables {
			if program.InputBit(v) == 0 {
				continue
			} else if !slices.Contains(inputs, policy.Series(v)) {
				inputs = append(inputs, policy.Series(v))
			}
			if err := j.Joint.checkInput(ctx, &policy, v); err != nil {
				return err
			}
			joined.Variables[at] = program.Variable{Kind: program.VarColumn, Index: uint16(len(joined.Columns))}
			joined.Columns = append(joined.Columns, uint16(slices.Index(inputs, policy.Series(v))))
		}
		j.Policies = append(j.Policies, joined)
	}
	if len(inputs) > math.MaxUint16 {
		return fault.Setting.Errorf("the grid chooses among too many columns; cut it into parts")
	}
	j.joinUpdates(inputs)
	for _, input := range inputs {
		j.joinInput(input)
	}
	return ctx.Err()
}

func (j *Job) has(input program.Variable) bool {
	if input.Kind == program.VarAlpha {
		return int(input.Index) < j.Horizons()
	}
	return j.Columns[input.Index] != nil
}

// checkInput lets a host be shown one that is missing, as there is no telling whether it reads it.
func (j *Joint) checkInput(ctx context.Context, policy *program.Policy, v program.Variable) error {
	part := j.Parts[v.Instrument]
	switch {
	case part.has(policy.Series(v)) && v.Kind == program.VarAlpha:
		return part.Alphas.Fetch(ctx)
	case part.has(policy.Series(v)), policy.Host != 0:
		return nil
	}
	return fault.Setting.Errorf("the strategy reads %s, which is not given for that instrument", policy.InputNames[v])
}

// joinUpdates lists the parts' that fall between two events of the timeline.
func (j *Job) joinUpdates(inputs []program.Variable) {
	arrivals, joint := map[int64]uint64{}, j.Joint
	for column, input := range inputs {
		part := joint.Parts[input.Instrument]
		for u, time := range part.Updates.Times {
			time += joint.ClockShift - part.Data.ClockShift()
			if next, atEvent := slices.BinarySearch(joint.Local, time); atEvent || next == 0 || next == len(joint.Local) {
				continue
			}
			if arrivals[time] |= 0; part.Updates.Arrives[u]&program.InputBit(input) != 0 {
				arrivals[time] |= program.InputBit(program.Variable{Kind: program.VarColumn, Index: uint16(column)})
			}
		}
	}
	for _, time := range slices.Sorted(maps.Keys(arrivals)) {
		j.Updates.Times, j.Updates.Arrives = append(j.Updates.Times, time), append(j.Updates.Arrives, arrivals[time])
	}
}

func (j *Job) joinInput(input program.Variable) {
	joint, part := j.Joint, j.Joint.Parts[input.Instrument]
	shown, shift := joint.Tracks[input.Instrument].Shown, joint.ClockShift-part.Data.ClockShift()
	values, updated := make([]float64, len(joint.Local)), make([]float64, len(j.Updates.Times))
	parallel.Ranges(len(values), func(begin, end int) {
		for event := begin; event < end; event++ {
			values[event] = part.inputAt(input, int(shown[event]), joint.Local[event]-shift)
		}
	})
	for u, time := range j.Updates.Times {
		next, _ := slices.BinarySearch(joint.Local, time)
		updated[u] = part.inputAt(input, int(shown[next-1]), time-shift)
	}
	j.Columns, j.Updates.Columns = append(j.Columns, values), append(j.Updates.Columns, updated)
}

// inputAt returns an alpha or a column at a local time, when an event is the last received.
func (j *Job) inputAt(input program.Variable, event int, now int64) float64 {
	if event < 0 || !j.has(input) {
		return math.NaN()
	}
	local, alphas, columns := j.Tape().Local, []float32(nil), j.Columns
	if input.Kind == program.VarAlpha {
		alphas = j.Alphas.Host()
	}
	if times := j.Updates.Times; len(times) > 0 && event+1 < len(local) {
		if known, _ := slices.BinarySearch(times, min(now+1, local[event+1])); known > 0 && times[known-1] > local[event] {
			event, alphas, columns = known-1, j.Updates.Alphas, j.Updates.Columns
		}
	}
	if input.Kind == program.VarAlpha {
		return AlphaOf(alphas[event*j.Horizons()+int(input.Index)])
	}
	return columns[input.Index][event]
}
