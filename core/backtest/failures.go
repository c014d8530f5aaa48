package backtest

import (
	"context"
	"fmt"

	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/sim/engine"
)

// RowsError lists the rows of the grid that could not run to their end.
type RowsError struct {
	Rows []int
	// Reason says why one of them, by its place in Rows, did not. It may replay the row, so it is good only while the
	// call's Batch is open.
	Reason func(k int) string
	first  string
}

func (e *RowsError) Error() string {
	return fmt.Sprintf("row %d (%s): %s", e.Rows[0], appendCellName(nil, e.Rows[0]), e.first)
}

// failure says why a trace is not complete.
func (c *call) failure(trace *engine.Trace) string {
	for k, own := range trace.Parts {
		if c.portfolio != nil && own.Outcome.Status != engine.Complete {
			return fmt.Sprintf("instrument %.60q: %s", c.parts[k].name, c.parts[k].failure(own))
		}
	}
	if f := trace.Fault; f != nil {
		part, event := c.ownEvent(f.Event)
		where := fmt.Sprint("event ", event)
		if c.timeline != nil {
			where += fmt.Sprintf(" of %.60q", part.name)
		}
		return fmt.Sprintf("at %s (%s) the strategy failed: %s", where, column.FormatTime(f.Time-c.clockShift(part)),
			f.Line.Quote(f.Fault))
	}
	return "an amount of money overflowed the accounts, which reach a few billion; " +
		"check the sizes, the fees and the multiplier"
}

func (c *call) checkOutcomes(ctx context.Context, outcomes []engine.Outcome) error {
	var rows []int
	var statuses []engine.Status // the error outlives the outcomes
	failed := &RowsError{Reason: func(k int) string {
		trace, err := &engine.Trace{}, error(nil)
		if statuses[k] == engine.Faulted {
			if err = c.fetchAlphas(ctx); err == nil {
				trace, err = c.work().replay(ctx, rows[k], nil)
			}
		}
		if err != nil {
			return "the strategy failed, and so did the replay that would say where: " + err.Error()
		}
		return c.failure(trace)
	}}
	for row := range outcomes {
		if outcomes[row].Status != engine.Complete {
			rows, failed.Rows = append(rows, row), append(failed.Rows, c.gridRow(row))
			statuses = append(statuses, outcomes[row].Status)
		}
	}
	if rows == nil {
		return nil
	}
	failed.first = failed.Reason(0)
	return fault.Setting.Errorf("%w", failed)
}
