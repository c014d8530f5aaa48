package sched

import (
	"math"
	"runtime"

	"fxt/internal/engine"
)

// Rough rates, which decide only whether the CPU would end before a GPU could.
const (
	uploadBytesPerSecond = 8e9
	gpuStartSeconds      = 0.05
)

// rates are the seconds that one backtest takes over an event, on a core and on a GPU. A GPU wins by running many at
// once, not by running one faster.
type rates struct{ cpu, gpu float64 }

var (
	linearRates  = rates{4e-9, 60e-9}
	programRates = rates{80e-9, 100e-9}
	restingRates = rates{70e-9, 400e-9}
)

// outlineSeconds is what a core spends on an event for all backtests together.
const outlineSeconds = 40e-9

// estimate returns a job's time on each kind of device, once the data is there. It goes by the first row.
func estimate(job *engine.Job) (cpuSeconds, gpuSeconds float64) {
	r, first := restingRates, job.Row(0, make([]float64, job.Params))
	if len(job.Programs) > 0 && !first.Rests(job.Programs[first.Program]) {
		r = programRates
		if _, linear := job.Programs[first.Program].Linear(); linear {
			r = linearRates
		}
	}
	events, cores := float64(job.Data.Len()), float64(runtime.GOMAXPROCS(0))
	return events * (outlineSeconds/cores + math.Ceil(float64(job.Rows)/cores)*r.cpu), events * r.gpu
}
