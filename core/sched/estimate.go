package sched

import (
	"math"
	"runtime"

	"fxt/core/sim/engine"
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
	takingRates    = rates{4e-9, 50e-9}
	followingRates = rates{3e-9, 200e-9}
	restingRates   = rates{30e-9, 450e-9}
)

// windowSeconds is what a core spends on an event for all backtests together.
const windowSeconds = 40e-9

// estimate returns a job's time on each kind of device, once the data is there and the kernels are compiled.
func estimate(job *engine.Job) (cpuSeconds, gpuSeconds float64) {
	var all rates
	rows, daysAtOnce := job.SampleRows(), float64(len(job.Plan.Days))
	for _, row := range rows {
		r := takingRates
		if job.Rests(&row) {
			r = restingRates
		} else if !job.Policies[row.Policy].OnlyTakes() {
			r = followingRates
		}
		if len(job.Policies) > 0 && job.Policies[row.Policy].Acts == nil { // it runs whole at every event
			instructions := float64(len(job.Policies[row.Policy].Decide))
			r = rates{r.cpu + instructions*0.04e-9, r.gpu + instructions*1e-9}
		}
		if all = (rates{all.cpu + r.cpu/float64(len(rows)), max(all.gpu, r.gpu)}); job.CarriesOver(&row) {
			daysAtOnce = 1
		}
	}
	events, cores := float64(job.Events()), float64(runtime.GOMAXPROCS(0))
	rowsPerCore := math.Ceil(float64(job.Rows)*daysAtOnce/cores) / daysAtOnce
	return events * (windowSeconds/cores + rowsPerCore*all.cpu), events / daysAtOnce * all.gpu
}
