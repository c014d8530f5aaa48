package backtest

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"fxt/core/backtest/input"
	"fxt/core/backtest/internal/table"
	"fxt/core/fault"
	"fxt/core/internal/column"
	"fxt/core/market"
	"fxt/core/sim/engine"
)

// Walk says how a walk forward cuts the trading days.
type Walk struct {
	// Each test span of TestDays follows a training span of TrainDays.
	TrainDays int `json:"train_days"`
	TestDays  int `json:"test_days"`
	// Fitted keeps the last ValidationDays of a training span from the fit, for
	// choosing the row. If that is nil it is a quarter of them, rounded up.
	Fitted         bool `json:"fitted"`
	ValidationDays *int `json:"validation_days"`
	// Joint counts only the dates on which every instrument trades, since one strategy needs them all in each span.
	Joint bool `json:"joint"`
}

// SpanOptions are those of a backtest of several instruments over one span. Whether they belong together is then for
// Walk.FoldsMany to say.
type SpanOptions struct {
	// Absent names the instruments that have no events in it. Settings and the grid may still name them.
	Absent []string `json:"absent"`
	// Dry checks the call and runs nothing. The result's About then says which instruments would run.
	Dry bool `json:"dry"`
}

func (o *SpanOptions) absent() []string {
	if o == nil {
		return nil
	}
	return o.Absent
}

// Span is a run of whole trading days.
type Span struct {
	// Begin and End are rows of the dataset, or count the events of all the instruments. End is excluded.
	Begin     int    `json:"begin"`
	End       int    `json:"end"`
	FirstDate string `json:"first_date"`
	LastDate  string `json:"last_date"`
}

// Fold is one step of a walk. A signal is fitted on Fit, which is nil unless
// the walk is Fitted; a row is chosen on Choose, and traded on Test.
type Fold struct {
	Fit    *Span `json:"fit"`
	Choose Span  `json:"choose"`
	Test   Span  `json:"test"`
}

// Folds cuts a dataset. The test spans cover every day after the first training
// span once, so the last may be short.
func (w Walk) Folds(data *market.Dataset) ([]Fold, error) {
	return w.cut(w.days([]*market.Dataset{data}))
}

// FoldsMany is Folds by the dates on which any of several instruments trades.
func (w Walk) FoldsMany(instruments []Instrument) ([]Fold, error) {
	if err := CheckNames(instruments); err != nil {
		return nil, err
	}
	c := &call{}
	if w.Joint {
		c.named = len(instruments)
	}
	for _, one := range instruments {
		c.parts = append(c.parts, &call{name: one.Name, job: engine.Job{Data: one.Data}})
	}
	if err := c.checkTogether(); err != nil {
		return nil, err
	}
	return w.cut(w.days(c.datasets()))
}

// days returns a span for each date that counts. One that does not goes with the last that did, or else the first.
func (w Walk) days(datasets []*market.Dataset) (days []Span) {
	events, trading := map[int32]int{}, map[int32]int{}
	for _, data := range datasets {
		for _, day := range data.Dates() {
			trading[day.Date]++
		}
		for _, day := range data.Days() {
			events[day.Date] += day.Events
		}
	}
	counted, end := 0, 0
	for _, date := range slices.Sorted(maps.Keys(events)) {
		counts := !w.Joint || trading[date] == len(datasets)
		if days == nil || counts && counted > 0 {
			days = append(days, Span{Begin: end, FirstDate: column.FormatDate(date)})
		}
		if end += events[date]; counts {
			counted++
		}
		days[len(days)-1].End, days[len(days)-1].LastDate = end, column.FormatDate(date)
	}
	return days[:counted]
}

func (w Walk) cut(days []Span) ([]Fold, error) {
	validation := (w.TrainDays + 3) / 4
	if w.ValidationDays != nil {
		validation = *w.ValidationDays
	}
	switch {
	case w.TrainDays < 1 || w.TestDays < 1:
		return nil, fault.Setting.Errorf("train_days and test_days must be at least 1, not %d and %d",
			w.TrainDays, w.TestDays)
	case w.TrainDays >= len(days):
		return nil, fault.Setting.Errorf("train_days is %d, which leaves none of the data's %d trading days to test "+
			"on; with so little data, choose on one part of data.split(0.7) and test on the other",
			w.TrainDays, len(days))
	case w.Fitted && (validation < 1 || validation >= w.TrainDays):
		return nil, fault.Setting.Errorf("a fitted signal needs some of its %d train_days for the fit and the rest for "+
			"choosing a row, so validation_days cannot be %d", w.TrainDays, validation)
	case !w.Fitted && w.ValidationDays != nil:
		return nil, fault.Setting.Errorf("validation_days has no effect unless alphas or a column is a function that fits it")
	}
	span := func(first, end int) Span {
		return Span{days[first].Begin, days[end-1].End, days[first].FirstDate, days[end-1].LastDate}
	}
	var folds []Fold
	for test, step := w.TrainDays, min(w.TestDays, len(days)); test < len(days); test += step {
		fold := Fold{Choose: span(test-w.TrainDays, test), Test: span(test, min(len(days), test+step))}
		if w.Fitted {
			fold.Fit, fold.Choose = new(span(test-w.TrainDays, test-validation)), span(test-validation, test)
		}
		folds = append(folds, fold)
	}
	return folds, nil
}

// Align checks the available_at of a timed table, which what names, and returns the column event: the first
// to which each row applies, or the number of events. With it a walk gives each span only its own rows.
func (r Runner) Align(
	ctx context.Context, data *market.Dataset, what string, rows array.RecordReader,
) (arrow.Record, error) {
	events, err := input.FirstEvents(ctx, data, what, rows)
	if err != nil {
		return nil, err
	}
	t := table.New(ctx, cmp.Or(r.Memory, memory.DefaultAllocator), len(events))
	t.Ints("event", func(row int) int64 { return events[row] })
	return t.Finish()
}
