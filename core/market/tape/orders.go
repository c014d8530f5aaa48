package tape

// The kinds of OrderMove.
const (
	// Joined lots went to the back of their price's queue.
	Joined = 1
	// Left lots were cancelled. An order that grows, moves or is refilled has Left and Joined.
	Left = 2
	// Filled lots were served by the event's trade, in the order listed. They add up to no more than its size.
	// The book may show them until a later event, which lists nothing more for them.
	Filled = 3
)

// OrderMove is a change to one real order, at any depth.
//
// A change that is out of view makes no event. It is listed on the event before it, so that an order of ours
// that arrives between two events is never put ahead of a real one that came first.
type OrderMove struct {
	// Price is in ticks.
	Price int32
	Lots  uint32
	// Age is how many events before this one the order took its place in the queue: 0 if it Joined, and at most
	// Oldest. It is ahead of an order of ours that arrived after event e if event - Age <= e.
	Age    uint32
	Side   uint8
	Kind   uint8
	Unused uint16
}

// Oldest is the Age of an order that is ahead of all of ours, as one whose place is not known must be.
// No move lists such an order as Joined.
const Oldest = 1<<32 - 1

// HasOrders reports whether the tape follows each real order.
func (t *Tape) HasOrders() bool { return len(t.OrderMoves) != 0 }

// MovesOf returns an event's moves. The tape must have orders.
func (t *Tape) MovesOf(event int) []OrderMove {
	moves, count := t.OrderMoves[t.OrderMovesAt[event]:], 0
	for moves[count].Kind != 0 {
		count++
	}
	return moves[:count]
}

// MovesSpan returns the part of OrderMoves that the tape's events index.
func (t *Tape) MovesSpan() (begin, end int) {
	if len(t.OrderMovesAt) == 0 {
		return 0, 0
	}
	last := t.Len() - 1
	return int(t.OrderMovesAt[0]), int(t.OrderMovesAt[last]) + len(t.MovesOf(last)) + 1
}
