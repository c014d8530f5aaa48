package main

// #include "bridge.h"
import "C"

import (
	"context"
	"unsafe"

	"fxt/core/backtest"
	"fxt/core/market"
	"fxt/core/setting"
)

// datasets are those of one call, each with a reference of its own.
type datasets struct {
	instruments []backtest.Instrument
	// names is nil for a dataset alone.
	names  []string
	places map[string]int
}

// datasetArgument adds a call's datasets.
type datasetArgument func(*datasets) error

func alone(dataset C.fxt_handle) datasetArgument {
	return func(d *datasets) error { return d.retain("", dataset) }
}

func several(first *C.fxt_instrument, count C.size_t) datasetArgument {
	return func(d *datasets) error {
		if first == nil && count != 0 {
			return misuse("instruments is NULL, but n_instruments is %d", count)
		}
		d.places = map[string]int{}
		for k, one := range unsafe.Slice(first, count) {
			name := C.GoString(one.name)
			if err := d.retain(name, one.dataset); err != nil {
				return err
			}
			d.names, d.places[name] = append(d.names, name), k
		}
		return backtest.CheckNames(d.instruments)
	}
}

func (d *datasets) retain(name string, handle C.fxt_handle) error {
	data, giveBack, err := borrow[*market.Dataset](handle)
	if err == nil {
		d.instruments = append(d.instruments, backtest.Instrument{Name: name, Data: data.Retain()})
		giveBack()
	}
	return err
}

func (d *datasets) release() {
	for _, one := range d.instruments {
		one.Data.Close()
	}
}

// named returns the instrument that what names.
func (d *datasets) named(what, name string) (*backtest.Instrument, error) {
	place, known := d.places[name]
	if !known {
		return nil, setting.UnknownInstrument(what, name, d.names)
	}
	return &d.instruments[place], nil
}

// startOn is startWith for one dataset or several.
func startOn(
	add datasetArgument, options *C.char, o any, out *C.fxt_handle, work func(context.Context, *datasets) (any, error),
) C.fxt_status {
	return call(func() error {
		if err := decode(options, o); err != nil {
			return err
		}
		data := &datasets{}
		err := add(data)
		if err == nil {
			err = start(out, func(ctx context.Context) (any, error) {
				defer data.release()
				return work(ctx, data)
			})
		}
		if err != nil {
			data.release()
		}
		return err
	})
}
