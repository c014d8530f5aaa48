package check

import (
	"context"
	"math"
	"slices"

	"fxt/core/backtest/internal/bounds"
	"fxt/core/fault"
	"fxt/core/parallel"
	"fxt/core/policy/bytecode"
	"fxt/core/sim/engine"
)

const (
	// sampledPrices is how many events show whether a value is a price in points.
	sampledPrices = 64
	// A value within this factor of the mid is taken for a price.
	priceFactor = 1.25
	// The places of a Quote's prices and sizes among the operands of WriteQuote.
	quotePrices, quoteSizes, quoteSides = 0, 2, 2
)

// checkUnits refuses sizes that are not in lots, and prices that are not in ticks.
func (c *Call) checkUnits(ctx context.Context) error {
	if len(c.Strategies) == len(c.Bytecodes) {
		return nil
	}
	u := units{Call: c, params: c.paramRanges(), leastTarget: 1}
	for _, band := range c.Space.Taken("rebalance_band") {
		u.leastTarget = min(u.leastTarget, max(0.5, band.(float64)))
	}
	for _, event := range engine.EvenlySpaced(c.Job.Data.Len(), sampledPrices) {
		if c.Job.Tape().Tradable(event) {
			u.events = append(u.events, event)
		}
	}
	// These sizes read params, and each row has its own.
	sweptSizes := make([][]*bounds.Term, len(c.Bytecodes))
	err := parallel.Chunks(ctx, len(c.Bytecodes), func(begin, end int) error {
		for i := begin; i < end; i++ {
			if c.Bytecodes[i] == nil {
				continue
			}
			root := bounds.Parse(c.Bytecodes[i])
			if err := u.checkPrices(root); err != nil {
				return err
			}
			if err := u.checkSizes(root); err != nil {
				return err
			}
			if root.Op == bytecode.WriteQuote {
				sweptSizes[i] = slices.DeleteFunc(root.Operands[quoteSizes:][:quoteSides], func(size *bounds.Term) bool {
					return !size.Has(isOp(bytecode.LoadParam))
				})
			}
		}
		return nil
	})
	if err != nil || !slices.ContainsFunc(sweptSizes, func(sizes []*bounds.Term) bool { return len(sizes) > 0 }) {
		return err
	}
	return parallel.Chunks(ctx, c.Job.Rows, func(begin, end int) error {
		own, params := units{Call: c, params: slices.Clone(u.params)}, make([]float64, len(u.params))
		for row := begin; row < end; row++ {
			sizes := sweptSizes[c.Row(row, params)]
			for k, value := range params {
				own.params[k] = bounds.Of(value)
			}
			if err := own.checkQuoteSizes(sizes); err != nil {
				return err
			}
		}
		return nil
	})
}

// paramRanges bounds each parameter over the whole grid.
func (c *Call) paramRanges() []bounds.Range {
	names := c.Space.Params()
	first, ranges := make([]float64, len(names)), make([]bounds.Range, len(names))
	c.Row(0, first)
	for k := range ranges {
		ranges[k] = bounds.Of(first[k])
	}
	for _, d := range c.Space.Dimensions() {
		if k := slices.Index(names, d.Name); k >= 0 {
			for _, value := range d.Values {
				ranges[k] = ranges[k].With(bounds.Of(value.(float64)))
			}
		}
	}
	return ranges
}

// units checks programs, given the ranges of their parameters and a sample of the tradable events.
type units struct {
	*Call
	params []bounds.Range
	events []int
	// leastTarget is what it takes for a position to become a lot.
	leastTarget float64
}

// anywhere bounds what a program loads at any event.
func (u *units) anywhere(in bytecode.Instruction) bounds.Range {
	switch in.Op {
	case bytecode.LoadParam:
		return u.params[in.Arg]
	case bytecode.LoadAlpha:
		return bounds.Range{Low: 0, High: 1}
	default:
		return bounds.Any
	}
}

// at bounds what a program without a position loads at one event, roughly: any price is the mid.
func (u *units) at(event int) func(bytecode.Instruction) bounds.Range {
	touch := u.Job.Tape().Touches[event]
	return func(in bytecode.Instruction) bounds.Range {
		switch {
		case loadsPrice(in):
			return bounds.Of(float64(touch.TwiceMid()) / 2)
		case in.Op == bytecode.LoadColumn:
			return bounds.Of(u.Job.Columns[in.Arg][event])
		case loadsInput(in, bytecode.InputSpread):
			return bounds.Of(float64(touch.Ask) - float64(touch.Bid))
		case loadsInput(in, bytecode.InputPosition):
			return bounds.Of(0)
		}
		return u.anywhere(in)
	}
}

func loadsInput(in bytecode.Instruction, inputs ...bytecode.Input) bool {
	return in.Op == bytecode.LoadInput && slices.Contains(inputs, bytecode.Input(in.A))
}

func loadsPrice(in bytecode.Instruction) bool {
	return in.Op == bytecode.LoadPrice ||
		loadsInput(in, bytecode.InputBid, bytecode.InputAsk, bytecode.InputMid, bytecode.InputEntryPrice)
}

func loadsTickSize(in bytecode.Instruction) bool { return loadsInput(in, bytecode.InputTickSize) }

// checkSizes lets some rows of a grid round a target to nothing, as a sweep of a gain does.
func (u *units) checkSizes(root *bounds.Term) error {
	if root.Op == bytecode.WriteQuote {
		return u.checkQuoteSizes(root.Operands[quoteSizes:][:quoteSides])
	}
	target := root.Operands[0].Range(u.anywhere)
	if most := max(-target.Low, target.High); most > 0 && most < u.leastTarget {
		return u.sizeError("a policy's position", most)
	}
	return nil
}

func (u *units) checkQuoteSizes(sizes []*bounds.Term) error {
	for _, size := range sizes {
		if most := size.Range(u.anywhere).High; most > 0 && most < 1 {
			return u.sizeError("a Quote's size", most)
		}
	}
	return nil
}

func (u *units) sizeError(what string, most float64) error {
	return fault.Setting.Errorf("%s is at most %.6g, which never comes to a lot; sizes are counted in whole lots, "+
		"and one lot of this data is a size of %v", what, most, u.Job.Data.Instrument().LotSize)
}

// checkPrices takes a program that reads tick_size to know its units.
func (u *units) checkPrices(root *bounds.Term) error {
	if root.Has(loadsTickSize) || root.Find(u.mixesUnits) == nil {
		return nil
	}
	return fault.Setting.Errorf("a policy takes a price in points for one in ticks: expressions have prices in ticks "+
		`of %v, so divide yours by tick_size, as in "average / tick_size - mid"`, u.Job.Data.Instrument().TickSize())
}

// mixesUnits reports whether a term quotes a price in points, or sets one against a price in ticks.
func (u *units) mixesUnits(t *bounds.Term) bool {
	if t.Op == bytecode.WriteQuote {
		return slices.ContainsFunc(t.Operands[quotePrices:][:quoteSides], func(price *bounds.Term) bool {
			return !price.Has(loadsPrice) && u.isInPoints(price)
		})
	}
	if t.Op != bytecode.Sub && (t.Op < bytecode.Div || t.Op > bytecode.NotEqual) {
		return false
	}
	ticks, other := t.Operands[0], t.Operands[1]
	if !ticks.Has(loadsPrice) {
		ticks, other = other, ticks
	} else if (t.Op == bytecode.Sub || t.Op == bytecode.Div) && !u.varies(other) {
		return false // "bid - 1" is an offset, even on a stock that costs 1
	}
	return ticks.Has(loadsPrice) && !other.Has(loadsPrice) && u.isInPoints(other) && u.isNearMid(ticks, 1)
}

func (u *units) isInPoints(t *bounds.Term) bool {
	return u.isNearMid(t, u.Job.Data.Instrument().TickSize()) && !u.isNearMid(t, 1)
}

// isNearMid reports whether a term is near the mid in ticks times a unit, at most events where it has a value.
func (u *units) isNearMid(t *bounds.Term, unit float64) bool {
	lead := 0
	for _, event := range u.events {
		value, mid := t.Range(u.at(event)), float64(u.Job.Tape().Touches[event].TwiceMid())/2*unit
		if low, high := value.Low/mid, value.High/mid; min(low, high) >= 1/priceFactor && max(low, high) <= priceFactor {
			lead++
		} else if !value.Empty() {
			lead--
		}
		if lead < -len(u.events)/4 { // more than an average's warm-up explains
			return false
		}
	}
	return lead > 0
}

// varies reports whether a term reads a column, and differs between events.
func (u *units) varies(t *bounds.Term) bool {
	if !t.Has(isOp(bytecode.LoadColumn)) {
		return false
	}
	first := bounds.Of(math.NaN())
	return slices.ContainsFunc(u.events, func(event int) bool {
		value := t.Range(u.at(event))
		if first.Empty() {
			first = value
		}
		return !value.Empty() && value != first
	})
}
