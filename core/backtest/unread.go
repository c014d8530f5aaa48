package backtest

import (
	"slices"
	"strings"

	"fxt/core/policy/program"
	"fxt/core/setting"
)

// paramsKey is where Settings has the parameters. paramPrefix marks one among names of settings, which it may share.
const paramsKey, paramPrefix = "params", "params."

// UnreadSettings returns, sorted, the names in a row's Settings that have no effect on it, with "params.NAME" for a
// parameter. Where folds differ, a setting counts as read if any of them reads it.
func (r *Result) UnreadSettings(row int) ([]string, error) {
	return withRow(r, row, func(r *Result, row int) ([]string, error) {
		read := map[string]bool{}
		for _, piece := range r.pieces() {
			for name, acts := range piece.actingSettings(row) {
				read[name] = read[name] || acts
			}
		}
		unread := []string{}
		for name, acts := range read {
			if !acts {
				unread = append(unread, name)
			}
		}
		slices.Sort(unread)
		return unread, nil
	})
}

// readSettings is Settings without UnreadSettings.
func (r *Result) readSettings(row int) (map[string]any, error) {
	settings, err := r.Settings(row)
	if err != nil {
		return nil, err
	}
	unread, err := r.UnreadSettings(row)
	params, _ := settings[paramsKey].(map[string]float64)
	for _, name := range unread {
		if param, isParam := strings.CutPrefix(name, paramPrefix); isParam {
			delete(params, param)
		} else {
			delete(settings, name)
		}
	}
	if len(params) == 0 {
		delete(settings, paramsKey)
	}
	return settings, err
}

// actingSettings says of each setting that may have no effect whether it has one.
func (c *call) actingSettings(row int) map[string]bool {
	own, ownRow := c, row
	if c.picks != nil {
		own, ownRow = &c.picks[row].Trials.c, c.picks[row].Row
	}
	v, rests := own.values(ownRow), c.rowRests(row)
	acts := map[string]bool{
		"device": false, "priority": false, daysPerYearSetting: !v.Omitted(daysPerYearSetting),
		QueueSetting: rests, "maker_fee_per_lot": rests, "maker_fee_bps": rests,
	}
	note := func(holds bool, names ...string) {
		for _, name := range names {
			acts[name] = acts[name] || holds
		}
	}
	note(!v.Omitted(tripsPerYearSetting), tripsPerYearSetting)
	for _, spec := range setting.Table() {
		if spec.PolicyOnly {
			note(false, spec.Name)
		}
	}
	for _, part := range c.each() {
		values := part.job.Row(row, nil)
		note(part.recorded.Latency == nil, latencySetting, responseSetting)
		note(values.Jitter > 0, "seed")
		note(values.Jitter > 0 && v.Copies > 1, "n_parallel")
		note(rests && values.QueueModel == queueModels["proportional"], "queue_power")
		note(len(part.job.Data.Days()) > 1, "flatten_at_close")
		if !c.isScripted() {
			isQuote := c.codeOf(row).bytecode.Quotes() // whose default follows its size
			note(values.MaxLotsGiven != 0 || isQuote || !c.programOf(row).SetsItsLimit(), maxLotsSetting)
		}
	}
	if c.isScripted() {
		return acts
	}
	p, code := c.programOf(row), c.codeOf(row)
	decides := p.Agent == nil || p.Agent.HasDecisions
	note(decides, "decision_interval")
	note(decides && v.DecisionInterval == 0, "decision_stride")
	note(code.strategy == nil && !code.bytecode.Quotes(), "execution")
	note(p.Count(program.VarThreshold) > 0, "threshold")
	note(p.Count(program.VarExitThreshold) > 0, "exit_threshold")
	note(p.Count(program.VarRebalanceBand) > 0, "rebalance_band")
	note(p.Count(program.VarMinLots) > 0, "min_lots")
	note(p.Learns(), "kelly_prior", "kelly_warmup_trades", "target_annual_vol_units", tripsPerYearSetting)

	tree := own.policies.trees[own.policyIndex(ownRow)]
	for _, name := range own.space.Params() {
		note(tree != nil && code.strategy == nil && slices.Contains(tree.Names(), name), paramPrefix+name)
	}
	if code.strategy != nil {
		for name := range tree.Strategy().Params {
			note(code.strategy.Reads(name), paramPrefix+name)
		}
	}
	return acts
}

func (c *call) programOf(row int) *program.Policy { return &c.job.Policies[c.job.Row(row, nil).Policy] }

// codeOf undoes policyOf.
func (c *call) codeOf(row int) code {
	return c.codes[int(c.job.Row(row, nil).Policy)/len(c.executions)/c.columnSets()]
}
