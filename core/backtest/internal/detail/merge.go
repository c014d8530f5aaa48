package detail

import (
	"cmp"
	"slices"

	"fxt/core/backtest/internal/table"
	"fxt/core/sim/engine"
)

// InstrumentColumn is in the tables of a call whose datasets have names.
const InstrumentColumn = "instrument"

// entry is one line of a table, and the instrument that it is of.
type entry[T any] struct {
	*Part
	item *T
}

// merge lists the instruments' items in order of time, with ties in the instruments' order. Each keeps its own order.
// It sets the table's rows.
func merge[T any](r Row, t *table.Builder, items func(*engine.Trace) []T, time func(*Part, *T) int64) []entry[T] {
	type timed struct {
		time       int64
		part, item int32
	}
	var order []timed
	for k := range r.Parts {
		var latest int64
		for i, own := 0, items(r.Parts[k].Trace); i < len(own); i++ {
			latest = max(latest, time(&r.Parts[k], &own[i]))
			order = append(order, timed{latest, int32(k), int32(i)})
		}
	}
	slices.SortFunc(order, func(a, b timed) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.part, b.part), cmp.Compare(a.item, b.item))
	})
	entries := make([]entry[T], len(order))
	for i, at := range order {
		entries[i] = entry[T]{&r.Parts[at.part], &items(r.Parts[at.part].Trace)[at.item]}
	}
	t.Rows = len(entries)
	r.addNames(t, func(i int) *Part { return entries[i].Part })
	return entries
}

func (r Row) addNames(t *table.Builder, part func(i int) *Part) {
	if r.Parts[0].Name != "" {
		t.Texts(InstrumentColumn, func(i int) string { return part(i).Name })
	}
}
