package simtest

import "fxt/core/market"

// QuietMarket is a Market in which only the sizes change for hundreds of events at a time. They are seldom small, so
// that a queue's place depends on single events.
func (r Random) QuietMarket(events int) *Market {
	m := r.Market(events)
	for first := r.IntN(100); first < events; first += 20 + r.IntN(100) {
		book, end := m.Events[first], min(events, first+100+r.IntN(500))
		for ; first < end; first++ {
			e := &m.Events[first]
			e.Action, e.Bids, e.Asks = 'A', book.Bids, book.Asks
			for _, levels := range []*[market.MaxDepth]market.Level{&e.Bids, &e.Asks} {
				for k := range levels {
					levels[k].Size = min(1, levels[k].Size) * 50
					if r.oneIn(300) {
						levels[k].Size /= 50
					}
				}
			}
		}
	}
	return m
}
