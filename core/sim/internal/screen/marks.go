package screen

import (
	"math/bits"

	"fxt/internal/engine"
	"fxt/internal/tape"
)

// mark returns the block of count events. Only with queues does it have the marks of trades and sizes.
func mark(t *tape.Tape, begin, count int, queues bool) (b engine.Block) {
	var changed uint32
	if vectors && count == Lanes && begin > 0 {
		records, touches := (*[Lanes]tape.Record)(t.Records[begin:]), (*[Lanes + 1]tape.Touch)(t.Touches[begin-1:])
		b.Tradable, changed = marksInVectors(records, touches)
	} else {
		for k := range count {
			b.Tradable |= Bit(t.Tradable(begin+k)) << k
			changed |= Bit(t.Touches[begin+k] != t.Touches[max(0, begin+k-1)]) << k
		}
	}
	follows := b.Tradable<<1 | Bit(begin > 0 && t.Tradable(begin-1))
	b.Moved = b.Tradable & (changed | ^follows)
	for still := b.Tradable &^ b.Moved; queues && still != 0; still &= still - 1 {
		markQueues(&b, still&-still, t, begin+bits.TrailingZeros32(still))
	}
	return b
}

// Bit compiles without a branch, which the market's moves would make hard to predict.
func Bit(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

func markQueues(b *engine.Block, lane uint32, t *tape.Tape, event int) {
	if side, hit := t.Records[event].SideHit(); hit {
		b.Traded[side] |= lane
	}
	for side := range b.Fell {
		before, after := &t.Books[event-1][side], &t.Books[event][side]
		if after[0].Size < before[0].Size {
			b.Fell[side] |= lane
		}
		for k := range after {
			if is, was := after[k], before[k]; is != was && (is.Size < was.Size || is.Price != was.Price || was.Size == 0) {
				b.Stirred[side] |= lane
				break
			}
		}
	}
}
