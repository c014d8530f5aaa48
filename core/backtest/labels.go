package backtest

import (
	"cmp"
	"math"
	"slices"

	"fxt/core/backtest/internal/table"
	"fxt/core/setting"
)

// Labels are the columns that tell apart the rows of several Trials with one grid.
type Labels struct{ columns []setting.Dimension }

// NewLabels returns the labels that a Result would have, if there is one Trials.
func NewLabels(all []*Trials) Labels {
	spaces := make([]*setting.Space, len(all))
	var copies, ownPolicies bool
	for i, t := range all {
		spaces[i], copies, ownPolicies = t.c.space, copies || t.Base().Copies > 1, ownPolicies || t.c.policies.perCopy
	}
	for _, t := range all {
		ownPolicies = ownPolicies || t.c.policies.axis < 0 && t.c.policies.text(0) != all[0].c.policies.text(0)
	}
	columns := setting.Varying(spaces)
	if copies {
		columns = append(columns, setting.Dimension{Name: copyColumn, Type: setting.Integer})
	}
	if ownPolicies {
		columns = append(columns, setting.Dimension{Name: setting.PolicyAxis})
	}
	return Labels{columns}
}

// Names returns the names of the columns.
func (l Labels) Names() []string {
	names := []string{}
	for _, column := range l.columns {
		names = append(names, column.Name)
	}
	return names
}

// blanks stand for a setting of which a row has no value.
var blanks = map[setting.Type]any{
	setting.Duration: int64(table.Null), setting.Integer: int64(table.Null), setting.Number: math.NaN(), setting.Text: "",
}

// gather returns a space of the picks, which ran on a call's instruments, with the labels as its dimensions.
func (l Labels) gather(picks []Pick, on *call, policyText func(Pick) any) *setting.Space {
	rows, columns := make([]setting.Pick, len(picks)), slices.Clone(l.columns)
	for i, pick := range picks {
		rows[i] = setting.Pick{Space: pick.Trials.c.space, Row: pick.Row}
	}
	for c := range columns {
		value := func(pick Pick) any { return int64(pick.Row) % pick.Trials.Base().Copies }
		if columns[c].Name == setting.PolicyAxis {
			value, columns[c].Type = policyText, setting.Text
		} else if columns[c].Name != copyColumn {
			continue
		}
		for _, pick := range picks {
			columns[c].Values = append(columns[c].Values, value(pick))
		}
	}
	space := setting.Gather(columns, rows, on.names, blanks)
	for _, column := range space.Dimensions() {
		if name, instrument, _ := setting.SplitKey(column.Name); name == QueueSetting {
			for i, value := range column.Values {
				column.Values[i] = cmp.Or[any](value, on.queues.of(instrument))
			}
		}
	}
	return space
}
