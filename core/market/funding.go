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
	if d.Len() == 0 {
		return nil
	}
	return d.fundingUntil(d.view.Exchange[d.Len()-1])
}

// FundingToClose goes on to the close of the last day. Storing a dataset keeps
// these, so that days stored apart and loaded together lack none between them.
func (d *Dataset) FundingToClose() []Funding {
	if d.Len() == 0 {
		return nil
	}
	return d.fundingUntil(d.days[len(d.days)-1].Close)
}

func (d *Dataset) fundingUntil(last int64) []Funding {
	all := d.layout.Funding
	from := sort.Search(len(all), func(k int) bool { return all[k].Time >= d.view.Exchange[0] })
	to := sort.Search(len(all), func(k int) bool { return all[k].Time > last })
	return slices.Clone(all[from:to])
}
