package simtest

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"fxt/core/market"
	"fxt/core/policy/program"
	"fxt/core/policy/strategy"
	"fxt/core/sim/engine"
)

// JointStrategies returns so many random strategies, each of which names the first few of "a", "b" and so on.
func JointStrategies(t testing.TB, root string, count, instruments int) []*strategy.Strategy {
	return printedBy(t, root, filepath.Join(root, "tests", "random_strategies.py"), fmt.Sprint(count),
		fmt.Sprint(instruments))
}

// JointJob returns random rows of one of those, over random markets. These have their own feed latencies, holidays and
// rolls, and now and then dates that overlap.
func (r Random) JointJob(t testing.TB, s *strategy.Strategy, instruments, events, rowCount int) *engine.Job {
	var parts []*engine.Job
	var names []string
	overlaps := r.oneIn(5)
	for k := range instruments {
		m, late := r.AnyMarket(1+r.IntN(events)), pick(r, 0, 0, 1, 5*millisecond, 40*millisecond)
		opens := pick(r, 0, 0, millisecond, 50*millisecond)
		for at := range m.Events {
			m.Events[at].TsEvent, m.Events[at].TsRecv = m.Events[at].TsEvent+opens, m.Events[at].TsRecv+opens+late
		}
		if overlaps {
			m.straddle(t, k%2 == 0)
		}
		part := r.Job(t, DefaultPolicy, m.Dataset(t), rowCount)
		for len(parts) > 0 && part.Horizons() != parts[0].Horizons() {
			part = r.Job(t, DefaultPolicy, part.Data, rowCount)
		}
		parts, names = append(parts, part), append(names, string(rune('a'+k)))
	}
	return Join(t, s, names, parts...)
}

// straddle moves all events to the seconds around 15:00 on one day, at which the market's next date may start.
func (m *Market) straddle(t testing.TB, startsADate bool) {
	const day = 24 * int64(time.Hour)
	for at := range m.Events {
		e := &m.Events[at]
		earlier := (e.TsEvent-start+day/2)/day*day + 100*millisecond
		e.TsEvent, e.TsRecv = e.TsEvent-earlier, e.TsRecv-earlier
	}
	if hours, err := market.ParseHours("15:00-15:00 UTC"); startsADate {
		require.NoError(t, err)
		m.Layout.Hours = hours
	}
}

// Join gives jobs one strategy and the first's shared settings, and joins them.
func Join(t testing.TB, s *strategy.Strategy, names []string, parts ...*engine.Job) *engine.Job {
	policies, shared := []program.Policy{CompileStrategy(t, s, parts[0].Horizons(), names...)}, parts[0].Row
	require.Len(t, policies[0].Instruments, len(parts))
	for _, part := range parts {
		own := part.Row
		part.Policies, part.Row = policies, func(index int, params []float64) engine.Row {
			row := own(index, params)
			row.FlattenAtClose = shared(index, params).FlattenAtClose
			return row
		}
	}
	job, err := engine.Join(t.Context(), parts)
	require.NoError(t, err)
	return job
}
