package backtest

import (
	"context"

	"github.com/apache/arrow/go/v17/arrow"

	"fxt/core/backtest/internal/detail"
	"fxt/core/backtest/internal/livelog"
	"fxt/core/backtest/internal/ordertable"
	"fxt/core/fault"
)

// readLive gives each instrument the fills that its orders really got.
func (c *call) readLive(ctx context.Context, o Options, markets []ordertable.Market, tables []*ordertable.Table) error {
	if o.Fills == nil && o.FindArrivals {
		return fault.Setting.Errorf("find_arrivals needs the table of live fills")
	} else if o.Fills == nil {
		return nil
	}
	fills, err := ordertable.ReadFills(o.Fills, c.names, markets, tables)
	if err != nil {
		return err
	}
	return c.eachPart(ctx, func(ctx context.Context, k int, part *call) (err error) {
		if part.live, err = livelog.New(ctx, part.job.Data, part.job.Script, fills[k]); err != nil || !o.FindArrivals {
			return err
		}
		return part.live.FindArrivals(ctx, &part.job.Tape().Tape, part.job.Script)
	})
}

// Live has a row for each order of a simulation that was given Options.Fills: what it got live, and in this row.
func (r *Result) Live(ctx context.Context, row int) (arrow.Record, error) {
	if _, err := withRow(r, row, func(r *Result, _ int) (none any, _ error) {
		if r.each()[0].live == nil {
			return none, fault.Setting.Errorf("only a simulation that was given live fills has the table \"live\"")
		}
		return none, nil
	}); err != nil {
		return nil, err
	}
	return r.detail(ctx, row, detail.Row.AddLive)
}
