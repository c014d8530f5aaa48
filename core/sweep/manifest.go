package sweep

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"fxt/core/backtest"
	"fxt/core/fault"
	"fxt/core/setting"
	"fxt/core/sim/engine"
)

// formatVersion covers every file of a folder.
const formatVersion = 1

// fxtVersion is the Python package's version too.
const fxtVersion = "0.1.0"

// manifest is run.json: all that it takes to run any row again.
type manifest struct {
	FormatVersion int    `json:"format_version"`
	FxtVersion    string `json:"fxt_version"`
	RulesVersion  int    `json:"rules_version"`
	// Fingerprint covers what decides the results, except the contents of the sources.
	Fingerprint string `json:"fingerprint"`
	// Backtests is how many rows are wanted, from the first.
	Backtests int `json:"backtests"`
	limits
	Devices []string `json:"devices"`
	// Warnings are all of them. CellWarnings are by name, and each source has its own.
	Warnings     []string            `json:"warnings"`
	CellWarnings map[string][]string `json:"cell_warnings,omitempty"`
	// Settings are those in force in every row, and Columns name what varies. Both are only for readers.
	Settings map[string]any `json:"settings"`
	Columns  []string       `json:"columns"`
	Sources  []source       `json:"sources"`
	Cells    []cell         `json:"cells"`
	Grid     setting.Grid   `json:"grid"`
}

func (m *manifest) hasOtherRules() bool { return m.RulesVersion != engine.RulesVersion }

func (m *manifest) otherRules() string {
	return fmt.Sprintf("the run followed version %d of the rules, and this fxt follows version %d, under which its "+
		"results may differ; run it again in another folder", m.RulesVersion, engine.RulesVersion)
}

// cell is one call's worth of backtests. The only cell of a run has no name.
type cell struct {
	Name string `json:"name"`
	// Source is a place in the manifest's Sources.
	Source   int            `json:"source"`
	Settings map[string]any `json:"settings"`
	Policy   any            `json:"policy,omitempty"`
	Policies []any          `json:"policies,omitempty"`
	Params   map[string]any `json:"params,omitempty"`
}

// blame puts the cell's name before an error.
func (c cell) blame(err error) error {
	if c.Name == "" {
		return err
	}
	return fmt.Errorf("cell %s: %w", c.Name, err)
}

func readManifest(dir string) (*manifest, error) {
	path := filepath.Join(dir, manifestFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	m := &manifest{}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(m)
	switch lacksSource := func(c cell) bool { return c.Source < 0 || c.Source >= len(m.Sources) }; {
	case m.FormatVersion > formatVersion:
		return nil, fault.Data.Errorf("%s has format version %d, and this fxt reads up to %d; upgrade fxt",
			path, m.FormatVersion, formatVersion)
	case err != nil:
		return nil, fault.Data.Errorf("%s is damaged, or fxt did not write it: %w", path, err)
	case m.FormatVersion < 1 || m.Backtests < 1 || len(m.Cells) == 0 || slices.ContainsFunc(m.Cells, lacksSource) ||
		checkNames(m.Cells) != nil || m.check() != nil:
		return nil, fault.Data.Errorf("%s is damaged, or fxt did not write it", path)
	}
	return m, nil
}

// write leaves a file that says the same alone.
func (m *manifest) write(dir string) error {
	var text bytes.Buffer
	if err := writeJSON(&text, m); err != nil {
		return err
	}
	path := filepath.Join(dir, manifestFile)
	if present, _ := os.ReadFile(path); bytes.Equal(present, text.Bytes()) {
		return nil
	}
	return writeBytes(path, text.Bytes())
}

// learn takes in what finished parts say of the run. No process then needs to
// change what another wrote.
func (m *manifest) learn(parts []part) {
	m.Devices, m.Warnings, m.CellWarnings = []string{}, []string{}, map[string][]string{}
	for i := range parts {
		p := &parts[i]
		s := &m.Sources[p.Source]
		s.Fingerprints, s.About, s.ModelOn = p.Fingerprints, p.About, p.ModelOn
		m.Devices, m.Warnings = append(m.Devices, p.Device), append(m.Warnings, p.Warnings...)
		m.Warnings = append(m.Warnings, p.About.Warnings...)
		maps.Copy(m.CellWarnings, p.CellWarnings)
	}
	for _, warnings := range m.CellWarnings {
		m.Warnings = append(m.Warnings, warnings...)
	}
	slices.Sort(m.Devices)
	slices.Sort(m.Warnings)
	m.Devices, m.Warnings = slices.Compact(m.Devices), slices.Compact(m.Warnings)
	m.learnQueueModel(parts)
}

// learnQueueModel names a default that followed the data, if it was the same in every row.
func (m *manifest) learnQueueModel(parts []part) {
	_, isShared := m.Settings[backtest.QueueSetting]
	if !isShared || slices.ContainsFunc(m.Cells, func(c cell) bool { return c.Settings[backtest.QueueSetting] != nil }) {
		return
	}
	var models []string
	for i := range parts {
		models = slices.AppendSeq(models, maps.Values(parts[i].About.DefaultQueues()))
	}
	slices.Sort(models)
	if m.Settings[backtest.QueueSetting] = nil; len(slices.Compact(models)) == 1 {
		m.Settings[backtest.QueueSetting] = models[0]
	}
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
