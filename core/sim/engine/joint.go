package engine

import (
	"context"
	"errors"
)

// Joint is what a job of several instruments has beside its Plan.
type Joint struct {
	*Timeline
	Parts []*Job
}

// Join makes one job of those of the instruments that a program names.
func Join(context.Context, []*Job) (*Job, error) { return nil, errors.ErrUnsupported }
