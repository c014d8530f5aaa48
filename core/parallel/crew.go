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
// tends to get the same part, which is in its cache. Otherwise they end, so a Crew needs no closing.
type Crew struct {
	latest atomic.Pointer[loop]
	// working says which workers there are. The caller is the first.
	working []atomic.Bool
	ended   time.Time
}

type loop struct {
	n, length int
	work      func(begin, end int)
	// staysOn is set if the workers are to wait for another.
	staysOn  bool
	claims   []claim
	left     atomic.Int64
	done     chan struct{}
	panicked atomic.Pointer[string]
}

// claim fills a cache line.
type claim struct {
	isTaken atomic.Bool
	_       [60]byte
}

// Spans is the function of that name, for one caller at a time.
func (c *Crew) Spans(n, length int, work func(begin, end int)) {
	if n <= length {
		work(0, n)
		return
	} else if c.working == nil {
		c.working = make([]atomic.Bool, runtime.GOMAXPROCS(0))
	}
	l := &loop{
		n: n, length: length, work: work, staysOn: time.Since(c.ended) < patience,
		claims: make([]claim, (n+length-1)/length), done: make(chan struct{}),
	}
	l.left.Store(int64(len(l.claims)))
	c.latest.Store(l)
	workers := min(len(c.working), len(l.claims))
	for worker := 1; worker < workers; worker++ {
		if !c.working[worker].Swap(true) {
			go c.serve(worker, workers)
		}
	}
	l.run(0, workers)
	spinUntil(func() bool { return l.left.Load() == 0 })
	<-l.done
	if c.ended = time.Now(); l.panicked.Load() != nil {
		panic(*l.panicked.Load())
	}
}

// serve may miss a loop that comes as it ends. The others then do its part.
func (c *Crew) serve(worker, workers int) {
	defer c.working[worker].Store(false)
	for {
		l := c.latest.Load()
		if l.run(worker, workers); !l.staysOn {
			return
		}
		spinUntil(func() bool { return l.left.Load() == 0 })
		if !spinUntil(func() bool { return c.latest.Load() != l }) {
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

// run does a worker's own ranges in order, and then any that are left, from the last of its neighbour's.
func (l *loop) run(worker, workers int) {
	count := len(l.claims)
	first, end := worker*count/workers, (worker+1)*count/workers
	for k := first; k < end; k++ {
		l.runIfFree(k)
	}
	for k := first + count - 1; k >= end; k-- {
		l.runIfFree(k % count)
	}
}

func (l *loop) runIfFree(k int) {
	if isTaken := &l.claims[k].isTaken; isTaken.Load() || isTaken.Swap(true) {
		return
	}
	defer func() {
		if cause := recover(); cause != nil {
			l.panicked.Store(new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
		}
		if l.left.Add(-1) == 0 {
			close(l.done)
		}
	}()
	l.work(k*l.length, min(l.n, (k+1)*l.length))
}
