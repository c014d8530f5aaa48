// Package setting declares every setting of a backtest once, reads values as
// people write them, and expands grids into rows.
package setting

import (
	"math"
	"slices"

	"fxt/core/sched/priority"
	"fxt/core/sim/engine"
)

// Type says which values a setting takes.
type Type string

// The types. A Duration is nanoseconds, or text such as "250us".
const (
	Duration Type = "duration"
	Integer  Type = "integer"
	Number   Type = "number"
	Bool     Type = "bool"
	Text     Type = "text"
)

// Spec declares one setting.
type Spec struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Default is nil when the setting takes the value of the one it Follows.
	Default any    `json:"default"`
	Follows string `json:"follows,omitempty"`
	// Otherwise says in words what holds unless the setting is given, where Default does not say it all.
	// Values.Omitted then tells the two cases apart.
	Otherwise string `json:"otherwise,omitempty"`
	// Range says in words which values are allowed.
	Range string `json:"range"`
	// Choices are the only values of a Text setting, if there are any.
	Choices []string `json:"choices,omitempty"`
	Help    string   `json:"help"`
	// Fixed settings belong to the call, and cannot vary in a grid.
	Fixed bool `json:"fixed"`
	// PolicyOnly settings have no effect on a table of orders.
	PolicyOnly bool `json:"policy_only"`
	// ByInstrument settings also take a map by the instruments' names, and axes such as "latency_ns[spot]".
	ByInstrument bool `json:"by_instrument"`

	// bit marks the setting in Values.omitted.
	bit    uint64
	bounds bounds
	// field returns an *int64, *float64, *bool or *string, according to Type.
	field func(*Values) any
}

// MaxBacktests is the most rows that one call runs.
const MaxBacktests = 1 << 24

var (
	durations = bounds{low: 0, high: engine.MaxDuration}
	fractions = bounds{low: 0, high: 1}
	positive  = bounds{low: 0, high: 1e12, aboveLow: true}
)

var table = completed([]Spec{
	{
		Name: "latency_ns", Type: Duration, Default: "100ms", bounds: durations,
		ByInstrument: true,
		Help:         "Time from a decision to its request's arrival at the exchange.",
		field:        func(v *Values) any { return &v.Latency },
	},
	{
		Name: "response_latency_ns", Type: Duration, Follows: "latency_ns", bounds: durations,
		ByInstrument: true,
		Help:         "Time from a fill or other report at the exchange until the policy knows of it.",
		field:        func(v *Values) any { return &v.ResponseLatency },
	},
	{
		Name: "latency_jitter_ns", Type: Duration, Default: int64(0), bounds: durations,
		ByInstrument: true,
		Help:         "Largest uniform random delay added to each request.",
		field:        func(v *Values) any { return &v.LatencyJitter },
	},
	{
		Name: "latency_scale", Type: Number, Default: 1.0, bounds: bounds{low: 0, high: 1e6},
		ByInstrument: true,
		Help:         "Multiplies the latency each way, whether it is constant or recorded, but not the jitter.",
		field:        func(v *Values) any { return &v.LatencyScale },
	},
	{
		Name: "decision_stride", Type: Integer, Default: int64(1), bounds: bounds{low: 1, high: math.MaxInt32},
		PolicyOnly: true,
		Help:       "With n, the policy decides at a day's first event and every n-th after it.",
		field:      func(v *Values) any { return &v.DecisionStride },
	},
	{
		Name: "decision_interval", Type: Duration, Default: int64(0), bounds: durations, PolicyOnly: true,
		Help:  "Unless 0, the policy decides at each multiple of this from the day's open, and not at events.",
		field: func(v *Values) any { return &v.DecisionInterval },
	},
	{
		Name: "execution", Type: Text, Default: "market", Choices: []string{"market", "passive"}, PolicyOnly: true,
		Help:  "Reach the target with market orders, or with a post-only order at the touch.",
		field: func(v *Values) any { return &v.Execution },
	},
	{
		Name: "queue_model", Type: Text, Default: "risk_averse",
		Choices:      []string{"risk_averse", "proportional", "front", "fifo"},
		Otherwise:    "`\"fifo\"` on data by order, and otherwise `\"risk_averse\"`",
		ByInstrument: true,
		Help: "Whose lots are cancelled: those behind our order, some of both parts, none as we are always first, " +
			"or those that the data names.",
		field: func(v *Values) any { return &v.QueueModel },
	},
	{
		Name: "queue_power", Type: Integer, Default: int64(1), bounds: bounds{low: 1, high: 3},
		ByInstrument: true,
		Help:         "Exponent of the proportional queue model.",
		field:        func(v *Values) any { return &v.QueuePower },
	},
	{
		Name: "fee_per_lot", Type: Number, Default: 0.0, bounds: bounds{low: 0, high: 1e9},
		ByInstrument: true,
		Help:         "Taker fee in currency for each lot filled.",
		field:        func(v *Values) any { return &v.FeePerLot },
	},
	{
		Name: "fee_bps", Type: Number, Default: 0.0, bounds: bounds{low: 0, high: 10_000},
		ByInstrument: true,
		Help:         "Taker fee in basis points of the notional.",
		field:        func(v *Values) any { return &v.FeeBps },
	},
	{
		Name: "maker_fee_per_lot", Type: Number, Follows: "fee_per_lot", bounds: bounds{low: -1e9, high: 1e9},
		ByInstrument: true,
		Help:         "Maker fee in currency for each lot filled; negative for a rebate.",
		field:        func(v *Values) any { return &v.MakerFeePerLot },
	},
	{
		Name: "maker_fee_bps", Type: Number, Follows: "fee_bps", bounds: bounds{low: -10_000, high: 10_000},
		ByInstrument: true,
		Help:         "Maker fee in basis points of the notional; negative for a rebate.",
		field:        func(v *Values) any { return &v.MakerFeeBps },
	},
	{
		Name: "flatten_at_close", Type: Bool, Default: true,
		Help:  "Close the position at each day's end, not only at a change of contract and the end of the data.",
		field: func(v *Values) any { return &v.FlattenAtClose },
	},
	{
		Name: "threshold", Type: Number, Default: 0.1, bounds: fractions, PolicyOnly: true,
		Help:  "Conviction, the size of 2 × alpha - 1, above which a horizon enters.",
		field: func(v *Values) any { return &v.Threshold },
	},
	{
		Name: "exit_threshold", Type: Number, Default: 0.0, bounds: fractions, PolicyOnly: true,
		Help:  "Conviction above which a horizon stays in a position that it agrees with.",
		field: func(v *Values) any { return &v.ExitThreshold },
	},
	{
		Name: "rebalance_band", Type: Number, Default: 0.75, bounds: bounds{low: 0, high: engine.MaxLots}, PolicyOnly: true,
		Help:  "Lots by which the policy's value must differ from the position to trade.",
		field: func(v *Values) any { return &v.RebalanceBand },
	},
	{
		Name: "min_lots", Type: Integer, Default: int64(1), bounds: bounds{low: 0, high: engine.MaxLots}, PolicyOnly: true,
		Help:  "Smallest size of a horizon that has an opinion; 0 is pure Kelly.",
		field: func(v *Values) any { return &v.MinLots },
	},
	{
		Name: "max_lots", Type: Integer, Default: int64(5), bounds: bounds{low: 1, high: engine.MaxLots}, PolicyOnly: true,
		ByInstrument: true,
		Otherwise:    "5 for a policy that reads an intent, 5 times the size of a `Quote`, and otherwise no limit",
		Help:         "Largest position, long or short.",
		field:        func(v *Values) any { return &v.MaxLots },
	},
	{
		Name: "kelly_prior", Type: Number, Default: 0.2, bounds: fractions, PolicyOnly: true,
		Help:  "Kelly fraction of a horizon during its warm-up.",
		field: func(v *Values) any { return &v.KellyPrior },
	},
	{
		Name: "kelly_warmup_trades", Type: Integer, Default: int64(16), bounds: bounds{low: 0, high: 1e15}, PolicyOnly: true,
		Help:  "Round trips credited to a horizon before its own record sizes it.",
		field: func(v *Values) any { return &v.KellyWarmupTrades },
	},
	{
		Name: "target_annual_vol_units", Type: Number, Default: 50.0, bounds: positive, PolicyOnly: true,
		Help:  "Yearly volatility, in price points × lots, that caps a horizon's size.",
		field: func(v *Values) any { return &v.VolTarget },
	},
	{
		Name: "annualisation_factor", Type: Number, Default: 825.0, bounds: positive,
		Otherwise: "825 for the size cap, and the row's own rate for the statistics",
		Help:      "Round trips a year, for the size cap, sharpe_ann, sortino_ann and calmar.",
		field:     func(v *Values) any { return &v.AnnualisationFactor },
	},
	{
		Name: "days_per_year", Type: Number, Default: 252.0, bounds: positive,
		Otherwise: "252, or up to 365 for a market that trades at weekends",
		Help:      "Trading days a year, for sharpe_daily, sharpe_ann, sortino_ann and calmar.",
		field:     func(v *Values) any { return &v.DaysPerYear },
	},
	{
		Name: "seed", Type: Integer, Default: int64(0), bounds: bounds{low: 0, high: math.MaxInt64},
		Help:  "Seed of the latency jitter.",
		field: func(v *Values) any { return &v.Seed },
	},
	{
		Name: "n_parallel", Type: Integer, Default: int64(1), bounds: bounds{low: 1, high: MaxBacktests}, Fixed: true,
		Help:  "Copies of each row, which differ in their jitter or in their entry of a policy grid.",
		field: func(v *Values) any { return &v.Copies },
	},
	{
		Name: "device", Type: Text, Default: "auto", Range: deviceRange, Fixed: true,
		Help:  "Where to run. Results are the same on every device.",
		field: func(v *Values) any { return &v.Device },
	},
	{
		Name: "priority", Type: Text, Default: priority.Names[priority.Medium], Choices: priority.Names[:], Fixed: true,
		Help:  "Which of several threads' calls on one device goes first.",
		field: func(v *Values) any { return &v.Priority },
	},
})

// Table returns every setting, in the order of the reference page.
func Table() []Spec { return slices.Clone(table) }

// find returns the setting with a name, or nil.
func find(name string) *Spec {
	for i := range table {
		if table[i].Name == name {
			return &table[i]
		}
	}
	return nil
}

func names() []string {
	all := make([]string, len(table))
	for i := range table {
		all[i] = table[i].Name
	}
	return all
}
