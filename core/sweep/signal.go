package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"fxt/core/backtest"
	"fxt/core/fault"
	"fxt/core/feed"
	"fxt/core/feed/tablefile"
	"fxt/core/market"
	"fxt/core/model"
)

const imbalance = "imbalance"

// signal is what a dataset is given beside its events. It has at most one source of alphas.
type signal struct {
	recordings
	// Alphas is "imbalance" or a path, which if relative starts at the run's folder.
	Alphas     string `json:"alphas,omitempty"`
	Checkpoint string `json:"checkpoint,omitempty"`
	// RandomModel is a seed, which only runs under version 1 of the rules have.
	RandomModel *int64 `json:"random_model,omitempty"`
}

// openSignal is a signal whose files exist.
type openSignal struct {
	fingerprints
	recordings recordings
	path       string
	model      *model.Model
}

// open does what needs no data, since loading that may take minutes.
func (s signal) open(ctx context.Context, dir string) (o openSignal, err error) {
	switch {
	case s.Checkpoint != "":
		o.model, err = model.Load(s.Checkpoint)
	case s.Alphas == "" || s.Alphas == imbalance:
		o.Alphas = s.Alphas
	default:
		if o.path = s.Alphas; !filepath.IsAbs(o.path) {
			o.path = filepath.Join(dir, o.path)
		}
		o.Alphas, err = fileFingerprint(ctx, "alphas", o.path)
	}
	if o.model != nil {
		o.Model = o.model.Fingerprint()
	}
	if o.recordings = s.from(dir); err == nil {
		o.Recordings, err = o.recordings.fingerprint(ctx)
	}
	return o, err
}

// otherwise has what else each key of a file takes.
var otherwise = map[string]string{
	"alphas": `"imbalance"`, "latency": `"feed"; a constant is latency_ns`, "funding": `"none"`,
}

func fileFingerprint(ctx context.Context, key, path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", fault.Data.Errorf("%s: %s is not a file, nor %s", key, path, otherwise[key])
	}
	file, err := os.Open(path)
	if err != nil {
		return "", fault.Data.Errorf("%s: %w", key, err)
	}
	defer file.Close()
	hash := xxh3.New()
	for ctx.Err() == nil {
		if _, err := io.CopyN(hash, file, 1<<24); errors.Is(err, io.EOF) {
			return digest(hash), nil
		} else if err != nil {
			return "", fault.Data.Errorf("%s: %w", key, err)
		}
	}
	return "", context.Cause(ctx)
}

// alphas returns nil if there is no signal. The caller releases any table.
func (o openSignal) alphas(ctx context.Context, data *market.Dataset) (*backtest.Alphas, error) {
	switch {
	case o.model != nil:
		return &backtest.Alphas{Model: o.model}, nil
	case o.Alphas == imbalance:
		return &backtest.Alphas{Imbalance: true}, nil
	case o.path == "":
		return nil, nil //nolint:nilnil // as in backtest.Options
	}
	table, err := tablefile.Open(ctx, o.path, tablefile.Options{Rows: data.Len()})
	return &backtest.Alphas{Input: backtest.Input{Table: table}}, err
}

// openSignals are a source's: one that its instruments share, and those that some have in its place.
type openSignals struct {
	fingerprints
	shared openSignal
	own    map[string]openSignal
}

func (s *source) openSignals(ctx context.Context, dir string) (o openSignals, err error) {
	if o.shared, err = s.open(ctx, dir); err != nil || s.Signals == nil {
		o.fingerprints = o.shared.fingerprints
		return o, err
	}
	o.own = map[string]openSignal{}
	alphas, models, hasModel := xxh3.New(), xxh3.New(), o.shared.model != nil
	fmt.Fprintln(alphas, o.shared.Alphas)
	fmt.Fprintln(models, o.shared.Model)
	recorded := o.shared.Recordings
	for _, name := range slices.Sorted(maps.Keys(s.Signals)) {
		own, err := s.Signals[name].open(ctx, dir)
		if err != nil {
			return o, ofDataset(name, err)
		}
		o.own[name], hasModel = own, hasModel || own.model != nil
		fmt.Fprintf(alphas, "%q %s\n", name, own.Alphas)
		fmt.Fprintln(models, own.Model)
		if own.Recordings != o.shared.Recordings {
			recorded += fmt.Sprintf("%q %s", name, own.Recordings)
		}
	}
	if recorded != "" {
		o.Recordings = fmt.Sprintf("%x", xxh3.HashString128(recorded).Bytes())
	}
	if o.Alphas = digest(alphas); hasModel {
		o.Model = digest(models)
	}
	return o, nil
}

func (o openSignals) of(name string) openSignal {
	if own, has := o.own[name]; has {
		return own
	}
	return o.shared
}

// lend calls use with each dataset and its alphas.
func (o openSignals) lend(
	ctx context.Context, all *feed.Collection, use func([]backtest.Instrument) error,
) (err error) {
	instruments := make([]backtest.Instrument, len(all.Datasets))
	for k, data := range all.Datasets {
		one := &instruments[k]
		if one.Data = data; all.Names != nil {
			one.Name = all.Names[k]
		}
		one.Recordings = o.of(one.Name).recordings.options()
		if one.Alphas, err = o.of(one.Name).alphas(ctx, data); err != nil {
			return err
		} else if one.Alphas != nil && one.Alphas.Table != nil {
			defer one.Alphas.Table.Release()
		}
	}
	if err = use(instruments); err != nil && o.shared.path != "" && o.Recordings == "" &&
		!strings.Contains(err.Error(), o.shared.path) {
		return fmt.Errorf("%s: %w", o.shared.path, err)
	}
	return err
}
