package backtest

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"fxt/core/setting"
	"fxt/core/sim/engine"
	"fxt/core/stats"
)

// Sensitivity is a row's net P&L as one cost changes and all else stays.
type Sensitivity struct {
	Setting string `json:"setting"`
	// Current is the row's own value: the highest, if its folds differ. Instruments keep their proportions, and
	// the values are those of the one whose own is furthest from 0.
	Current float64 `json:"current"`
	// Points ascend, and each is a backtest that was really run.
	Points []Point `json:"points"`
	// Ranges cut the points wherever a profit begins or ends.
	Ranges []Range `json:"ranges"`
	// BreakEven is nil unless every point below it makes money and none above it does. It lies between two close points.
	BreakEven *float64 `json:"break_even"`
	// Erratic says that a profit follows a loss as the cost rises, at a value no more than ten times Current.
	Erratic bool `json:"erratic"`
}

// Point is a value of a setting, and the net P&L that it gives.
type Point struct {
	Value float64 `json:"value"`
	Pnl   float64 `json:"total_pnl_usd"`
}

// cost is a setting to vary.
type cost struct {
	name string
	get  func(v setting.Values) float64
	set  func(v *setting.Values, space *setting.Space, value float64)
}

var latencyCost = cost{
	latencySetting, func(v setting.Values) float64 { return float64(v.Latency) },
	func(v *setting.Values, space *setting.Space, value float64) {
		if v.Latency = int64(value); !space.Given(responseSetting) {
			v.ResponseLatency = v.Latency
		}
	},
}

var scaleCost = cost{
	scaleSetting, func(v setting.Values) float64 { return v.LatencyScale },
	func(v *setting.Values, _ *setting.Space, value float64) { v.LatencyScale = value },
}

var latencies = []time.Duration{0, 1e4, 1e5, 3e5, 1e6, 3e6, 1e7, 3e7, 1e8, 3e8, 1e9, 1e10}

// LatencySensitivity runs a row again at latencies from 0 to 10 s or, if any is recorded, at multiples of its own.
func (r *Result) LatencySensitivity(ctx context.Context, row int) (Sensitivity, error) {
	return withRow(r, row, func(r *Result, row int) (Sensitivity, error) {
		if slices.ContainsFunc(r.pieces()[0].each(), func(part *call) bool { return part.recorded.Latency != nil }) {
			return r.explore(ctx, row, scaleCost, []float64{0, 0.25, 0.5, 1, 1.5, 2, 3, 5}, []float64{10, 30, 100, 1000, 1e4})
		}
		var values []float64
		for _, latency := range latencies {
			values = append(values, float64(latency))
		}
		return r.explore(ctx, row, latencyCost, values, nil)
	})
}

// feeCost returns the fee that is paid per lot or in basis points, by makers or takers.
func feeCost(maker, bps bool) cost {
	name := "fee_per_lot"
	fields := func(v *setting.Values) (_, _ *float64) { return &v.FeePerLot, &v.MakerFeePerLot }
	if bps {
		name, fields = "fee_bps", func(v *setting.Values) (_, _ *float64) { return &v.FeeBps, &v.MakerFeeBps }
	}
	if maker {
		name = "maker_" + name
	}
	own := func(v *setting.Values) *float64 {
		takers, makers := fields(v)
		if maker {
			return makers
		}
		return takers
	}
	return cost{
		name, func(v setting.Values) float64 { return *own(&v) },
		func(v *setting.Values, space *setting.Space, value float64) {
			*own(v) = value
			if _, makers := fields(v); !space.Given("maker_" + name) {
				*makers = value
			}
		},
	}
}

// leg is what one instrument traded in one fold.
type leg struct {
	outcome engine.Outcome
	values  setting.Values
	// tickValue and lotValue are in currency, at the middle of its prices.
	tickValue, lotValue float64
}

func (r *Result) legs(ctx context.Context, row int) (legs []leg, _ error) {
	for _, piece := range r.pieces() {
		trace := &engine.Trace{Outcome: piece.outcomes[row]}
		if piece.timeline != nil {
			var err error
			if trace, err = piece.trace(ctx, row, nil); err != nil {
				return nil, err
			}
		}
		for k, part := range piece.each() {
			plan := part.job.Plan
			price := max(1, math.Abs(plan.LowestMid+plan.HighestMid)/2)
			tickValue := plan.TickValueAt(price) / engine.MoneyScale
			legs = append(legs, leg{tracesOf(trace)[k].Outcome, part.values(row), tickValue, price * tickValue})
		}
	}
	return legs, nil
}

// mainFee returns the fee that most is paid on. The lots of several instruments count by their value.
func mainFee(legs []leg, byValue bool) (maker, bps bool) {
	var paysPerLot, paysBps bool
	var makersLead float64
	for _, l := range legs {
		paysPerLot = paysPerLot || l.values.FeePerLot != 0 || l.values.MakerFeePerLot != 0
		paysBps = paysBps || l.values.FeeBps != 0 || l.values.MakerFeeBps != 0
		lead := float64(2*l.outcome.MakerLots - l.outcome.Lots)
		if byValue {
			lead *= l.lotValue
		}
		makersLead += lead
	}
	return makersLead > 0, paysBps && !paysPerLot
}

// FeeSensitivity runs a row again with other values of the fee that most of its
// lots pay: the maker's or the taker's, per lot unless it pays only basis points.
func (r *Result) FeeSensitivity(ctx context.Context, row int) (Sensitivity, error) {
	return withRow(r, row, func(r *Result, row int) (Sensitivity, error) {
		legs, err := r.legs(ctx, row)
		if err != nil {
			return Sensitivity{}, err
		}
		maker, bps := mainFee(legs, r.timeline != nil)
		fee := feeCost(maker, bps)
		current := r.highest(row, fee)

		// The range is guessed as if the fills stayed the same, which sizing and stops need not allow.
		var perUnit, tick float64 // what a unit of the fee costs the row, and the fee that equals the largest tick
		for _, l := range legs {
			lots, perLot, share := l.outcome.Lots-l.outcome.MakerLots, 1.0, 1.0
			if maker {
				lots = l.outcome.MakerLots
			}
			if bps {
				perLot = l.lotValue / 1e4
			}
			if r.timeline != nil && current != 0 {
				share = math.Abs(fee.get(l.values) / current)
			}
			perUnit, tick = perUnit+float64(lots)*perLot*share, max(tick, l.tickValue/perLot)
		}
		guess := current
		if perUnit > 0 {
			guess += stats.Currency(r.outcomes[row].Pnl) / perUnit
		}
		margin := cmp.Or(max(math.Abs(guess-current), math.Abs(current)), tick) / 2
		low, high := 0.0, max(current, guess)+margin
		if maker { // who may be paid a rebate
			low = min(0, min(current, guess)-margin)
		}
		const steps = 5
		values := []float64{0}
		for step := range steps + 1 {
			values = append(values, low+(high-low)*float64(step)/steps)
		}
		return r.explore(ctx, row, fee, values, []float64{high + 2*margin, high + 8*margin, high + 32*margin})
	})
}

func (r *Result) highest(row int, c cost) float64 {
	value := math.Inf(-1)
	for _, piece := range r.pieces() {
		var furthest float64
		for _, part := range piece.each() {
			if own := c.get(part.values(row)); math.Abs(own) > math.Abs(furthest) {
				furthest = own
			}
		}
		value = max(value, furthest)
	}
	return value
}

// explore tries values, then further ones while the row still profits, then
// closes in on the nearest change of sign, and looks for others on the way to it.
func (r *Result) explore(ctx context.Context, row int, c cost, values, further []float64) (Sensitivity, error) {
	s := Sensitivity{Setting: c.name, Current: r.highest(row, c)}
	try := func(values ...float64) error {
		var changes []change
		for _, value := range values {
			changes = append(changes, func(v *setting.Values, space *setting.Space) {
				if own := c.get(*v); r.timeline != nil && own != s.Current && s.Current != 0 {
					c.set(v, space, own*(value/s.Current))
				} else {
					c.set(v, space, value)
				}
			})
		}
		pnl, err := r.rerun(ctx, row, changes)
		for i := range pnl {
			if !math.IsNaN(pnl[i]) {
				s.Points = append(s.Points, Point{values[i], pnl[i]})
			}
		}
		slices.SortFunc(s.Points, func(a, b Point) int { return cmp.Compare(a.Value, b.Value) })
		s.Points = slices.Compact(s.Points)
		return err
	}
	// Round values are easier to read, and to try again.
	round := func(values ...float64) []float64 {
		for i, value := range values {
			values[i], _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
			if c.name == latencyCost.name {
				values[i] = min(math.Round(values[i]), engine.MaxDuration)
			}
		}
		return values
	}
	for _, factor := range []float64{0.5, 0.75, 1.5, 2} { // a profit that is an accident of one value shows close to it
		if value := factor * s.Current; value <= slices.Max(values) && value >= slices.Min(values) {
			values = append(values, value)
		}
	}
	values = append(round(values...), s.Current)
	slices.Sort(values)
	err := try(slices.Compact(values)...)
	for _, value := range further {
		if _, _, found := s.crossing(); err == nil && !found && r.outcomes[row].Pnl > 0 {
			err = try(round(value)...)
		}
	}
	const mostNarrowings, closeEnough = 5, 0.05
	for range mostNarrowings {
		gain, loss, found := s.crossing()
		if gap := loss.Value - gain.Value; err == nil && found && gap > closeEnough*math.Abs(gain.Value) {
			err = try(round(gain.Value+gap/3, loss.Value-gap/3)...)
		}
	}
	if gain, _, found := s.crossing(); err == nil && found && gain.Value != s.Current {
		step := (gain.Value - s.Current) / 4
		err = try(round(s.Current+step, s.Current+2*step, s.Current+3*step)...)
	}
	s.conclude()
	return s, err
}
