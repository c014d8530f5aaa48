package device

import "fxt/kernels/internal/abi"

// Launches orders work that is added to its callers' streams. It is also the tensor.Device of what that work writes.
type Launches struct {
	Finished
	// done follows the last launch that was not captured, which was on stream.
	done   Event
	stream Stream
}

// NewLaunches returns some that the caller closes.
func NewLaunches(d Driver) (*Launches, error) {
	done, err := d.NewEvent()
	return &Launches{Finished: Finished{d}, done: done}, err
}

// Add has enqueue's work follow the last. It leaves a captured launch unordered, as a graph can neither wait for an
// event outside it nor record one.
func (l *Launches) Add(stream Stream, enqueue func() error) error {
	captured, err := l.Driver.Capturing(stream)
	if err == nil && !captured && stream != l.stream {
		l.stream, err = stream, l.Driver.Follow(stream, l.done)
	}
	if err == nil {
		err = enqueue()
	}
	if err == nil && !captured {
		err = l.Driver.Record(stream, l.done)
	}
	if err != nil {
		return Failure(err)
	}
	return nil
}

// Await returns when the last is done.
func (l *Launches) Await() error { return l.Driver.AwaitEvent(l.done) }

// Precede is that of tensor.Device.
func (l *Launches) Precede(stream Stream) error {
	captured, err := l.Driver.Capturing(stream)
	if err == nil && !captured {
		err = l.Driver.Follow(stream, l.done)
	}
	if err != nil {
		return Failure(err)
	}
	return nil
}

// Download is that of tensor.Device.
func (l *Launches) Download(to []byte, from abi.Address) error {
	if err := l.Await(); err != nil {
		return Failure(err)
	}
	return l.Finished.Download(to, from)
}

// Close waits, after which their memory can be freed.
func (l *Launches) Close() {
	if l != nil && l.done != 0 {
		_ = l.Await() // after a failure nothing runs, so freeing is as safe
		l.Driver.FreeEvent(l.done)
	}
}
