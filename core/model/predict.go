package model

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"unsafe"

	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/model/cfc"
	"fxt/core/model/feature"
	"fxt/core/progress"
	"fxt/core/sched/lease"
	"fxt/core/setting"
	"fxt/core/tensor"
)

// Where holds the settings of those names. Empty means "auto" and "medium".
type Where struct {
	Device   string `json:"device"`
	Priority string `json:"priority"`
}

func (w Where) check() error {
	settings := map[string]any{"device": cmp.Or(w.Device, "auto"), "priority": cmp.Or(w.Priority, "medium")}
	_, err := setting.NewSpace(settings, nil, setting.Grid{}, nil)
	return err
}

// sumsBytes is what the features need for each event, beside the dataset. A GPU may use more if it has room.
const sumsBytes = int64(unsafe.Sizeof(feature.Sums{}))

// Predict returns a float32 tensor [events, horizons] of the probabilities of a
// rise, on the device that computed them. The caller releases it. It warns of Flaws.
func (m *Model) Predict(ctx context.Context, s lease.Scheduler, data *market.Dataset, w Where) (*tensor.Tensor, error) {
	flaws := m.Flaws(data)
	for _, flaw := range slices.Sorted(maps.Keys(flaws)) {
		progress.Warnf(ctx, "%s", flaws[flaw])
	}
	return m.place(ctx, s, data, w, false)
}

// Embed is like Predict, but returns the embeddings [events, 8], and does not warn.
func (m *Model) Embed(ctx context.Context, s lease.Scheduler, data *market.Dataset, w Where) (*tensor.Tensor, error) {
	return m.place(ctx, s, data, w, true)
}

// request has no estimates of time: a GPU is always preferred, so that the size of the data does not decide where
// alphas are.
func request(data *market.Dataset, width int) lease.Request {
	var longestDay int64
	for _, day := range data.Days() {
		longestDay = max(longestDay, int64(day.Events))
	}
	events, whole := int64(data.Len()), data.Tape().Whole
	result, eventBytes := events*int64(width*tensor.Float32.Size()), whole.Bytes()/int64(max(1, whole.Len()))
	return lease.Request{
		Data: data, Bytes: result + events*sumsBytes, StreamedBytes: result + longestDay*(eventBytes+sumsBytes),
	}
}

func (m *Model) place(
	ctx context.Context, s lease.Scheduler, data *market.Dataset, w Where, embed bool,
) (result *tensor.Tensor, err error) {
	r := request(data, m.inference(data, embed).Width())
	r.Device, r.Priority = w.Device, w.Priority
	_, err = s.Do(ctx, r, func(ctx context.Context, l lease.Lease) (err error) {
		result, err = m.infer(ctx, l, data, embed)
		return err
	})
	return result, err
}

func (m *Model) inference(data *market.Dataset, embed bool) *cfc.Inference {
	return &cfc.Inference{Data: data, Weights: m.weights, Horizons: len(m.horizons), Embed: embed}
}

func (m *Model) infer(ctx context.Context, l lease.Lease, data *market.Dataset, embed bool) (*tensor.Tensor, error) {
	job := m.inference(data, embed)
	if data.Len() == 0 {
		return tensor.New(tensor.Float32, 0, job.Width())
	}
	device, err := deviceOf(l)
	if err != nil {
		return nil, err
	}
	job.Streams = l.Streams
	job.Advance = func(blocks int) {
		events := int64(data.Len())
		progress.Advance(ctx, "predict", events*int64(blocks)/int64(job.BlockCount()), events)
	}
	return device.Infer(ctx, job)
}

func deviceOf(l lease.Lease) (cfc.Device, error) {
	if l.GPU == nil {
		return cfc.CPU{}, nil
	} else if device, ok := l.GPU.(cfc.Device); ok {
		return device, nil
	}
	return nil, fault.Device.Errorf(`%s cannot run a model; pass device="cpu"`, l.GPU.ID())
}
