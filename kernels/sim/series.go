package sim

import (
	"slices"

	"fxt/core/market/tape"
	"fxt/core/sim/engine"
	"fxt/kernels/internal/abi"
)

// addSeries adds each instrument's latency and funding to the arrays of a launch, and gives that their lengths.
func (l *linked) addSeries(arrays map[*abi.Address][]byte, into *abi.Launch) {
	for k, job := range l.Parts() {
		part := &into.Parts[k]
		for to, from := range map[*abi.LatencySeries]engine.LatencySeries{
			&part.Requests: job.Latency.Requests, &part.Reports: job.Latency.Reports,
		} {
			if to.Count = int64(len(from.Times)); to.Count > 0 {
				arrays[&to.Times], arrays[&to.Spans] = tape.BytesOf(from.Times), tape.BytesOf(from.Spans)
			}
		}
		if part.FundingCount = int64(len(job.Funding.Times)); part.FundingCount > 0 {
			arrays[&part.FundingTimes] = tape.BytesOf(job.Funding.Times)
			arrays[&part.FundingPerLot] = tape.BytesOf(job.Funding.PerLot)
		}
	}
}

func hasLatency(job *engine.Job) bool { return len(job.Latency.Requests.Times) > 0 }
func hasFunding(job *engine.Job) bool { return len(job.Funding.Times) > 0 }

// allowSeries gives every build the code for the latency and the funding of any instrument.
func (l *linked) allowSeries() {
	recorded, funds := slices.ContainsFunc(l.Parts(), hasLatency), slices.ContainsFunc(l.Parts(), hasFunding)
	for _, b := range l.builds {
		if b.recorded, b.funds = recorded, funds; b.program == nil { // so that more jobs share it
			b.recorded, b.funds = recorded || funds, recorded || funds
		}
		b.jitters = b.jitters || recorded // which keeps requests in order
	}
}
