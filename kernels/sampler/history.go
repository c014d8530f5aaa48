package sampler

import (
	"unsafe"

	"fxt/core/model/feature"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
)

// HistoryKernels returns those that History runs.
func HistoryKernels() []*abi.Kernel {
	return []*abi.Kernel{&abi.TotalEachPart, &abi.TotalParts, &abi.AddEarlierParts}
}

func partsOf(events int) int { return (events + abi.PartEvents - 1) / abi.PartEvents }

// HistoryBytes is what History allocates.
func HistoryBytes(events int) int64 {
	return int64(device.SizeOf[feature.Sums](events + partsOf(events)))
}

// Untotalled returns a history without its sums.
func Untotalled(c device.Columns) abi.History {
	return abi.History{Exchange: c.Exchange, Books: c.Books, Touches: c.Touches, Records: c.Records}
}

// History totals the rows [begin, end), which start with a day's first. It only enqueues that, on the driver's own
// stream, so that the caller's uploads overlap it.
func History(a *device.Arena, columns device.Columns, begin, end int) abi.History {
	events := end - begin
	sums := a.Alloc(int(HistoryBytes(events)))
	job := abi.Totalling{
		History: Untotalled(columns),
		Parts:   sums + abi.Address(device.SizeOf[feature.Sums](events)), Begin: int64(begin), End: int64(end),
	}
	job.History.Sums = sums - abi.Address(device.SizeOf[feature.Sums](begin))
	for k, threads := range []int{partsOf(events) * abi.WarpLanes, abi.WarpLanes, events} {
		a.StartKernel(HistoryKernels()[k], threads, unsafe.Pointer(&job))
	}
	return job.History
}
