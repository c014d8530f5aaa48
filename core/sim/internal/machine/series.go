package machine

// seriesEvents is the room for a row's state. It is no multiple of a page, so that rows use different cache sets.
const seriesEvents = MaxBlocks*32 + Overrun + Lanes

// Series works out ahead, with a row in each lane, the states that depend only on the market and the settings, such as
// a moving average. For one row that is a chain of operations that each wait for the last.
type Series struct {
	states []int
	update Function
	// cases are those of Follow, for a row that is given the states before each event.
	cases []followCase
	// reads lists the variables of a frame that update reads.
	reads []int
	lanes int
}

// SeriesRoom holds the series of up to Lanes rows.
type SeriesRoom struct {
	// wide is a frame with a lane for each row.
	wide, series []float64
}

// Fill gives rows their series from an item, before which their states now are, to the end. Those stay as they are at
// the items in passed, which ascend. The rows must read the same planes.
func (s *Series) Fill(room *SeriesRoom, rows []*Follower, planes []float64, passed []int, from, end int) {
	p, size := s.update.program, len(s.states)*seriesEvents
	room.wide, room.series = atLeast(room.wide, Lanes*(len(p.Variables)+p.Registers)), atLeast(room.series, Lanes*size)
	for k, row := range rows {
		row.series = room.series[k*size:][:size]
	}
	for first := 0; first < len(rows); first += s.lanes {
		for lane := range s.lanes {
			for _, variable := range s.reads {
				room.wide[Lanes*variable+lane] = rows[min(first+lane, len(rows)-1)].frame[variable]
			}
		}
		s.fillLanes(room.wide, room.series[first*size:], planes, rows[0].starts, passed, from, end)
	}
}

func (s *Series) fillLanes(wide, series, planes []float64, starts, passed []int, from, end int) {
	for states := s.states; from <= end; from++ {
		for k := range s.lanes * len(states) {
			series[k*seriesEvents+from] = wide[Lanes*states[k%len(states)]+k/len(states)]
		}
		stop := end
		if len(passed) > 0 {
			stop, passed = passed[0], passed[1:]
		}
		if from < stop {
			call(s.update.entry, &wide[0], &planes[from], &series[0], &starts[0], from, stop)
			from = stop
		}
		for k := range s.lanes * len(states) { // the update may have gone an event too far
			wide[Lanes*states[k%len(states)]+k/len(states)] = series[k*seriesEvents+from]
		}
	}
}

func atLeast(room []float64, size int) []float64 {
	if len(room) < size {
		return make([]float64, size)
	}
	return room
}
