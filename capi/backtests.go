package main

// #include "bridge.h"
import "C"

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow/array"

	"fxt/core/backtest"
	"fxt/core/env"
	"fxt/core/model"
	"fxt/core/setting"
)

//export goSettings
func goSettings(out **C.char) C.fxt_status {
	return call(func() error { return reply(out, setting.Table()) })
}

//export goSettingsCheck
func goSettingsCheck(text *C.char) C.fxt_status {
	return call(func() error {
		var settings map[string]any
		if err := decode(text, &settings); err != nil {
			return err
		}
		_, err := setting.NewSpace(settings, nil, setting.Grid{}, nil)
		return err
	})
}

//export goBacktest
func goBacktest(data C.fxt_handle, options *C.char, inputs *C.fxt_input, n C.size_t, job *C.fxt_handle) C.fxt_status {
	return startRun(alone(data), options, inputs, n, job, (*run).backtest)
}

//export goSimulate
func goSimulate(data C.fxt_handle, options *C.char, inputs *C.fxt_input, n C.size_t, job *C.fxt_handle) C.fxt_status {
	return startRun(alone(data), options, inputs, n, job, (*run).simulate)
}

//export goBacktestMany
func goBacktestMany(
	data *C.fxt_instrument, count C.size_t, options *C.char, inputs *C.fxt_input, n C.size_t, job *C.fxt_handle,
) C.fxt_status {
	return startRun(several(data, count), options, inputs, n, job, (*run).backtest)
}

//export goSimulateMany
func goSimulateMany(
	data *C.fxt_instrument, count C.size_t, options *C.char, inputs *C.fxt_input, n C.size_t, job *C.fxt_handle,
) C.fxt_status {
	return startRun(several(data, count), options, inputs, n, job, (*run).simulate)
}

// run gathers the arguments of a backtest or a simulation.
type run struct {
	*datasets
	options struct {
		backtest.Options
		Model       modelOption  `json:"model"`
		Env         *env.Options `json:"env"`
		Instruments map[string]struct {
			Alphas *backtest.Alphas `json:"alphas"`
			Model  modelOption      `json:"model"`
			backtest.Recordings
		} `json:"instruments"`
	}
	orders  array.RecordReader
	streams []*stream
}

// modelOption is written as a handle. A model outlives its handle, so it need not stay borrowed.
type modelOption struct{ value *model.Model }

func (m *modelOption) UnmarshalJSON(text []byte) error {
	var handle C.fxt_handle
	if err := json.Unmarshal(text, &handle); err != nil || handle == 0 {
		return err
	}
	value, giveBack, err := borrow[*model.Model](handle)
	if err == nil {
		m.value = value
		giveBack()
	}
	return err
}

// filled returns alphas that can be written to.
func filled(alphas **backtest.Alphas) *backtest.Alphas {
	if *alphas == nil {
		*alphas = &backtest.Alphas{}
	}
	return *alphas
}

func (m modelOption) addTo(alphas **backtest.Alphas) {
	if m.value != nil {
		filled(alphas).Model = m.value
	}
}

// preparePolicies is for every call but a simulation.
func (r *run) preparePolicies() error {
	switch {
	case r.orders != nil:
		return misuse(`"orders" is an input of fxt_simulate`)
	case r.options.Fills != nil || r.options.FindArrivals:
		return misuse(`"fills" and "find_arrivals" are for fxt_simulate`)
	case r.options.Env != nil:
		return misuse(`"env" is an option of fxt_env`)
	}
	r.options.Model.addTo(&r.options.Alphas)
	return nil
}

func (r *run) backtest(ctx context.Context) (*backtest.Result, error) {
	if err := r.preparePolicies(); err != nil {
		return nil, err
	} else if r.names == nil {
		return runner.Run(ctx, r.instruments[0].Data, r.options.Options)
	}
	return runner.RunMany(ctx, r.instruments, r.options.Options)
}

func (r *run) simulate(ctx context.Context) (*backtest.Result, error) {
	switch {
	case r.orders == nil:
		return nil, misuse(`fxt_simulate needs a table named "orders"`)
	case r.options.Model.value != nil || r.options.Env != nil:
		return nil, misuse(`"model" and "env" are not options of fxt_simulate`)
	case r.names == nil:
		return runner.Simulate(ctx, r.instruments[0].Data, r.orders, r.options.Options)
	}
	return runner.SimulateMany(ctx, r.instruments, r.orders, r.options.Options)
}

// startRun copies the list of inputs now, and leaves reading them to the job.
func startRun[T closer](
	data datasetArgument, options *C.char, first *C.fxt_input, n C.size_t, job *C.fxt_handle,
	work func(*run, context.Context) (T, error),
) C.fxt_status {
	var inputs []C.fxt_input
	var names []string
	if status := call(func() error {
		if first == nil && n != 0 {
			return misuse("inputs is NULL, but n_inputs is %d", n)
		}
		inputs = slices.Clone(unsafe.Slice(first, n))
		for _, input := range inputs {
			names = append(names, C.GoString(input.name))
		}
		return nil
	}); status != C.FXT_OK {
		return status
	}
	r := &run{}
	return startOn(data, options, &r.options, job, func(ctx context.Context, data *datasets) (any, error) {
		defer r.close()
		r.datasets = data
		for _, name := range slices.Sorted(maps.Keys(r.options.Instruments)) {
			own := r.options.Instruments[name]
			what := "alphas"
			if own.Latency.Name != "" {
				what = "latency"
			} else if own.Funding.Name != "" {
				what = "funding"
			}
			one, err := r.named(what, name)
			if err != nil {
				return nil, err
			}
			one.Alphas, one.Recordings = own.Alphas, own.Recordings
			own.Model.addTo(&one.Alphas)
		}
		seen := map[string]bool{}
		for i, input := range inputs {
			if seen[names[i]] {
				return nil, misuse("two inputs are named %q", names[i])
			}
			seen[names[i]] = true
			if err := r.add(names[i], input); err != nil {
				return nil, err
			}
		}
		return work(r, ctx)
	})
}

// ofInstrument matches the name of an input that is one instrument's, as "columns[spot].flow" is.
var ofInstrument = regexp.MustCompile(`(?s)^(alphas|columns|latency|funding)\[([^\]]*)\](.*)$`)

// add puts an input where its name says.
func (r *run) add(name string, source C.fxt_input) error {
	input, err := r.open(name, source)
	if err != nil {
		return err
	}
	o := &r.options
	alphas, columns, recordings, plain := &o.Alphas, &o.Columns, &o.Recordings, name
	if parts := ofInstrument.FindStringSubmatch(name); parts != nil {
		plain = parts[1] + parts[3]
		one, err := r.named(plain, parts[2])
		if err != nil {
			return err
		}
		alphas, columns, recordings = &one.Alphas, &one.Columns, &one.Recordings
	}
	switch column, isColumn := strings.CutPrefix(plain, "columns."); {
	case isColumn:
		if *columns == nil {
			*columns = map[string]backtest.Input{}
		}
		(*columns)[column] = input
	case plain == "alphas":
		filled(alphas).Input = input
	case plain == "latency" && input.Table != nil && recordings.Latency.Name == "":
		recordings.Latency.Table = input.Table
	case plain == "funding" && input.Table != nil && recordings.Funding.Name == "":
		recordings.Funding.Table = input.Table
	case name == "orders" && input.Table != nil:
		r.orders = input.Table
	case name == "fills" && input.Table != nil:
		o.Fills = input.Table
	case name == "grid" && input.Table != nil && o.Grid.Axes == nil:
		o.Grid, err = setting.ReadGrid(input.Table)
	default:
		err = misuse("the call has no use for the input %q", name)
	}
	return err
}

func (r *run) open(name string, source C.fxt_input) (backtest.Input, error) {
	if (source.table == nil) == (source.array == nil) {
		return backtest.Input{}, misuse("the input %q must have one of a table and an array", name)
	}
	if source.array != nil {
		return viewTensor(name, (*C.dl_tensor)(source.array))
	}
	reader, err := openStream(source.table)
	if err != nil {
		return backtest.Input{}, err
	}
	r.streams = append(r.streams, reader)
	return backtest.Input{Table: reader}, nil
}

func (r *run) close() {
	for _, reader := range r.streams {
		reader.close()
	}
}
