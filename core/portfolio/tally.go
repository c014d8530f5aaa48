package portfolio

import (
	"context"
	"sync"

	"fxt/core/progress"
)

// tally reports the progress of several calls through a stage as that of one.
type tally struct {
	stage    string
	advance  func(done int64)
	listener progress.Listener

	mutex sync.Mutex
	done  int64
}

func newTally(ctx context.Context, stage string, total int64) *tally {
	return &tally{
		stage:    stage,
		advance:  func(done int64) { progress.Advance(ctx, stage, done, total) },
		listener: progress.Listener{Warn: func(message string) { progress.Warnf(ctx, "%s", message) }},
	}
}

// share returns the context for one of the calls. Its other stages, such as an upload, are left out.
func (t *tally) share(ctx context.Context) context.Context {
	listener, counted := t.listener, int64(0)
	listener.Advance = func(stage string, done, _ int64) {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		if stage == t.stage && done > counted { // a call may start again on another device
			t.done, counted = t.done+done-counted, done
			t.advance(t.done)
		}
	}
	return progress.WithListener(ctx, listener)
}
