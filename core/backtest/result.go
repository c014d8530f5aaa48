package backtest

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"fxt/core/fault"
	"fxt/core/internal/slab"
	"fxt/core/sched"
	"fxt/core/setting"
	"fxt/core/sim/engine"
)

// Result holds a call's summary, and recomputes any row's details on demand.
// It keeps the dataset alive until its owner calls Close; the records that it
// returned outlive that. It is safe for concurrent use.
type Result struct {
	rows, events int
	placement    sched.Placement
	memory       memory.Allocator
	scheduler    *sched.Scheduler
	about        About

	// open is held for reading by every user of the fields below.
	open sync.RWMutex
	// call is nil once the result is closed.
	*call
	// folds are the results that Join made this one of. Its own call then has
	// their data, but no policy and none of their settings.
	folds []*Result
	// members are the results that Concat made this one of, and origins says which ran each row. Its own call is empty.
	members []*Result
	origins []origin
	// sharers counts the other results that have this one's call, folds and records. The last to close frees them.
	sharers          *atomic.Int64
	outcomes         []engine.Outcome
	summary, periods arrow.Record
	lastReplay       atomic.Pointer[replay]
	// outcomeSlab holds outcomes, or is nil. On Go's heap one core would clear them before any row could run.
	outcomeSlab *slab.Slab[engine.Outcome]
}

var errClosed = errors.New("the result is closed")

// Close waits for calls in progress, and frees the result. Closing it again
// does nothing.
func (r *Result) Close() {
	r.open.Lock()
	defer r.open.Unlock()
	if r.call == nil {
		return
	}
	if r.sharers.Add(-1) < 0 {
		r.release()
		r.summary.Release()
		r.periods.Release()
		if r.outcomeSlab != nil {
			r.outcomeSlab.Free()
		}
		closeAll(r.folds)
		closeAll(r.members)
	}
	r.forget()
}

func closeAll(results []*Result) {
	for _, result := range results {
		result.Close()
	}
}

// alias returns a result with all that this one has. It counts no new reference.
func (r *Result) alias() *Result {
	return &Result{
		rows: r.rows, events: r.events, placement: r.placement, memory: r.memory, scheduler: r.scheduler, about: r.about,
		call: r.call, folds: r.folds, members: r.members, origins: r.origins, sharers: r.sharers,
		outcomes: r.outcomes, outcomeSlab: r.outcomeSlab, summary: r.summary, periods: r.periods,
	}
}

func (r *Result) forget() {
	r.call, r.folds, r.outcomes, r.summary, r.periods = nil, nil, nil, nil, nil
	r.members, r.origins = nil, nil
	r.lastReplay.Store(nil)
}

// whileOpen calls read unless the result is closed, which it then cannot be.
func whileOpen[T any](r *Result, read func() (T, error)) (none T, err error) {
	r.open.RLock()
	defer r.open.RUnlock()
	if r.call == nil {
		return none, errClosed
	}
	return read()
}

// withRow calls read while the result is open, if it has that row, with the result that ran it and its row there.
func withRow[T any](r *Result, row int, read func(r *Result, row int) (T, error)) (T, error) {
	return whileOpen(r, func() (none T, _ error) {
		if row < 0 || row >= r.rows {
			return none, fault.Setting.Errorf("there is no row %d: the result's rows run from 0 to %d", row, r.rows-1)
		}
		own, ownRow := r.ranOn(row)
		value, err := read(own, ownRow)
		if err != nil && ownRow != row {
			err = fmt.Errorf("row %d was row %d of result %d: %w", row, ownRow, r.origins[row].member, err)
		}
		return value, err
	})
}

// Len returns the number of backtests.
func (r *Result) Len() int { return r.rows }

// Events returns the number of events that each backtest replayed.
func (r *Result) Events() int { return r.events }

// Placement says where the backtests ran, and why.
func (r *Result) Placement() sched.Placement { return r.placement }

// Summary has a row for each backtest: its cell, the grid's columns, its copy
// number if there are several, and its statistics.
func (r *Result) Summary() (arrow.Record, error) { return r.share(&r.summary) }

// Periods has one column, "pnl_usd": for each backtest a fixed-size list of its
// net P&L in each period, without nulls.
func (r *Result) Periods() (arrow.Record, error) { return r.share(&r.periods) }

func (r *Result) share(record *arrow.Record) (arrow.Record, error) {
	return whileOpen(r, func() (arrow.Record, error) {
		(*record).Retain()
		return *record, nil
	})
}

// Settings returns every setting in force for a row, and "rules_version". If
// the row has them it adds "params", and "policy" as text. What differs between
// the folds of a joined result is nil, and what differs between instruments is a map by their names.
func (r *Result) Settings(row int) (map[string]any, error) {
	return withRow(r, row, func(r *Result, row int) (map[string]any, error) {
		if r.folds != nil {
			return r.sharedSettings()
		} else if r.picks != nil {
			return r.pickedSettings(row)
		}
		var values setting.Values
		r.space.Row(r.gridRow(row), &values, nil)
		named := r.inForce(row, &values)
		if err := r.addOwnSettings(row, named); err != nil {
			return nil, err
		}
		named["rules_version"] = engine.RulesVersion
		if r.policies != nil && r.policies.trees[r.policyIndex(row)] != nil {
			named[setting.PolicyAxis] = r.policies.text(r.policyIndex(row))
		}
		byName := r.paramsOf(row)
		if r.policies != nil {
			if s := r.policies.trees[r.policyIndex(row)].Strategy(); s != nil {
				named[setting.PolicyAxis] = s.With(byName).String()
				addOwnParams(byName, s)
			}
		}
		if len(byName) > 0 {
			named[paramsKey] = byName
		}
		return named, nil
	})
}
