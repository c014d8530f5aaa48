package sim

import (
	"context"
	"slices"

	"fxt/core/market/tape"
	"fxt/kernels/internal/abi"
)

// evenGroups gives each warp as many rows.
func evenGroups(rows, perWarp int) (groups []abi.Group) {
	for first := 0; first < rows; first += perWarp {
		groups = append(groups, abi.Group{First: int32(first), Count: int32(min(perWarp, rows-first))})
	}
	return groups
}

// A warp's time is counted in searches. It makes one for each order of each row, and one for so many quiet events. Its
// rows share the instructions that follow an order, which take as long as a few searches.
const eventsPerSearch, searchesPerOrder = 4096, 2

// balancedGroups gives busy rows fewer neighbours, so that no warp outlasts the rest of a launch, and starts the
// busiest first. orders has each row's count over so many events, and room is how many warps run at once.
func balancedGroups(orders []uint32, events int64, mostPerWarp, room int) (groups []abi.Group) {
	timeOf := func(g abi.Group) (searches int64) {
		rows := orders[g.First:][:g.Count]
		for _, count := range rows {
			searches += int64(count) + events/eventsPerSearch + 1
		}
		return searches + searchesPerOrder*int64(slices.Max(rows))
	}
	groups = evenGroups(len(orders), mostPerWarp)
	for range 2 { // smaller groups take longer in all, which raises the limit
		var total int64
		for _, g := range groups {
			total += timeOf(g)
		}
		limit := total / int64(room)
		groups = groups[:0]
		for g := (abi.Group{}); int(g.First) < len(orders); g.First += g.Count {
			for g.Count = int32(min(mostPerWarp, len(orders)-int(g.First))); g.Count > 1 && timeOf(g) > limit; {
				g.Count--
			}
			groups = append(groups, g)
		}
	}
	order, keys := make([]int, len(groups)), make([]uint64, len(groups))
	for k, g := range groups {
		order[k], keys[k] = k, ^uint64(timeOf(g))
	}
	sortByKey(order, keys)
	sorted := make([]abi.Group, len(groups))
	for k, at := range order {
		sorted[k] = groups[at]
	}
	return sorted
}

// balance groups a chunk's rows anew, by the orders that they sent in the first events of a day.
func (r *run) balance(ctx context.Context, c *chunk, l *abi.Launch, events int64) {
	orders := make([]uint32, len(c.indexes))
	r.Read(tape.BytesOf(orders), l.Orders)
	room := max(1, r.engine.Units*c.build.warpsPerUnit()/int(l.DayCount))
	groups := balancedGroups(orders, events, c.build.rowsPerWarp(), room)
	r.Write(ctx, l.Groups, tape.BytesOf(groups))
	c.warps = len(groups)
}
