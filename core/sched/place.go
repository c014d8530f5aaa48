package sched

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/sched/lease"
	"fxt/core/sim/engine"
)

const (
	auto = "auto"
	cpu  = "cpu"
	// pollTime is how often a call that waits for room looks again.
	pollTime = 10 * time.Millisecond
)

// demand is a request, whose bytes for a job of backtests depend on the device.
type demand struct {
	lease.Request
	job *engine.Job
}

// datasets returns those that the work reads on a GPU.
func (d *demand) datasets() []*market.Dataset {
	if d.job != nil && d.job.Joint != nil {
		return d.job.Joint.Data
	} else if d.Data != nil {
		return []*market.Dataset{d.Data}
	}
	return nil
}

// offer is what one GPU can do for a demand.
type offer struct {
	gpu   GPU
	usage engine.Usage
	err   error
	// whole is the bytes needed with all of the dataset, and least those needed at all.
	whole, least int64
}

func (d *demand) offerOf(gpu GPU) offer {
	o, streamed := offer{gpu: gpu, whole: d.Bytes}, d.StreamedBytes
	if o.usage, o.err = gpu.Usage(); o.err != nil {
		return o
	}
	if d.job != nil {
		o.whole, streamed = gpu.Needs(d.job)
	} else if d.BytesOn != nil {
		o.whole = d.BytesOn(gpu)
	}
	for _, data := range d.datasets() {
		o.whole += gpu.Takes(data)
	}
	o.least = min(o.whole, cmp.Or(streamed, o.whole))
	return o
}

func (o offer) fits(bytes int64) bool { return o.err == nil && bytes <= o.usage.Room() }

// distance orders GPUs by what would have to be copied to them.
func (d *demand) distance(gpu GPU) (steps int) {
	isElsewhere := func(part *engine.Job) bool { return part.Horizons() > 0 && part.Alphas.Device != gpu.ID() }
	if d.job != nil && slices.ContainsFunc(d.job.Parts(), isElsewhere) {
		steps += 2
	}
	if slices.ContainsFunc(d.datasets(), func(data *market.Dataset) bool { return !gpu.Holds(data) }) {
		steps++
	}
	return steps
}

// cpuLag is how much later the CPU would end than a GPU that is ready. It is infinite if there is no choice.
func (d *demand) cpuLag() float64 {
	if d.Device != auto || d.CPUSeconds == 0 {
		return math.Inf(1)
	}
	return d.CPUSeconds - d.GPUSeconds - gpuStartSeconds
}

// worthReadying reports whether to wait for a GPU's upload and compiling. Calls that each end sooner without them are
// usually repeated, so they wait once they have together lost as much time on the CPU.
func (s *Scheduler) worthReadying(d *demand, gpu GPU) bool {
	if math.IsInf(d.cpuLag(), 1) {
		return true
	}
	var seconds float64
	for _, data := range d.datasets() {
		if !gpu.Holds(data) {
			seconds += float64(data.Tape().Whole.Bytes()) / uploadBytesPerSecond
		}
	}
	if d.job != nil {
		seconds += gpu.CompileSeconds(d.job)
	}
	if time.Duration(s.lost.Add(int64(d.cpuLag()*1e9))).Seconds() < seconds {
		return false
	}
	s.lost.Store(0)
	return true
}

func onCPU(reason string) Placement { return Placement{Device: cpu, Reason: reason} }

func noRoom(refusals ...string) error {
	return fault.Device.Errorf(`no GPU has room: %s; free some of its memory, or use device="cpu"`,
		strings.Join(refusals, "; "))
}

func (s *Scheduler) place(ctx context.Context, d *demand) (lease.Lease, Placement, error) {
	if d.Device == cpu {
		return lease.Lease{}, onCPU(`device="cpu" was asked for`), nil
	} else if d.cpuLag() < 0 {
		return lease.Lease{}, onCPU("the job is so small that no GPU would end it sooner"), nil
	}
	l, err := s.findRoom(ctx, d)
	switch {
	case err != nil && (d.Device != auto || ctx.Err() != nil):
		return l, Placement{}, err
	case err != nil:
		return l, onCPU(err.Error()), nil
	case !s.worthReadying(d, l.GPU):
		return lease.Lease{}, onCPU("the job is so small that the CPU ends before a GPU would be ready for it"), nil
	}
	reason := l.GPU.Model() + " has room for the job"
	if d.Device != auto {
		reason = fmt.Sprintf("device=%q was asked for: %s", d.Device, l.GPU.Model())
	}
	return l, Placement{Device: l.GPU.ID(), Reason: reason}, nil
}

// findRoom waits if the room is held by calls of this process that are still at work.
func (s *Scheduler) findRoom(ctx context.Context, d *demand) (lease.Lease, error) {
	gpus, err := s.candidates(d.Device)
	if err != nil {
		return lease.Lease{}, err
	}
	slices.SortStableFunc(gpus, func(a, b GPU) int { return d.distance(a) - d.distance(b) })
	for claimed := false; ; claimed = true {
		// Read before the memory is, or a call that ended in between would be missed twice.
		busy := make([]bool, len(gpus))
		for k, gpu := range gpus {
			busy[k] = s.trafficOn(gpu.ID()).working.Load() > 0
		}
		l, offers := d.choose(gpus)
		if l.GPU != nil {
			return l, nil
		}
		var refusals []string
		for k, o := range offers {
			freed := o.usage
			freed.Idle = freed.Ours
			if o.err != nil || !busy[k] || o.least > freed.Room() {
				refusal := cmp.Or(o.err, error(&engine.NoRoomError{Needed: o.least, Usage: o.usage}))
				refusals = append(refusals, fmt.Sprintf("%s: %v", o.gpu.ID(), refusal))
			} else if !claimed {
				defer o.gpu.Claim(o.least)()
			}
		}
		if len(refusals) == len(gpus) {
			return l, noRoom(refusals...)
		}
		if err := sleep(ctx, pollTime); err != nil {
			return l, err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// choose returns the first GPU with room for everything, else the first that can stream, else all the offers. It asks
// no more of them than it must, as opening a GPU takes memory on it.
func (d *demand) choose(gpus []GPU) (lease.Lease, []offer) {
	var offers []offer
	for _, gpu := range gpus {
		o := d.offerOf(gpu)
		if o.fits(o.whole) {
			return lease.Lease{GPU: gpu}, nil
		}
		offers = append(offers, o)
	}
	for _, o := range offers {
		if o.fits(o.least) {
			return lease.Lease{GPU: o.gpu, Streams: true}, nil
		}
	}
	return lease.Lease{}, offers
}

// candidates returns a new list of the GPUs that a device's name allows, at least one.
func (s *Scheduler) candidates(device string) ([]GPU, error) {
	if s.GPUs == nil {
		return nil, fault.Device.Errorf("no GPU is usable: the scheduler was given none")
	}
	gpus, err := s.GPUs()
	if err != nil && len(gpus) == 0 {
		return nil, fault.Device.Errorf("no GPU is usable: %w", err)
	}
	var ids []string
	for _, gpu := range gpus {
		if gpu.ID() == device {
			return []GPU{gpu}, nil
		}
		ids = append(ids, gpu.ID())
	}
	if len(gpus) == 0 || device != auto && device != "cuda" {
		if err != nil {
			return nil, fault.Device.Errorf("there is no device %q; the usable GPUs are %q; %w", device, ids, err)
		}
		return nil, fault.Device.Errorf("there is no device %q; the GPUs are %q", device, ids)
	}
	return slices.Clone(gpus), nil
}
