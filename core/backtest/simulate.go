package backtest

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/backtest/internal/ordertable"
	"fxt/core/fault"
	"fxt/core/internal/warned"
	"fxt/core/market"
	"fxt/core/progress"
	"fxt/core/setting"
)

// Simulate replays a table of requests over data.
func (r Runner) Simulate(
	ctx context.Context, data *market.Dataset, orders array.RecordReader, o Options,
) (*Result, error) {
	return r.simulate(ctx, []Instrument{{Data: data}}, orders, o)
}

// SimulateMany is Simulate for a table whose column instrument says where each request goes.
func (r Runner) SimulateMany(
	ctx context.Context, instruments []Instrument, orders array.RecordReader, o Options,
) (*Result, error) {
	if err := CheckNames(instruments); err != nil {
		return nil, err
	}
	return r.simulate(ctx, instruments, orders, o)
}

func (r Runner) simulate(
	ctx context.Context, instruments []Instrument, orders array.RecordReader, o Options,
) (*Result, error) {
	hasInputs := func(one Instrument) bool { return one.Alphas != nil || len(one.Columns) > 0 }
	if o.Alphas != nil || o.Policy != nil || o.Steps != nil || len(o.Policies)+len(o.Params)+len(o.Columns) > 0 ||
		slices.ContainsFunc(instruments, hasInputs) {
		return nil, fault.Setting.Errorf("a table of orders takes no alphas, policy, params or columns")
	}
	log := &warned.Log{}
	ctx = log.Listen(ctx)
	c, err := newCall(ctx, instruments, o, nil)
	if err != nil {
		return nil, err
	}
	c.warned = log
	return r.finish(ctx, c, func() error { return c.readOrders(ctx, orders, o) })
}

// readOrders gives each instrument its orders, if those suit its data.
func (c *call) readOrders(ctx context.Context, orders array.RecordReader, o Options) error {
	if err := c.checkNoPolicy(ctx); err != nil {
		return err
	} else if err := cmp.Or(c.checkComplete(), c.checkTogether()); err != nil {
		return err
	}
	var markets []ordertable.Market
	for _, data := range c.datasets() {
		markets = append(markets, marketOf(data))
	}
	tables, err := ordertable.ReadMany(orders, c.names, markets)
	if err != nil {
		return err
	}
	if err := c.eachPart(ctx, func(ctx context.Context, k int, part *call) error {
		part.orders = tables[k]
		part.job.SetScript(part.orders.Requests)
		return part.checks().Orders(ctx)
	}); err != nil {
		return err
	}
	return c.readLive(ctx, o, markets, tables)
}

func marketOf(data *market.Dataset) ordertable.Market {
	return ordertable.Market{
		Tick: data.Instrument().Tick, NaiveZone: data.NaiveZone(), ClockShift: data.ClockShift(), Days: data.Days(),
	}
}

// checkNoPolicy refuses an axis that would give a table of orders identical rows. A
// single such setting may come from a dictionary shared with Run, so it only warns.
func (c *call) checkNoPolicy(ctx context.Context) error {
	unused := []string{setting.PolicyAxis}
	for _, spec := range setting.Table() {
		if spec.PolicyOnly {
			unused = append(unused, spec.Name)
		}
	}
	for _, d := range c.space.Dimensions() {
		if name, _, _ := setting.SplitKey(d.Name); slices.Contains(unused, name) {
			return fault.Setting.Errorf("%s has no effect on a table of orders; take it out of the grid", d.Name)
		}
	}
	for _, name := range unused {
		if slices.ContainsFunc(c.each(), func(part *call) bool { return part.space.Given(name) }) {
			progress.Warnf(ctx, "%s has no effect on a table of orders", name)
		}
	}
	return nil
}
