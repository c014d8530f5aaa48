// Package sched decides which device runs a call, and when.
package sched

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"fxt/core/market"
	"fxt/core/sched/lease"
	"fxt/core/sched/priority"
	"fxt/core/setting"
	"fxt/core/sim"
	"fxt/core/sim/engine"
)

// GPU is an accelerator that runs backtests. Package kernels provides them.
type GPU = engine.Device

// Placement says where a call ran, and why.
type Placement = lease.Placement

// Scheduler places calls, and orders those on one device by priority. The zero value has only the CPU.
type Scheduler struct {
	// GPUs lists the usable devices, and says why any other is left out. It is called
	// only when a job might run on one, as starting a driver is slow.
	GPUs func() ([]GPU, error)

	traffic sync.Map // of *traffic, by the device's name
	// lost is the nanoseconds that calls have lost on the CPU since one last went to a GPU.
	lost atomic.Int64
}

// traffic is the calls on one device.
type traffic struct {
	priority.Queue
	// working leaves out the calls that are inside another call of Do, as those may be waiting for room.
	working atomic.Int64
	// begun counts the calls so far that were inside no other.
	begun atomic.Int64
}

func (s *Scheduler) trafficOn(device string) *traffic {
	t, _ := s.traffic.LoadOrStore(device, &traffic{})
	return t.(*traffic)
}

// outer is the call of Do whose work made this one.
type outer struct {
	traffic *traffic
	level   priority.Level
}

type outerKey struct{}

// Do places work and runs it. It serves the other packages of this module.
func (s *Scheduler) Do(ctx context.Context, request lease.Request, work lease.Work) (Placement, error) {
	return s.do(ctx, &demand{Request: request}, work)
}

// mostRefusals is how often work is placed on a GPU whose room then goes to another process.
const mostRefusals = 3

func (s *Scheduler) do(ctx context.Context, d *demand, work lease.Work) (Placement, error) {
	level, err := d.check()
	if err != nil {
		return Placement{}, err
	}
	if o, nested := ctx.Value(outerKey{}).(outer); nested {
		level = max(level, o.level)
		o.traffic.working.Add(-1)
		defer o.traffic.working.Add(1)
	}
	for attempts, refusals := 1, 0; ; attempts++ {
		l, placement, err := s.place(ctx, d)
		if err != nil {
			return Placement{}, err
		}
		t := s.trafficOn(placement.Device)
		begun, crowded := t.begun.Load(), t.working.Load() > 0
		err = s.runAtPriority(ctx, placement.Device, level, l, work)
		if d.Device == auto && errors.Is(err, engine.ErrNoKernel) {
			return onCPU(err.Error()), s.runAtPriority(ctx, cpu, level, lease.Lease{}, work)
		}
		refusal, refused := errors.AsType[*engine.NoRoomError](err)
		if !refused || l.GPU == nil {
			return placement, err
		}
		if crowded || t.begun.Load() > begun+1 {
			// The room went to a call of this process, which will give it back. Chance parts two that keep colliding.
			if err := sleep(ctx, rand.N(time.Duration(attempts)*pollTime)); err != nil {
				return Placement{}, err
			}
			continue
		} else if refusals++; refusals < mostRefusals {
			continue
		}
		if err = noRoom(placement.Device + ": " + refusal.Error()); d.Device != auto {
			return Placement{}, err
		}
		return onCPU(err.Error()), s.runAtPriority(ctx, cpu, level, lease.Lease{}, work)
	}
}

func (s *Scheduler) runAtPriority(
	ctx context.Context, device string, level priority.Level, l lease.Lease, work lease.Work,
) error {
	t := s.trafficOn(device)
	t.working.Add(1)
	defer t.working.Add(-1)
	if ctx.Value(outerKey{}) == nil {
		t.begun.Add(1)
	}
	ctx, leave := t.Join(context.WithValue(ctx, outerKey{}, outer{t, level}), level)
	defer leave()
	if err := priority.Yield(ctx); err != nil {
		return err
	}
	return work(ctx, l)
}

// Run runs a job. device and priority are the settings of those names.
func (s *Scheduler) Run(
	ctx context.Context, device, level string, job *engine.Job, out *engine.Results,
) (Placement, error) {
	d := &demand{Request: lease.Request{Device: device, Priority: level, Data: job.Data}, job: job}
	if d.CPUSeconds, d.GPUSeconds = estimate(job); job.IsHosted() {
		d.Device = cpu
	}
	placement, err := s.do(ctx, d, func(ctx context.Context, l lease.Lease) error {
		out.Chunks, out.Streamed = 0, false
		if l.GPU == nil {
			return sim.Run(ctx, job, out)
		}
		return l.GPU.Run(ctx, job, out)
	})
	if job.IsHosted() {
		placement.Reason = "compile=False runs the strategy in Python"
	}
	if out.Streamed {
		placement.Reason += "; the dataset did not fit, and was streamed day by day"
	}
	if out.Chunks > 1 {
		placement.Reason += fmt.Sprintf("; the rows ran in %d chunks", out.Chunks)
	}
	return placement, err
}

// Upload makes a dataset resident on a GPU ahead of its first use. Under "auto"
// without a GPU that has room, and under "cpu", it does nothing.
func (s *Scheduler) Upload(ctx context.Context, device string, data *market.Dataset) error {
	_, err := s.Do(ctx, lease.Request{Device: device, Data: data}, func(ctx context.Context, l lease.Lease) error {
		if l.GPU == nil {
			return nil
		}
		return l.GPU.Upload(ctx, data)
	})
	return err
}

// check fills in the defaults, and reads the settings.
func (d *demand) check() (priority.Level, error) {
	d.Device, d.Priority = cmp.Or(d.Device, auto), cmp.Or(d.Priority, priority.Names[priority.Medium])
	_, err := setting.NewSpace(map[string]any{"device": d.Device, "priority": d.Priority}, nil, setting.Grid{}, nil)
	return priority.Level(slices.Index(priority.Names[:], d.Priority)), err
}
