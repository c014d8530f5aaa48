package backtest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestThereIsABreakEvenOnlyIfTheProfitEndsOnce(t *testing.T) {
	values := []float64{0, 1, 2, 10, 11, 100}
	for name, c := range map[string]struct {
		pnl       []float64
		breakEven *float64
		ranges    int
		erratic   bool
	}{
		"ends":                      {[]float64{5, 4, 3, -1, -2, -3}, new(8.0), 2, false},
		"needs a lower cost":        {[]float64{1, -3, -3, -3, -3, -3}, new(0.25), 2, false},
		"never ends":                {[]float64{5, 4, 3, 2, 1, 1}, nil, 1, false},
		"never begins":              {[]float64{0, -1, -1, -1, -1, -1}, nil, 1, false},
		"loses at a lower cost":     {[]float64{-1, 4, 3, -1, -2, -3}, nil, 3, true},
		"needs a higher cost":       {[]float64{-1, 4, 3, 2, 1, 1}, nil, 2, true},
		"returns within ten times":  {[]float64{5, 4, -3, 1, -2, -3}, nil, 4, true},
		"returns only further away": {[]float64{5, 4, -3, -1, 2, -3}, nil, 4, false},
	} {
		s := Sensitivity{Current: 1}
		for k, pnl := range c.pnl {
			s.Points = append(s.Points, Point{values[k], pnl})
		}
		s.conclude()
		assert.Equal(t, c.breakEven, s.BreakEven, name)
		assert.Len(t, s.Ranges, c.ranges, name)
		assert.Equal(t, c.erratic, s.Erratic, name)
	}
}
