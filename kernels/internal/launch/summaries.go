package launch

import (
	"fxt/internal/engine"
	"fxt/kernels/internal/abi"
)

// summarySizes returns the bytes of a launch's Blocks, Planes and Extremes.
func summarySizes(events, horizons int) (blocks, planes, extremes int) {
	count := tiles(events)
	return sizeOf[engine.Block](count), sizeOf[float32](count * horizons * abi.WarpLanes),
		sizeOf[float32](tiles(count) * 2 * horizons * abi.WarpLanes)
}

func tiles(items int) int { return (items + abi.WarpLanes - 1) / abi.WarpLanes }

// summaryBytes is what summarise allocates.
func summaryBytes(events, horizons int) int {
	blocks, planes, extremes := summarySizes(events, horizons)
	return blocks + planes + extremes
}

// summarise works out, once for all rows, what lets them pass over events.
func (r *run) summarise() {
	if r.summarised {
		return
	}
	r.summarised = true
	l, events := &r.launch, int(r.launch.Events)
	blocks, planes, extremes := summarySizes(events, r.job.Horizons())
	l.Blocks, l.Planes, l.Extremes = r.alloc(blocks), r.alloc(planes), r.alloc(extremes)
	r.forEach(abi.Summarise, events, l)
	r.forEach(abi.FindExtremes, tiles(events), l)
}
