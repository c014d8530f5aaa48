package sweep

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"fxt/core/fault"
)

// earlierRun is what a folder holds: nothing of fxt's, the same run, or a different one.
type earlierRun struct {
	same, different bool
	// cells and sources are those of its manifest, if it has one that can be read.
	cells   []cell
	sources []source
}

func refusal(dir, what string) error {
	return fault.Setting.Errorf("%s already holds %s; choose another folder, or pass --overwrite", dir, what)
}

func inUse(dir, by string) error {
	return fault.Setting.Errorf("%s is in use by %s; choose another folder, or wait for it to end", dir, by)
}

// inspect refuses a folder that holds a different run, unless that may be
// overwritten, and one with someone else's file in the way. It changes nothing.
func (p *plan) inspect(dir string, overwrite bool) (earlier earlierRun, err error) {
	if err := checkKinds(dir, manifestFile, aggregateFile, frontierFile); err != nil {
		return earlier, err
	}
	// The manifest is written first and so is read last: another shard may be starting.
	folders, err := cellFolders(dir, p.Cells)
	if err != nil {
		return earlier, err
	}
	parts, err := partPaths(dir)
	if err != nil {
		return earlier, err
	}
	hasResults := len(parts) > 0 || holdsAny(dir, aggregateFile, frontierFile) || savedInputs(dir) != nil ||
		slices.ContainsFunc(folders, func(folder string) bool { return holdsAny(filepath.Join(dir, folder), cellFiles...) })

	what := "results"
	switch m, err := readManifest(dir); {
	case err == nil:
		earlier = earlierRun{m.Fingerprint == p.Fingerprint, m.Fingerprint != p.Fingerprint, m.Cells, m.Sources}
		if m.hasOtherRules() {
			earlier.same, earlier.different = false, true
			what = fmt.Sprintf("a run under version %d of the rules, which this fxt can aggregate and report on, but not "+
				"add to", m.RulesVersion)
		} else if p.Fingerprint != "" {
			what = "a run with other settings, cells or policies"
		}
	case errors.Is(err, fs.ErrNotExist):
		earlier.different = hasResults
	case fault.KindOf(err) == fault.Data:
		earlier.different, what = true, "a "+manifestFile+" that this fxt cannot read"
	default:
		return earlier, err
	}
	if !earlier.different {
		return earlier, nil
	}
	for _, folder := range folders {
		if err := checkKinds(filepath.Join(dir, folder), cellFiles...); err != nil {
			return earlier, err
		}
	}
	if !overwrite {
		return earlier, refusal(dir, what)
	}
	return earlier, nil
}

// remove deletes a different run, unless it has other writers. What it leaves
// if it is killed is still that run, less some work.
func (e earlierRun) remove(dir string, cells []cell, shared bool) error {
	if !e.different {
		return nil
	} else if shared {
		return inUse(dir, "a different run")
	}
	parts, err := partPaths(dir)
	if err != nil {
		return err
	}
	return removeOutputs(dir, slices.Concat(e.cells, cells), parts)
}

// removeOutputs deletes what was made from parts, and then some parts.
func removeOutputs(dir string, cells []cell, parts []string) error {
	folders, err := cellFolders(dir, cells)
	for i := 0; i < len(folders) && err == nil; i++ {
		err = removeCell(dir, folders[i])
	}
	if err == nil {
		err = removeOwn(dir, reportFile, aggregateFile, frontierFile)
	}
	if err != nil {
		return err
	}
	return removeFiles(parts)
}
