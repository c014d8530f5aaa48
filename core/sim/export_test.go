package sim

import (
	"context"

	"fxt/core/sim/engine"
)

// RunIn is Run with windows of at most so many events. Unless it compiles, it runs as on a processor that gets no
// machine code.
func RunIn(ctx context.Context, job *engine.Job, out *engine.Results, windowEvents int, compiles bool) error {
	return run(ctx, job, out, speed{compiles: compiles, skips: true, windowEvents: min(windowEvents, maxWindowEvents)})
}

// EnvironmentsIn is the same for NewEnvironments.
func EnvironmentsIn(
	ctx context.Context, job *engine.EnvironmentJob, windowEvents int, compiles bool,
) (engine.Environments, error) {
	return newEnvironments(ctx, job, speed{compiles: compiles, skips: true, windowEvents: windowEvents})
}
