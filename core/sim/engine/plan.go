package engine

import (
	"math"
	"slices"

	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/policy/program"
)

const (
	// maxSamples bounds the samples of kelly × cap.
	maxSamples = 64
	// With fewer dates than this, periods are slices of events: too few periods
	// leave nothing to cross-validate.
	fewestDayPeriods = 16
	slicePeriods     = 64
)

// NoSlot marks a segment that ends no period or takes no sample.
const NoSlot = -1

// Segment is a run of one day's events up to End, and what to record after its last.
type Segment struct {
	End int64
	// Sample is taken before the day's close, and Period ends after it.
	Sample, Period int32
}

// Day is one contract's trading day.
type Day struct {
	// Begin and End are its events, and Open and Close its hours.
	Begin, End, Open, Close int64
	// LastTradable is the last tradable event before End, which may be an earlier day's, or -1.
	LastTradable int64
	// FirstTradable is End if the day has none.
	FirstTradable            int64
	FirstSegment, EndSegment int32
	// EndsContract is 1 if no position may outlast the day, and EndsData on the last day.
	EndsContract, EndsData int32
	// Number is its place in the plan. Rolls is 1, on a Track, if the next day has the same date.
	Number, Rolls int32
}

// Terms say what a lot is worth, in money units.
type Terms struct {
	// TickValue is what a lot of a linear contract gains per tick, and PointValue per price point.
	TickValue  int64
	PointValue float64
	// FaceValue is that of a lot of an inverse contract, and otherwise 0.
	FaceValue float64
	// LowestMid and HighestMid bound the marks, in ticks, and with them what a position can come to be worth.
	LowestMid, HighestMid float64
	// These are the instrument's, for strategies to read.
	Multiplier, LotSize float64
}

// TickValueAt returns what a lot that was entered at a price gains per tick.
func (t *Terms) TickValueAt(ticks float64) float64 {
	if t.FaceValue != 0 {
		return t.FaceValue / ticks
	}
	return float64(t.TickValue)
}

// InverseGain is lots × face × (exit / entry - 1).
func (t *Terms) InverseGain(lots int64, entry, exit float64) int64 {
	return int64(math.Round(float64(lots) * t.FaceValue * (exit - entry) / entry))
}

// Plan is the part of a job that depends on the dataset alone.
type Plan struct {
	Terms
	Days             []Day
	Segments         []Segment
	Periods, Samples int
	// Span is the days' exchange time, first event to last, in nanoseconds.
	Span int64
	// Totals give each program.VarTotal at every event, which they work out on first use.
	Totals [program.Totals]func() []float64
}

// SegmentsOf returns a day's segments.
func (p *Plan) SegmentsOf(day *Day) []Segment { return p.Segments[day.FirstSegment:day.EndSegment] }

// NewPlan cuts a dataset into segments.
func NewPlan(data *market.Dataset) (*Plan, error) {
	if data.Len() == 0 {
		return nil, fault.Data.Errorf("the dataset has no events")
	}
	plan := &Plan{}
	if err := plan.setValues(data.Instrument()); err != nil {
		return nil, err
	}
	mids := midsOf(data.Tape())
	plan.LowestMid, plan.HighestMid = float64(mids.low)/2, float64(mids.high)/2
	days, exchange := data.Days(), data.Tape().Exchange
	lastTradable := -1
	for d, day := range days {
		plan.Span += exchange[day.End()-1] - exchange[day.Start]
		lastTradable = max(lastTradable, data.Tape().LastTradable(day.Start, day.End()))
		planned := Day{
			Begin: int64(day.Start), End: int64(day.End()), Open: day.Open, Close: day.Close,
			LastTradable: int64(lastTradable),
		}
		for planned.FirstTradable = planned.Begin; planned.FirstTradable < planned.End; planned.FirstTradable++ {
			if data.Tape().Tradable(int(planned.FirstTradable)) {
				break
			}
		}
		if d == len(days)-1 {
			planned.EndsContract, planned.EndsData = 1, 1
		} else if days[d+1].Symbol != day.Symbol {
			planned.EndsContract = 1
		}
		plan.Days = append(plan.Days, planned)
	}
	plan.cut(periodEnds(days, data.Len()), nil)
	plan.Totals = totalsOf(data.Tape().Records, plan.Days)
	return plan, nil
}

// cut gives the days their segments, which also stop at some further ends.
func (p *Plan) cut(periodEnds, further []int) {
	events := periodEnds[len(periodEnds)-1]
	samples, further := EvenlySpaced(events, maxSamples), append(further, events)
	p.Samples, p.Periods = len(samples), len(periodEnds)
	sample, period := 0, 0
	for d := range p.Days {
		day := &p.Days[d]
		day.Number, day.FirstSegment = int32(d), int32(len(p.Segments))
		for begin := int(day.Begin); begin < int(day.End); {
			// Each list ends at the last event, so none runs out.
			end := min(int(day.End), samples[sample]+1, periodEnds[period], further[0])
			segment := Segment{End: int64(end), Sample: NoSlot, Period: NoSlot}
			if end == samples[sample]+1 {
				segment.Sample = int32(sample)
				sample++
			}
			if end == periodEnds[period] {
				segment.Period = int32(period)
				period++
			}
			if end == further[0] {
				further = further[1:]
			}
			p.Segments, begin = append(p.Segments, segment), end
		}
		day.EndSegment = int32(len(p.Segments))
	}
}

func (p *Plan) setValues(instrument market.Instrument) error {
	p.Multiplier, p.LotSize = instrument.Multiplier, instrument.LotSize
	perPoint := instrument.Multiplier * instrument.LotSize
	if instrument.Inverse {
		// The ledger counts such a contract's cash in money, as if a tick were one unit of it.
		p.TickValue, p.FaceValue = 1, perPoint*MoneyScale
		return nil
	}
	exact := float64(instrument.Tick) * perPoint
	whole := math.Round(exact)
	if !(whole >= 1 && whole < 1<<53) || math.Abs(exact-whole) > 1e-9*whole {
		return fault.Data.Errorf("a tick on one lot is worth %v (tick_size × multiplier × lot_size), "+
			"which must be a whole number of 1e-9 currency units and below 9 million", exact/MoneyScale)
	}
	p.TickValue, p.PointValue = int64(whole), perPoint*MoneyScale
	return nil
}

func periodEnds(days []market.Day, events int) []int {
	var ends []int
	for d, day := range days {
		if d == len(days)-1 || days[d+1].Date != day.Date {
			ends = append(ends, day.End())
		}
	}
	if len(ends) >= fewestDayPeriods {
		return ends
	}
	// The engines sum each contract's day. If a date has two, its P&L comes from slices that also end with it.
	if len(ends) == len(days) {
		ends = nil
	}
	count := min(slicePeriods, events)
	for k := 1; k <= count; k++ {
		ends = append(ends, k*events/count)
	}
	slices.Sort(ends)
	return slices.Compact(ends)
}

// EvenlySpaced returns up to count rows of so many events, including the last
// and, if count allows, the first.
func EvenlySpaced(events, count int) []int {
	count = min(count, events)
	if count == 1 {
		return []int{events - 1}
	}
	rows := make([]int, count)
	step, rest := (events-1)/(count-1), (events-1)%(count-1)
	for k := range rows {
		rows[k] = k*step + k*rest/(count-1)
	}
	return rows
}
