package engine

import (
	"sync"

	"fxt/core/market/tape"
	"fxt/core/parallel"
	"fxt/core/policy/program"
)

// TradeOf returns an event's program.VarTradePrice and VarTradeSize.
func TradeOf(r *tape.Record) (price, signedLots float64) {
	if side, hit := r.SideHit(); hit {
		return float64(r.Price), float64(-tape.Direction(side) * int64(r.Size))
	} else if r.Action == 'T' {
		return float64(r.Price), 0
	}
	return 0, 0
}

func totalsOf(records []tape.Record, days []Day) (totals [program.Totals]func() []float64) {
	for k := range totals {
		totals[k] = sync.OnceValue(func() []float64 {
			values := make([]float64, len(records))
			parallel.Spans(len(days), 1, func(first, end int) {
				for _, day := range days[first:end] {
					addUp(values[day.Begin:day.End], records[day.Begin:day.End], k)
				}
			})
			return values
		})
	}
	return totals
}

func addUp(values []float64, records []tape.Record, total int) {
	sum := 0.0
	for event := range records {
		if r := &records[event]; r.Action == 'T' {
			price, signedLots := TradeOf(r)
			sum += [...]float64{float64(r.Size), signedLots, float64(price / 1e9 * float64(r.Size))}[total]
		}
		values[event] = sum
	}
}
