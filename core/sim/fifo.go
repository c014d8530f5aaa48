package sim

import (
	"math"

	"fxt/core/market/tape"
)

// fifoPlace is an order's among the real ones, under engine.Fifo. Fills need no count of the lots ahead, so no event
// has to move its queue.
type fifoPlace struct {
	// joinedAfter is the last event before it arrived.
	joinedAfter int
	// behind is the lots that have joined since and are still there, as of countedTo.
	behind    int64
	countedTo int
}

// isBehind reports whether an event's move is of a real order at our price that came after ours.
func (o *order) isBehind(move *tape.OrderMove, event int) bool {
	return move.Price == o.price && int(move.Side) == o.side && int64(event-o.joinedAfter) > int64(move.Age)
}

// servedAhead returns the lots of a trade at an order's price that are not known to have gone to orders behind it.
func (x *exchange) servedAhead(o *order, event int) int64 {
	lots := int64(x.tape.Records[event].Size)
	for _, move := range x.tape.MovesOf(event) {
		if move.Kind == tape.Filled && o.isBehind(&move, event) {
			lots -= int64(move.Lots)
		}
	}
	return lots
}

// exactlyAhead returns the lots before an order, or NaN while its price is out of view.
func (x *exchange) exactlyAhead(o *order, event int) float64 {
	for ; o.countedTo < event; o.countedTo++ {
		for _, move := range x.tape.MovesOf(o.countedTo + 1) {
			switch {
			case !o.isBehind(&move, o.countedTo+1):
			case move.Kind == tape.Joined:
				o.behind += int64(move.Lots)
			case move.Kind == tape.Left || move.Age > 0: // an iceberg's reserve never joined
				o.behind = max(0, o.behind-int64(move.Lots))
			}
		}
	}
	shown := x.tape.Books[event].Shown(o.side, o.price, x.tape.Depth)
	if shown == tape.Unknown || !x.tape.Tradable(event) {
		return math.NaN()
	}
	return float64(max(0, shown-x.tape.UsedLots(event, o.price)-o.behind))
}
