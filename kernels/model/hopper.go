package model

import (
	"cmp"
	"slices"

	"fxt/core/model/cfc"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
)

// suitsHopper reports whether weights are in the range of abi.InferOnHopper, which holds the hidden units' as halves
// without a scale, and multiplies by exp(2 × bias). Training gives none that come near its ends.
func suitsHopper(w *cfc.Weights) bool {
	within := func(values []float32, most float32) bool {
		return !slices.ContainsFunc(values, func(x float32) bool { return x*x > most*most })
	}
	return within(w[:cfc.Tau], 1<<14) && within(w[cfc.Bias:][:cfc.Hidden], 20)
}

// hopperPlan shares a launch's blocks among the warps of abi.InferOnHopper.
type hopperPlan struct {
	stretch
	// units counts the multiprocessors. In a turn, each of four warps of one takes at most mostBlocks.
	units, mostBlocks int
}

const warpgroupWarps = 4

// planHopper spreads even a small job over the multiprocessors, so that each warp has few inputs to write. If those of
// all the warps do not fit beside so many other bytes, it uses fewer. No result depends on the plan.
func (e Launcher) planHopper(memory *device.Arena, s stretch, otherBytes int) hopperPlan {
	usage, err := e.Usage()
	memory.Err = cmp.Or(memory.Err, err)
	p := hopperPlan{s, min(e.HopperUnits, ceiling(s.count, warpgroupWarps)), abi.TileRows}
	for int64(p.bytes()+otherBytes) > usage.Room() && p.units*p.mostBlocks > 1 {
		if p.units > 1 {
			p.units--
		} else {
			p.mostBlocks--
		}
	}
	return p
}

func ceiling(dividend, divisor int) int { return (dividend + divisor - 1) / divisor }

func (p hopperPlan) threads() int { return p.units * abi.InferOnHopper.Threads }

func (p hopperPlan) turns() int {
	return ceiling(min(p.count, launchBlocks), p.units*warpgroupWarps*p.mostBlocks)
}

// warpBlocks is the fewest that need no more turns.
func (p hopperPlan) warpBlocks() int {
	return ceiling(min(p.count, launchBlocks), p.units*warpgroupWarps*p.turns())
}

// warpEvents is rounded so that each warp's inputs start on a cache line.
func (p hopperPlan) warpEvents() int {
	return ceiling(p.mostEvents(p.warpBlocks()), abi.WarpLanes) * abi.WarpLanes
}

func (p hopperPlan) events() int {
	return min(p.threads()/abi.WarpLanes, p.units*warpgroupWarps*p.turns()) * p.warpEvents()
}

// bytes is what allocate takes.
func (p hopperPlan) bytes() int { return device.SizeOf[float32](p.events() * (cfc.Inputs + 1)) }

func (p hopperPlan) allocate(memory *device.Arena, argument *abi.Inference) {
	argument.Features = memory.Alloc(device.SizeOf[float32](p.events() * cfc.Inputs))
	argument.Elapsed = memory.Alloc(device.SizeOf[float32](p.events()))
	argument.WarpEvents, argument.WarpBlocks, argument.Steps = int32(p.warpEvents()), int32(p.warpBlocks()), int32(p.steps)
}
