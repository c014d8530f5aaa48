package backtest

import (
	"cmp"
	"maps"
	"slices"

	"fxt/core/internal/column"
	"fxt/core/stats"
	"fxt/core/synth"
)

// Sources say where latency and funding came from. Latency is "table", "feed" or, for the constants, "". Funding is
// "table", "data" or, for none, "".
type Sources struct {
	Latency string `json:"latency,omitempty"`
	Funding string `json:"funding,omitempty"`
}

// AboutInstrument describes one of several datasets.
type AboutInstrument struct {
	Name       string  `json:"name"`
	Symbol     string  `json:"symbol"`
	TickSize   float64 `json:"tick_size"`
	Multiplier float64 `json:"multiplier"`
	Currency   string  `json:"currency"`
	Events     int     `json:"events"`
	ByOrder    bool    `json:"by_order,omitempty"`
	Synthetic  bool    `json:"synthetic,omitempty"`
	Sources
}

// About is what a reader should know of a result, beside its settings.
type About struct {
	// If several instruments ran, Symbol lists their names, and TickSize and Multiplier are 0.
	Symbol     string  `json:"symbol"`
	TickSize   float64 `json:"tick_size"`
	Multiplier float64 `json:"multiplier"`
	// Currency is the first that is known, or "".
	Currency string `json:"currency"`
	// Instruments has those that ran, if the datasets have names.
	Instruments []AboutInstrument `json:"instruments,omitempty"`
	// Joint is whether one strategy traded several of them together.
	Joint bool `json:"joint,omitempty"`
	// Synthetic is whether any of the data is.
	Synthetic bool `json:"synthetic"`
	// ByOrder is whether all the data follows each real order.
	ByOrder bool `json:"by_order,omitempty"`
	// Sources are the first that any instrument has.
	Sources
	// FirstDate and LastDate are trading days, in ISO 8601.
	FirstDate string `json:"first_date"`
	LastDate  string `json:"last_date"`
	Days      int    `json:"days"`
	Events    int    `json:"events"`
	// DaysCovered counts a part of a day as its share of the hours. Span adds up the nanoseconds from each date's first
	// event to its last.
	DaysCovered float64 `json:"days_covered,omitempty"`
	Span        int64   `json:"span_ns,omitempty"`
	// Signal is "imbalance", "model", "alphas", "none", "agent", or "orders" for a table of orders.
	Signal string `json:"signal"`
	// ModelFlaws is model.Model.Flaws, if the signal is a model or an agent.
	ModelFlaws map[string]string `json:"model_flaws,omitempty"`
	// Step says how often an agent acts.
	Step string `json:"step,omitempty"`
	// Folds is how many spans were joined, or 0.
	Folds int `json:"folds"`
	// EachFold describes those spans.
	EachFold []AboutFold `json:"each_fold,omitempty"`
	// ClockShifts has, by name, the instruments whose decisions are on a clock that was moved, and by how many
	// nanoseconds. A dataset alone is "".
	ClockShifts map[string]int64 `json:"clock_shifts_ns,omitempty"`
	// Warnings are those that loading the data gave, and the call.
	Warnings []string `json:"warnings"`
}

// About describes the result. Its warnings and flaws must not be changed.
func (r *Result) About() About { return r.about }

// AboutRow is About for the call that ran a row. Those of a concatenation differ in their signals and warnings.
func (r *Result) AboutRow(row int) (About, error) {
	return withRow(r, row, func(r *Result, _ int) (About, error) { return r.about, nil })
}

func (c *call) describe() About {
	about := About{Signal: "none", Events: c.job.Events(), Joint: c.isJoint(), ByOrder: true}
	about.ClockShifts = map[string]int64{}
	var symbols []string
	var ofData remarks
	dates := map[int32]bool{}
	for _, part := range c.each() {
		data := part.job.Data
		own := data.Instrument()
		about.Symbol, about.TickSize, about.Multiplier = own.Symbol, own.TickSize(), own.Multiplier
		about.Currency = cmp.Or(about.Currency, own.Currency)
		// The symbol outlasts a trip through a table, which the load's report does not.
		sources, synthetic := part.sources(), own.Symbol == synth.Symbol
		about.Sources = Sources{cmp.Or(about.Latency, sources.Latency), cmp.Or(about.Funding, sources.Funding)}
		if c.names != nil {
			about.Instruments = append(about.Instruments, AboutInstrument{
				part.name, own.Symbol, own.TickSize(), own.Multiplier, own.Currency, data.Len(), data.HasOrders(),
				synthetic, sources,
			})
		}
		symbols, about.ByOrder = append(symbols, part.name), about.ByOrder && data.HasOrders()
		about.Synthetic = about.Synthetic || synthetic
		if shift := c.clockShift(part); shift != 0 {
			about.ClockShifts[part.name] = shift
		}
		for _, day := range data.Days() {
			dates[day.Date] = true
		}
		warnings, _ := data.Report()["warnings"].([]string)
		for _, warning := range warnings {
			ofData.add(part.name, warning)
		}
		about.addSignal(part)
	}
	if c.job.Steps != nil {
		flaws := map[string]string{}
		maps.Copy(flaws, about.ModelFlaws)
		maps.Copy(flaws, c.agentFlaws)
		about.Signal, about.Step, about.ModelFlaws = "agent", LengthInWords(c.job.Steps.Step), flaws
	}
	if c.timeline != nil {
		about.Symbol, about.TickSize, about.Multiplier = listed(symbols), 0, 0
	}
	inOrder := slices.Sorted(maps.Keys(dates))
	about.FirstDate, about.LastDate = column.FormatDate(inOrder[0]), column.FormatDate(inOrder[len(inOrder)-1])
	about.Days, about.Warnings = len(inOrder), ofData.lines(len(c.each()), true)
	about.DaysCovered, about.Span = stats.DaysCovered(c.datasets()...), stats.TimeCovered(c.datasets()...)
	if c.warned != nil {
		about.Warnings = append(about.Warnings, c.warned.Messages()...)
	}
	return about
}

// addSignal takes in an instrument's. Of several kinds it keeps the one that is most open to doubt.
func (a *About) addSignal(part *call) {
	switch alphas := part.job.Alphas; {
	case part.orders != nil:
		a.Signal = "orders"
	case part.job.Horizons() == 0:
	case alphas.Model != "":
		flaws := map[string]string{}
		maps.Copy(flaws, a.ModelFlaws)
		maps.Copy(flaws, alphas.Flaws)
		a.Signal, a.ModelFlaws = "model", flaws
	case alphas.Imbalance && a.Signal == "none":
		a.Signal = "imbalance"
	case !alphas.Imbalance && a.Signal != "model":
		a.Signal = "alphas"
	}
}
