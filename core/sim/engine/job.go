// Package engine is the contract between a backtest and whatever runs it: the
// job that goes in and the outcomes that come out. The kernels' header is
// generated from its fixed-size structs and its constants.
package engine

import (
	"context"
	"math"
	"slices"

	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/parallel"
	"fxt/core/policy/program"
)

// RulesVersion rises when a change of rule changes a result.
const RulesVersion = 2

// Stage names the progress of a job, which is counted in backtest-events.
const Stage = "backtest"

// MoneyScale is the number of money units in one unit of currency.
const MoneyScale = 1_000_000_000

// Engine runs jobs. All engines give identical results.
type Engine interface {
	// Run fills out with every row's results, and reports progress to ctx.
	Run(ctx context.Context, job *Job, out *Results) error
}

// Job is a batch of backtests over the same events. It is read-only once
// built, and borrows Data.
type Job struct {
	Data *market.Dataset
	Plan *Plan
	// Alphas has no horizons when the policies read none.
	Alphas *Alphas
	// Each of Columns has one value per event.
	Columns [][]float64
	Updates Updates
	// Latency is empty if the rows' constants apply. Funding comes from SetFunding.
	Latency Latency
	Funding Funding
	// A job without Policies replays Script, which SetScript sets.
	Policies []program.Policy
	Script   []Request
	// Rows is the number of backtests, each of which has Params parameters.
	Rows, Params int
	// Row returns a backtest's settings and writes its parameters to params.
	// It is called from several goroutines at once.
	Row func(index int, params []float64) Row
	// Steps is nil unless the policy is an agent that is backtested.
	Steps *Steps
	// LogsAccounts asks for Results.Accounts, from which a portfolio's equity is made.
	LogsAccounts bool
	// Joint is nil unless Join made the job, which then has no Data, no horizons and no Script.
	Joint *Joint
}

// Updates are the moments, strictly between two events of a day, at which timed alphas or columns change.
type Updates struct {
	// Times are local, and ascend.
	Times []int64
	// Arrives has the program.InputBit of each input that gets a new row, and is 0 where a row only expires.
	Arrives []uint64
	// Alphas and Columns are like the job's, with an item for each update.
	Alphas  []float32
	Columns [][]float64
}

// BuildRow is Row, as an engine is to run it.
func (j *Job) BuildRow(index int, params []float64) Row {
	row := j.Row(index, params)
	if j.NeverDecides() {
		row.Interval = MaxDuration // which passes over every event
	}
	return row
}

// BuildRows returns the settings and parameters of the rows [begin, end).
func (j *Job) BuildRows(begin, end int) ([]Row, []float64) {
	rows, params := make([]Row, end-begin), make([]float64, (end-begin)*j.Params)
	parallel.Spans(len(rows), 1024, func(from, to int) {
		for k := from; k < to; k++ {
			rows[k] = j.BuildRow(begin+k, params[k*j.Params:][:j.Params])
		}
	})
	return rows, params
}

// NeverDecides reports whether the policy is an agent that does nothing between its steps.
func (j *Job) NeverDecides() bool {
	return len(j.Policies) > 0 && j.Policies[0].Agent != nil && !j.Policies[0].Agent.HasDecisions
}

// SampleRows returns a few rows that stand for all. They lie at golden-ratio steps, which follow no axis of a grid.
func (j *Job) SampleRows() []Row {
	rows, params := make([]Row, 32), make([]float64, j.Params)
	for k := range rows {
		_, place := math.Modf(float64(k) * math.Phi)
		rows[k] = j.Row(int(place*float64(j.Rows)), params)
	}
	return rows
}

// Rests reports whether a row may rest orders.
func (j *Job) Rests(row *Row) bool {
	return len(j.Policies) == 0 || j.Policies[row.Policy].Quotes() || j.Policies[row.Policy].OnlyShows
}

// CarriesOver reports whether a row's day can depend on the days before. Otherwise its days may run side by side.
func (j *Job) CarriesOver(row *Row) bool {
	return row.FlattenAtClose == 0 || len(j.Policies) == 0 || j.Policies[row.Policy].Remembers()
}

// IsHosted reports whether a program.Host runs any policy or chooses its actions, which takes the CPU.
func (j *Job) IsHosted() bool {
	return j.Steps != nil || slices.ContainsFunc(j.Policies, func(p program.Policy) bool { return p.Host != 0 })
}

type hostKey struct{}

// WithHost returns a context in which hosted policies can run. The host must return once that is done.
func WithHost(ctx context.Context, host program.Host) context.Context {
	return context.WithValue(ctx, hostKey{}, host)
}

// HostOf returns that host, or nil.
func HostOf(ctx context.Context) program.Host {
	host, _ := ctx.Value(hostKey{}).(program.Host)
	return host
}

// Events counts those that each backtest goes through.
func (j *Job) Events() int { return int(j.Plan.Days[len(j.Plan.Days)-1].End) }

// Local returns the time at which each is received.
func (j *Job) Local() []int64 {
	if j.Joint != nil {
		return j.Joint.Local
	}
	return j.Tape().Local
}

// Parts returns a job for each instrument: those that were joined, or else this one.
func (j *Job) Parts() []*Job {
	if j.Joint != nil {
		return j.Joint.Parts
	}
	return []*Job{j}
}

// Tape returns the job's events.
func (j *Job) Tape() *tape.View { return j.Data.Tape() }

// Horizons returns the number of alphas per event.
func (j *Job) Horizons() int {
	if j.Alphas == nil {
		return 0
	}
	return j.Alphas.Horizons
}

// QueueModel says where in a queue cancellations come from.
type QueueModel int32

// The queue models.
const (
	RiskAverse QueueModel = iota
	Proportional
	Front
	// Fifo follows each real order, and needs a tape that has them.
	Fifo
)

// Fee is the cost of a fill.
type Fee struct {
	// PerLot is in money units, and Bps in basis points of the notional.
	PerLot, Bps float64
}

// Row is one backtest's settings. Durations are nanoseconds, at most MaxDuration.
type Row struct {
	Latency, ResponseLatency, Jitter int64
	// LatencyScale multiplies the job's Latency, and not those.
	LatencyScale float64
	// Interval is 0 unless the policy decides at its multiples, in place of at events.
	Interval int64
	// JitterKey comes from the function of that name.
	JitterKey    uint64
	Taker, Maker Fee

	Threshold, ExitThreshold, RebalanceBand float64
	// MinLots and MaxLots are whole numbers, at most MaxLots.
	MinLots, MaxLots      float64
	KellyPrior, VolTarget float64
	// RootAnnualisation is the square root of annualisation_factor.
	RootAnnualisation float64
	KellyWarmup       int64

	Stride int32
	// Policy indexes Job.Policies.
	Policy     int32
	QueueModel QueueModel
	QueuePower int32
	// These are 0 or 1.
	MaxLotsGiven, FlattenAtClose int32
}

// The limits of settings, orders and amounts. MaxMoney leaves room to double an
// amount and to take the difference of two.
const (
	MaxMoney    = 1 << 61
	MaxDuration = 365 * 24 * 3600 * 1_000_000_000
	MaxLots     = 1_000_000_000
)

// MaxReports is how many reports of fills can be on their way to a policy. The last then takes in each new one, and
// arrives when that would.
const MaxReports = 64

// A strategy is taken to be in an endless loop once it has been woken, or told of fills, so many times without an
// event, and they are less than so many nanoseconds apart on average.
const (
	MaxWakes     = 10_000
	LeastWakeGap = 10_000
)

// Action is what a request asks of the exchange.
type Action uint8

// The actions.
const (
	New Action = iota
	Cancel
	Modify
)

// TimeInForce says what becomes of an order that does not fill on arrival.
type TimeInForce uint8

// The times in force. A market order never rests, even under GTC.
const (
	GTC TimeInForce = iota
	IOC
	FOK
	PostOnly
)

// AfterLatency is the Arrival of a scripted request that has no ts_arrived.
const AfterLatency = math.MinInt64

// Request is a message to the exchange. A script holds them in the order that
// they reach it, and a Cancel or Modify follows its order's New.
type Request struct {
	Sent, Arrival int64
	// Order numbers a script's orders from 1, and a policy's from 1 on each day.
	Order int64
	// Lots is from 1 to MaxLots, and unused by Cancel.
	Lots int64
	// Price is in ticks, and unused by Cancel and by market orders.
	Price int32
	// RestsAt is the price that the order had before a Cancel or a Modify.
	RestsAt int32
	Action  Action
	// Side is tape.Bid for a buy and tape.Ask for a sell.
	Side uint8
	// Only New uses TIF and Market.
	TIF TimeInForce
	// Market is 1 for an order without a limit price.
	Market uint8
	// Stop is 1 in every request for an order that waits for a trade at Price, and then goes at market.
	Stop uint8
	// Rejected is 1 if the job's Latency turns it away.
	Rejected uint8
}

// Group returns that of program, in which the request's order would rest.
func (r *Request) Group() int { return int(r.Side^r.Stop) + 2*int(r.Stop) }

// JitterKey keys a backtest's latency draws by its seed and copy number.
func JitterKey(seed, copyNumber int64) uint64 { return Mix(Mix(uint64(seed)) + uint64(copyNumber)) }

// Mix is the SplitMix64 step: a hash that turns counters into random bits.
func Mix(z uint64) uint64 {
	z += 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
