package sim

import (
	"context"

	"fxt/core/sim/engine"
)

// RunIn is Run with windows of at most so many events. Unless it compiles, it runs as on a processor that gets no
// machine code. Any more rows than one run as many do.
func RunIn(ctx context.Context, job *engine.Job, out *engine.Results, windowEvents int, compiles bool) error {
	s := fastest
	s.compiles, s.windowEvents, s.shares = compiles, min(windowEvents, maxWindowEvents), job.Rows > 1
	return run(ctx, job, out, s)
}

// EnvironmentsIn is the same for NewEnvironments.
func EnvironmentsIn(
	ctx context.Context, job *engine.EnvironmentJob, windowEvents int, compiles bool,
) (engine.Environments, error) {
	return newEnvironments(ctx, job, speed{compiles: compiles, skips: true, windowEvents: windowEvents})
}
