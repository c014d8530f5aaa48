package dbn

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"math"

	"fxt/core/market"
)

// ErrDefinitions is wrapped by NewReader's error for a file of definitions.
var ErrDefinitions = errors.New("holds contracts' terms but no order book")

const typeDefinition = 0x13

// Definition is an instrument's terms, as published at one time. Numbers that
// it leaves unset are 0, and times market.NoTime.
type Definition struct {
	Publisher uint16
	ID        uint32
	Symbol    string

	Time, Activation, Expiration int64
	// Quantity is how much of the underlying one contract is for. TickValue is
	// what a tick is worth, in some products only once divided by DisplayFactor.
	TickSize, Quantity, TickValue, DisplayFactor float64
	// Size is set for a contract that is delivered over a period, as its hours or days.
	Size float64

	// Class is Databento's letter, such as K for a stock and F for a future.
	Class byte
	// Unit is that of the quantity, and Underlying an option's future.
	Unit, Underlying string
	// Currency is that of its prices.
	Currency string
}

// definitionLayout has the offsets of the fields that moved between versions.
// The tick's value follows the quantity, and the underlying follows the unit.
type definitionLayout struct{ quantity, sizes, symbol, unit, class int }

var definitionLayouts = [...]definitionLayout{
	1: {88, 160, 200, 269, 325}, 2: {88, 164, 200, 318, 374}, 3: {80, 176, 238, 360, 487},
}

const unitWidth, underlyingWidth = 31, 21

// In every version the currency lies so far before the symbol.
const currencyGap, currencyWidth = 14, 4

// ReadDefinitions calls visit with each definition in a decompressed stream,
// until it returns false.
func ReadDefinitions(ctx context.Context, name string, in *bufio.Reader, visit func(Definition) bool) error {
	r, err := newReader(ctx, name, in)
	if err != nil || r.meta.schema != "definition" {
		return err
	}
	at := definitionLayouts[r.meta.version]
	for {
		record, err := r.nextRecord()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if record[1] == typeDefinition {
			if len(record) <= at.class {
				return r.corrupt("a definition of %d bytes is too short", len(record))
			}
			more := visit(Definition{
				Publisher: le.Uint16(record[2:]), ID: le.Uint32(record[4:]),
				Symbol: cString(record[at.symbol:][:r.meta.symbolWidth]),
				Time:   timestamp(record[16:]), Expiration: timestamp(record[40:]), Activation: timestamp(record[48:]),
				TickSize: amount(record[24:]), DisplayFactor: amount(record[32:]),
				Quantity: amount(record[at.quantity:]), TickValue: amount(record[at.quantity+8:]),
				Class: record[at.class], Unit: cString(record[at.unit:][:unitWidth]),
				Underlying: cString(record[at.unit+unitWidth:][:underlyingWidth]),
				Currency:   cString(record[at.symbol-currencyGap:][:currencyWidth]),
				// contract_multiplier, then decay_quantity, then original_contract_size
				Size: cmp.Or(count(record[at.sizes+8:]), count(record[at.sizes:])),
			})
			if !more {
				return nil
			}
		}
		if err := r.skip(record); err != nil {
			return err
		}
	}
}

func amount(field []byte) float64 {
	if units := le.Uint64(field); units < math.MaxInt64 {
		return float64(units) / market.PriceScale
	}
	return 0
}

// count returns 0 for a field that is unset.
func count(field []byte) float64 {
	if n := le.Uint32(field); n < math.MaxInt32 {
		return float64(n)
	}
	return 0
}
