package abi

import (
	"fxt/core/sim/engine"
	"fxt/core/tensor"
)

// Environment is what one keeps beside its backtest.
type Environment struct {
	Episode engine.Episode
	// Draw keys its next episode.
	Draw  uint64
	Ended int64
}

// Move is an engine.Move, and the argument of moveEnvironments. Its launch has one row, and many states.
type Move struct {
	Launch
	Environments Address `c:"Environment*"`
	// OwnSegments is the launch's Segments: one for each environment.
	OwnSegments Address `c:"Segment*"`
	Runs        Address `c:"const StartRun*"`
	// Values has the actions, or the mask, or is null.
	Values Address `c:"const void*"`

	Observations Address `c:"float*"`
	Rewards      Address `c:"double*"`
	Terminated   Address `c:"u8*"`
	Truncated    Address `c:"u8*"`
	Final        Address `c:"float*"`
	Spans        Address `c:"i64*"`

	Schedule                     engine.Schedule
	RunCount, Starts, ClockShift int64
	Seed                         uint64
	Count, ValueType             int32
	Autoreset                    engine.Autoreset
	// These are 0 or 1.
	Resets, IsSeeded int32
}

var _ = declare(Family{
	Name: "sim/environments",
	Uses: []string{"sim/sim"},
	Constants: map[string]any{
		"OfFloat32": tensor.Float32, "OfFloat64": tensor.Float64, "OfInt32": tensor.Int32, "OfInt64": tensor.Int64,
		"SameStep": int(engine.SameStep), "Disabled": int(engine.Disabled),
	},
	Structs: []any{engine.Length{}, engine.Schedule{}, engine.Episode{}, engine.StartRun{}, Environment{}, Move{}},
})
