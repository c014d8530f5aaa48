package simtest

import (
	"fxt/core/market"
	"fxt/core/sim/engine"
)

// AddLatency gives a job its feed's, or a recording that jumps about and now and then rejects.
func (r Random) AddLatency(job *engine.Job) {
	defer job.SetScript(job.Script) // which goes by the latency
	if r.oneIn(4) {
		job.Latency = engine.FeedLatency(&job.Tape().Tape)
		return
	}
	var trips []engine.RoundTrip
	gap, rejects := pick(r, 2, 10, 100), r.oneIn(2)
	for event := 0; event < job.Data.Len(); event += 1 + r.IntN(gap) {
		trip := engine.RoundTrip{Sent: job.Tape().Local[event] + r.Int64N(millisecond)}
		trip.Handled = trip.Sent + r.latency()
		if trip.Answered = trip.Handled + r.latency(); rejects && event > 0 && r.oneIn(6) {
			trip.Handled = 0
		}
		trips = append(trips, trip)
	}
	job.Latency = engine.RecordedLatency(trips)
}

// AddFunding settles often: at events, between them and overnight.
func (r Random) AddFunding(job *engine.Job) {
	var settlements []market.Funding
	gap, last := pick(r, 2, 30, 200), int64(0)
	for event := 0; event < job.Data.Len(); event += 1 + r.IntN(gap) {
		if time := job.Tape().Exchange[event] + pick(r, 0, 1, millisecond/2, millisecond, -millisecond); time > last {
			settlements, last = append(settlements, market.Funding{Time: time, Rate: r.NormFloat64() / 2000}), time
		}
	}
	job.SetFunding(settlements)
}

func (r Random) latency() int64 {
	return pick(r, 0, 0, 1, millisecond, 2*millisecond, 7*millisecond, 90*millisecond)
}
