package backtest

import (
	"math"
	"os"
	"regexp"
	"strconv"
	"sync"
	"unsafe"

	"fxt/core/fault"
	"fxt/core/sim/engine"
)

// checkMemory refuses a job whose results cannot fit in the host's memory. The
// system would lend the addresses, then kill the process partway through.
func checkMemory(job *engine.Job, available int64) error {
	perRow := int64(unsafe.Sizeof(engine.Outcome{})) + 8*int64(job.Plan.Periods+job.Plan.Samples)
	if needed := perRow * int64(job.Rows); needed > available {
		return fault.Setting.Errorf("the results of %d backtests need at least %.1f GB, and this machine has %.1f GB; "+
			"cut the grid into parts", job.Rows, float64(needed)/1e9, float64(available)/1e9)
	}
	return nil
}

// checkCurves refuses several instruments' curves that cannot fit, as each has a point at every event asked for.
func checkCurves(instruments, points int, available int64) error {
	const tableBytes = 8
	needed := int64(instruments) * int64(points) * (int64(unsafe.Sizeof(engine.CurvePoint{})) + tableBytes)
	if instruments > 1 && needed > available/2 {
		return fault.Setting.Errorf("the accounts of %d instruments at %d points need %.1f GB, and this machine has "+
			"%.1f GB; ask for fewer points", instruments, points, float64(needed)/1e9, float64(available)/1e9)
	}
	return nil
}

// hostMemory returns the bytes of memory and swap, or no limit where Linux's
// account of them is missing.
var hostMemory = sync.OnceValue(func() int64 {
	account, _ := os.ReadFile("/proc/meminfo")
	var total int64
	for _, line := range regexp.MustCompile(`(?m)^(?:Mem|Swap)Total: +(\d+) kB`).FindAllSubmatch(account, -1) {
		kilobytes, _ := strconv.ParseInt(string(line[1]), 10, 64)
		total += kilobytes << 10
	}
	if total == 0 {
		return math.MaxInt64
	}
	return total
})
