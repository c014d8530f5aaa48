package machine

import (
	"math"
	"unsafe"
)

// follows is the machine code of a Follow.
type follows struct {
	// truths and cases are those of Program.FollowCases.
	truths    []int
	cases     []followCase
	series    *Series
	frameSize int
}

type followCase struct {
	entry uintptr
	// If it follows several events at once, it keeps a history of the states that are changing, and can take so many
	// events back. history is where a frame has the first.
	rewinds, history int
	changing         []int
	// given has the states that it reads from a row's series.
	given []int
}

// Follower takes one row's state from event to event.
type Follower struct {
	follow *Function
	frame  []float64
	starts []int
	// series is nil unless Series.Fill has given it one for the present planes.
	series []float64
	// last is the code that ran last, from the item first on.
	last  *followCase
	first int
}

// NewFollower is given the row's frame, and where the plane of each market variable is.
func NewFollower(follow *Function, frame []float64, starts []int) Follower {
	return Follower{follow: follow, frame: frame, starts: starts}
}

// DropSeries comes before other planes are followed.
func (f *Follower) DropSeries() { f.series = nil }

// Follow returns the first item from one on at which that function is not 0, and leaves the state as it is before it.
// If there is none before the end, it goes on towards the horizon as far as Rewind can take back, and returns where it
// stopped.
func (f *Follower) Follow(planes []float64, from, end, horizon int) int {
	compiled := f.follow.follows
	if compiled == nil {
		return f.follow.Find(f.frame, planes, f.starts, from, min(end, horizon))
	}
	cases, place := compiled.cases, 0
	if f.series != nil && f.agreesAt(compiled.series.states, from) {
		cases = compiled.series.cases
	}
	for k, truth := range compiled.truths {
		place |= int(f.frame[truth]) << (k & 63)
	}
	code := &cases[place]
	f.last, end = code, min(horizon, end+code.rewinds)
	for stop := from; from == stop && from < end; {
		if stop = end; len(code.changing) > 0 {
			stop = f.startHistory(from, end)
		}
		from = min(stop, call(code.entry, &f.frame[0], &planes[from], unsafe.SliceData(f.series), &f.starts[0], from, stop))
		f.Rewind(from)
	}
	return min(from, end)
}

// agreesAt reports whether the state before an item is that of the series, which then holds from there on. A timer or
// another function may have changed it.
func (f *Follower) agreesAt(states []int, item int) bool {
	for _, variable := range states {
		if math.Float64bits(f.frame[variable]) != math.Float64bits(f.series[item]) {
			return false
		}
		item += seriesEvents
	}
	return true
}

// startHistory returns how far that has room for.
func (f *Follower) startHistory(from, end int) int {
	for k, variable := range f.last.changing {
		f.frame[f.last.history+k*historyRoom] = f.frame[variable]
	}
	if f.first = from; end-from > historyEvents {
		return min(from+historyEvents, end-MostRewound)
	}
	return end
}

// Rewind takes the state back to before an item that Follow has passed, from the end that it was given on.
func (f *Follower) Rewind(item int) {
	for k, variable := range f.last.changing {
		f.frame[variable] = f.frame[f.last.history+k*historyRoom+item-f.first]
	}
	for k, variable := range f.last.given {
		f.frame[variable] = f.series[k*seriesEvents+item]
	}
}
