package sweep

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync/atomic"

	"fxt/core/backtest"
	"fxt/core/fault"
	"fxt/core/parallel"
	"fxt/core/progress"
)

// cellFolders lists the folders in dir that may hold a backtest of these cells,
// or of a run without names, relative to dir.
func cellFolders(dir string, cells []cell) ([]string, error) {
	names := map[string]bool{}
	for _, c := range cells {
		names[c.Name] = true
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var folders []string
	for _, entry := range entries {
		name := entry.Name()
		if !names[name] && !numberedName.MatchString(name) {
			continue
		}
		if !entry.IsDir() { // true of a link too, which might lead to anyone's files
			return nil, inTheWay(filepath.Join(dir, name))
		}
		if names[name] {
			inner, err := cellFolders(filepath.Join(dir, name), nil)
			if err != nil {
				return nil, err
			}
			for _, folder := range inner {
				folders = append(folders, name+"/"+folder)
			}
		}
		folders = append(folders, name)
	}
	return folders, nil
}

// cellFiles are a backtest's files, in the reverse of the order in which they are written.
var cellFiles = []string{summaryFile, curveFile, tradesFile}

// removeCell deletes a backtest's files, and their folder unless anything else is in it.
func removeCell(dir, name string) error {
	folder := filepath.Join(dir, name)
	err := removeOwn(folder, cellFiles...)
	removeUnfinished(folder)
	_ = os.Remove(folder)
	return err
}

// removeFolders deletes the folders of rows that are no longer among the chosen.
func (p *plan) removeFolders(dir string, chosen spans) error {
	kept := map[string]bool{}
	for _, row := range chosen.rows() {
		kept[p.name(row)], kept[filepath.Dir(p.name(row))] = true, true
	}
	folders, err := cellFolders(dir, p.Cells)
	for _, folder := range folders {
		if err == nil && !kept[folder] {
			err = removeCell(dir, folder)
		}
	}
	return err
}

func (p *plan) withoutFolders(dir string, rows spans) (lacking spans) {
	for _, row := range rows.rows() {
		if !exists(filepath.Join(dir, p.name(row), summaryFile)) {
			lacking = lacking.with(row, row+1)
		}
	}
	return lacking
}

// pointsAtOnce bounds the curves in memory together, at about 50 bytes a point.
const pointsAtOnce = 1 << 24

// writeCells writes the folders of some of the rows that a result holds.
func (p *plan) writeCells(
	ctx context.Context, dir string, result *backtest.Result, held, rows spans, wrote func(),
) error {
	var wanted [][2]int
	for index, row := range held.rows() {
		if rows.within(row, row+1) != nil {
			wanted = append(wanted, [2]int{index, row})
		}
	}
	points := min(cmp.Or(p.CurvePoints, math.MaxInt), result.Events()) * max(1, len(result.About().Instruments))
	slots := make(chan struct{}, max(1, min(len(wanted), pointsAtOnce/points)))
	quiet := progress.WithListener(ctx, progress.Listener{}) // the replays' own progress would interleave
	return parallel.Each(ctx, len(wanted), func(i int) error {
		slots <- struct{}{}
		defer func() { <-slots }()
		defer wrote()
		return p.writeCell(quiet, dir, wanted[i][1], result, wanted[i][0])
	})
}

func countingFolders(ctx context.Context, rows spans) (wrote func()) {
	var done atomic.Int64
	total := int64(rows.count())
	return func() { progress.Advance(ctx, "writing", done.Add(1), total) }
}

// writeFolders runs finished rows again for their trades and curves. Where
// their inputs are gone it only warns, since the aggregate needs none.
func (in *inputs) writeFolders(ctx context.Context, done finished, rows spans) error {
	wrote := countingFolders(ctx, rows)
	for _, g := range in.plan.groups(rows) {
		err := in.reopenGroup(ctx, g)
		if err == nil {
			err = in.rerun(ctx, g, done, wrote)
		}
		if ctx.Err() == nil && fault.KindOf(err) != fault.Other {
			progress.Warnf(ctx, "%d backtests get no folder: %v", in.plan.withoutFolders(in.dir, g.rows).count(), err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (in *inputs) reopenGroup(ctx context.Context, g *group) error {
	err := in.reopen(ctx, g.source)
	if err == nil {
		err = in.readAlphas(ctx, g.cells[0])
	}
	for i := 0; i < len(g.cells) && err == nil; i++ {
		err = in.batch.Add(ctx, in.plan.trials[g.cells[i]])
	}
	return err
}

func (in *inputs) rerun(ctx context.Context, g *group, done finished, wrote func()) error {
	for _, alike := range in.together(g) {
		for rest := alike.rows; rest != nil; {
			chunk := rest.within(0, rest.after(blockRows))
			result, err := in.batch.Run(ctx, in.plan.picks(chunk))
			if err != nil {
				return err
			}
			if err = done.confirm(ctx, chunk, result); err == nil {
				err = in.plan.writeCells(ctx, in.dir, result, chunk, chunk, wrote)
			}
			if result.Close(); err != nil {
				return err
			}
			rest = rest.without(chunk)
		}
	}
	return nil
}
