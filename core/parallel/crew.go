package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// patience is how long a Crew spins. Waking a thread on each core takes about as long.
const patience = 200 * time.Microsecond

// Crew runs short loops, one after another. While they come in quick succession its workers spin between them, and each
// starts on the same part, which is in its cache. Otherwise they end, so a Crew needs no closing.
type Crew struct {
	latest atomic.Pointer[loop]
	// working says which workers there are. The caller is the first.
	working []atomic.Bool
	ended   time.Time
}

type loop struct {
	work  func(take func() int)
	parts []part
	// staysOn is set if the workers are to wait for another.
	staysOn bool
	// left counts the items that are not done.
	left     atomic.Int64
	done     chan struct{}
	panicked atomic.Pointer[string]
}

// part fills a cache line.
type part struct {
	next atomic.Int64
	end  int64
	_    [48]byte
}

// Share has up to so many workers do the items [0, n). Each calls work, which takes items until it gets -1. There must
// be a worker and an item, and one caller at a time.
func (c *Crew) Share(n, workers int, work func(take func() int)) {
	if c.working == nil {
		c.working = make([]atomic.Bool, runtime.GOMAXPROCS(0))
	}
	workers = min(workers, len(c.working))
	l := &loop{work: work, parts: make([]part, workers), done: make(chan struct{})}
	l.staysOn = time.Since(c.ended) < patience
	for k := range l.parts {
		l.parts[k].next.Store(int64(k * n / workers))
		l.parts[k].end = int64((k + 1) * n / workers)
	}
	l.left.Store(int64(n))
	c.latest.Store(l)
	for worker := 1; worker < workers; worker++ {
		if !c.working[worker].Load() && !c.working[worker].Swap(true) {
			go c.serve(worker)
		}
	}
	l.run(0)
	<-l.done
	if c.ended = time.Now(); l.panicked.Load() != nil {
		panic(*l.panicked.Load())
	}
}

// serve may miss a loop that comes as it ends. The others then do its part.
func (c *Crew) serve(worker int) {
	defer c.working[worker].Store(false)
	for {
		l := c.latest.Load()
		if l.run(worker); !l.staysOn || !spinUntil(func() bool { return c.latest.Load() != l }) {
			return
		}
	}
}

func spinUntil(holds func() bool) bool {
	for began := time.Now(); !holds(); {
		if time.Since(began) > patience {
			return false
		}
	}
	return true
}

// run does a worker's own part and what is left of the others, and waits a while for the loop to end.
func (l *loop) run(worker int) {
	var taken int64
	at, end := worker, worker+len(l.parts)
	take := func() int {
		for ; at < end; at++ {
			if p := &l.parts[at%len(l.parts)]; p.next.Load() < p.end {
				if item := p.next.Add(1) - 1; item < p.end {
					taken++
					return int(item)
				}
			}
		}
		return -1
	}
	defer func() {
		if cause := recover(); cause != nil {
			l.panicked.Store(new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
		}
		for take() >= 0 {
			continue
		}
		if taken > 0 && l.left.Add(-taken) == 0 {
			close(l.done)
		}
		spinUntil(func() bool { return l.left.Load() == 0 })
	}()
	l.work(take)
}
