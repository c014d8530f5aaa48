package engine

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"fxt/core/market/tape"
	"fxt/core/parallel"
	"fxt/core/tensor"
)

// ImbalanceLevels are the depths of the built-in signal's horizons.
var ImbalanceLevels = [...]int{1, 2, 3, 5, 10}

// Alphas holds probabilities of a rise, [events][Horizons], each from 0 to 1 or NaN.
type Alphas struct {
	Horizons int
	// Imbalance marks the built-in signal, which a device works out for itself.
	Imbalance bool
	// Device names a GPU that has the values at Address, ready to read for as long as the job lasts.
	Device  string
	Address uint64
	// Host returns the values, working them out on first use if need be.
	Host func() []float32
	// Model is the fingerprint of the model that gave them, or "", and Flaws are that model's on these events.
	Model string
	Flaws map[string]string

	// held has the values, unless they are on the Go heap. fetched is its copy on the host.
	held, fetched *tensor.Tensor
	fetching      sync.Mutex
	// sharers counts the references beyond the first.
	sharers atomic.Int64
}

// AlphasIn takes over a float32 tensor [events, horizons]. If that
// is on a device Host downloads it, and panics where Fetch would fail.
func AlphasIn(values *tensor.Tensor) *Alphas {
	a := &Alphas{Horizons: values.Shape[1], held: values}
	if values.Device != nil {
		a.Device, a.Address = values.DeviceID(), values.Address
	}
	a.Host = func() []float32 {
		if err := a.Fetch(context.Background()); err != nil {
			panic(err)
		}
		return tensor.Items[float32](a.fetched)
	}
	return a
}

// Fetch brings values that are on a device to the host, unless it has already.
func (a *Alphas) Fetch(ctx context.Context) (err error) {
	a.fetching.Lock()
	defer a.fetching.Unlock()
	if a.held != nil && a.fetched == nil {
		a.fetched, err = a.held.Fetch(ctx)
	}
	return err
}

// Retain adds a reference. Alphas start with one.
func (a *Alphas) Retain() { a.sharers.Add(1) }

// Release drops a reference. The last frees the values that are not on the Go heap.
func (a *Alphas) Release() {
	if a.sharers.Add(-1) >= 0 {
		return
	}
	for _, values := range []*tensor.Tensor{a.held, a.fetched} {
		if values != nil {
			values.Release()
		}
	}
}

// AlphasOf wraps values that the caller will not change.
func AlphasOf(values []float32, horizons int) *Alphas {
	return &Alphas{Horizons: horizons, Host: func() []float32 { return values }}
}

// Imbalance returns the bids' share of the size in the top ImbalanceLevels of
// each book, and NaN where that is not tradable.
func Imbalance(t *tape.Tape) *Alphas {
	const horizons = len(ImbalanceLevels)
	return &Alphas{Horizons: horizons, Imbalance: true, Host: sync.OnceValue(func() []float32 {
		values := make([]float32, t.Len()*horizons)
		parallel.Ranges(t.Len(), func(begin, end int) {
			WriteImbalance(values[begin*horizons:end*horizons], t, begin)
		})
		return values
	})}
}

// WriteImbalance fills out with the built-in signal of the events from first on.
func WriteImbalance(out []float32, t *tape.Tape, first int) {
	for h := 0; h < len(ImbalanceLevels) && len(out) > 0; h++ {
		writeShares(out[h:], len(ImbalanceLevels), t, first, h, float32(math.NaN()))
	}
}

// writeShares writes one horizon of it to every so many items. The loop over its levels is written out for speed.
func writeShares[T float32 | float64](out []T, stride int, t *tape.Tape, first, horizon int, untradable T) {
	books, records := t.Books[first:][:(len(out)+stride-1)/stride], t.Records[first:]
	records = records[:len(books)]
	for k := range books {
		var bids, asks int64
		b, a := &books[k][tape.Bid], &books[k][tape.Ask]
		switch horizon {
		case 4:
			bids = int64(b[9].Size) + int64(b[8].Size) + int64(b[7].Size) + int64(b[6].Size) + int64(b[5].Size)
			asks = int64(a[9].Size) + int64(a[8].Size) + int64(a[7].Size) + int64(a[6].Size) + int64(a[5].Size)
			fallthrough
		case 3:
			bids, asks = bids+int64(b[4].Size)+int64(b[3].Size), asks+int64(a[4].Size)+int64(a[3].Size)
			fallthrough
		case 2:
			bids, asks = bids+int64(b[2].Size), asks+int64(a[2].Size)
			fallthrough
		case 1:
			bids, asks = bids+int64(b[1].Size), asks+int64(a[1].Size)
		}
		bids, asks = bids+int64(b[0].Size), asks+int64(a[0].Size)
		if out[k*stride] = T(float32(float64(bids) / float64(bids+asks))); records[k].Tradable == 0 {
			out[k*stride] = untradable
		}
	}
}

// Window returns the alphas of a tape's events [begin, end). The built-in signal is
// worked out for these alone, in the room of the last window, and so is never held whole.
func (a *Alphas) Window(last []float32, t *tape.Tape, begin, end int) []float32 {
	if a == nil || a.Horizons == 0 {
		return nil
	} else if !a.Imbalance {
		return a.Host()[begin*a.Horizons : end*a.Horizons]
	}
	values := slices.Grow(last[:0], (end-begin)*a.Horizons)[:(end-begin)*a.Horizons]
	WriteImbalance(values, t, begin)
	return values
}

// WriteHorizon fills out with what a program reads of one horizon, from the event first on.
func (a *Alphas) WriteHorizon(out []float64, t *tape.Tape, first, horizon int) {
	if a.Imbalance {
		writeShares(out, 1, t, first, horizon, AlphaOf(float32(math.NaN())))
		return
	}
	values := a.Host()[first*a.Horizons+horizon:]
	for k := range out {
		out[k] = AlphaOf(values[k*a.Horizons])
	}
}
