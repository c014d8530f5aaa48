package launch

import (
	"cmp"
	"slices"

	"fxt/internal/engine"
	"fxt/internal/parallel"
	"fxt/internal/vm"
	"fxt/kernels/internal/abi"
)

var loneVariants = map[*abi.Variant]*abi.Variant{&abi.Ensemble: &abi.LoneEnsemble, &abi.Taker: &abi.LoneTaker}

// loneWaves is how many times lone rows may fill the device. The busiest start first, and quiet ones soon make room.
// At this many they are twice as fast on a spread of thresholds, and a quarter slower if all rows are alike.
const loneWaves = 4

// sortRows gives each of the rows [begin, end) to the leanest variant that can run it.
func (e *Engine) sortRows(job *engine.Job, begin, end int) (chunks []*chunk) {
	rows, params := buildRows(job, begin, end)
	defaultPolicy, members := vm.Default(job.Horizons()), map[*abi.Variant][]int{}
	for k := range rows {
		variant := &abi.Taker
		switch row := &rows[k]; {
		case len(job.Programs) == 0:
			variant = &abi.Scripted
		case row.Rests(job.Programs[row.Program]):
			variant = &abi.Maker
		case slices.Equal(job.Programs[row.Program], defaultPolicy):
			variant = &abi.Ensemble
		}
		members[variant] = append(members[variant], k)
	}
	for _, variant := range abi.Variants {
		order := members[variant]
		if len(order) == 0 {
			continue
		}
		if lone := loneVariants[variant]; lone != nil && len(order) <= loneWaves*e.Units*lone.WarpsPerUnit {
			variant = lone
		}
		slices.SortFunc(order, func(a, b int) int { return cmp.Or(compareRows(variant, &rows[a], &rows[b]), a-b) })
		c := &chunk{
			variant: variant, indexes: order, rows: make([]engine.Row, len(order)),
			params: make([]float64, len(order)*job.Params), rowsPerWarp: e.rowsPerWarp(variant, len(order)),
		}
		for k, from := range order {
			c.indexes[k], c.rows[k] = begin+from, rows[from]
			copy(c.params[k*job.Params:], params[from*job.Params:][:job.Params])
			if variant == &abi.Maker {
				c.queueKinds |= 1 << abi.QueueKind(&rows[from])
			}
		}
		chunks = append(chunks, c)
	}
	return chunks
}

// compareRows puts rows that act alike in one warp, and starts the busiest takers first.
func compareRows(variant *abi.Variant, a, b *engine.Row) int {
	if !variant.Rests() {
		return cmp.Compare(a.Threshold, b.Threshold)
	}
	return cmp.Or(cmp.Compare(a.Program, b.Program), cmp.Compare(a.QueueModel, b.QueueModel),
		cmp.Compare(abi.QueueKind(a), abi.QueueKind(b)), cmp.Compare(a.Latency, b.Latency))
}

// rowsPerWarp spreads few rows over more warps, where each waits less for the others.
func (e *Engine) rowsPerWarp(variant *abi.Variant, rows int) int {
	warps := max(1, e.Units*variant.WarpsPerUnit)
	return min(variant.Rows, (rows+warps-1)/warps)
}

// linkPrograms joins a job's programs, and describes each.
func linkPrograms(job *engine.Job) (programs []abi.Program, code []uint64) {
	programs = make([]abi.Program, len(job.Programs))
	for k, program := range job.Programs {
		programs[k].Start, code = int64(len(code)), append(code, program...)
	}
	parallel.Ranges(len(programs), func(begin, end int) {
		for k, program := range job.Programs[begin:end] {
			p := &programs[begin+k]
			p.Quotes, p.Steady, p.Pegged = flag(program.Quotes()), flag(program.Steady()), flag(program.Pegged())
			if form, ok := program.Linear(); ok {
				p.Linear, p.IsLinear = form, 1
			}
		}
	})
	return programs, code
}

func flag(set bool) int32 {
	if set {
		return 1
	}
	return 0
}
