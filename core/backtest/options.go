// Package backtest runs a grid of backtests over a dataset and returns their
// results as Arrow records.
//
// Every input is checked before any work starts, and is borrowed only until
// the call returns: a Result keeps its own copy. The caller releases its own
// record readers, and every record that a Result returns.
package backtest

import (
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"fxt/core/backtest/input"
	"fxt/core/model"
	"fxt/core/sched"
	"fxt/core/setting"
)

// Runner runs backtests. The zero value uses the CPU and Go's heap.
type Runner struct {
	Scheduler *sched.Scheduler
	// Memory allocates the buffers of every record returned.
	Memory memory.Allocator
}

// Options describe a call. Values are those of decoded JSON or YAML: numbers
// may be json.Number, any Go number, or text.
type Options struct {
	// Settings are named as in setting.Table. A nil value is the default.
	Settings map[string]any `json:"settings"`
	Grid     setting.Grid   `json:"grid"`
	// Rows, unless nil, runs only these rows of the grid, which keep their names.
	Rows []int `json:"rows"`
	// Span is nil unless the instruments are views of one span of a walk forward.
	Span *SpanOptions `json:"span"`
	// Recordings serve each instrument that lacks its own.
	Recordings

	// Only Simulate reads these two.

	// Fills, unless nil, is what the orders got in live trading, for Result.Live to compare.
	Fills array.RecordReader `json:"-"`
	// FindArrivals gives a request the time at which the data shows it, if it shows most of them.
	FindArrivals bool `json:"find_arrivals"`

	// Simulate takes none of the following.

	// Steps is nil unless the policy is an agent.
	Steps *Steps `json:"steps"`
	// Alphas is nil if the policies read none.
	Alphas *Alphas `json:"alphas"`
	// Policy is a *policy.Policy, what policy.FromValue takes, or the JSON text
	// of a tree; so are the values of a "policy" axis. nil is the default policy.
	Policy any `json:"policy"`
	// Policies has one policy for each copy of a row, and sets n_parallel.
	Policies []any `json:"policies"`
	// Params and Columns give values to the free names of expressions, and to strategies. Columns named as "flow[2]"
	// and "flow[5]" are the choices of the grid's axis "flow".
	Params  map[string]any   `json:"params"`
	Columns map[string]Input `json:"-"`
}

// Input is numbers for each event, as an array or a table.
type Input = input.Source

// Alphas are probabilities of a rise, with one column for each horizon.
type Alphas struct {
	Input `json:"-"`
	// Imbalance takes the place of Input with the built-in signal.
	Imbalance bool `json:"imbalance"`
	// Model, unless nil, takes its place with the model's predictions.
	Model *model.Model `json:"-"`
	// Scale, unless nil, makes the values signed scores, with conviction
	// clip(value / Scale, -1, 1).
	Scale any `json:"scale"`
	// MaxAge, unless nil, is the duration for which a timed row applies.
	MaxAge any `json:"max_age"`
}
