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
	linearRates  = rates{2e-9, 45e-9}
	programRates = rates{50e-9, 100e-9}
	restingRates = rates{70e-9, 400e-9}
)

// outlineSeconds is what a core spends on an event for all backtests together.
const outlineSeconds = 20e-9

// sampledRows stand for all of a job's. They lie at golden-ratio steps, which fall in step with no axis of a grid.
const sampledRows = 32

// estimate returns a job's time on each kind of device, once the data is there.
func estimate(job *engine.Job) (cpuSeconds, gpuSeconds float64) {
	var all rates
	params := make([]float64, job.Params)
	for k := range sampledRows {
		_, place := math.Modf(float64(k) * math.Phi)
		r := ratesOf(job, job.Row(int(place*float64(job.Rows)), params))
		all = rates{all.cpu + r.cpu/sampledRows, max(all.gpu, r.gpu)}
	}
	events, cores := float64(job.Data.Len()), float64(runtime.GOMAXPROCS(0))
	return events * (outlineSeconds/cores + math.Ceil(float64(job.Rows)/cores)*all.cpu), events * all.gpu
}

func ratesOf(job *engine.Job, row engine.Row) rates {
	if len(job.Programs) == 0 || row.Rests(job.Programs[row.Program]) {
		return restingRates
	}
	if _, linear := job.Programs[row.Program].Linear(); linear {
		return linearRates
	}
	return programRates
}
