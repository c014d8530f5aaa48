package portfolio

import (
	"sort"

	"fxt/core/market/tape"
	"fxt/core/parallel"
	"fxt/core/sim/engine"
)

// marks is all that a portfolio's equity reads of the market. It is worked out once for all rows.
type marks struct {
	// moves has the events at which an instrument's mark changes, and its first, in the timeline's order.
	moves []move
	// places is [instrument][its event].
	places [][]place
	// closes has, for each segment of the timeline, the instrument whose day ends with it, or else noClose.
	closes []int
}

const noClose = -1

type move struct {
	at, instrument int32
	twiceMark      int64
}

// place is where an event is in the timeline, and which move set its mark.
type place struct{ at, move int32 }

func newMarks(t *engine.Timeline) *marks {
	m, own, count := &marks{places: make([][]place, len(t.Data))}, make([][]move, len(t.Data)), 0
	parallel.Spans(len(own), 1, func(k, _ int) {
		own[k], m.places[k] = movesOf(&t.Data[k].Tape().Tape, t.Plans[k]), make([]place, t.Data[k].Len())
	})
	for _, moves := range own {
		count += len(moves)
	}
	m.moves = make([]move, 0, count)
	latest := make([]int32, len(own))
	for at, k := range t.Instrument {
		if len(own[k]) > 0 && own[k][0].at == t.Event[at] {
			latest[k] = int32(len(m.moves))
			m.moves, own[k] = append(m.moves, move{int32(at), int32(k), own[k][0].twiceMark}), own[k][1:]
		}
		m.places[k][t.Event[at]] = place{int32(at), latest[k]}
	}
	nextDay := make([]int, len(own))
	for _, segment := range t.Plan.Segments {
		k := int(t.Instrument[segment.End-1])
		if t.Plans[k].Days[nextDay[k]].End == int64(t.Event[segment.End-1])+1 {
			nextDay[k]++
		} else {
			k = noClose
		}
		m.closes = append(m.closes, k)
	}
	return m
}

// movesOf returns one instrument's, at its own events.
func movesOf(t *tape.Tape, plan *engine.Plan) (moves []move) {
	for _, day := range plan.Days {
		for event := int(day.Begin); event < int(day.End); event++ {
			if event > int(day.Begin) && t.ShowsNoPrice(event) {
				continue
			}
			if mark := t.TwiceMark(event); moves == nil || mark != moves[len(moves)-1].twiceMark {
				moves = append(moves, move{at: int32(event), twiceMark: mark})
			}
		}
	}
	return moves
}

// lastEvent returns an instrument's as of an event of the timeline, or -1.
func (m *marks) lastEvent(instrument, at int) int {
	places := m.places[instrument]
	return sort.Search(len(places), func(event int) bool { return int(places[event].at) > at }) - 1
}
