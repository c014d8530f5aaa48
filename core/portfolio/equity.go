package portfolio

import (
	"slices"
	"sort"

	"fxt/core/sim/engine"
)

// holding is a row's account in one instrument. Amounts are doubled, and count from the start of the data.
type holding struct {
	engine.Account
	terms *engine.Terms
	// equity is as of the instrument's last event, and atClose as of its last close.
	equity, atClose int64
}

// change is an AccountChange of some instrument, with the mark that first values it.
type change struct {
	*engine.Account
	instrument, move int32
}

// walk takes a row's joint equity along the timeline. It keeps its memory for the next row.
type walk struct {
	*Portfolio
	holdings []holding
	changes  []change
	// order has an item for each change that is still to come: its Mark in the timeline, then its place in changes.
	order, room []uint64
	path
}

// path is how far a walk has come. Amounts are doubled.
type path struct {
	nextMove, positions         int
	equity, high, low, drawdown int64
}

const indexBits = 32

func (p *Portfolio) newWalk() *walk {
	return &walk{Portfolio: p, holdings: make([]holding, len(p.Parts))}
}

// sum returns the joint outcome of one row of each part's results, and fills in its periods.
func (w *walk) sum(parts []engine.Results, row int, periods []float64) (joint engine.Outcome) {
	for k := range parts {
		joint.Status = max(joint.Status, parts[k].Outcomes[row].Status)
	}
	if joint.Status == engine.Complete {
		w.start(parts, row)
		joint = w.throughDays(periods)
	}
	for k := range parts {
		joint.AddTrading(&parts[k].Outcomes[row])
	}
	if joint.Status != engine.Complete {
		clear(periods)
	}
	return joint
}

func (w *walk) start(parts []engine.Results, row int) {
	w.path, w.changes, w.room = path{}, w.changes[:0], w.room[:0]
	for k := range parts {
		w.holdings[k] = holding{terms: &w.Plans[k].Terms}
		log := parts[k].Accounts[row]
		for c := range log {
			mark := log[c].Mark
			if c+1 < len(log) && log[c+1].Mark == mark { // nothing valued this one
				continue
			}
			place := w.places[k][mark/2]
			w.room = append(w.room, uint64(2*int64(place.at)+mark%2)<<indexBits|uint64(len(w.changes)))
			w.changes = append(w.changes, change{&log[c].Account, int32(k), place.move})
		}
	}
	slices.Sort(w.room)
	w.order = w.room
}

// throughDays returns the parts of an outcome that AddTrading leaves out.
func (w *walk) throughDays(periods []float64) (joint engine.Outcome) {
	var dayStart, periodStart int64
	for _, day := range w.Plan.Days {
		for s := day.FirstSegment; s < day.EndSegment; s++ {
			segment := &w.Plan.Segments[s]
			w.changeUntil(2 * segment.End)
			w.moveUntil(int32(segment.End))
			if k := w.closes[s]; k != noClose {
				w.holdings[k].atClose = w.holdings[k].equity
			}
			if segment.Period != engine.NoSlot {
				periods[segment.Period], periodStart = float64(w.equity-periodStart)/(2*engine.MoneyScale), w.equity
			}
		}
		var date engine.Outcome
		date.DayPnl.Add(float64(w.equity-dayStart) / 2)
		joint.Append(&date)
		dayStart = w.equity
	}
	// One step is too small to wrap around from within the range back into it.
	if w.high >= 2*engine.MaxMoney || w.low <= -2*engine.MaxMoney {
		return engine.Outcome{Status: engine.MoneyOverflow}
	}
	joint.TwiceHigh, joint.TwiceLow, joint.TwiceDrawdown = w.high, w.low, w.drawdown
	return joint
}

// changeUntil applies the changes before a Mark of the timeline, and the moves between them.
func (w *walk) changeUntil(end int64) {
	for ; len(w.order) > 0 && int64(w.order[0]>>indexBits) < end; w.order = w.order[1:] {
		w.moveUntil(int32((w.order[0]>>indexBits + 1) / 2))
		c := &w.changes[uint32(w.order[0])]
		h := &w.holdings[c.instrument]
		if h.Position != 0 {
			w.positions--
		}
		if c.Position != 0 {
			w.positions++
		}
		h.Account = *c.Account
		h.Base += h.atClose
		w.value(w.moves[c.move:][:1], w.moves[c.move].at+1)
	}
}

// moveUntil applies the moves before an event of the timeline.
func (w *walk) moveUntil(end int32) {
	moves := w.moves[w.nextMove:]
	if w.positions > 0 {
		w.nextMove += w.value(moves, end)
	} else if len(moves) > 0 && moves[0].at < end {
		w.nextMove += sort.Search(min(len(moves), int(end-moves[0].at)), func(k int) bool { return moves[k].at >= end })
	}
}

// value marks the holdings at those of some moves that come before an event, and returns how many they are.
func (w *walk) value(moves []move, end int32) (count int) {
	holdings, equity, high, low, drawdown := w.holdings, w.equity, w.high, w.low, w.drawdown
	for ; count < len(moves) && moves[count].at < end; count++ {
		h, twiceMark := &holdings[moves[count].instrument], moves[count].twiceMark
		own := h.TwiceLinearGainAt(h.terms, twiceMark)
		if h.terms.FaceValue != 0 {
			own = h.TwiceGainAt(h.terms, twiceMark)
		}
		equity, h.equity = equity+own-h.equity, own
		high, low = max(high, equity), min(low, equity)
		drawdown = max(drawdown, high-equity)
	}
	w.equity, w.high, w.low, w.drawdown = equity, high, low, drawdown
	return count
}
