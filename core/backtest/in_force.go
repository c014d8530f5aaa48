package backtest

import "fxt/core/setting"

// limitsInForce returns an instrument's settings in a row. A max_lots that follows a policy's sizes is nil,
// and so is a queue model that follows data which the call lacks.
func (c *call) limitsInForce(row int, name string, v *setting.Values) map[string]any {
	v.MinLots = min(v.MinLots, v.MaxLots)
	c.queues.settle(name, v)
	named := v.Map()
	c.dropReplacedLatency(name, named)
	if v.QueueModel == "" {
		named[QueueSetting] = nil
	}
	if v.Omitted(maxLotsSetting) &&
		(len(c.job.Policies) == 0 || c.job.Policies[c.job.Row(row, nil).Policy].SetsItsLimit()) {
		named[maxLotsSetting] = nil
	}
	return named
}

// inForce adds what follows the data, which is nil in a call that has none.
func (c *call) inForce(row int, v *setting.Values) map[string]any {
	named := c.limitsInForce(row, c.name, v)
	if v.Omitted(daysPerYearSetting) {
		named[daysPerYearSetting] = nil
		if c.datasets() != nil {
			named[daysPerYearSetting] = c.daysPerYear()
		}
	}
	return named
}

// addOwnSettings changes those of a row's settings that instruments have their own values of.
func (c *call) addOwnSettings(row int, named map[string]any) error {
	byName, minLots := map[string]map[string]any{}, int64(0)
	for _, name := range c.names {
		space, err := c.space.Of(name)
		if err != nil {
			return err
		}
		var v setting.Values
		space.Row(c.gridRow(row), &v, nil)
		byName[name] = c.limitsInForce(row, name, &v)
		minLots = max(minLots, v.MinLots)
		named["min_lots"] = minLots
	}
	for _, spec := range setting.Table() {
		if !spec.ByInstrument || c.names == nil {
			continue
		}
		values := map[string]any{}
		named[spec.Name] = byName[c.names[0]][spec.Name]
		for name, own := range byName {
			if values[name] = own[spec.Name]; own[spec.Name] != byName[c.names[0]][spec.Name] {
				named[spec.Name] = values
			}
		}
	}
	return nil
}
