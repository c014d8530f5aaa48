package sweep

import (
	"context"

	"fxt/core/backtest"
	"fxt/core/fault"
	"fxt/core/feed"
)

// inputs keeps the latest source's data and alphas, in memory and on a device,
// for the cells and the shards that follow.
type inputs struct {
	runner backtest.Runner
	plan   *plan
	dir    string

	data *feed.Collection
	// dataKey is the origin of data, or of dataErr, which many sources need not each wait for.
	dataKey, dataPrint string
	dataErr            error

	source *source
	signal openSignals
	batch  *backtest.Batch
}

// open loads a source, and returns its fingerprints.
func (in *inputs) open(ctx context.Context, index int) (fingerprints, error) {
	s := &in.plan.Sources[index]
	if s == in.source {
		return in.signal.fingerprints, nil
	}
	in.closeSource()
	if s.Unrepeatable != "" {
		return fingerprints{}, fault.Data.Errorf("the backtests cannot be run again: %s", s.Unrepeatable)
	}
	signal, err := s.openSignals(ctx, in.dir)
	if err != nil {
		return fingerprints{}, err
	}
	if s.key() != in.dataKey {
		in.close()
		if in.data, in.dataErr = s.load(ctx); in.dataErr == nil {
			in.dataErr = in.fingerprint(ctx, s)
		}
		if ctx.Err() == nil {
			in.dataKey = s.key()
		}
	}
	if in.dataErr != nil {
		return fingerprints{}, in.dataErr
	}
	signal.Data = in.dataPrint
	in.source, in.signal = s, signal
	return signal.fingerprints, nil
}

// fingerprint sets dataPrint. A run that was made with only the levels of data by order goes on with only those,
// and so keeps its queue model.
func (in *inputs) fingerprint(ctx context.Context, s *source) (err error) {
	in.dataPrint, err = s.fingerprint(ctx, in.data)
	if made := s.Fingerprints.Data; err != nil || made == "" || made == in.dataPrint {
		return err
	}
	levels := &feed.Collection{Names: in.data.Names}
	for _, data := range in.data.Datasets {
		if data != nil {
			data = data.ByLevel()
		}
		levels.Datasets = append(levels.Datasets, data)
	}
	byLevel, err := s.fingerprint(ctx, levels)
	if byLevel == s.Fingerprints.Data {
		in.data, in.dataPrint, levels = levels, byLevel, in.data
	}
	levels.Close()
	return err
}

// contents returns those of the open source. Until its model has run, that is taken to run where it did before.
func (in *inputs) contents() contents {
	found := contents{fingerprints: in.signal.fingerprints}
	switch {
	case found.Model == "":
	case in.batch != nil && in.batch.AlphasOnGPU():
		found.ModelOn = onGPU
	case in.batch != nil:
		found.ModelOn = onCPU
	case in.source.Fingerprints == found.fingerprints:
		found.ModelOn = in.source.ModelOn
	}
	return found
}

// reopen is open for rows that are finished, which must come out the same again.
func (in *inputs) reopen(ctx context.Context, index int) error {
	if in.plan.hasOtherRules() {
		return fault.Data.Errorf("%s", in.plan.otherRules())
	}
	now, err := in.open(ctx, index)
	if change := now.difference(in.plan.Sources[index].Fingerprints); err == nil && change != "" {
		return fault.Data.Errorf("the files named in %s have changed: the run was made with %s", manifestFile, change)
	}
	return err
}

// readAlphas makes the open source's batch, for the device of a cell. A model
// that ran on the CPU for finished rows does so again, to give the same alphas.
func (in *inputs) readAlphas(ctx context.Context, cell int) (err error) {
	if in.batch != nil {
		return nil
	}
	where := in.plan.trials[cell]
	if in.contents().ModelOn == onCPU {
		settings := map[string]any{"device": onCPU, "priority": where.Base().Priority}
		if where, err = backtest.NewTrials(ctx, backtest.Options{Settings: settings}); err != nil {
			return err
		}
	}
	return in.signal.lend(ctx, in.data, func(instruments []backtest.Instrument) (err error) {
		in.batch, err = in.runner.NewBatch(ctx, instruments, where, in.plan.labels)
		return err
	})
}

// together cuts a group whose cells have been added into those that can run as one job.
func (in *inputs) together(g *group) []*group {
	return groupBy(in.plan, g.rows, g.cells, func(c int) string { return in.batch.Kind(in.plan.trials[c]) })
}

func (in *inputs) closeSource() {
	if in.batch != nil {
		in.batch.Close()
	}
	in.source, in.batch = nil, nil
}

func (in *inputs) close() {
	in.closeSource()
	if in.data != nil {
		in.data.Close()
	}
	in.data, in.dataKey, in.dataErr = nil, "", nil
}
