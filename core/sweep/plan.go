package sweep

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"

	"fxt/core/backtest"
	"fxt/core/fault"
	"fxt/core/setting"
)

// plan is a manifest whose cells are checked, and whose rows are numbered.
type plan struct {
	manifest
	// trials is nil under other rules, whose settings and policies this fxt need not understand.
	trials []*backtest.Trials
	// firsts holds each cell's first row, and then the number of rows.
	firsts []int
	labels backtest.Labels
}

func newPlan(ctx context.Context, m manifest) (*plan, error) {
	if err := checkNames(m.Cells); err != nil {
		return nil, err
	}
	trials := make([]*backtest.Trials, len(m.Cells))
	for i, c := range m.Cells {
		var err error
		if trials[i], err = backtest.NewTrials(ctx, m.options(c)); err != nil {
			return nil, c.blame(err)
		} else if !slices.Equal(trials[i].Params(), trials[0].Params()) {
			return nil, c.blame(fault.Setting.Errorf("a key of the grid is a setting in one cell, and a strategy's " +
				"parameter in another; rename the parameter"))
		}
	}
	for _, name := range m.gridParams() {
		_, declared := m.Cells[0].Params[name]
		if !declared && !slices.ContainsFunc(trials, func(t *backtest.Trials) bool { return t.Reads(name) }) {
			// No cell reads it, so it is misspelt, as a call that is not told of it will say.
			o := m.options(m.Cells[0])
			delete(o.Params, name)
			if _, err := backtest.NewTrials(ctx, o); err != nil {
				return nil, err
			}
		}
	}
	return planOf(m, trials), nil
}

func planOf(m manifest, trials []*backtest.Trials) *plan {
	p := &plan{manifest: m, trials: trials, firsts: []int{0}, labels: backtest.NewLabels(trials)}
	for i, t := range trials {
		p.firsts = append(p.firsts, p.firsts[i]+t.Len())
	}
	return p
}

// readOnlyPlan numbers the rows of a run under other rules, from the shape of its grid alone.
func readOnlyPlan(m manifest) (*plan, error) {
	p := &plan{manifest: m, firsts: []int{0}}
	for i, c := range m.Cells {
		rows, err := setting.ParseNumber("n_parallel", cmp.Or[any](c.Settings["n_parallel"], 1))
		for a, axis := range m.Grid.Axes {
			if a == 0 || !m.Grid.Rows {
				rows *= float64(len(axis.Values))
			}
		}
		if err != nil || rows < 1 || rows > setting.MaxBacktests {
			return nil, c.blame(fault.Setting.Errorf("its grid is damaged"))
		}
		p.firsts = append(p.firsts, p.firsts[i]+int(rows))
	}
	return p, nil
}

func (m *manifest) gridParams() (names []string) {
	for _, axis := range m.Grid.Axes {
		name, _, hasKey := setting.SplitKey(axis.Name)
		if name != setting.PolicyAxis && axis.Choices == nil && !hasKey && !slices.Contains(settingKeys, name) {
			names = append(names, axis.Name)
		}
	}
	return names
}

// options gives every cell the grid's parameters, though only some may read them.
func (m *manifest) options(c cell) backtest.Options {
	params := map[string]any{}
	for _, name := range m.gridParams() {
		params[name] = 0
	}
	maps.Copy(params, c.Params)
	return backtest.Options{Settings: c.Settings, Grid: m.Grid, Policy: c.Policy, Policies: c.Policies, Params: params}
}

// cellOf returns the cell that holds a row.
func (p *plan) cellOf(row int) int { return sort.SearchInts(p.firsts, row+1) - 1 }

// name returns a row's cell column, which is also the path of its folder.
func (p *plan) name(row int) string {
	c := p.cellOf(row)
	switch name := p.Cells[c].Name; {
	case name == "":
		return numbered(row)
	case p.firsts[c+1] == p.firsts[c]+1:
		return name
	default:
		return name + "/" + numbered(row-p.firsts[c])
	}
}

// row is the inverse of name.
func (p *plan) row(name string) (int, bool) {
	first, rest, _ := strings.Cut(name, "/")
	c := slices.IndexFunc(p.Cells, func(c cell) bool { return c.Name == first })
	if c < 0 {
		c, rest = 0, name
	}
	offset, _ := strconv.Atoi(strings.TrimPrefix(rest, "cell_")) // 0 for a cell of one backtest
	row := p.firsts[c] + offset
	return row, offset >= 0 && row < p.firsts[c+1] && p.name(row) == name
}

func (p *plan) picks(rows spans) []backtest.Pick {
	picks := make([]backtest.Pick, rows.count())
	for i, row := range rows.rows() {
		c := p.cellOf(row)
		picks[i] = backtest.Pick{Trials: p.trials[c], Row: row - p.firsts[c]}
	}
	return picks
}

// group is the rows that can run as one batch.
type group struct {
	source int
	cells  []int
	rows   spans
}

// groupBy cuts the rows of some cells into a group for each key.
func groupBy[K comparable](p *plan, rows spans, cells []int, key func(cell int) K) (groups []*group) {
	known := map[K]*group{}
	for _, c := range cells {
		own := rows.within(p.firsts[c], p.firsts[c+1])
		if own == nil {
			continue
		}
		k := key(c)
		if known[k] == nil {
			known[k] = &group{source: p.Cells[c].Source}
			groups = append(groups, known[k])
		}
		g := known[k]
		g.cells = append(g.cells, c)
		for _, s := range own {
			g.rows = g.rows.with(s[0], s[1])
		}
	}
	return groups
}

// groups cuts rows into batches, with those of one market, and then of one source, next to each other.
func (p *plan) groups(rows spans) []*group {
	type key struct {
		source           int
		device, priority string
	}
	cells := make([]int, len(p.trials))
	for c := range cells {
		cells[c] = c
	}
	groups := groupBy(p, rows, cells, func(c int) key {
		return key{p.Cells[c].Source, p.trials[c].Base().Device, p.trials[c].Base().Priority}
	})
	order, markets := make([]int, len(p.Sources)), map[string]int{}
	for i, s := range slices.Backward(p.Sources) {
		markets[s.key()] = i
	}
	for i, s := range p.Sources {
		order[i] = markets[s.key()]*len(p.Sources) + i
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return order[a.source] - order[b.source] })
	return groups
}
