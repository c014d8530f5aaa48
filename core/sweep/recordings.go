package sweep

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"fxt/core/backtest"
	"fxt/core/backtest/input"
)

// recordings are each "", a word that stands for a table, or a path, which if relative starts at the run's folder.
type recordings struct {
	Latency string `json:"latency,omitempty"`
	Funding string `json:"funding,omitempty"`
}

func isPath(name string) bool { return name != "" && name != input.Feed && name != input.NoFunding }

// from returns them with their paths made absolute.
func (r recordings) from(dir string) recordings {
	for _, name := range []*string{&r.Latency, &r.Funding} {
		if isPath(*name) {
			*name = resolve(dir, *name)
		}
	}
	return r
}

func (r recordings) options() backtest.Recordings {
	return backtest.Recordings{Latency: backtest.Recording{Name: r.Latency}, Funding: backtest.Recording{Name: r.Funding}}
}

// fingerprint is empty if there are none.
func (r recordings) fingerprint(ctx context.Context) (all string, err error) {
	for _, one := range [][2]string{{"latency", r.Latency}, {"funding", r.Funding}} {
		key, mark := one[0], one[1]
		if isPath(mark) {
			if mark, err = fileFingerprint(ctx, key, mark); err != nil {
				return "", err
			}
		}
		if mark != "" {
			all += key + ":" + mark + ";"
		}
	}
	return all, nil
}

// recordingsOf names the files in which a result keeps an instrument's. Those that share a table share its file.
func recordingsOf(recipe backtest.Recipe, k int) (r recordings) {
	own := recipe.Inputs[k].Recorded
	first := slices.IndexFunc(recipe.Inputs, func(one backtest.RecipeInput) bool { return one.Latency == own.Latency })
	if own.Latency != nil && own.Latency.IsFeed() {
		r.Latency = input.Feed
	} else if own.Latency != nil {
		r.Latency = fmt.Sprintf("fxt_latency_%d.csv", first)
	}
	if len(own.Funding) > 0 {
		r.Funding = fmt.Sprintf("fxt_funding_%d.csv", k)
	} else if own.Funding != nil {
		r.Funding = input.NoFunding
	}
	return r
}

func saveRecordings(dir string, recipe backtest.Recipe) error {
	writers := map[string]func(io.Writer) error{}
	for k, one := range recipe.Inputs {
		names := recordingsOf(recipe, k)
		writers[names.Latency], writers[names.Funding] = one.Latency.WriteCSV, one.Funding.WriteCSV
	}
	for name, write := range writers {
		if !isPath(name) {
			continue
		} else if err := writeAtomically(filepath.Join(dir, name), write); err != nil {
			return err
		}
	}
	return nil
}
