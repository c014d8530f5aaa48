package engine

import "fxt/core/market/tape"

// Changes says how an event differs from the one before, which tells a backtest whether it can matter.
type Changes = uint8

// The changes. Those of the bid are shifted left by one for the ask.
const (
	Tradable Changes = 1 << 0
	// Moved marks a new touch, a trade beyond it, and every event at which either book is not tradable.
	Moved Changes = 1 << 1
	// Traded marks a trade against a side, and is set for both by a trade without an aggressor.
	Traded Changes = 1 << 2
	// Where Moved is not set, TouchFell marks a fall in the size at the touch, and QueueChanged any change to a side but a
	// rise in size.
	TouchFell    Changes = 1 << 4
	QueueChanged Changes = 1 << 6
)

// BlockEvents is how many events share the bounds by which they are skipped.
const BlockEvents = 32

// ChangesAt leaves out TouchFell and QueueChanged, unless queues is set.
func ChangesAt(t *tape.Tape, event int, queues bool) Changes {
	if !t.Tradable(event) {
		return Moved
	}
	changes := Tradable
	if side, hit := t.Records[event].SideHit(); hit {
		changes |= Traded << side
		if tape.Direction(side)*(int64(t.Touches[event].Best(side))*t.Tick-t.Records[event].Price) > 0 {
			changes |= Moved
		}
	} else if t.Records[event].Action == 'T' {
		changes |= Traded | Traded<<1
	}
	if event == 0 || !t.Tradable(event-1) || t.Touches[event] != t.Touches[event-1] {
		return changes | Moved
	}
	for side := 0; queues && side < 2; side++ {
		before, after := &t.Books[event-1][side], &t.Books[event][side]
		if after[0].Size < before[0].Size {
			changes |= TouchFell << side
		}
		for k := range after {
			if after[k].Size < before[k].Size || after[k].Price != before[k].Price || before[k].Size == 0 && after[k].Size != 0 {
				changes |= QueueChanged << side
				break
			}
		}
	}
	return changes
}
