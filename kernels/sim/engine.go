// Package sim runs backtests on a GPU. It generates the C++ of each policy's program, which is compiled into the event
// loop of simulate.h, and launches that over chunks of rows and spans of events.
package sim

import (
	"context"
	"errors"
	"time"

	"fxt/core/sim/engine"
	"fxt/kernels/internal/device"
)

// Launcher is the engine.Engine of a GPU. Tests change its fields.
type Launcher struct {
	*device.Device
	// ChunkRows is the most rows of one launch.
	ChunkRows int
	// Units is the number of multiprocessors to fill. With 0, rows fill their warps and days run one at a time.
	Units int
	// MostBuilds is how many programs of a job are compiled. If it has more, they are all interpreted.
	MostBuilds int
	// A launch is short enough for a progress bar, a call of higher priority and a desktop's watchdog. It spans few
	// enough events for its rows to share them in the device's cache.
	LaunchTime   time.Duration
	LaunchEvents int64
	// LeastDayEvents is the mean length of days that are worth running side by side.
	LeastDayEvents int
	// LoggedPerRow is how many changes of its account a launch has room for, for each row on each day.
	LoggedPerRow int
	// Separate gives each of a job's buffers an allocation of its own, so that a memory checker sees its bounds.
	Separate bool
}

// NewLauncher returns a launcher for a device of so many multiprocessors.
func NewLauncher(d *device.Device, units int) *Launcher {
	return &Launcher{
		Device: d, ChunkRows: 1 << 17, Units: units, MostBuilds: 8,
		LaunchTime: 200 * time.Millisecond, LaunchEvents: 1 << 18, LeastDayEvents: 64, LoggedPerRow: 64,
	}
}

// Run fills out with every row's results. It plans again, keeping the finished rows, when memory that it counted on has
// gone.
func (e *Launcher) Run(ctx context.Context, job *engine.Job, out *engine.Results) error {
	const mostRefusals = 3
	linked := e.link(job)
	if job.LogsAccounts {
		out.Accounts = make([][]engine.AccountChange, job.Rows)
	}
	for first, refusals := 0, 1; ; refusals++ {
		r := &run{engine: e, linked: linked, out: out, finished: first}
		err := r.runRows(ctx)
		if r.finished > first {
			first, refusals = r.finished, 0
		}
		if err == nil {
			return nil
		} else if _, refused := errors.AsType[*engine.NoRoomError](err); !refused || refusals == mostRefusals {
			return device.Failure(err)
		}
	}
}
