package sampler

import (
	"context"
	"math/bits"
	"reflect"
	"unsafe"

	"fxt/core/label"
	"fxt/core/label/batch"
	"fxt/core/market/tape"
	"fxt/core/model/feature"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
)

// Sampler is label.Sampler on the device. Its memory is its arena's.
type Sampler struct {
	driver device.Driver
	// Job says where each field is.
	Job    abi.Gathering
	fields []batch.Field
	tiles  int
}

// Kernels returns those that a Sampler and its history run.
func Kernels() []*abi.Kernel { return append(HistoryKernels(), &abi.Gather) }

// tilesOf makes tiles as long as it can without leaving over a fifth of their steps idle.
func tilesOf(o label.Options) (tiles int, stepBits int32) {
	steps := abi.MostTileSteps
	for (steps-o.SeqLen%steps)%steps > o.SeqLen/4 {
		steps /= 2
	}
	windows := abi.Gather.Threads / steps
	return ((o.BatchSize-1)/windows + 1) * ((o.SeqLen-1)/steps + 1), int32(bits.TrailingZeros(uint(steps)))
}

// New leaves its error in the arena.
func New(ctx context.Context, a *device.Arena, history abi.History, w *label.Windows, names []string) *Sampler {
	tiles, stepBits := tilesOf(w.Options)
	s := &Sampler{driver: a.Driver, tiles: tiles}
	if a.Err == nil {
		s.fields, a.Err = batch.Fields(w.Options, names)
	}
	s.Job = abi.Gathering{
		History: history,
		Days:    a.Upload(ctx, tape.BytesOf[feature.Day](w.Days)), Before: a.Upload(ctx, tape.BytesOf(w.Before)),
		DayFractions: a.Upload(ctx, tape.BytesOf(w.PosFraction)),
		Draws:        a.Upload(ctx, make([]byte, device.SizeOf[uint64](s.tiles))),
		Key:          w.Key(), Positions: uint64(w.Positions), CostTicks: w.CostTicks, DayCount: int32(len(w.Days)),
		BatchSize: int32(w.BatchSize), SeqLen: int32(w.SeqLen), HorizonCount: int32(len(w.Horizons)), StepBits: stepBits,
	}
	for k, horizon := range w.Horizons {
		s.Job.Horizons[k] = int32(horizon)
	}
	for _, field := range s.fields {
		*s.addressOf(field) = a.Alloc(field.Bytes())
	}
	return s
}

func (s *Sampler) addressOf(field batch.Field) *abi.Address {
	return reflect.ValueOf(&s.Job).Elem().FieldByName(field.Member).Addr().Interface().(*abi.Address)
}

// Enqueue draws the next batch, or moves the windows of the last.
func (s *Sampler) Enqueue(move batch.Move, stream device.Stream) error {
	s.Job.NewDraw, s.Job.Shift = 0, 0
	switch move {
	case batch.Sample:
		s.Job.NewDraw = 1
	case batch.NextWindow:
		s.Job.Shift = 1
	}
	return s.driver.Enqueue(stream, &abi.Gather, s.tiles, unsafe.Pointer(&s.Job))
}
