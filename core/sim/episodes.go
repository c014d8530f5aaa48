package sim

import (
	"context"
	"unsafe"

	"fxt/core/internal/slab"
	"fxt/core/market/tape"
	"fxt/core/parallel"
	"fxt/core/sim/engine"
)

// episodes runs a batch's agents over any parts of any days, each at its own pace.
type episodes struct {
	*batch
	schedule engine.Schedule
	// windows has all of each day's, which the episodes share.
	windows [][]window
	// lists holds their lists.
	lists []*slab.Slab[byte]
}

func newEpisodes(ctx context.Context, b *batch, schedule engine.Schedule) (*episodes, error) {
	e, days := &episodes{batch: b, schedule: schedule}, b.job.Plan.Days
	for d := range days {
		begin, end := int(days[d].Begin), int(days[d].End)
		windows := make([]window, (end-begin+b.windowEvents-1)/b.windowEvents)
		err := parallel.Each(ctx, len(windows), func(k int) error {
			b.load(&windows[k], &days[d], begin+k*b.windowEvents, min(end, begin+(k+1)*b.windowEvents))
			return nil
		})
		if e.windows = append(e.windows, windows); err == nil {
			err = e.moveOffHeap(windows)
		}
		if err != nil {
			e.close()
			return nil, err
		}
	}
	return e, nil
}

// moveOffHeap keeps the episodes' garbage small, which Go lets grow to the size of its heap. It also gets huge pages.
func (e *episodes) moveOffHeap(windows []window) error {
	var room listRoom
	for k := range windows {
		windows[k].moveTo(&room)
	}
	memory := new(slab.Slab[byte])
	e.lists = append(e.lists, memory)
	bytes, err := memory.Extend(room.used)
	room = listRoom{bytes: bytes}
	for k := 0; err == nil && k < len(windows); k++ {
		windows[k].moveTo(&room)
	}
	return err
}

// listRoom only counts the bytes that it would use, unless it has any.
type listRoom struct {
	bytes []byte
	used  int
}

func (w *window) moveTo(room *listRoom) {
	moveTo(room, &w.changes)
	moveTo(room, &w.twiceMarks)
	moveTo(room, &w.listedBefore)
	moveTo(room, &w.fallsAt)
	for side := range 2 {
		moveTo(room, &w.reaches[side])
		moveTo(room, &w.nearReaches[side])
		moveTo(room, &w.falls[side])
	}
}

func moveTo[T any](room *listRoom, items *[]T) {
	bytes := tape.BytesOf(*items)
	if len(bytes) > 0 && room.bytes != nil {
		copy(room.bytes[room.used:], bytes)
		*items = unsafe.Slice((*T)(unsafe.Pointer(&room.bytes[room.used])), len(*items))
	}
	room.used += (len(bytes) + 15) &^ 15
}

func (e *episodes) close() {
	for _, memory := range e.lists {
		memory.Free()
	}
}

// newEpisodic returns a row's backtest, ready to start an episode.
func (e *episodes) newEpisodic(row int) *backtest {
	b := e.newBacktest(row, nil, nil)
	b.segments, b.stepper = make([]engine.Segment, 1), new(stepper)
	return b
}

// start takes such a backtest to the first observation of an episode.
func (e *episodes) start(b *backtest, episode engine.Episode) {
	episode.Day.FirstSegment, episode.Day.EndsContract = 0, 1
	b.segments[0] = engine.Segment{End: episode.Day.End, Sample: engine.NoSlot, Period: engine.NoSlot}
	*b.stepper = stepper{Schedule: e.schedule, Episode: episode}
	b.openDay(&b.stepper.Day)
	b.openEpisode(episode)
	e.reachStep(b)
	b.observe(b.window, true)
}

// finishStep follows an action, and goes on to the next observation.
func (e *episodes) finishStep(b *backtest) {
	e.reachStep(b)
	b.observe(b.window, false)
}

// reachStep leaves the backtest with the window of the last event before it.
func (e *episodes) reachStep(b *backtest) {
	for until := int(b.stepper.Until); b.next < until; b.advance(b.window, min(until, b.window.end)) {
		if b.window == nil || b.next == b.window.end {
			b.window = &e.windows[b.day.Number][(b.next-int(e.job.Plan.Days[b.day.Number].Begin))/e.windowEvents]
		}
	}
}

// hasEnded reports whether an episode has no more steps.
func (b *backtest) hasEnded() bool { return b.stepper.IsOver() || b.hasFailed() }
