package sweep

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"fxt/core/backtest"
	"fxt/core/fault"
	"fxt/core/internal/warned"
)

// Options describe a sweep.
type Options struct {
	// Dir is the folder for the results.
	Dir string `json:"dir"`
	// File is a YAML file with base, cells and grid. Without one, Contents is the
	// same as decoded JSON, and Axes is the order of its grid's keys.
	File     string         `json:"file"`
	Contents map[string]any `json:"contents"`
	Axes     []string       `json:"axes"`
	// Strategies has the tree of each reference that MissingStrategies would list.
	Strategies map[string]any `json:"strategies"`
	// MaxCells, unless nil, runs only so many of the cells or, if none are listed, of the backtests.
	MaxCells *int `json:"max_cells"`
	// Overwrite allows a different run in Dir to be removed.
	Overwrite bool `json:"overwrite"`
}

// Sweep is a checked sweep. Between calls of Run, which go one at a time, it keeps its latest data loaded.
type Sweep struct {
	running sync.Mutex
	inputs
	overwrite bool
	// warned lets each warning through once, however many cells and calls give it.
	warned warned.Log
}

// New checks a sweep and its folder, without loading or writing anything. The caller closes it.
func New(ctx context.Context, runner backtest.Runner, o Options) (*Sweep, error) {
	if (o.File == "") == (o.Contents == nil) {
		return nil, fault.Setting.Errorf("a sweep needs one of a file and its contents")
	}
	if o.MaxCells != nil && *o.MaxCells < 1 {
		return nil, fault.Setting.Errorf("--max-cells must be at least 1, not %d", *o.MaxCells)
	}
	p, err := o.plan(ctx)
	if fault.KindOf(err) == fault.Setting && o.File != "" {
		return nil, fmt.Errorf("%s: %w", o.File, err)
	} else if err != nil {
		return nil, err
	}
	if err := checkWritable(o.Dir); err != nil {
		return nil, err
	}
	s := &Sweep{inputs: inputs{runner: runner, plan: p, dir: o.Dir}, overwrite: o.Overwrite}
	if _, err := p.inspect(o.Dir, o.Overwrite); err != nil {
		return nil, err
	}
	return s, nil
}

func (o Options) plan(ctx context.Context) (*plan, error) {
	m, err := o.read(nil)
	if err != nil {
		return nil, err
	}
	if err := m.check(); err != nil {
		return nil, err
	}
	p, err := newPlan(ctx, m)
	if err != nil {
		return nil, err
	}
	p.Sources = nil
	places := map[string]int{}
	for c, t := range p.trials {
		s := m.Sources[p.Cells[c].Source]
		if err := s.check(ctx, t); err != nil {
			return nil, p.Cells[c].blame(err)
		}
		p.Cells[c].Source = placeOf(&p.Sources, places, s)
	}
	if err := p.describe(); err != nil {
		return nil, err
	}
	switch {
	case o.MaxCells == nil:
	case p.Cells[0].Name == "":
		p.Backtests = min(*o.MaxCells, p.Backtests)
	default:
		p.Backtests = p.firsts[min(*o.MaxCells, len(p.Cells))]
	}
	return p, nil
}

// Len returns the number of backtests.
func (s *Sweep) Len() int { return s.plan.Backtests }

// WantsGPU reports whether any cell may run on one.
func (s *Sweep) WantsGPU() bool {
	return slices.ContainsFunc(s.plan.trials, func(t *backtest.Trials) bool { return t.Base().Device != "cpu" })
}

// Close waits for a call in progress, and frees the data.
func (s *Sweep) Close() {
	s.running.Lock()
	defer s.running.Unlock()
	s.close()
}

// Step says how much of a sweep to run. The zero value runs all that is left, and aggregates.
type Step struct {
	// Shard is "I/N": run the Ith of N equal ranges of rows. N/N is 0/N, so either way of counting covers them all.
	Shard string `json:"shard"`
	// ClaimOnly runs nothing, but readies the folder for shards that may not overwrite it.
	ClaimOnly bool `json:"claim_only"`
}

var shardPattern = regexp.MustCompile(`^\s*(\d{1,9})\s*/\s*(\d{1,9})\s*$`)

func (s Step) rows(total int) (spans, error) {
	if s.Shard == "" {
		return spans{{0, total}}, nil
	}
	var index, count int
	if numbers := shardPattern.FindStringSubmatch(s.Shard); numbers != nil {
		index, _ = strconv.Atoi(numbers[1]) // the pattern allows only numbers
		count, _ = strconv.Atoi(numbers[2])
	}
	if count == 0 || index > count {
		return nil, fault.Setting.Errorf("--shard must be I/N, with I from 0 to N-1 or from 1 to N, not %.60q", s.Shard)
	}
	index %= count
	bound := func(i int) int { return total/count*i + total%count*i/count }
	return spans{}.with(bound(index), bound(index+1)), nil
}

// Run runs the rows that the folder lacks. A cell that fails is listed in the
// report and stops no other; only if all fail alike is that the call's error.
func (s *Sweep) Run(ctx context.Context, step Step) (Report, error) {
	s.running.Lock()
	defer s.running.Unlock()
	rows, err := step.rows(s.plan.Backtests)
	if err != nil {
		return Report{}, err
	}
	if s.overwrite && step.Shard != "" {
		return Report{}, fault.Setting.Errorf("--overwrite cannot go with --shard, as shards would remove each other's " +
			"work; choose another folder")
	}
	if s.dataErr != nil {
		s.close() // the cause may have been mended since
	}
	r := &run{Sweep: s, rows: rows, lock: folderLock{dir: s.dir}, causes: map[int]error{}}
	defer r.lock.release(s.plan.Cells)
	ctx = s.warned.Listen(ctx)
	if err := r.runRows(ctx, step.ClaimOnly); err != nil {
		return Report{}, err
	}
	if !step.ClaimOnly {
		r.repeatWarnings(ctx)
	}
	report := Report{Backtests: rows.count(), Finished: rows.count() - rows.without(r.done).count(), Devices: r.devices}
	report.Failures = s.plan.failures(nil, r.causes)
	if cause := r.onlyCause(); cause != nil {
		return Report{}, cause
	}
	if step == (Step{}) && report.Finished > 0 {
		report, err = s.plan.aggregate(ctx, s.dir, r.causes, s.writeFolders)
	}
	report.Ran = r.ran
	return report, err
}
