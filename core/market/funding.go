package market

import (
	"slices"
	"sort"
)

// Funding is one settlement of a perpetual.
type Funding struct {
	// Time is the exchange's, in nanoseconds since 1970 UTC.
	Time int64 `json:"ts"`
	// Rate is the share of a position's value that a long pays to a short.
	Rate float64 `json:"rate"`
}

// SetFunding replaces the settlements of the layout. Their times must rise.
func (b *Builder) SetFunding(settlements []Funding) { b.layout.Funding = settlements }

// Funding returns the settlements from this view's first event to its last, in order.
func (d *Dataset) Funding() []Funding {
	all := d.layout.Funding
	if d.Len() == 0 {
		return nil
	}
	from := sort.Search(len(all), func(k int) bool { return all[k].Time >= d.view.Exchange[0] })
	to := sort.Search(len(all), func(k int) bool { return all[k].Time > d.view.Exchange[d.Len()-1] })
	return slices.Clone(all[from:to])
}
