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
	// last is the code that ran last, from the item first on towards end.
	last       *followCase
	first, end int
	// own and withSeries are the present case, and are nil without machine code.
	own, withSeries *followCase
}

// NewFollower is given the row's frame, and where the plane of each market variable is.
func NewFollower(follow *Function, frame []float64, starts []int) Follower {
	f := Follower{follow: follow, frame: frame, starts: starts}
	f.ChooseCase()
	return f
}

// ChooseCase follows each run of Hold.
func (f *Follower) ChooseCase() {
	compiled, place := f.follow.follows, 0
	if compiled == nil || compiled.truths == nil && f.own != nil {
		return
	}
	for k, truth := range compiled.truths {
		place |= int(f.frame[truth]) << (k & 63)
	}
	if f.own = &compiled.cases[place]; compiled.series != nil {
		f.withSeries = &compiled.series.cases[place]
	}
}

// ReadPlanesAt replaces where the plane of each market variable is.
func (f *Follower) ReadPlanesAt(starts []int) { f.starts = starts }

// DropSeries comes before other planes are followed.
func (f *Follower) DropSeries() { f.series = nil }

// Follow returns the first item from one on at which that function is not 0, and leaves the state as it is before it.
// If there is none before the end, it goes on towards the horizon as far as Rewind can take back, and returns where it
// stopped.
func (f *Follower) Follow(planes []float64, from, end, horizon int) int {
	if f.own == nil {
		return f.follow.Find(f.frame, planes, f.starts, from, min(end, horizon))
	}
	code := f.own
	if f.series != nil && f.agreesAt(f.withSeries.given, from) {
		code = f.withSeries
	}
	if f.last != code { // which spares a write barrier
		f.last = code
	}
	if f.end = min(horizon, end+code.rewinds); from >= f.end {
		return f.end
	} else if len(code.changing) > 0 {
		return f.followWithHistory(planes, from, f.end)
	}
	frame, series, starts := unsafe.SliceData(f.frame), unsafe.SliceData(f.series), unsafe.SliceData(f.starts)
	from = min(call(code.entry, frame, &planes[from], series, starts, from, f.end), f.end)
	f.readSeries(from)
	return from
}

func (f *Follower) followWithHistory(planes []float64, from, end int) int {
	for stop := from; from == stop && from < end; {
		stop = f.startHistory(from, end)
		from = min(stop, call(f.last.entry, &f.frame[0], &planes[from], unsafe.SliceData(f.series), &f.starts[0], from, stop))
		f.Rewind(from)
	}
	return from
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
	f.readSeries(item)
}

func (f *Follower) readSeries(item int) {
	for _, variable := range f.last.given {
		f.frame[variable] = f.series[item]
		item += seriesEvents
	}
}
