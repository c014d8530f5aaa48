package lower

import (
	"math"

	"fxt/core/market/tape"
	"fxt/core/policy/bytecode"
	"fxt/core/policy/program"
)

// Rules gives a strategy what expressions read and the orders that they send, with prices in points.
type Rules struct{ l lowering }

// NewRules returns the rules in a graph.
func NewRules(g *program.Graph) *Rules { return &Rules{lowering{Graph: g}} }

// Load returns a variable of the graph's instrument.
func (r *Rules) Load(kind program.Kind, index int) *program.Node { return r.l.Load(kind, index) }

// Input is an expression's, in its own unit.
func (r *Rules) Input(input bytecode.Input) *program.Node { return r.l.input(input) }

// Alpha is a horizon's.
func (r *Rules) Alpha(horizon int) *program.Node { return r.l.alpha(horizon) }

// Best is a side's price in ticks.
func (r *Rules) Best(side int) *program.Node { return r.l.best(side) }

// Clock is the nanoseconds since the open.
func (r *Rules) Clock() *program.Node { return r.l.clock() }

// Points rounds as market.Instrument.Points does.
func (r *Rules) Points(ticks *program.Node) *program.Node {
	return ticks.Mul(r.l.LoadWithin(program.VarTick, 0, 1, mostAmount)).FromNano()
}

// ticks may be a few bits off, which onTick allows for.
func (r *Rules) ticks(points node) node {
	return points.Mul(r.l.Number(1).Div(r.l.input(bytecode.InputTickSize)))
}

// Target returns the lots to take, as a Target does, and their limit, which is NaN without one.
func (r *Rules) Target(lots, limit *program.Node) (take, worst *program.Node) {
	l := &r.l
	if take = lots.ByCase(l.lotsToTarget); limit == nil {
		return take, l.Number(math.NaN())
	}
	sells := take.Less(l.Number(0))
	signed := func(x node) node { return sells.Select(x.Neg(), x) }
	worst, isPossible := l.wholeTicks(signed(r.ticks(limit)), l.Number(math.MaxInt32))
	return isPossible.Select(take, l.Number(0)), signed(worst)
}

// Order returns a resting order of a group. A stop's trigger rounds away from the market, as a quote's price does.
func (r *Rules) Order(group int, points, lots *program.Node) program.Quote {
	l, lies := &r.l, group&1
	price, isPossible := l.postOnly(lies, r.ticks(points))
	if group >= program.SellStops {
		price, isPossible = l.wholeTicks(signedFor(lies, r.ticks(points)), l.Number(math.MaxInt32))
		price = signedFor(lies, price)
	}
	lots = l.Number(NoLimit).Min(lots.Apply(program.OpFloor))
	wanted := l.Number(1).LessEqual(lots).And(isPossible)
	return program.Quote{Price: wanted.Select(price, l.Number(0)), Lots: wanted.Select(lots, l.Number(0))}
}

// Working returns the signed lots that are believed to rest at a price, and the lots ahead of them.
func (r *Rules) Working(orders [program.Groups]int, points *program.Node) (lots, ahead *program.Node) {
	l, ticks := &r.l, r.ticks(points)
	lots, ahead = l.Number(0), l.Number(math.NaN())
	for _, side := range []int{tape.Bid, tape.Ask} {
		for k := range orders[side] {
			slot := program.Slot(side, k)
			isThere := ticks.Sub(l.Load(program.VarWorkingPrice, slot)).Abs().LessEqual(l.Number(onTick))
			own, queue := l.Load(program.VarWorkingLots, slot).Max(l.Number(0)), l.Load(program.VarQueueAhead, slot)
			lots = lots.Add(isThere.Select(signedFor(side, own), l.Number(0)))
			ahead = isThere.And(queue.IsNumber()).Select(queue, ahead)
		}
	}
	return lots, ahead
}

// longestWait, in nanoseconds, is beyond any day.
const longestWait = 1e15

// WakeTime is the first nanosecond at which seconds_since_open reads as at least so many, or infinity for never.
func (r *Rules) WakeTime(seconds *program.Node) *program.Node {
	l := &r.l
	time := seconds.Mul(l.Number(1e9)).Add(l.Number(0.5)).Apply(program.OpFloor)
	time = time.Add(time.FromNano().Less(seconds).AsNumber())
	return time.Less(l.Number(longestWait)).Select(time, l.Number(math.Inf(1)))
}

// Lookback is so many seconds in nanoseconds, and 0 unless they are at least 0.
func (r *Rules) Lookback(seconds *program.Node) *program.Node {
	l := &r.l
	return seconds.Mul(l.Number(1e9)).Add(l.Number(0.5)).Apply(program.OpFloor).Max(l.Number(0)).Min(l.Number(longestWait))
}
