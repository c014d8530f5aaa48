package engine

import (
	"context"
	"sync"

	"fxt/core/tensor"
)

// Autoreset says when an environment whose episode has ended starts another. The names are Gymnasium's.
type Autoreset int32

// The modes.
const (
	NextStep Autoreset = iota
	SameStep
	Disabled
)

// EnvironmentJob is so many environments of the first row of a job, whose policy is an agent.
type EnvironmentJob struct {
	*Job
	Schedule
	Count     int
	Autoreset Autoreset
	// These are from Schedule.Starts, and not empty.
	Runs   []StartRun
	Starts int64
}

// Output is a buffer that environments fill, with an item or a row for each.
type Output struct {
	Name  string
	Type  tensor.Type
	Shape []int
}

// Bytes is the size of its items.
func (o Output) Bytes() int { return int(tensor.OnDevice(nil, 0, nil, o.Type, o.Shape...).Bytes()) }

// The places of the outputs.
const (
	OutObservations = iota
	OutRewards
	OutTerminated
	OutTruncated
	// OutFinal has the last observation of an episode that SameStep has replaced.
	OutFinal
	// OutBounds has each episode's start on the recorder's clock, its first event, and the event after its last.
	OutBounds
	Outputs
)

// Outputs describes them.
func (j *EnvironmentJob) Outputs() [Outputs]Output {
	each, observations := []int{j.Count}, []int{j.Count, j.Policies[0].Agent.Observations}
	return [...]Output{
		{"observations", tensor.Float32, observations}, {"rewards", tensor.Float64, each},
		{"terminated", tensor.Bool, each}, {"truncated", tensor.Bool, each},
		{"final_observations", tensor.Float32, observations}, {"episodes", tensor.Int64, []int{j.Count, 3}},
	}
}

// Move is a step of all the environments, or a reset of some.
type Move struct {
	Resets bool
	// Seed, unless nil, gives environment k that is reset the episodes of Seed + k.
	Seed *uint64
	// Host or OnGPU has a step's actions, or a reset's mask. Without a mask all are reset.
	Host  []float32
	OnGPU *tensor.Foreign
}

// Environments are stepped together, on any device. The first move resets them all, with a seed.
type Environments interface {
	// Move fills the buffers. On a GPU it only adds that to a CUDA stream's work, and so cannot return a Failure.
	Move(move Move, stream uintptr) error
	// Buffers has a tensor for each of the outputs. They last until Close.
	Buffers() []*tensor.Tensor
	Close()
}

// EnvironmentDevice is a GPU that steps.
type EnvironmentDevice interface {
	// EnvironmentBytes is what a job takes there, beside its dataset.
	EnvironmentBytes(job *EnvironmentJob) int64
	// NewEnvironments borrows the job, and keeps its dataset on the device until Close.
	NewEnvironments(ctx context.Context, job *EnvironmentJob) (Environments, error)
}

// Failure is that of one environment's agent. Its Fault is nil if its money overflowed.
type Failure struct {
	Environment int
	Fault       *Decision
}

func (*Failure) Error() string { return "an agent failed" }

// Steps has an agent backtested over whole days, with the actions that a program.Host chooses.
type Steps struct {
	// Schedule's Episode is that of its training. See LeftInTurn.
	Schedule
	// Host is program.Call.Strategy.
	Host int64

	// The actions of the first row that runs are kept, so that its replays agree with it even if they were random.
	mu      sync.Mutex
	row     Row
	actions [][]float32
}

// Kept returns a row's actions on each day, or nil.
func (s *Steps) Kept(row Row) [][]float32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if row != s.row {
		return nil
	}
	return s.actions
}

// Keep does nothing unless the row is the first.
func (s *Steps) Keep(row Row, actions [][]float32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.actions == nil {
		s.row, s.actions = row, actions
	}
}
