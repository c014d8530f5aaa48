package sim

import (
	"math"
	"sync/atomic"

	"fxt/core/parallel"
	"fxt/core/tensor"
)

// columnsSideBySide copies the columns that an agent looks up, so that a step reads one place in memory and not one for
// each. It returns nil unless they are all float32, as its features are.
func (b *batch) columnsSideBySide() (*tensor.Tensor, error) {
	policy := &b.job.Policies[b.rows[0].Policy]
	places := b.layouts[policy.Program].columnsLookedUp
	if len(places) == 0 || !b.skips {
		return nil, nil
	}
	table, err := tensor.New(tensor.Float32, b.job.Events(), len(places))
	if err != nil {
		return nil, err
	}
	var isRounded atomic.Bool
	parallel.Spans(b.job.Events(), 1024, func(from, to int) {
		rows := tensor.Items[float32](table)[from*len(places):]
		for k, place := range places {
			for event, value := range b.job.Columns[policy.Column(policy.Variables[place].Index)][from:to] {
				rows[event*len(places)+k] = float32(value)
				if math.Float64bits(float64(float32(value))) != math.Float64bits(value) {
					isRounded.Store(true)
				}
			}
		}
	})
	if isRounded.Load() {
		table.Release()
		return nil, nil
	}
	return table, nil
}

func (t *trader) lookUpColumns(event int) {
	frame, places := t.frame, t.columnsLookedUp
	if t.sideBySide != nil {
		for k, value := range t.sideBySideAt(event) {
			frame[places[k]] = float64(value)
		}
		return
	}
	for _, place := range places {
		frame[place] = t.job.Columns[t.policy.Column(t.policy.Variables[place].Index)][event]
	}
}

func (t *trader) sideBySideAt(event int) []float32 {
	return t.sideBySide[event*len(t.columnsLookedUp):][:len(t.columnsLookedUp)]
}
