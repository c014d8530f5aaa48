// Package check refuses policies and orders that would run but could not give the result that was meant, and warns
// about what would make a result mislead.
package check

import (
	"slices"

	"fxt/core/fault"
	"fxt/core/policy/bytecode"
	"fxt/core/policy/program"
	"fxt/core/policy/strategy"
	"fxt/core/setting"
	"fxt/core/sim/engine"
)

// Call is the backtests to be checked.
type Call struct {
	Job   *engine.Job
	Space *setting.Space
	// Bytecodes are the distinct policies, with nil for each of Strategies. A table of orders has none.
	Bytecodes  []bytecode.Program
	Strategies []*strategy.Compiled
	// Row writes a row's params, and returns the place of its policy in Bytecodes.
	Row func(row int, params []float64) int
}

// Of narrows the strategies to one of the instruments that they trade together.
func (c *Call) Of(instrument int) *Call {
	own := *c
	own.Strategies = nil
	for _, s := range c.Strategies {
		narrowed := *s
		narrowed.Program = s.Of(instrument)
		narrowed.ReadsHours[0] = s.ReadsHours[instrument]
		own.Strategies = append(own.Strategies, &narrowed)
	}
	return &own
}

// RestsOrders reports whether any row may leave an order in the book.
func (c *Call) RestsOrders() bool {
	if len(c.Bytecodes) == 0 {
		return slices.ContainsFunc(c.Job.Script, func(r engine.Request) bool {
			return r.Action == engine.New && r.Market+r.Stop == 0 && (r.TIF == engine.GTC || r.TIF == engine.PostOnly)
		})
	}
	return slices.Contains(c.Space.Taken("execution"), any("passive")) && len(c.Strategies) < len(c.Bytecodes) ||
		slices.ContainsFunc(c.Bytecodes, bytecode.Program.Quotes) || c.anyStrategy(func(p *program.Program) bool {
		return p.Orders[program.Bids] > 0
	})
}

// anyStrategy leaves out those that Python runs, of which nothing is known beforehand.
func (c *Call) anyStrategy(test func(*program.Program) bool) bool {
	return slices.ContainsFunc(c.Strategies, func(s *strategy.Compiled) bool { return s.Host == 0 && test(s.Program) })
}

func (c *Call) needsTrades() bool {
	return slices.ContainsFunc(c.Job.Script, func(r engine.Request) bool { return r.Stop != 0 }) ||
		c.anyStrategy(func(p *program.Program) bool {
			return p.Orders[program.SellStops]+p.Orders[program.BuyStops] > 0 ||
				p.Count(program.VarTradePrice, program.VarTradeSize) > 0 || p.ReadsTotal(0) || p.ReadsTotal(1) || p.ReadsTotal(2)
		})
}

// Trades refuses to rest orders where nothing says when they would have been filled.
func (c *Call) Trades() error {
	const advice = "load the trades too (a table's action, side, price and size, or a Tardis trades file), " +
		"or accept that with trades=False when loading (--no-trades)"
	switch {
	case !c.Job.Data.TradesUnknown():
	case c.needsTrades():
		return fault.Data.Errorf("the data says nothing of trades, so no stop would trigger and no volume would show; %s",
			advice)
	case c.RestsOrders():
		return fault.Data.Errorf("orders would rest in the book, but the data says nothing of trades, so they would fill "+
			"only when the price moved through them; %s", advice)
	}
	return nil
}

// checkQueues refuses exact queues on data that cannot give them.
func (c *Call) checkQueues() error {
	if c.Job.Data.HasOrders() || !slices.Contains(c.Space.Taken("queue_model"), any("fifo")) {
		return nil
	}
	return fault.Setting.Errorf(`queue_model="fifo" follows each real order, but this data has only price levels; ` +
		"load market-by-order records with their fills (mbo or LOBSTER), or leave queue_model out")
}

// checkInverse refuses the prices at which an inverse contract has no value, as its gain divides by its entry.
func (c *Call) checkInverse() error {
	instrument, lowest := c.Job.Data.Instrument(), c.Job.Plan.LowestMid
	if !instrument.Inverse || lowest >= 1 {
		return nil
	}
	return fault.Data.Errorf("this is an inverse contract, but its price falls to %v, and must be at least a tick; "+
		"if it is a linear one, load it with inverse=False (--no-inverse)", instrument.Points(lowest))
}

func (c *Call) anyProgramHas(test func(bytecode.Instruction) bool) bool {
	return slices.ContainsFunc(c.Bytecodes, func(code bytecode.Program) bool { return code.Has(test) })
}

func isOp(op bytecode.Op) func(bytecode.Instruction) bool {
	return func(in bytecode.Instruction) bool { return in.Op == op }
}
