package input

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"fxt/core/policy/program"
	"fxt/core/sim/engine"
)

// TimedRows are an input's rows, for the moments between events. An input with a value for each event has none.
type TimedRows struct {
	schedule
	// value returns a column of the k-th row to arrive.
	value func(k, column int) float64
}

// update is a moment before an event, with a bit for each input that then has a new row.
type update struct {
	time    int64
	event   int
	arrives uint64
}

// SetUpdates gives a job the values of all its inputs at each moment between two events at which a timed row arrives or
// expires. It needs an item of columns for each of the job's.
func SetUpdates(ctx context.Context, job *engine.Job, alphas *TimedRows, columns []*TimedRows) error {
	updates := alphas.updates(job, program.InputBit(program.Variable{Kind: program.VarAlpha}))
	for k, column := range columns {
		bit := program.InputBit(program.Variable{Kind: program.VarColumn, Index: uint16(k)})
		updates = append(updates, column.updates(job, bit)...)
	}
	if len(updates) > 0 && alphas == nil {
		if err := job.Alphas.Fetch(ctx); err != nil {
			return err
		}
	}
	slices.SortStableFunc(updates, func(a, b update) int { return cmp.Compare(a.time, b.time) })
	all := engine.Updates{Columns: make([][]float64, len(columns))}
	var last []float32
	for _, u := range updates {
		if n := len(all.Times); n > 0 && all.Times[n-1] == u.time {
			all.Arrives[n-1] |= u.arrives
			continue
		}
		all.Times, all.Arrives = append(all.Times, u.time), append(all.Arrives, u.arrives)
		if alphas == nil {
			last = job.Alphas.Window(last, &job.Tape().Tape, u.event-1, u.event)
			all.Alphas = append(all.Alphas, last...)
		}
		for h := 0; alphas != nil && h < job.Horizons(); h++ {
			all.Alphas = append(all.Alphas, float32(alphas.at(job, u, h)))
		}
		for k, column := range columns {
			value := math.NaN() // of a column that only other instruments have
			if column != nil {
				value = column.at(job, u, 0)
			} else if job.Columns[k] != nil {
				value = job.Columns[k][u.event-1]
			}
			all.Columns[k] = append(all.Columns[k], value)
		}
	}
	job.Updates = all
	return ctx.Err()
}

func (t *TimedRows) updates(job *engine.Job, bit uint64) (updates []update) {
	if t == nil {
		return nil
	}
	local, shift := job.Data.Tape().Local, job.Data.ClockShift()
	add := func(time int64, event int, arrives uint64) {
		if event < len(local) && event > dayBegin(job, event) && local[event-1] < time && time < local[event] {
			updates = append(updates, update{time, event, arrives})
		}
	}
	for k := t.spent; k < len(t.times) && t.events[k] < len(local); k++ {
		add(t.times[k]+shift, t.events[k], bit)
		if end := t.times[k] + t.maxAge + 1; t.maxAge != noMaxAge && (k+1 == len(t.times) || end < t.times[k+1]) {
			event, _ := slices.BinarySearch(local, end+shift)
			add(end+shift, event, 0)
		}
	}
	return updates
}

// at returns a column's value at an update.
func (t *TimedRows) at(job *engine.Job, u update, column int) float64 {
	now := u.time - job.Data.ClockShift()
	known := sort.Search(len(t.times), func(k int) bool { return t.events[k] > u.event || t.times[k] > now })
	if !t.applies(known, dayBegin(job, u.event), now) {
		return math.NaN()
	}
	return t.value(known-1, column)
}

func dayBegin(job *engine.Job, event int) int {
	days := job.Plan.Days
	return int(days[sort.Search(len(days), func(d int) bool { return days[d].End > int64(event) })].Begin)
}
