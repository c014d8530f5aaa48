// Package eventtable is what the writer and the reader of an Arrow table of
// events agree on: the names of the level columns and the schema's metadata.
package eventtable

import (
	"encoding/json"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"

	"fxt/core/fault"
)

// SideNames are the sides of a book, in the order of tape.Book.
var SideNames = [2]string{"bid", "ask"}

// PriceColumn returns Databento's name for a level's prices, such as bid_px_00.
func PriceColumn(side, level int) string { return fmt.Sprintf("%s_px_%02d", SideNames[side], level) }

// SizeColumn returns Databento's name for a level's sizes, such as ask_sz_09.
func SizeColumn(side, level int) string { return fmt.Sprintf("%s_sz_%02d", SideNames[side], level) }

// ChainColumn names the chain whose contracts the symbol column names. Unlike metadata, it survives pandas and polars.
const ChainColumn = "chain_symbol"

const (
	metadataKey = "fxt"
	version     = 1
)

// Description is what a table of events cannot say in its columns.
type Description struct {
	Version    int     `json:"version"`
	Symbol     string  `json:"symbol"`
	TickSize   float64 `json:"tick_size"`
	Multiplier float64 `json:"multiplier"`
	LotSize    float64 `json:"lot_size"`
	Hours      string  `json:"hours"`
	Depth      int     `json:"depth"`
	// Chain says that the symbol column names one contract after another.
	Chain bool `json:"chain"`
	// The rest may be absent.
	Inverse       bool      `json:"inverse,omitempty"`
	NeverShuts    bool      `json:"never_shuts,omitempty"`
	TradesUnknown *bool     `json:"trades_unknown,omitempty"`
	CloseUnknown  bool      `json:"close_unknown,omitempty"`
	Currency      string    `json:"currency,omitempty"`
	Funding       []Funding `json:"funding,omitempty"`
}

// Funding is a market.Funding.
type Funding struct {
	Time int64   `json:"ts"`
	Rate float64 `json:"rate"`
}

// Metadata returns the description in the current version.
func (d Description) Metadata() (arrow.Metadata, error) {
	d.Version = version
	text, err := json.Marshal(d)
	return arrow.NewMetadata([]string{metadataKey}, []string{string(text)}), err
}

// Describe returns a schema's description, or nil if it has none.
func Describe(schema *arrow.Schema) (*Description, error) {
	text, found := schema.Metadata().GetValue(metadataKey)
	if !found {
		return nil, nil
	}
	var d Description
	err := json.Unmarshal([]byte(text), &d)
	if d.Version > version {
		return nil, fault.Data.Errorf("the table's %q metadata is version %d, and this fxt reads up to %d; upgrade fxt",
			metadataKey, d.Version, version)
	}
	if err != nil || d.Version < 1 || d.TickSize <= 0 || d.Multiplier <= 0 || d.LotSize <= 0 || d.Depth < 1 {
		return nil, fault.Data.Errorf("the table's %q metadata is damaged; remove it with replace_schema_metadata()",
			metadataKey)
	}
	return &d, nil
}
