package setting

// Axis is one key of a grid: a setting, a parameter or "policy".
type Axis struct {
	Name   string `json:"name"`
	Values []any  `json:"values"`
	// Choices, if there are any, are the keys of the columns that this axis chooses among.
	Choices []string `json:"choices,omitempty"`
	// IsParam makes it a parameter, although a setting has its name.
	IsParam bool `json:"-"`
}

// Grid says what varies between the backtests of a call. The zero value is
// one backtest.
type Grid struct {
	Axes []Axis `json:"axes"`
	// Rows makes the axes the columns of a table, whose rows are run. Otherwise
	// their product is run, last axis fastest.
	Rows bool `json:"rows"`
}
