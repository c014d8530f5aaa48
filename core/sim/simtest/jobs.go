package simtest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/policy"
	"fxt/core/policy/bytecode"
	"fxt/core/policy/lower"
	"fxt/core/policy/program"
	"fxt/core/sim/engine"
)

// Kind is what the rows of a random job do.
type Kind string

// The kinds of job.
const (
	DefaultPolicy Kind = "default"
	Trees         Kind = "trees"
	LinearTrees   Kind = "linear"
	Passive       Kind = "passive"
	Quotes        Kind = "quotes"
	Scripts       Kind = "scripts"
	Mixed         Kind = "mixed"
)

// Kinds lists them all.
var Kinds = []Kind{DefaultPolicy, Trees, LinearTrees, Passive, Quotes, Scripts, Mixed}

// NewJob returns a job without policies, whose rows have one parameter, their index.
func NewJob(t testing.TB, data *market.Dataset, rows ...engine.Row) *engine.Job {
	plan, err := engine.NewPlan(data)
	require.NoError(t, err)
	return &engine.Job{
		Data:   data,
		Plan:   plan,
		Rows:   len(rows),
		Params: 1,
		Row: func(index int, params []float64) engine.Row {
			params[0] = float64(index % 3)
			return rows[index]
		},
	}
}

// JoinSegments gives a job one segment a day. A short market's are otherwise only a few events each.
func JoinSegments(job *engine.Job) {
	plan := job.Plan
	plan.Segments, plan.Periods, plan.Samples = nil, len(plan.Days), len(plan.Days)
	for k := range int32(len(plan.Days)) {
		plan.Days[k].FirstSegment, plan.Days[k].EndSegment = k, k+1
		plan.Segments = append(plan.Segments, engine.Segment{End: plan.Days[k].End, Period: k, Sample: k})
	}
}

// SlowTimers lengthens the rows' intervals, for a market whose days are hours long.
func SlowTimers(job *engine.Job, times int64) {
	build := job.Row
	job.Row = func(index int, params []float64) engine.Row {
		row := build(index, params)
		row.Interval *= times
		return row
	}
}

// Schedule has a job's rows decide less often than at each event. Neighbours mostly do so alike.
func (r Random) Schedule(job *engine.Job) {
	schedules := make([]engine.Row, 1+r.IntN(3))
	for k := range schedules {
		if schedules[k].Stride = pick[int32](r, 1, 1, 1, 2, 3, 40, math.MaxInt32); schedules[k].Stride == 1 {
			schedules[k].Interval = pick(r, millisecond/40, millisecond/4, millisecond, millisecond, 3*millisecond+1)
		}
	}
	for _, part := range job.Parts() {
		build := part.Row
		part.Row = func(index int, params []float64) engine.Row {
			row, schedule := build(index, params), &schedules[index/2%len(schedules)]
			row.Stride, row.Interval = schedule.Stride, schedule.Interval
			return row
		}
	}
	job.Row = job.Parts()[0].Row
}

var shapes lower.Cache

// Compile lowers a policy, or the default one for nil, for jobs from this package.
func Compile(t testing.TB, p *policy.Policy, horizons int, passive bool) program.Policy {
	if p == nil {
		return shapes.Policy(bytecode.Default(horizons), passive)
	}
	code, err := p.Compile(
		policy.Scope{Horizons: horizons, Columns: []string{"regime", "score"}, Params: []string{"width"}},
	)
	require.NoError(t, err)
	return shapes.Policy(code, passive)
}

// Job returns random rows of a kind over a dataset.
func (r Random) Job(t testing.TB, kind Kind, data *market.Dataset, rowCount int) *engine.Job {
	horizons := pick(r, 1, 2, 5, 5, 8)
	var policies []program.Policy
	add := func(p *policy.Policy, kinds ...Kind) {
		if slices.Contains(kinds, kind) {
			policies = append(policies, Compile(t, p, horizons, kind == Passive || kind == Mixed && r.oneIn(3)))
		}
	}
	add(nil, DefaultPolicy, Passive, Mixed)
	add(r.stoppedIntent(), LinearTrees, Passive)
	for range 3 {
		add(r.tree(horizons, 2), Trees, Passive, Mixed)
		add(r.linearTree(horizons, 2, pick(r, "net", "flat")), LinearTrees)
		add(r.quote(), Quotes, Mixed)
	}
	rows, flattens := make([]engine.Row, rowCount), r.oneIn(2)
	for k := range rows {
		if rows[k] = r.Row(len(policies)); flattens {
			rows[k].FlattenAtClose = 1
		}
		if data.HasOrders() && !r.oneIn(4) {
			rows[k].QueueModel = engine.Fifo
		}
	}
	job := NewJob(t, data, rows...)
	if r.oneIn(4) {
		r.AddLatency(job)
	}
	if r.oneIn(4) {
		r.AddFunding(job)
	}
	if kind == Scripts {
		job.SetScript(r.script(&job.Tape().Tape))
		return job
	}
	job.Policies, job.Alphas = policies, engine.AlphasOf(r.Alphas(data.Len(), horizons), horizons)
	if horizons == len(engine.ImbalanceLevels) && r.oneIn(2) {
		job.Alphas = engine.Imbalance(&job.Tape().Tape)
	}
	job.Columns = r.columns(data.Len())
	if r.oneIn(3) {
		r.addUpdates(job)
	}
	return job
}

func (r Random) columns(rows int) [][]float64 {
	columns := [][]float64{nil, nil}
	for _, value := range r.Alphas(rows, 1) {
		columns[0], columns[1] = append(columns[0], math.Floor(3*float64(value))), append(columns[1], 8*float64(value)-4)
	}
	return columns
}

func (r Random) addUpdates(job *engine.Job) {
	local, u := job.Tape().Local, &job.Updates
	for _, day := range job.Plan.Days {
		for event := day.Begin + 1; event < day.End; event++ {
			for at := local[event-1] + millisecond/2; at < local[event] && r.oneIn(4); at += millisecond / 2 {
				u.Times, u.Arrives = append(u.Times, at), append(u.Arrives, pick[uint64](r, 0, 1, 4, 7))
			}
		}
	}
	u.Alphas, u.Columns = r.Alphas(len(u.Times), job.Horizons()), r.columns(len(u.Times))
}

func (r Random) tree(horizons, depth int) *policy.Policy {
	if depth == 0 || r.oneIn(5) {
		leaf := policy.Leaf(r.IntN(horizons))
		return pick(
			r,
			leaf,
			leaf,
			leaf,
			policy.Lots(pick(r, -2, 0, 0.7)),
			policy.Target(r.expression(2)),
			policy.Target(r.expression(2)),
		)
	}
	children := []*policy.Policy{r.tree(horizons, depth-1), r.tree(horizons, depth-1), r.tree(horizons, 0)}
	return pick(r,
		policy.Ensemble(children[:1+r.IntN(3)], pick(r, "mean", "weighted_sharpe", "max_confidence")),
		policy.Portfolio(children, []float64{0.5, 1, -0.25}, pick(r, "net", "flat", "priority")),
		policy.RegimeSwitch(map[int]*policy.Policy{0: children[0], 2: children[1]}, pick(r, nil, children[2])),
		policy.Target(r.expression(3)),
	)
}

// linearTree sums intents, so its bounds let many blocks be skipped.
func (r Random) linearTree(horizons, depth int, conflict string) *policy.Policy {
	if depth == 0 || r.oneIn(6) {
		return pick(r, policy.Leaf(r.IntN(horizons)), policy.Leaf(0), policy.Target("1.5 * intent[0] + intent[0]"))
	}
	var children []*policy.Policy
	var weights []float64
	for range 1 + r.IntN(3) {
		children = append(children, r.linearTree(horizons, r.IntN(depth), "net"))
		weights = append(weights, pick(r, 0, 0.25, 0.75, 1, 3, r.Float64()))
	}
	if conflict == "net" && r.oneIn(2) {
		return policy.Ensemble(children, pick(r, "mean", "weighted_sharpe"))
	}
	return policy.Portfolio(children, weights, conflict)
}

// stoppedIntent chooses between a sum of intents and a number.
func (r Random) stoppedIntent() *policy.Policy {
	return policy.Target(fmt.Sprintf(pick(r, "where(%s > 0.3, %s, %s)", "where(%[1]s < 0.3, %[3]s, %[2]s)"),
		r.expression(1), pick(r, "0", "position", "width", "-2.5"), pick(r, "intent[0]", "1.5 * intent[0]")))
}

var (
	operands = strings.Split(
		"0;1;-2.5;width;score;regime;intent[0];intent[0];(4 * alpha[0] - 2);spread;tick_size;position;"+
			"(mid - entry_price);(bid - bid_px[2]);(ask_px[1] - ask);(bid_sz[0] - ask_sz[0]);bid_sz[9];"+
			"open_pnl_usd;day_pnl_usd;"+
			"(100 * seconds_in_position);(100 * seconds_flat);(seconds_since_open - 54000.2);(seconds_to_close - 32399.8)",
		";",
	)
	operators = strings.Split(
		"(%[1]s + %[2]s);(%[1]s - %[2]s);(%[1]s * %[2]s);(%[1]s / %[2]s);(%[1]s < %[2]s);(%[1]s <= %[2]s);"+
			"(%[1]s > %[2]s);(%[1]s >= %[2]s);(%[1]s == %[2]s);(%[1]s != %[2]s);(%[1]s and %[2]s);(%[1]s or %[2]s);(not %[1]s);"+
			"(-%[1]s);abs(%[1]s);sign(%[1]s);round(%[1]s);floor(%[1]s);ceil(%[1]s);sqrt(%[1]s);"+
			"min(%[1]s, %[2]s);max(%[1]s, %[2]s);"+
			"clip(%[1]s, %[2]s, %[3]s);where(%[1]s, %[2]s, %[3]s);where(%[1]s > 0, %[2]s, %[3]s)",
		";",
	)
)

func (r Random) expression(depth int) string {
	if depth == 0 || r.oneIn(6) {
		return pick(r, operands...)
	}
	return fmt.Sprintf(pick(r, operators...), r.expression(depth-1), r.expression(depth-1), r.expression(depth-1))
}

func (r Random) quote() *policy.Policy {
	offset := func() string { return pick(r, "0", "0", "width", "-3", "position / 2", "-intent[0]", r.expression(1)) }
	quotes := policy.Quotes{
		Bid:  "bid - (" + offset() + ")",
		Ask:  "ask + (" + offset() + ")",
		Size: pick(r, "1", "4", "100", "2 + "+r.expression(1)),
	}
	if r.oneIn(4) {
		quotes.Bid, quotes.Ask = pick(r, "bid", "bid - width", "bid + 0.3"), pick(r, "ask", "ask + 40", "ask - width / 2")
	}
	if r.oneIn(2) {
		quotes.FlattenWhen = pick(r, "open_pnl_usd < 0", "abs(position) > 2", "spread > 2", "width > 1", r.expression(2))
		quotes.Cooldown = pick(r, "", "5ms", "60ms")
	}
	return policy.Quote(quotes)
}

// script sends orders near the touch, amends some, and sends a few while the market is closed.
func (r Random) script(t *tape.Tape) []engine.Request {
	var script []engine.Request
	var orders []engine.Request
	isMarket := func(order engine.Request) bool { return order.Market != 0 }
	stamped, rate := r.oneIn(4), pick(r, 3, 10, 80)
	for event := -1; event <= t.Len(); event++ {
		for r.oneIn(rate) || event < 0 && len(script) == 0 {
			at := min(max(event, 0), t.Len()-1)
			request := engine.Request{
				Sent: t.Exchange[at] + int64(event-at)*millisecond, Arrival: engine.AfterLatency, Order: int64(len(orders) + 1),
				Lots: pick[int64](r, 1, 2, 5, 30), Price: t.Touches[at].Bid + int32(r.IntN(8)) - 3, Side: uint8(r.IntN(2)),
				TIF: pick(r, engine.GTC, engine.GTC, engine.IOC, engine.FOK, engine.PostOnly),
			}
			if stamped {
				request.Arrival = request.Sent + pick(r, 0, millisecond)
			}
			if len(orders) > 0 && r.oneIn(2) && !slices.ContainsFunc(orders[max(0, len(orders)-4):], isMarket) {
				order := orders[max(0, len(orders)-1-r.IntN(4))]
				request.Order, request.Action, request.TIF = order.Order, pick(r, engine.Cancel, engine.Modify), 0
				request.Price = pick(r, order.Price, request.Price)
			} else {
				if request.TIF != engine.PostOnly && r.oneIn(5) {
					request.Market = 1
				} else if request.TIF == engine.GTC && r.oneIn(3) {
					request.Stop = 1
				}
				orders = append(orders, request)
			}
			script = append(script, request)
		}
	}
	return script
}
