// Package lease is how backtests, inference, training and loaders ask for a device.
package lease

import (
	"context"

	"fxt/core/market"
	"fxt/core/sim/engine"
)

// Request describes work to be placed.
type Request struct {
	// Device and Priority are the settings of those names. Empty means "auto" and "medium".
	Device, Priority string
	// Data is the dataset that the work reads on a GPU, or nil.
	Data *market.Dataset
	// Bytes is the least that the work takes on a GPU, beside Data.
	Bytes int64
	// BytesOn, unless nil, gives Bytes where that depends on the GPU.
	BytesOn func(engine.Device) int64
	// StreamedBytes is the least that it takes in all, if it can do with part of Data at a time. 0 means that it cannot.
	StreamedBytes int64
	// CPUSeconds and GPUSeconds estimate its time once the data is there. Without them "auto" prefers a GPU.
	CPUSeconds, GPUSeconds float64
}

// Lease is the device that work was given.
type Lease struct {
	// GPU is nil for the CPU.
	GPU engine.Device
	// Streams is set if all of the dataset does not fit.
	Streams bool
}

// Placement says where work ran, and why.
type Placement struct {
	Device string `json:"device"`
	Reason string `json:"reason"`
}

// Work runs under a lease, and calls priority.Yield with its context between launches or chunks. If it returns a GPU's
// refusal of memory, wrapped or not, it may be run again from its start, perhaps on the CPU.
type Work func(ctx context.Context, l Lease) error

// Scheduler is a *sched.Scheduler, for the packages that may not import it.
type Scheduler interface {
	Do(ctx context.Context, request Request, work Work) (Placement, error)
}
