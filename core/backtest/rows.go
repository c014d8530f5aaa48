package backtest

import (
	"math"
	"slices"
	"sync"

	"fxt/core/fault"
	"fxt/core/setting"
	"fxt/core/sim/engine"
)

// narrow makes the job of only these rows of the grid, unless they are nil.
func (c *call) narrow(rows []int) error {
	if rows == nil {
		return nil
	}
	if len(rows) == 0 || slices.Min(rows) < 0 || slices.Max(rows) >= c.space.Rows() {
		return fault.Setting.Errorf("rows must list some of the grid's rows, which run from 0 to %d", c.space.Rows()-1)
	}
	c.only, c.job.Rows = slices.Clone(rows), len(rows)
	return nil
}

// gridRow returns the place in the space of one of the job's rows.
func (c *call) gridRow(row int) int {
	if c.only == nil {
		return row
	}
	return c.only[row]
}

const maxLotsSetting, passive = "max_lots", "passive"

// spareValues saves an allocation for each row.
var spareValues = sync.Pool{New: func() any { return new(setting.Values) }}

func (c *call) row(index int, params []float64) engine.Row {
	v := spareValues.Get().(*setting.Values)
	defer spareValues.Put(v)
	c.space.Row(c.gridRow(index), v, params)
	c.queues.settle(c.name, v)
	return c.rowFrom(index, v)
}

// rowFrom gives one of the job's rows these settings.
func (c *call) rowFrom(index int, v *setting.Values) engine.Row {
	row := engine.Row{
		Latency: engine.Scaled(v.Latency, v.LatencyScale), ResponseLatency: engine.Scaled(v.ResponseLatency, v.LatencyScale),
		LatencyScale: v.LatencyScale, Jitter: v.LatencyJitter, Interval: v.DecisionInterval,
		JitterKey: engine.JitterKey(v.Seed, int64(c.gridRow(index))%v.Copies),
		Taker:     engine.Fee{PerLot: v.FeePerLot * engine.MoneyScale, Bps: v.FeeBps},
		Maker:     engine.Fee{PerLot: v.MakerFeePerLot * engine.MoneyScale, Bps: v.MakerFeeBps},
		Threshold: v.Threshold, ExitThreshold: v.ExitThreshold, RebalanceBand: v.RebalanceBand,
		MinLots: float64(min(v.MinLots, v.MaxLots)), MaxLots: float64(v.MaxLots),
		KellyPrior: v.KellyPrior, KellyWarmup: v.KellyWarmupTrades,
		VolTarget: v.VolTarget, RootAnnualisation: math.Sqrt(v.AnnualisationFactor),
		Stride: int32(v.DecisionStride), QueueModel: queueModels[v.QueueModel], QueuePower: int32(v.QueuePower),
	}
	if !v.Omitted(maxLotsSetting) {
		row.MaxLotsGiven = 1
	}
	if v.FlattenAtClose {
		row.FlattenAtClose = 1
	}
	if c.policies != nil {
		row.Policy = c.policyOf(c.policies.programs[c.policyIndex(index)], v.Execution) + int32(c.columnSetOf(index))
	}
	return row
}
