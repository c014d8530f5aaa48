package livelog

import (
	"context"
	"math"
	"slices"
	"time"

	"fxt/core/market/tape"
	"fxt/core/parallel"
	"fxt/core/sim/engine"
)

const (
	sampledRequests, fewestRequests = 400, 20
	fastest, slowest                = float64(5 * time.Microsecond), float64(time.Second)
	// Most latencies are taken to lie in a window whose end is so many times its start.
	windowRatio, windowStep = 2.25, 1.1
	// The window must hold a change for so many of the requests, and for so many more than the next window does.
	leastFound, leastOverChance = 0.8, 0.4
	// A request may be so many times faster or slower than the median.
	furthestRatio = 3
)

// footprint is how a request would have changed the market data.
type footprint struct {
	*engine.Request
	// The level at price changes by so many lots, unless that is 0.
	price  int32
	change int64
	// firstFill is that of a new order, which shows as a trade if it took.
	firstFill *engine.Fill
}

// FindArrivals looks in the data for the changes that the live requests made themselves, and gives each request that it
// finds the time of its change as its arrival. It then comes before its own lots, and does not queue behind them or
// find them taken. Nothing changes unless most requests show at about the same delay.
//
// The requests are a job's script, whose cancels and modifies know their orders.
func (l *Log) FindArrivals(ctx context.Context, events *tape.Tape, requests []engine.Request) error {
	prints := l.footprints(events, requests)
	if len(prints) < fewestRequests {
		return nil
	}
	sample := engine.EvenlySpaced(len(prints), sampledRequests)
	delays := make([][]float64, len(sample))
	if err := parallel.Chunks(ctx, len(sample), func(begin, end int) error {
		for k := begin; k < end; k++ {
			delays[k] = prints[sample[k]].delays(events, 0, 2*slowest)
		}
		return nil
	}); err != nil {
		return err
	}
	usual, found := usualDelay(delays)
	if !found {
		return nil
	}
	return parallel.Chunks(ctx, len(prints), func(begin, end int) error {
		for _, p := range prints[begin:end] {
			if own := p.delays(events, usual/furthestRatio, usual*furthestRatio); len(own) > 0 {
				p.Arrival = p.Sent + int64(nearest(own, usual))
			}
		}
		return nil
	})
}

// footprints leaves out the requests that have an arrival, and those that the data could not show.
func (l *Log) footprints(events *tape.Tape, requests []engine.Request) (prints []footprint) {
	firstFills, working := map[int64]*engine.Fill{}, map[int64]int64{}
	for k := range slices.Backward(l.Fills) {
		firstFills[l.Fills[k].Order] = &l.Fills[k]
	}
	for k := range requests {
		r := &requests[k]
		p, fill := footprint{Request: r, price: r.Price}, firstFills[r.Order]
		switch {
		case r.Action == engine.New:
			if p.firstFill = fill; r.Market == 0 && (r.TIF == engine.GTC || r.TIF == engine.PostOnly) {
				p.change = r.Lots
			}
		case r.Action == engine.Cancel && fill == nil:
			p.price, p.change = r.RestsAt, -working[r.Order]
		case r.Action == engine.Modify && r.Price != r.RestsAt && (fill == nil || fill.Time > r.Sent):
			p.change = r.Lots
		}
		if working[r.Order] = r.Lots; r.Arrival != engine.AfterLatency || r.Stop != 0 ||
			r.Sent < events.Exchange[0] || r.Sent > events.Exchange[events.Len()-1] {
			continue
		}
		inView := events.Books[eventAt(events.Exchange, r.Sent)].Shown(int(r.Side), p.price, events.Depth) != tape.Unknown
		if p.change != 0 && inView || p.change == 0 && p.firstFill != nil {
			prints = append(prints, p)
		}
	}
	return prints
}

// delays lists, in order, how long after the request each event came that could be its own.
func (p *footprint) delays(events *tape.Tape, from, to float64) (delays []float64) {
	side, last := int(p.Side), eventAt(events.Exchange, p.Sent+int64(to))
	for event := eventAt(events.Exchange, p.Sent+int64(from)) + 1; event <= last; event++ {
		record := &events.Records[event]
		hit, traded := record.SideHit()
		took := traded && hit != side && p.firstFill != nil && p.TIF != engine.PostOnly &&
			record.Price == int64(p.firstFill.Price)*events.Tick && int64(record.Size) <= p.Lots
		before := events.Books[event-1].Shown(side, p.price, events.Depth)
		after := events.Books[event].Shown(side, p.price, events.Depth)
		if took || p.change != 0 && after-before == p.change && min(before, after) != tape.Unknown {
			delays = append(delays, float64(events.Exchange[event]-p.Sent))
		}
	}
	return delays
}

// usualDelay finds the window in which most requests have a change. Others' orders look like ours, so each window is
// judged against the next of the same length.
func usualDelay(delays [][]float64) (usual float64, found bool) {
	within := func(from, to float64) (firsts []float64) {
		for _, own := range delays {
			if at, _ := slices.BinarySearch(own, from); at < len(own) && own[at] < to {
				firsts = append(firsts, own[at])
			}
		}
		return firsts
	}
	requests := float64(len(delays))
	best := leastOverChance * requests
	for from := fastest; from*windowRatio < slowest; from *= windowStep {
		to := from * windowRatio
		inside := within(from, to)
		if excess := float64(len(inside) - len(within(to, 2*to-from))); excess > best &&
			float64(len(inside)) >= leastFound*requests {
			slices.Sort(inside)
			best, usual, found = excess, inside[len(inside)/2], true
		}
	}
	return usual, found
}

func nearest(values []float64, to float64) float64 {
	return slices.MinFunc(values, func(a, b float64) int { return int(math.Abs(a-to) - math.Abs(b-to)) })
}
