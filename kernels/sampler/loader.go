package sampler

import (
	"context"

	"fxt/core/label"
	"fxt/core/label/batch"
	"fxt/core/market"
	"fxt/core/tensor"
	"fxt/kernels/internal/device"
)

// loader is a sampler that runs on its caller's streams.
type loader struct {
	launches *device.Launches
	memory   device.Arena
	unpin    func()
	sampler  *Sampler
	buffers  []*tensor.Tensor
}

// NewSampler is that of batch.Device.
func (e Launcher) NewSampler(
	ctx context.Context, data *market.Dataset, o label.Options, fields []string,
) (batch.Sampler, error) {
	windows, err := label.NewWindows(ctx, data, o)
	if err != nil {
		return nil, err
	}
	if err := e.Load(ctx, Kernels()...); err != nil {
		return nil, device.Failure(err)
	}
	columns, unpin, err := e.Pin(ctx, data)
	if err != nil {
		return nil, err
	}
	l := &loader{memory: device.Arena{Driver: e.Driver}, unpin: unpin}
	l.sampler = New(ctx, &l.memory, History(&l.memory, columns, 0, data.Len()), windows, fields)
	l.memory.Await()
	if err = l.memory.Err; err == nil {
		l.launches, err = device.NewLaunches(e.Driver)
	}
	if err != nil {
		l.Close()
		return nil, device.Failure(err)
	}
	for _, field := range l.sampler.fields {
		address := *l.sampler.addressOf(field)
		l.buffers = append(l.buffers, tensor.OnDevice(l.launches, address, nil, field.Type, field.Shape...))
	}
	return l, nil
}

func (l *loader) Buffers() []*tensor.Tensor { return l.buffers }

func (l *loader) Gather(move batch.Move, stream device.Stream) error {
	return l.launches.Add(stream, func() error { return l.sampler.Enqueue(move, stream) })
}

func (l *loader) Close() {
	l.launches.Close()
	l.memory.Free()
	l.unpin()
}
