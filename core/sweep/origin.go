package sweep

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"fxt/core/fault"
	"fxt/core/feed"
	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/parallel"
	"fxt/core/progress"
	"fxt/core/synth"
)

// origin is where data comes from. That of one dataset has one of Data and Synthetic.
type origin struct {
	Data      []string       `json:"data,omitempty"`
	Load      feed.Options   `json:"load,omitzero"`
	Synthetic *synth.Options `json:"synthetic,omitempty"`
	// Events, unless nil, are the rows of a view.
	Events *span `json:"events,omitempty"`
	// AllInstruments makes a dataset of each book in Data.
	AllInstruments bool `json:"all_instruments,omitempty"`
	// Datasets, unless nil, are the instruments in order. Those without data of their own read Data.
	Datasets []dataset `json:"datasets,omitempty"`
}

type dataset struct {
	Name string `json:"name"`
	origin
	// Ignored marks one that a saved result's strategy did not name. Its settings may, so it borrows another's data.
	Ignored bool `json:"ignored,omitempty"`
}

func ofDataset(name string, err error) error { return fmt.Errorf("instrument %.60q: %w", name, err) }

// add appends a dataset, without repeating a list of files that many share.
func (o *origin) add(name string, own origin) {
	if o.Data == nil {
		o.Data = own.Data
	}
	if slices.Equal(own.Data, o.Data) {
		own.Data = nil
	}
	o.Datasets = append(o.Datasets, dataset{Name: name, origin: own})
}

// names is nil for a dataset alone, and if only loading can tell.
func (o origin) names() (names []string) {
	for _, d := range o.Datasets {
		names = append(names, d.Name)
	}
	return names
}

func (o origin) key() string {
	key, _ := json.Marshal(o) // it holds only finite numbers and text
	return string(key)
}

func (o origin) uncached() origin {
	o.Load.CacheDir, o.Datasets = "", slices.Clone(o.Datasets)
	for k := range o.Datasets {
		o.Datasets[k].Load.CacheDir = ""
	}
	return o
}

// load returns a collection, which has no names if the dataset is alone.
func (o origin) load(ctx context.Context) (*feed.Collection, error) {
	if o.AllInstruments {
		return feed.LoadMany(ctx, o.Data, nil, o.Load)
	} else if o.Datasets != nil {
		return o.loadDatasets(ctx)
	}
	whole, err := o.loadWhole(ctx)
	if err != nil {
		return nil, err
	}
	defer whole.Close()
	data, err := o.view(whole)
	if err != nil {
		return nil, err
	}
	return &feed.Collection{Datasets: []*market.Dataset{data}}, nil
}

func (o origin) loadWhole(ctx context.Context) (*market.Dataset, error) {
	if o.Synthetic != nil {
		return synth.Generate(ctx, *o.Synthetic)
	}
	return feed.Load(ctx, o.Data, o.Load)
}

// view returns a reference of its own.
func (o origin) view(whole *market.Dataset) (*market.Dataset, error) {
	if o.Events == nil {
		return whole.Retain(), nil
	} else if begin, end := o.Events[0], o.Events[1]; begin >= 0 && begin < end && end <= whole.Len() {
		return whole.Slice(begin, end), nil
	}
	return nil, fault.Data.Errorf("the data has %d events, fewer than when the run was made", whole.Len())
}

func (o origin) loadDatasets(ctx context.Context) (*feed.Collection, error) {
	all := &feed.Collection{Names: o.names(), Datasets: make([]*market.Dataset, len(o.Datasets))}
	for _, places := range o.passes() {
		if err := o.loadPass(ctx, places, all.Datasets); err != nil {
			all.Close()
			return nil, err
		}
	}
	loaded := slices.IndexFunc(o.Datasets, func(d dataset) bool { return !d.Ignored })
	if loaded < 0 {
		return nil, fault.Data.Errorf("%s names no data", manifestFile)
	}
	for k, d := range o.Datasets {
		if d.Ignored {
			all.Datasets[k] = all.Datasets[loaded].Retain()
		}
	}
	return all, nil
}

// passes groups the places of datasets that differ only in their book or their view, so that files are read once.
func (o origin) passes() (passes [][]int) {
	type reading struct {
		key       string
		picksBook bool
	}
	known := map[reading]int{}
	for k, d := range o.Datasets {
		if d.Ignored {
			continue
		}
		picksBook := d.Load.Instrument != ""
		d.Load.Instrument, d.Events = "", nil
		r := reading{d.key(), picksBook}
		if _, seen := known[r]; !seen {
			known[r], passes = len(passes), append(passes, nil)
		}
		passes[known[r]] = append(passes[known[r]], k)
	}
	return passes
}

func (o origin) loadPass(ctx context.Context, places []int, out []*market.Dataset) (err error) {
	var books []string
	bookAt := map[string]int{}
	for _, k := range places {
		book := o.Datasets[k].Load.Instrument
		if _, seen := bookAt[book]; !seen {
			bookAt[book], books = len(books), append(books, book)
		}
	}
	first, wholes := o.Datasets[places[0]], &feed.Collection{Datasets: make([]*market.Dataset, 1)}
	if first.Data == nil {
		first.Data = o.Data
	}
	if len(books) > 1 {
		first.Load.Instrument = ""
		if wholes, err = feed.LoadMany(ctx, first.Data, books, first.Load); err != nil {
			return err
		}
	} else if wholes.Datasets[0], err = first.loadWhole(naming(ctx, first.Name)); err != nil {
		return ofDataset(first.Name, err)
	}
	defer wholes.Close()
	for _, k := range places {
		d := o.Datasets[k]
		if out[k], err = d.view(wholes.Datasets[bookAt[d.Load.Instrument]]); err != nil {
			return ofDataset(d.Name, err)
		}
	}
	return nil
}

// naming starts each warning with an instrument's name, as feed.LoadMany does.
func naming(ctx context.Context, name string) context.Context {
	return progress.WithListener(ctx, progress.Listener{
		Advance: func(stage string, done, total int64) { progress.Advance(ctx, stage, done, total) },
		Warn:    func(message string) { progress.Warnf(ctx, "%s: %s", name, message) },
	})
}

// fingerprint also covers the names and their order, which settings and ties depend on.
func (o origin) fingerprint(ctx context.Context, all *feed.Collection) (string, error) {
	if all.Names == nil {
		return dataFingerprint(ctx, all.Datasets[0])
	}
	hash := xxh3.New()
	for k, data := range all.Datasets {
		if o.Datasets != nil && o.Datasets[k].Ignored {
			continue
		}
		own, err := dataFingerprint(ctx, data)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(hash, "%q %s\n", all.Names[k], own)
	}
	return digest(hash), nil
}

// dataFingerprint covers all that the simulator reads, whichever files it came from.
func dataFingerprint(ctx context.Context, data *market.Dataset) (string, error) {
	const block = 1 << 16
	events := &data.Tape().Tape
	sums := make([]uint64, (data.Len()+block-1)/block)
	err := parallel.Each(ctx, len(sums), func(i int) error {
		t := events.Slice(i*block, min(data.Len(), (i+1)*block))
		for _, column := range [][]byte{
			tape.BytesOf(t.Exchange), tape.BytesOf(t.Local), tape.BytesOf(t.Books), tape.BytesOf(t.Records),
		} {
			sums[i] = xxh3.HashSeed(column, sums[i])
		}
		if begin, end := t.MovesSpan(); t.HasOrders() {
			sums[i] = xxh3.HashSeed(tape.BytesOf(t.OrderMoves[begin:end]), sums[i])
		}
		return nil
	})
	hash, instrument := xxh3.New(), data.Instrument()
	fmt.Fprintln(hash, instrument.Tick, instrument.Multiplier, instrument.LotSize, instrument.Inverse, data.Depth(), sums)
	// These decide the length of a year, and when timed alphas apply.
	fmt.Fprintln(hash, data.Hours().String(), data.NaiveZone().String(), data.ClockShift())
	for _, day := range data.Days() {
		fmt.Fprintln(hash, day.Date, day.Symbol, day.Start, day.Open, day.Close)
	}
	for _, settlement := range data.Funding() {
		fmt.Fprintln(hash, settlement)
	}
	return digest(hash), err
}
