package backtest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"fxt/core/backtest/internal/detail"
	"fxt/core/fault"
	"fxt/core/market"
	"fxt/core/progress"
	"fxt/core/setting"
)

// Instrument is one of a call's datasets, with the inputs that follow its events.
type Instrument struct {
	// Name is any text without square brackets.
	Name string
	Data *market.Dataset
	// Alphas, unless nil, takes the place of Options.Alphas.
	Alphas  *Alphas
	Columns map[string]Input
	Recordings
}

// CheckNames refuses instruments without data, or with names that they cannot have.
func CheckNames(instruments []Instrument) error {
	names := make([]string, len(instruments))
	for k, one := range instruments {
		if names[k] = one.Name; one.Data == nil {
			return fault.Setting.Errorf("the instrument %.60q has no dataset", one.Name)
		}
	}
	return CheckInstrumentNames(names)
}

// CheckInstrumentNames is CheckNames before there is data.
func CheckInstrumentNames(names []string) error {
	if len(names) == 0 {
		return fault.Setting.Errorf("the data is an empty dict; give at least one dataset")
	}
	seen := map[string]bool{}
	for _, name := range names {
		switch {
		case name == "":
			return fault.Setting.Errorf("an instrument's name cannot be empty")
		case strings.ContainsAny(name, "[]"):
			return fault.Setting.Errorf(`the instrument %.60q needs a name without square brackets, which a grid's `+
				`"latency_ns[name]" uses`, name)
		case seen[name]:
			return fault.Setting.Errorf("two instruments are named %.60q", name)
		}
		seen[name] = true
	}
	return nil
}

// namesOf returns nil for a dataset alone.
func namesOf(instruments []Instrument) (names []string) {
	for _, one := range instruments {
		if one.Name != "" {
			names = append(names, one.Name)
		}
	}
	return names
}

// withShared gives each instrument those of the options' inputs that suit any dataset.
func withShared(instruments []Instrument, o Options) ([]Instrument, error) {
	const advice = "%s has a row for each event of one dataset, so with several it must be a dict by instrument"
	instruments = slices.Clone(instruments)
	if len(instruments) > 1 && o.Alphas != nil && !o.Alphas.Imbalance && o.Alphas.Model == nil {
		return nil, fault.Setting.Errorf(advice, "alphas")
	} else if len(instruments) > 1 && len(o.Columns) > 0 {
		return nil, fault.Setting.Errorf(advice, fmt.Sprintf("columns[%.60q]", columnNames(o.Columns)[0]))
	}
	for k := range instruments {
		if instruments[k].Alphas == nil {
			instruments[k].Alphas = o.Alphas
		}
		instruments[k].Columns = allColumns([]Instrument{{Columns: o.Columns}, instruments[k]})
	}
	return instruments, checkAlphaTables(instruments)
}

// checkAlphaTables refuses a table of several instruments' alphas, all of which would be taken for each one's.
func checkAlphaTables(instruments []Instrument) error {
	const advice = "give each its own table, in a dict by instrument (--alphas NAME=FILE)"
	isName := map[string]bool{}
	for _, name := range namesOf(instruments) {
		isName[name] = true
	}
	for _, one := range instruments {
		if len(instruments) < 2 || one.Alphas == nil || one.Alphas.Table == nil {
			continue
		}
		var named []string
		for _, field := range one.Alphas.Table.Schema().Fields() {
			if field.Name == detail.InstrumentColumn {
				return fault.Setting.Errorf("alphas has the column %s, but all of a table's rows apply; %s", field.Name, advice)
			} else if isName[field.Name] {
				named = append(named, field.Name)
			}
		}
		if len(named) > 1 {
			return fault.Setting.Errorf("alphas has columns named after instruments (%.200s), but each would be a horizon of "+
				"%.60q; %s", listed(named), one.Name, advice)
		}
	}
	return nil
}

// partNamed returns the call of an instrument that runs, or of the first for "".
func (c *call) partNamed(what, name string) (*call, error) {
	if at := slices.IndexFunc(c.each(), func(part *call) bool { return part.name == name || name == "" }); at >= 0 {
		return c.each()[at], nil
	} else if slices.Contains(c.names, name) {
		return nil, fault.Setting.Errorf("the strategy does not name %.60q, so the result keeps none of its data", name)
	}
	return nil, setting.UnknownInstrument(what, name, c.names)
}

// eachPart does work on the instruments in turn. An error says whose it is, and so does a warning unless all give it.
func (c *call) eachPart(ctx context.Context, work func(ctx context.Context, k int, part *call) error) error {
	return c.gather(ctx, true, work)
}

// warnIfAll passes on only the warnings that every instrument gives.
func (c *call) warnIfAll(ctx context.Context, warn func(ctx context.Context, part *call)) {
	_ = c.gather(ctx, false, func(ctx context.Context, _ int, part *call) error { // an ended context is met later
		warn(ctx, part)
		return nil
	})
}

func (c *call) gather(ctx context.Context, ofSome bool, work func(context.Context, int, *call) error) error {
	if c.parts == nil {
		return work(ctx, 0, c)
	}
	var all remarks
	for k, part := range c.parts {
		own := progress.WithListener(ctx, progress.Listener{
			Advance: func(stage string, done, total int64) { progress.Advance(ctx, stage, done, total) },
			Warn:    func(message string) { all.add(part.name, message) },
		})
		if err := work(own, k, part); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return fmt.Errorf("instrument %.60q: %w", part.name, err)
		}
	}
	for _, message := range all.lines(len(c.parts), ofSome) {
		progress.Warnf(ctx, "%s", message)
	}
	return nil
}
