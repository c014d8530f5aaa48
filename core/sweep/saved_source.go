package sweep

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/apache/arrow/go/v17/arrow"

	"fxt/core/backtest"
	"fxt/core/feed"
	"fxt/core/market/tape"
)

// largestAlphas is the most bytes of alphas that are kept so that a saved row can be replayed.
const largestAlphas = 256 << 20

// sourceOf says where a result's inputs are to be found again. It lacks the fingerprint of alphas that are to be saved.
func sourceOf(ctx context.Context, recipe backtest.Recipe) (s source, err error) {
	all, alphaBytes := &feed.Collection{Names: recipe.Names}, 0
	for k, one := range recipe.Inputs {
		if all.Datasets = append(all.Datasets, one.Data); one.Data == nil {
			s.Datasets = append(s.Datasets, dataset{Name: recipe.Names[k], Ignored: true})
			continue
		}
		var own origin
		if view := one.Data.Tape(); view.Len() != view.Whole.Len() {
			own.Events = &span{view.First, view.First + view.Len()}
		}
		if !own.recall(one.Data.Report()) {
			s.Unrepeatable = "their data was a table in memory"
		}
		if recipe.Names == nil {
			s.origin = own
		} else {
			s.add(recipe.Names[k], own)
		}
		if !one.Imbalance {
			alphaBytes += one.Data.Len() * one.Horizons * arrow.Float32SizeBytes
		}
	}
	if s.Fingerprints.Data, err = s.fingerprint(ctx, all); err != nil {
		return s, err
	}
	switch {
	case s.Unrepeatable != "":
	case !recipe.Whole:
		s.Unrepeatable = "they came from orders, columns, folds, an agent or compile=False, which are not saved"
	case alphaBytes > largestAlphas:
		s.Unrepeatable = "their alphas are larger than 256 MB, and were not saved"
	default:
		s.nameSignals(recipe)
		return s, nil
	}
	s.Fingerprints.Alphas = "unknown" // which no run matches
	return s, nil
}

// alphasFileOf goes by an instrument's place, since its name may be any text.
func alphasFileOf(recipe backtest.Recipe, k int) string {
	if recipe.Names == nil {
		return alphasFile
	}
	return fmt.Sprintf("fxt_alphas_%d.npy", k)
}

func (s *source) nameSignals(recipe backtest.Recipe) {
	isFirst := true
	for k, one := range recipe.Inputs {
		own := signal{recordings: recordingsOf(recipe, k)}
		switch {
		case one.Data == nil:
			continue
		case one.Imbalance:
			own.Alphas = imbalance
		case one.Horizons > 0:
			own.Alphas = alphasFileOf(recipe, k)
		}
		if recipe.Names == nil || isFirst && one.Imbalance && own.Funding == "" {
			s.signal = own
		} else if own != s.signal {
			s.setSignal(recipe.Names[k], own)
		}
		isFirst = false
	}
}

// saveInputs writes the alphas and recordings that nameSignals gave files, and completes the fingerprints.
func (s *source) saveInputs(ctx context.Context, dir string, recipe backtest.Recipe) error {
	if s.Unrepeatable != "" {
		return nil
	}
	for k, one := range recipe.Inputs {
		if one.Imbalance || one.Horizons == 0 {
			continue
		}
		path := filepath.Join(dir, alphasFileOf(recipe, k))
		if err := writeAtomically(path, func(w io.Writer) error { return writeAlphas(w, one) }); err != nil {
			return err
		}
	}
	if err := saveRecordings(dir, recipe); err != nil {
		return err
	}
	opened, err := s.openSignals(ctx, dir)
	s.Fingerprints.Alphas, s.Fingerprints.Recordings = opened.Alphas, opened.Recordings
	return err
}

// savedInputs lists the names in a folder that saving a result takes for its inputs.
func savedInputs(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read fails elsewhere
	for _, entry := range entries {
		if inputName.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// recall reads from a dataset's report how to load it again, if that can be done.
func (o *origin) recall(report map[string]any) bool {
	said := report["origin"]
	if report["source"] == "synthetic" {
		said = map[string]any{"synthetic": report}
	}
	text, err := json.Marshal(said)
	return err == nil && json.Unmarshal(text, o) == nil && (o.Data != nil || o.Synthetic != nil)
}

const npyMagic = "\x93NUMPY\x01\x00"

// writeAlphas writes version 1.0 of numpy's format, whose header ends at a multiple of 64 bytes.
func writeAlphas(w io.Writer, one backtest.RecipeInput) error {
	const headerBytes = 128 - 10
	header := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d), }",
		one.Data.Len(), one.Horizons)
	start := binary.LittleEndian.AppendUint16([]byte(npyMagic), headerBytes)
	if _, err := fmt.Fprintf(w, "%s%-*s\n", start, headerBytes-1, header); err != nil {
		return err
	}
	_, err := w.Write(tape.BytesOf(one.Alphas()))
	return err
}
