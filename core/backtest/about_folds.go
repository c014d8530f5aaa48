package backtest

import (
	"fxt/core/stats"
)

// AboutFold describes one test span of a walk forward.
type AboutFold struct {
	FirstDate string `json:"first_date"`
	LastDate  string `json:"last_date"`
	// Policy leaves out the parameters that are among the Choices, which are the chosen row's columns of the grid.
	Policy  string   `json:"policy"`
	Choices []Choice `json:"choices"`
	Pnl     float64  `json:"total_pnl_usd"`
	Trips   int64    `json:"n_trades"`
}

// Choice is a value on one of a grid's axes.
type Choice struct {
	Name  string `json:"name"`
	Value any    `json:"value"`
}

func (r *Result) aboutFold() AboutFold {
	fold := AboutFold{
		FirstDate: r.about.FirstDate, LastDate: r.about.LastDate, Policy: r.textBeside(r.policyIndex(0), r.axisNames()),
		Choices: []Choice{}, Pnl: stats.Currency(r.outcomes[0].Pnl), Trips: r.outcomes[0].Trips,
	}
	for k, name := range r.gridColumns() {
		fold.Choices = append(fold.Choices, Choice{name, r.summary.Column(1 + k).GetOneForMarshal(0)})
	}
	return fold
}

// gridColumns returns the names in the summary between the cell and the statistics.
func (r *Result) gridColumns() (names []string) {
	for _, field := range r.summary.Schema().Fields()[1:] {
		if field.Name == stats.All()[0].Name {
			break
		}
		names = append(names, field.Name)
	}
	return names
}
