package sim

import (
	"context"
	"math"
	"unsafe"

	"fxt/core/fault"
	"fxt/core/market/tape"
	"fxt/core/sim/engine"
	"fxt/core/tensor"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
)

// environments are those of engine.Environments, on a GPU.
type environments struct {
	*run
	// ofJob has what prepare uploads.
	ofJob    device.Arena
	launches *device.Launches
	unpin    func()
	kernel   *abi.Kernel
	move     abi.Move
	// uploaded is room for actions that come from the host.
	uploaded abi.Address
	buffers  []*tensor.Tensor
}

func (l *linked) environmentBuild() *build {
	rows, _ := l.BuildRows(0, 1)
	b := *l.buildOf(&rows[0])
	l.allow(&b, &rows[0])
	return &b
}

// EnvironmentBytes is that of engine.EnvironmentDevice.
func (e *Launcher) EnvironmentBytes(job *engine.EnvironmentJob) int64 {
	l := e.link(job.Job)
	each := l.environmentBuild().stateBytes() + device.SizeOf[abi.Environment](1) + device.SizeOf[engine.Segment](1) +
		device.SizeOf[float32](job.Policies[0].Agent.Actions)
	bytes := l.sharedBytes() + e.inputBytes(l, job.Events()) + padding + job.Count*each +
		device.SizeOf[engine.StartRun](len(job.Runs))
	for _, output := range job.Outputs() {
		bytes += output.Bytes()
	}
	return int64(bytes)
}

// NewEnvironments is that of engine.EnvironmentDevice.
func (e *Launcher) NewEnvironments(ctx context.Context, job *engine.EnvironmentJob) (engine.Environments, error) {
	if job.Events() > math.MaxInt32 {
		return nil, fault.Device.Errorf("environments on a GPU take at most %d events", math.MaxInt32)
	}
	v := &environments{run: &run{Arena: device.Arena{Driver: e.Driver}, engine: e, linked: e.link(job.Job)}}
	b := v.environmentBuild()
	b.crowded = job.Count > e.Units*fewWarps*abi.WarpLanes // a second wave of warps would double a step's time
	v.kernel = b.kernel()
	err := e.Load(ctx, v.kernel, abi.WriteImbalance, abi.WriteChanges, abi.WriteFalls, abi.WriteLeastShown)
	if err != nil {
		return nil, device.Failure(err)
	} else if v.resident, v.unpin, err = e.Pin(ctx, job.Data); err != nil {
		return nil, err
	}
	if v.launches, err = device.NewLaunches(e.Driver); err == nil {
		err = v.place(ctx, job, b)
	}
	if err != nil {
		v.Close()
		return nil, device.Failure(err)
	}
	return v, nil
}

func (v *environments) place(ctx context.Context, job *engine.EnvironmentJob, b *build) error {
	v.ofJob.Driver = v.Driver
	if err := v.prepare(ctx, &v.ofJob); err != nil {
		return err
	} else if err := v.load(ctx, window{end: job.Events(), endDay: len(job.Plan.Days)}); err != nil {
		return err
	}
	rows, params := job.BuildRows(0, 1)
	m := &v.move
	*m = abi.Move{
		Launch: v.launch, Schedule: job.Schedule, RunCount: int64(len(job.Runs)), Starts: job.Starts,
		ClockShift: job.Data.ClockShift(), Count: int32(job.Count), Autoreset: job.Autoreset,
	}
	m.Rows, m.Params = v.Upload(ctx, tape.BytesOf(rows)), v.Upload(ctx, tape.BytesOf(params))
	m.Runs, m.States = v.Upload(ctx, tape.BytesOf(job.Runs)), v.Alloc(job.Count*b.stateBytes())
	m.Environments = v.Upload(ctx, tape.BytesOf(make([]abi.Environment, job.Count)))
	m.OwnSegments = v.Alloc(device.SizeOf[engine.Segment](job.Count))
	m.Segments, v.uploaded = m.OwnSegments, v.Alloc(device.SizeOf[float32](job.Count*job.Policies[0].Agent.Actions))
	places := [engine.Outputs]*abi.Address{&m.Observations, &m.Rewards, &m.Terminated, &m.Truncated, &m.Final, &m.Spans}
	for k, output := range job.Outputs() {
		*places[k] = v.Upload(ctx, make([]byte, output.Bytes()))
		v.buffers = append(v.buffers, tensor.OnDevice(v.launches, *places[k], nil, output.Type, output.Shape...))
	}
	return v.Err
}

func (v *environments) Buffers() []*tensor.Tensor { return v.buffers }

func (v *environments) Move(move engine.Move, stream device.Stream) error {
	m := v.move
	if move.Resets {
		m.Resets = 1
	}
	if move.Seed != nil {
		m.Seed, m.IsSeeded = *move.Seed, 1
	}
	if move.OnGPU != nil {
		m.Values, m.ValueType = move.OnGPU.Address, int32(move.OnGPU.Type)
	} else if move.Host != nil {
		m.Values, m.ValueType = v.uploaded, int32(tensor.Float32)
		if err := v.upload(move.Host, stream); err != nil {
			return err
		}
	}
	return v.launches.Add(stream, func() error {
		return v.Driver.Enqueue(stream, v.kernel, v.kernel.BlocksFor(int(m.Count)), unsafe.Pointer(&m))
	})
}

// upload waits for the last move, which may still be reading the values before.
func (v *environments) upload(values []float32, stream device.Stream) error {
	captured, err := v.Driver.Capturing(stream)
	if captured {
		return fault.Setting.Errorf("a step that is captured in a graph needs its actions on the GPU")
	} else if err == nil {
		err = v.launches.Await()
	}
	if err == nil {
		err = v.Driver.Write(v.uploaded, tape.BytesOf(values))
	}
	if err != nil {
		return device.Failure(err)
	}
	return nil
}

func (v *environments) Close() {
	v.launches.Close()
	v.Free()
	v.ofJob.Free()
	v.unpin()
}
