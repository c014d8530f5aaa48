package sweep

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/zeebo/xxh3"

	"fxt/core/policy"
	"fxt/core/setting"
	"fxt/core/sim/engine"
)

// describe fills in the manifest of a new run, whose sources are final.
func (p *plan) describe() error {
	p.FormatVersion, p.FxtVersion, p.RulesVersion = formatVersion, fxtVersion, engine.RulesVersion
	p.Backtests, p.Columns = p.firsts[len(p.Cells)], p.labels.Names()
	for i, t := range p.trials {
		o, c := t.Options(), &p.Cells[i]
		p.Grid, c.Settings, c.Policy, c.Policies, c.Params = o.Grid, o.Settings, o.Policy, o.Policies, o.Params
	}
	if err := p.shareSettings(); err != nil {
		return err
	}

	grid := setting.Grid{Axes: slices.Clone(p.Grid.Axes), Rows: p.Grid.Rows}
	for k, axis := range grid.Axes {
		grid.Axes[k].Values = unplaced(axis.Values...)
	}
	hash := xxh3.New()
	encoder := json.NewEncoder(hash)
	if err := encoder.Encode([]any{p.RulesVersion, p.CurvePoints, p.Columns, grid}); err != nil {
		return err
	}
	defaults, err := setting.NewSpace(nil, nil, setting.Grid{}, nil)
	if err != nil {
		return err
	}
	ignored := deciding(new(defaults.Base()).Map())
	for _, c := range p.Cells {
		// A fee of 0 says that trading is meant to be free, so its rows lack a warning that others have.
		feeGiven := c.Settings["fee_per_lot"] != nil || c.Settings["fee_bps"] != nil
		// Defaults are left out, so that spelling one out, or a later version's new setting, changes nothing.
		c.Settings, c.Policy, c.Policies = maps.Clone(c.Settings), unplaced(c.Policy)[0], unplaced(c.Policies...)
		maps.DeleteFunc(c.Settings, func(name string, value any) bool {
			return name == "device" || name == "priority" || ignored[name] == value
		})
		if err := encoder.Encode([]any{c, feeGiven}); err != nil {
			return err
		}
	}
	p.Fingerprint = digest(hash)
	return nil
}

// unplaced lets a sweep resume after its strategy's file has been moved, or its comments changed.
func unplaced(values ...any) []any {
	values = slices.Clone(values)
	for k, value := range values {
		if p, is := value.(*policy.Policy); is {
			values[k] = p.Unplaced()
		}
	}
	return values
}

// deciding drops the settings whose default comes from another setting or the data, and so is not one value.
func deciding(defaults map[string]any) map[string]any {
	for _, spec := range setting.Table() {
		if spec.Follows != "" || spec.Otherwise != "" {
			delete(defaults, spec.Name)
		}
	}
	return defaults
}

func (p *plan) shareSettings() error {
	for i, t := range p.trials {
		own, err := t.Settings(0, p.Sources[p.Cells[i].Source].names())
		if err != nil {
			return err
		}
		if p.Sources[p.Cells[i].Source].recordsLatency() {
			own["latency_ns"], own["response_latency_ns"] = nil, nil
		}
		if i == 0 {
			p.Settings = own
		}
		maps.DeleteFunc(p.Settings, func(name string, value any) bool {
			return name == "params" || !reflect.DeepEqual(own[name], value)
		})
	}
	if slices.Contains(p.Columns, setting.PolicyAxis) {
		delete(p.Settings, setting.PolicyAxis)
	} else if _, is := p.Cells[0].Policy.(*policy.Policy); is && p.Settings[setting.PolicyAxis] != nil {
		p.Settings[setting.PolicyAxis] = p.trials[0].PolicyBeside(p.Columns)
	}
	varies := map[string]bool{}
	for _, column := range p.Columns {
		name, _, _ := setting.SplitKey(column)
		varies[name] = true
	}
	for _, spec := range setting.Table() {
		if varies[spec.Name] || varies[spec.Follows] && p.Cells[0].Settings[spec.Name] == nil {
			delete(p.Settings, spec.Name)
		}
	}
	return nil
}

func digest(hash *xxh3.Hasher) string { return fmt.Sprintf("%x", hash.Sum128().Bytes()) }
