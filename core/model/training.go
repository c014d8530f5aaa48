package model

import (
	"math"

	"fxt/core/fault"
	"fxt/core/label"
	"fxt/core/market"
	"fxt/core/model/cfc"
	"fxt/core/sched/lease"
	"fxt/core/tensor"
)

// The limits of training, which bound its memory and the wait for a step to end.
const (
	MaxSteps       = math.MaxInt32
	MaxSeqLen      = 4096
	MaxBatchEvents = 1 << 22
)

// Training says how to train. Start from DefaultTraining.
type Training struct {
	// Options describes the batches, and its Seed also gives the first weights.
	label.Options
	Steps int `json:"steps"`
	// Rate is the learning rate at its peak.
	Rate        float64 `json:"lr"`
	WeightDecay float64 `json:"weight_decay"`
	// Validation is the share of the events, at the end, that is held out. With
	// 0 the last weights are kept.
	Validation float64 `json:"validation"`
	// HeldOut, unless nil, takes the place of Validation.
	HeldOut *market.Dataset `json:"-"`
	Where
}

// DefaultTraining returns the defaults, which are the same on every device.
func DefaultTraining() Training {
	return Training{
		Options: label.Options{Spec: label.Spec{Horizons: label.DefaultHorizons()}, BatchSize: 128, SeqLen: 32},
		Steps:   1000, Rate: 3e-3, WeightDecay: 0.1, Validation: 0.1,
	}
}

// Check returns an error that names the first setting at fault, or nil.
func (o Training) Check() error {
	switch {
	case o.Steps < 1 || o.Steps > MaxSteps:
		return fault.Setting.Errorf("steps is %d; it must be from 1 to %d", o.Steps, MaxSteps)
	case !(o.Rate > 0 && o.Rate <= 1):
		return fault.Setting.Errorf("lr is %v; it must be above 0 and at most 1", o.Rate)
	case !(o.WeightDecay >= 0 && o.WeightDecay*o.Rate < 1):
		return fault.Setting.Errorf("weight_decay is %v; it must be at least 0, and below 1 / lr", o.WeightDecay)
	case !(o.Validation >= 0 && o.Validation < 1):
		return fault.Setting.Errorf("validation is %v; the share held out must be at least 0 and below 1", o.Validation)
	case o.SeqLen > MaxSeqLen:
		return fault.Setting.Errorf("seq_len is %d; in training it is at most %d", o.SeqLen, MaxSeqLen)
	case o.SeqLen > 0 && o.BatchSize > MaxBatchEvents/o.SeqLen:
		return fault.Setting.Errorf("batch_size is %d and seq_len %d, but in training a batch holds at most %d events",
			o.BatchSize, o.SeqLen, MaxBatchEvents)
	}
	if err := checkHorizons(o.Horizons); err != nil {
		return err
	}
	if err := o.check(); err != nil {
		return err
	}
	return o.Options.Check()
}

// split returns the events to fit and those to validate on. The caller closes both.
func (o Training) split(data *market.Dataset) (fitted, heldOut *market.Dataset) {
	if o.HeldOut != nil {
		return data.Retain(), o.HeldOut.Retain()
	}
	cut := data.Len() - int(math.Round(o.Validation*float64(data.Len())))
	return data.Slice(0, cut), data.Slice(cut, data.Len())
}

// request allows, for each event of a batch, its features and three vectors of units, which is ample for its states,
// its labels and its heads' derivatives.
func (o Training) request(fitted *market.Dataset) lease.Request {
	batchBytes := int64(o.BatchSize*o.SeqLen) * int64((3*cfc.Hidden+cfc.Inputs)*tensor.Float32.Size())
	return lease.Request{
		Device: o.Device, Priority: o.Priority, Data: fitted, Bytes: int64(fitted.Len())*sumsBytes + batchBytes,
	}
}

func (o Training) job(fitted *market.Dataset) *cfc.Training {
	return &cfc.Training{
		Data: fitted, Horizons: o.Horizons, CostTicks: o.CostTicks, BatchSize: o.BatchSize, SeqLen: o.SeqLen,
		Seed: o.Seed, Start: cfc.RandomWeights(o.Seed, len(o.Horizons)),
		Schedule: cfc.Schedule{Steps: o.Steps, Rate: o.Rate, WeightDecay: o.WeightDecay},
	}
}
