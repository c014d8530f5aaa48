package feature

import (
	"context"
	"maps"
	"slices"

	"fxt/core/market"
)

// WriteColumns fills a column for each of some features, by their places, with its value at each event.
func WriteColumns(ctx context.Context, data *market.Dataset, columns map[int][]float64) error {
	history, err := NewHistory(ctx, &data.Tape().Tape)
	if err != nil {
		return err
	}
	var byPlace [Count][]float64
	places := slices.Collect(maps.Keys(columns))
	for _, place := range places {
		byPlace[place] = columns[place]
	}
	return EachEvent(ctx, "features", data, func(day Day, row int64) {
		var values [Count]float32
		history.Write(&values, day.Open, row)
		for _, place := range places {
			byPlace[place][row] = float64(values[place])
		}
	})
}
