package sweep

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fxt/core/backtest"
	"fxt/core/fault"
)

// source is where some cells' data and alphas come from.
type source struct {
	origin
	signal
	// Signals take its place for the instruments of those names.
	Signals map[string]signal `json:"signals,omitempty"`
	// Unrepeatable says why the rows of a saved result cannot be run again.
	Unrepeatable string       `json:"unrepeatable,omitempty"`
	Fingerprints fingerprints `json:"fingerprints,omitzero"`
	// ModelOn is as in contents.
	ModelOn string         `json:"model_on,omitempty"`
	About   backtest.About `json:"about,omitzero"`
}

// fingerprints depend on contents alone, so that files may move.
type fingerprints struct {
	Data       string `json:"data"`
	Alphas     string `json:"alphas,omitempty"`
	Model      string `json:"model,omitempty"`
	Recordings string `json:"recordings,omitempty"`
}

// difference names what changed, or is empty.
func (f fingerprints) difference(other fingerprints) string {
	switch {
	case f.Data != other.Data:
		return "other data"
	case f.Model != other.Model:
		return "another model"
	case f.Alphas != other.Alphas:
		return "other alphas"
	case f.Recordings != other.Recordings:
		return "other latency or funding"
	}
	return ""
}

// contents are all that a source gives its rows.
type contents struct {
	fingerprints
	// ModelOn is onCPU or onGPU, whose predictions differ in their last digits, or is empty if no model has run.
	ModelOn string `json:"model_on,omitempty"`
}

const onCPU, onGPU = "cpu", "gpu"

func (c contents) difference(other contents) string {
	change := c.fingerprints.difference(other.fingerprints)
	if change == "" && c.ModelOn != other.ModelOn && c.ModelOn != "" && other.ModelOn != "" {
		return "alphas that the model gave on the " + strings.ToUpper(c.ModelOn) + ", which differ from the " +
			strings.ToUpper(other.ModelOn) + "'s"
	}
	return change
}

func (s *source) contents() contents { return contents{s.Fingerprints, s.ModelOn} }

// name is the same for sources that read the same places in the same way.
func (s *source) name() [6]string {
	return [6]string{s.uncached().key(), s.Alphas, s.Checkpoint, s.Latency, s.Funding, fmt.Sprint(s.Signals)}
}

// recordsLatency reports whether any of its instruments has a latency that replaces the constants.
func (s *source) recordsLatency() bool {
	return s.Latency != "" || slices.ContainsFunc(slices.Collect(maps.Values(s.Signals)), func(own signal) bool {
		return own.Latency != ""
	})
}

func (s *source) setSignal(name string, own signal) {
	if s.Signals == nil {
		s.Signals = map[string]signal{}
	}
	s.Signals[name] = own
}

// check refuses trials that cannot suit the source, as far as that can be told without loading it.
func (s *source) check(ctx context.Context, t *backtest.Trials) error {
	instruments := len(s.Datasets)
	if s.AllInstruments {
		instruments = 2
	}
	err := cmp.Or(t.CheckCompiled(), s.options().CheckSharedBy(instruments))
	if err != nil || s.AllInstruments && t.HasStrategies() {
		return err
	}
	if !s.AllInstruments {
		if err := t.CheckInstruments(s.names()); err != nil {
			return err
		}
	}
	need, err := t.NeedAlphas(ctx, s.names())
	if err == nil && need && s.signal == (signal{recordings: s.recordings}) && s.Signals == nil {
		return fault.Setting.Errorf("the policy reads a signal, and none was given; give a " +
			"checkpoint, a file of alphas, or imbalance as the alphas")
	}
	return err
}
