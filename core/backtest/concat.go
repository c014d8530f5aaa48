package backtest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"fxt/core/backtest/internal/table"
	"fxt/core/fault"
	"fxt/core/sched"
	"fxt/core/setting"
	"fxt/core/sim/engine"
	"fxt/core/stats"
)

// origin is where a row of a concatenation ran: its place among the members, and its row there.
type origin struct{ member, row int }

// Concat makes one result of the rows of several that ran on the same data, in their order. A trial that an earlier
// one already has is left out. The results stay as they are, and may be closed first.
func Concat(ctx context.Context, results []*Result) (*Result, error) {
	if len(results) == 0 {
		return nil, fault.Setting.Errorf("there are no results to concatenate")
	}
	joined := &Result{call: &call{}, sharers: new(atomic.Int64)}
	if err := joined.concat(ctx, results); err != nil {
		closeAll(joined.members)
		return nil, err
	}
	return joined, nil
}

func (r *Result) concat(ctx context.Context, results []*Result) (err error) {
	for k, result := range results {
		first := len(r.members)
		members, err := result.shareMembers()
		if err != nil {
			return fmt.Errorf("result %d: %w", k, err)
		}
		r.members = append(r.members, members...)
		if how := dataDifference(r.members[0], r.members[first]); how != "" {
			return fault.Data.Errorf("results 0 and %d ran on different data, so their trials cannot be compared: %s", k, how)
		}
	}
	rows := 0
	for _, member := range r.members {
		rows += member.rows
	}
	if rows > setting.MaxBacktests {
		return fault.Setting.Errorf("the results have %d backtests, and one holds at most %d", rows, setting.MaxBacktests)
	}
	if r.origins, err = distinctTrials(ctx, r.members); err != nil {
		return err
	}
	first := r.members[0]
	r.rows, r.events, r.memory = len(r.origins), first.events, first.memory
	r.placement, r.about = sharedPlacement(r.members), sharedAbout(r.members)
	if r.summary, err = r.concatSummary(ctx); err != nil {
		return err
	}
	count := first.periodCount()
	buffer, periods := table.Allocate[float64](r.memory, r.rows*count)
	defer buffer.Release()
	for row, from := range r.origins {
		copy(periods[row*count:], r.members[from.member].periodsOf(from.row))
	}
	r.periods = periodsRecord(buffer, r.rows, count)
	return nil
}

// shareMembers returns references, which the caller closes, to the results that really ran this one's rows.
func (r *Result) shareMembers() (shared []*Result, _ error) {
	r.open.RLock()
	defer r.open.RUnlock()
	if r.call == nil {
		return nil, errClosed
	}
	members := r.members
	if members == nil {
		members = []*Result{r}
	}
	for _, member := range members {
		member.sharers.Add(1)
		shared = append(shared, member.alias())
	}
	return shared, nil
}

// statistics returns a function that gives what each row's statistics are made from.
func (r *Result) statistics() func(row int) stats.Backtest {
	if r.members == nil {
		return r.backtests(r.outcomes, r.periodPnl())
	}
	of := make([]func(int) stats.Backtest, len(r.members))
	for k, member := range r.members {
		of[k] = member.statistics()
	}
	return func(row int) stats.Backtest { return of[r.origins[row].member](r.origins[row].row) }
}

// ranOn returns the result that ran a row, and its row there.
func (r *Result) ranOn(row int) (*Result, int) {
	if r.members == nil {
		return r, row
	}
	return r.members[r.origins[row].member], r.origins[row].row
}

func (r *Result) outcomeOf(row int) *engine.Outcome {
	own, ownRow := r.ranOn(row)
	return &own.outcomes[ownRow]
}

func sharedPlacement(members []*Result) sched.Placement {
	var devices []string
	for _, member := range members {
		if !slices.Contains(devices, member.placement.Device) {
			devices = append(devices, member.placement.Device)
		}
	}
	return sched.Placement{Device: strings.Join(devices, ", "), Reason: "where the concatenated results ran"}
}

// sharedAbout is the first member's, with the warnings and flaws of them all.
func sharedAbout(members []*Result) About {
	about := members[0].about
	about.Warnings, about.ModelFlaws = []string{}, map[string]string{}
	for _, member := range members {
		about.addDoubts(member.about)
	}
	return about
}

func (a *About) addDoubts(other About) {
	maps.Copy(a.ModelFlaws, other.ModelFlaws)
	for _, warning := range other.Warnings {
		if !slices.Contains(a.Warnings, warning) {
			a.Warnings = append(a.Warnings, warning)
		}
	}
}
