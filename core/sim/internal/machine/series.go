package machine

import (
	"math"
)

// seriesEvents is the room for one state of one row. It is no multiple of a page, so that rows use different cache sets.
const seriesEvents = MaxBlocks*32 + Overrun + Lanes

// Series works out ahead, with a row in each lane, the states that depend only on the market and the settings, such as
// a moving average. For one row that is a chain of operations that each wait for the last.
type Series struct {
	// Rest is Follow, for a row that has those states before each event.
	Rest   Function
	update Function
	// reads lists the variables of a frame that update reads.
	reads []int
	lanes int
}

// SeriesRoom holds the series of up to Lanes rows.
type SeriesRoom struct {
	// wide is a frame with a lane for each row.
	wide, series []float64
}

// Fill starts from the rows' frames as they are before the item from, and goes to the end. The states stay as they are
// at the items in passed, which ascend. It returns the k-th row's series from Of.
func (s *Series) Fill(room *SeriesRoom, frames [][]float64, planes []float64, starts, passed []int, from, end int) {
	p, states := s.update.program, s.Rest.given
	if wide, size := Lanes*(len(p.Variables)+p.Registers), Lanes*s.size(); len(room.wide) < wide || len(room.series) < size {
		room.wide, room.series = make([]float64, max(wide, len(room.wide))), make([]float64, max(size, len(room.series)))
	}
	for first := 0; first < len(frames); first += s.lanes {
		for lane := range s.lanes {
			for _, variable := range s.reads {
				room.wide[Lanes*variable+lane] = frames[min(first+lane, len(frames)-1)][variable]
			}
		}
		series := room.series[first*s.size():]
		for at, left := from, passed; at <= end; at++ {
			for k := range s.lanes * len(states) {
				series[k*seriesEvents+at] = room.wide[Lanes*states[k%len(states)]+k/len(states)]
			}
			stop := end
			if len(left) > 0 {
				stop, left = left[0], left[1:]
			}
			if at < stop {
				at = call(s.update.entry, &room.wide[0], &planes[at], &series[0], &starts[0], at, stop)
			}
		}
	}
}

func (s *Series) size() int { return len(s.Rest.given) * seriesEvents }

// Of returns a row's series.
func (s *Series) Of(room *SeriesRoom, row int) []float64 {
	return room.series[row*s.size():][:s.size()]
}

// Agrees reports whether a row's state before an item is that of its series, which then holds from there on. A timer or
// another function may have changed it.
func (s *Series) Agrees(frame, series []float64, item int) bool {
	for k, variable := range s.Rest.given {
		if math.Float64bits(frame[variable]) != math.Float64bits(series[k*seriesEvents+item]) {
			return false
		}
	}
	return true
}
