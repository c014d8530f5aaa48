package sweep

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"fxt/core/fault"
)

// What a folder holds beside its cells.
const (
	manifestFile  = "run.json"
	aggregateFile = "aggregate.parquet"
	frontierFile  = "pareto_frontier.json"
	partsFolder   = "parts"
	alphasFile    = "fxt_alphas.npy"
	reportFile    = "report.html"
)

const longestName = 200

var (
	// A name is one folder, is not hidden, and is no formula to a spreadsheet or flag to a command.
	allowedName  = regexp.MustCompile(`^[\pL\pN_]([\pL\pM\pN_.,=+@%() -]*[\pL\pM\pN_%)])?$`)
	numberedName = regexp.MustCompile(`^cell_\d{4,}$`)
	inputName    = regexp.MustCompile(`^fxt_(alphas(_\d+)?\.npy|(latency|funding)_\d+\.csv)$`)
	takenNames   = []string{manifestFile, aggregateFile, frontierFile, partsFolder, reportFile}
)

func numbered(index int) string { return fmt.Sprintf("cell_%04d", index) }

func checkName(name string) error {
	switch {
	case !allowedName.MatchString(name) || len(name) > longestName:
		return fault.Setting.Errorf("the name %.60q cannot be a folder inside the output; use up to %d bytes of letters, "+
			"digits and _, with spaces or . , = + - @ %% ( ) between them", name, longestName)
	case slices.Contains(takenNames, strings.ToLower(name)), inputName.MatchString(strings.ToLower(name)):
		return fault.Setting.Errorf("the name %q is that of one of the output's own files; choose another", name)
	}
	return nil
}

// checkNames takes names that some file systems would confuse for the same.
func checkNames(cells []cell) error {
	if len(cells) == 1 && cells[0].Name == "" {
		return nil
	}
	seen := map[string]int{}
	for i, c := range cells {
		if err := checkName(c.Name); err != nil {
			return err
		}
		key := strings.ToLower(c.Name)
		if first, taken := seen[key]; taken {
			return fault.Setting.Errorf("cells[%d] and cells[%d] are both named %q; each needs a folder of its own",
				first, i, c.Name)
		}
		seen[key] = i
	}
	return nil
}
