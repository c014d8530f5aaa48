package backtest

import (
	"cmp"
	"context"
	"slices"

	"fxt/core/backtest/input"
	"fxt/core/fault"
	"fxt/core/setting"
)

// Recording is a table, the path of one, or a word that stands for one.
type Recording = input.Recording

// Recordings are what changes over time beside the market. The zero value has constant latency, and the
// data's own funding.
type Recordings struct {
	// Latency has req_ts, exch_ts and resp_ts, or is named "feed".
	Latency Recording `json:"latency"`
	// Funding has ts and rate, or is named "none".
	Funding Recording `json:"funding"`
}

// Recorded is an instrument's Recordings, once read. Each is nil unless it was given.
type Recorded struct {
	Latency *input.Latency
	Funding input.Funding
}

const latencySetting, responseSetting, scaleSetting = "latency_ns", "response_latency_ns", "latency_scale"

// readLatencies keeps what has been read, as instruments may share a table, which can be read only once.
type readLatencies map[Recording]*input.Latency

// readRecordings gives one instrument's job its latency and its funding.
func (c *call) readRecordings(ctx context.Context, own, shared Recordings, known readLatencies) (err error) {
	job, r, zone := &c.job, &c.recorded, c.job.Data.NaiveZone()
	if latency := cmp.Or(own.Latency, shared.Latency); latency != (Recording{}) {
		if known[latency] == nil {
			if known[latency], err = input.ReadLatency(ctx, latency, zone); err != nil {
				return err
			}
		}
		r.Latency = known[latency]
		if job.Latency, err = r.Latency.For(ctx, job.Data); err != nil {
			return err
		}
	}
	funding := cmp.Or(own.Funding, shared.Funding)
	if funding == (Recording{}) {
		job.SetFunding(job.Data.Funding())
		return nil
	} else if r.Funding, err = input.ReadFunding(ctx, funding, zone); err != nil {
		return err
	}
	job.SetFunding(r.Funding)
	return r.Funding.Check(ctx, job.Data)
}

// CheckSharedBy refuses one table of funding for several instruments.
func (r Recordings) CheckSharedBy(instruments int) error {
	if instruments > 1 && r.Funding != (Recording{}) && r.Funding.Name != input.NoFunding {
		return fault.Setting.Errorf("each instrument has its own funding, so with several it must be given by instrument")
	}
	return nil
}

// checkOneLatency refuses a constant that an instrument's recording would replace.
func (c *call) checkOneLatency() error {
	for _, name := range []string{latencySetting, responseSetting} {
		if c.recorded.Latency != nil && c.space.Given(name) {
			return fault.Setting.Errorf("latency replaces %s, so give only one of them; %s multiplies either",
				name, scaleSetting)
		}
	}
	return nil
}

// dropReplacedLatency says in an instrument's settings that the constants do not apply.
func (c *call) dropReplacedLatency(name string, named map[string]any) {
	for _, part := range c.each() {
		if part.name == name && part.recorded.Latency != nil {
			named[latencySetting], named[responseSetting] = nil, nil
		}
	}
}

// replacesAxis reports whether recordings replace a setting, such as "latency_ns[spot]", wherever it applies.
func (c *call) replacesAxis(key string) bool {
	name, instrument, isOwn := setting.SplitKey(key)
	return (name == latencySetting || name == responseSetting) && !slices.ContainsFunc(c.each(), func(part *call) bool {
		return part.recorded.Latency == nil && (!isOwn || part.name == instrument)
	})
}

func (c *call) sources() (s Sources) {
	r := c.recorded
	if r.Latency != nil && r.Latency.IsFeed() {
		s.Latency = input.Feed
	} else if r.Latency != nil {
		s.Latency = "table"
	}
	if len(r.Funding) > 0 {
		s.Funding = "table"
	} else if len(c.job.Funding.Times) > 0 {
		s.Funding = "data"
	}
	return s
}
