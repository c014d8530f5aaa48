package script

import (
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"fxt/internal/column"
)

// findStops returns the name of a column that tells of a stop order, as a live log's may, or else "".
func findStops(record arrow.Record) string {
	for k, cells := range record.Columns() {
		name := record.ColumnName(k)
		// A column that cannot be read in the way that its name suggests tells of none.
		switch lower := strings.ToLower(name); {
		case strings.Contains(lower, "stop") || strings.Contains(lower, "trigger"):
			prices, _ := column.Floats(name, cells)
			if slices.ContainsFunc(prices, func(price float64) bool { return math.Abs(price) > 0 }) {
				return name
			}
		case strings.Contains(lower, "type"):
			kinds, _ := words(name, cells)
			if slices.ContainsFunc(kinds, namesStop) {
				return name
			}
		}
	}
	return ""
}

func namesStop(kind string) bool {
	kind = strings.ToLower(kind)
	return strings.Contains(kind, "stop") || strings.HasPrefix(kind, "stp")
}
