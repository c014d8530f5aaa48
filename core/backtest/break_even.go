package backtest

import (
	"math"
	"slices"
)

// Range is a run of neighbouring points that all make money, or of which none does.
type Range struct {
	From    float64 `json:"from"`
	To      float64 `json:"to"`
	Profits bool    `json:"profits"`
}

// nearFactor bounds the costs that a trader might really meet. Far beyond it a row's P&L is often noise about 0.
const nearFactor = 10

// conclude works out what the points show.
func (s *Sensitivity) conclude() {
	s.Ranges = []Range{}
	for _, point := range s.Points {
		profits, last := point.Pnl > 0, len(s.Ranges)-1
		if last >= 0 && s.Ranges[last].Profits == profits {
			s.Ranges[last].To = point.Value
			continue
		}
		s.Ranges = append(s.Ranges, Range{point.Value, point.Value, profits})
		isNear := point.Value <= s.Current+(nearFactor-1)*math.Abs(s.Current)
		s.Erratic = s.Erratic || last >= 0 && profits && isNear
	}
	if gain, loss, found := s.crossing(); found && len(s.Ranges) == 2 {
		s.BreakEven = new(gain.Value + (loss.Value-gain.Value)*gain.Pnl/(gain.Pnl-loss.Pnl))
	}
}

// crossing returns the neighbours nearest to Current between which its profit ends or, if it has none, one begins.
func (s *Sensitivity) crossing() (gain, loss Point, found bool) {
	at := slices.IndexFunc(s.Points, func(p Point) bool { return p.Value >= s.Current })
	if at < 0 {
		return gain, loss, false
	}
	step := 1
	if s.Points[at].Pnl <= 0 {
		at, step = at-1, -1
	}
	for ; at >= 0 && at+1 < len(s.Points); at += step {
		if s.Points[at].Pnl > 0 && s.Points[at+1].Pnl <= 0 {
			return s.Points[at], s.Points[at+1], true
		}
	}
	return gain, loss, false
}
