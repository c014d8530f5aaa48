package ordertable

import (
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/setting"
)

const instrumentColumn = "instrument"

// sharedZone returns the zone of times that name none, or nil if the markets disagree.
func sharedZone(markets []Market) *time.Location {
	zone := markets[0].NaiveZone
	differs := func(m Market) bool { return m.NaiveZone == nil || m.NaiveZone.String() != zone.String() }
	if slices.ContainsFunc(markets, differs) {
		return nil
	}
	return zone
}

// findInstruments adds the position of that column, which datasets with names need unless there is only one.
func findInstruments(schema *arrow.Schema, names []string, positions map[string]int) (found bool, _ error) {
	at := slices.IndexFunc(schema.Fields(), func(f arrow.Field) bool {
		return column.Canonical(f.Name) == instrumentColumn
	})
	if at < 0 && len(names) > 1 {
		return false, fault.Data.Errorf("the column %q is missing; with several datasets it names the one that each "+
			"request is for", instrumentColumn)
	}
	positions[instrumentColumn] = at
	return at >= 0 && names != nil, nil
}

// rowsOfEach returns each instrument's rows.
func (t *columns) rowsOfEach(names []string) ([][]int, error) {
	rows, places := make([][]int, max(1, len(names))), map[string]int{}
	for k, name := range names {
		places[name] = k
	}
	for row := range t.sent {
		k, known := 0, true
		if t.instruments != nil {
			k, known = places[t.instruments[row]]
		}
		if !known && t.instruments[row] == "" {
			return nil, cellError(instrumentColumn, row, "it is empty; a cancel or a modify needs its instrument too")
		} else if !known {
			return nil, column.CellError(instrumentColumn, row, setting.UnknownInstrument("it", t.instruments[row], names))
		}
		rows[k] = append(rows[k], row)
	}
	return rows, nil
}
