package sweep

import (
	"cmp"
	"context"

	"fxt/core/backtest"
	"fxt/core/fault"
)

// limits say how much is written of each backtest.
type limits struct {
	// CurvePoints is the length of each pnl_curve.bin; 0 is every event.
	CurvePoints int `json:"curve_points"`
	// MaxFolders is how many backtests get a folder.
	MaxFolders int `json:"max_folders"`
}

func (l limits) check() error {
	switch {
	case l.CurvePoints < 0:
		return fault.Setting.Errorf("--curve-points must be 0, for every event, or more, not %d", l.CurvePoints)
	case l.MaxFolders < 1:
		return fault.Setting.Errorf("--max-folders must be at least 1, not %d", l.MaxFolders)
	}
	return nil
}

// Output says where a result goes, and how much of it.
type Output struct {
	Dir string `json:"dir"`
	// CurvePoints is the length of each pnl_curve.bin; 0 is every event.
	CurvePoints int `json:"curve_points"`
	// MaxFolders is how many backtests get a folder: the frontier and the best.
	MaxFolders int `json:"max_folders"`
	// Overwrite allows earlier results in Dir to be removed.
	Overwrite bool `json:"overwrite"`
}

// NewOutput returns the defaults for a folder.
func NewOutput(dir string) Output { return Output{Dir: dir, CurvePoints: 4096, MaxFolders: 1000} }

func (o Output) limits() limits { return limits{o.CurvePoints, o.MaxFolders} }

// Check reports, before a run starts, whether Write would refuse. It changes nothing.
func (o Output) Check() error {
	if err := cmp.Or(o.limits().check(), checkWritable(o.Dir)); err != nil {
		return err
	}
	_, err := o.inspect()
	return err
}

// inspect takes any earlier run for a different one.
func (o Output) inspect() (earlierRun, error) {
	if err := checkKinds(o.Dir, savedInputs(o.Dir)...); err != nil {
		return earlierRun{}, err
	}
	return new(plan).inspect(o.Dir, o.Overwrite)
}

// Write writes the folder that a run of the result's backtests would, and returns how many got a folder in it.
func (o Output) Write(ctx context.Context, result *backtest.Result) (int, error) {
	if err := o.Check(); err != nil {
		return 0, err
	}
	recipe, err := result.Recipe()
	if err != nil {
		return 0, err
	}
	defer recipe.Close()
	s, err := sourceOf(ctx, recipe)
	if err != nil {
		return 0, err
	}
	p := planOf(manifest{limits: o.limits(), Sources: []source{s}, Cells: []cell{{}}}, []*backtest.Trials{recipe.Trials})
	if err := p.describe(); err != nil {
		return 0, err
	}
	lock := folderLock{dir: o.Dir}
	defer lock.release(nil)
	err = lock.exclusively(ctx, func(shared bool) error {
		if err := o.takeFolder(p, shared); err != nil {
			return err
		}
		if err := s.saveInputs(ctx, o.Dir, recipe); err != nil {
			return err
		}
		return lock.claim(0, s.contents())
	})
	if err != nil {
		return 0, err
	}
	all := spans{{0, result.Len()}}
	header := part{Rows: all, Fingerprints: s.Fingerprints, Warnings: []string{}}
	if err := p.writeParts(ctx, o.Dir, header, result); err != nil {
		return 0, err
	}
	report, err := p.aggregate(ctx, o.Dir, nil, func(ctx context.Context, _ finished, rows spans) error {
		return p.writeCells(ctx, o.Dir, result, all, rows, countingFolders(ctx, rows))
	})
	return report.Folders, err
}

// takeFolder puts a plan's manifest in the place of any earlier run.
func (o Output) takeFolder(p *plan, shared bool) error {
	earlier, err := o.inspect()
	if err == nil {
		err = earlier.remove(o.Dir, nil, shared)
	}
	if err == nil {
		err = removeOwn(o.Dir, savedInputs(o.Dir)...)
	}
	if err != nil {
		return err
	}
	return p.write(o.Dir)
}
