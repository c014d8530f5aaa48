package cache

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"fxt/core/internal/column"
	"fxt/core/internal/slab"
	"fxt/core/market"
	"fxt/core/market/tape"
	"fxt/core/parallel"
	"fxt/core/progress"
)

const (
	manifestName = "manifest"
	// blockSize bytes of a column are hashed at a time, each on any core.
	blockSize = 4 << 20
)

// manifest is stored as JSON, after a line with its hash.
type manifest struct {
	Version int    `json:"version"`
	Stamp   string `json:"stamp"`
	// Checksum covers the columns' lengths and content.
	Checksum      string           `json:"checksum"`
	Symbol        string           `json:"symbol"`
	Tick          int64            `json:"tick"`
	Multiplier    float64          `json:"multiplier"`
	LotSize       float64          `json:"lot_size"`
	Inverse       bool             `json:"inverse"`
	Currency      string           `json:"currency"`
	Timezone      string           `json:"timezone"`
	NeverShuts    bool             `json:"never_shuts"`
	TradesUnknown bool             `json:"trades_unknown"`
	CloseUnknown  bool             `json:"close_unknown"`
	ClockShift    int64            `json:"clock_shift"`
	Hours         string           `json:"hours"`
	Depth         int              `json:"depth"`
	ByOrder       bool             `json:"by_order"`
	Days          []storedDay      `json:"days"`
	Funding       []market.Funding `json:"funding"`
	Warnings      []string         `json:"warnings"`
	Report        map[string]any   `json:"report"`
}

// storedDay is a market.Day under names that cannot change.
type storedDay struct {
	Date   int32  `json:"date"`
	Symbol string `json:"symbol"`
	Start  int    `json:"start"`
	Events int    `json:"events"`
	Open   int64  `json:"open"`
	Close  int64  `json:"close"`
}

func signature(body []byte) []byte { return fmt.Appendf(nil, "%x", xxh3.Hash128(body).Bytes()) }

// signed puts a body's hash on a line before it.
func signed(body []byte) []byte { return fmt.Appendf(nil, "%s\n%s", signature(body), body) }

// readSigned returns what follows a file's first line, and whether that line is its hash.
func readSigned(path string) (body []byte, sound bool) {
	content, err := os.ReadFile(path)
	head, body, _ := bytes.Cut(content, []byte("\n"))
	return body, err == nil && bytes.Equal(head, signature(body))
}

// seal writes the manifest of a dataset that was built in a folder. Nothing is
// synced, as whatever a crash loses fails its checksum.
func seal(ctx context.Context, folder string, built Result, stamp string) error {
	data, instrument := built.Data, built.Data.Instrument()
	sum, err := checksum(ctx, "writing the cache", data)
	if err != nil {
		return err
	}
	m := manifest{
		Version: version, Stamp: stamp, Checksum: sum,
		Symbol: instrument.Symbol, Tick: instrument.Tick, Multiplier: instrument.Multiplier, LotSize: instrument.LotSize,
		Hours: data.Hours().String(), Depth: data.Depth(), Warnings: built.Warnings, Report: data.Report(),
		Inverse: instrument.Inverse, TradesUnknown: data.TradesUnknown(), ClockShift: data.ClockShift(),
		NeverShuts: data.NeverShuts(), CloseUnknown: data.CloseUnknown(), Currency: instrument.Currency,
		ByOrder: data.HasOrders(),
		Funding: data.FundingToClose(),
	}
	if zone := data.NaiveZone(); zone != nil {
		m.Timezone = zone.String()
	}
	for _, day := range data.Days() {
		m.Days = append(m.Days, storedDay(day))
	}
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, manifestName), signed(body), 0o666)
}

// open maps and checks an entry. If it cannot be used the result has no Data,
// and the Status that writing it again will have. It fails only if ctx ends.
func open(ctx context.Context, folder, stamp string) (Result, error) {
	if _, err := os.Lstat(folder); errors.Is(err, fs.ErrNotExist) {
		return Result{Status: "written"}, nil
	}
	damaged := Result{Status: "damaged"}
	m, sound := readManifest(folder)
	if !sound {
		return damaged, nil
	}
	if m.Version != version || m.Stamp != stamp {
		return Result{Status: "stale"}, nil
	}
	data, err := m.mapColumns(folder)
	if err != nil {
		return damaged, nil
	}
	if sum, err := checksum(ctx, "checking the cache", data); err != nil || sum != m.Checksum {
		data.Close()
		return damaged, context.Cause(ctx)
	}
	return Result{Data: data, Warnings: m.Warnings, Status: "reused"}, nil
}

func readManifest(folder string) (m manifest, sound bool) {
	body, sound := readSigned(filepath.Join(folder, manifestName))
	if !sound {
		return m, false
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	err := decoder.Decode(&m)
	return m, err == nil && m.Report != nil
}

func (m manifest) mapColumns(folder string) (*market.Dataset, error) {
	hours, err := market.ParseHours(m.Hours)
	if err != nil {
		return nil, err
	}
	days := make([]market.Day, len(m.Days))
	for i, day := range m.Days {
		days[i] = market.Day(day)
	}
	instrument := market.Instrument{
		Symbol: m.Symbol, Tick: m.Tick, Multiplier: m.Multiplier, LotSize: m.LotSize, Inverse: m.Inverse,
		Currency: m.Currency,
	}
	layout := market.Layout{
		Instrument: instrument, Hours: hours, Depth: m.Depth, ClockShift: m.ClockShift, Funding: m.Funding,
	}
	layout.ByOrder = m.ByOrder
	layout.Caveats = market.Caveats{TradesUnknown: m.TradesUnknown, NeverShuts: m.NeverShuts, CloseUnknown: m.CloseUnknown}
	if m.Timezone != "" {
		if layout.NaiveZone, err = column.Zone("timezone", m.Timezone); err != nil {
			return nil, err
		}
	}
	return market.Map(&slab.Folder{Path: folder}, layout, days, m.Report)
}

func checksum(ctx context.Context, stage string, data *market.Dataset) (string, error) {
	var blocks [][]byte
	var total int64
	for _, column := range data.Stored() {
		content := column.Bytes()
		total += int64(len(content))
		for ; len(content) >= blockSize; content = content[blockSize:] {
			blocks = append(blocks, content[:blockSize])
		}
		blocks = append(blocks, content)
	}
	sums := make([]uint64, len(blocks))
	var done atomic.Int64
	err := parallel.Each(ctx, len(blocks), func(i int) error {
		// A page that the disk cannot give is an error here, and would be a crash if touched.
		if err := slab.Fetch(blocks[i]); err != nil {
			return err
		}
		sums[i] = xxh3.Hash(blocks[i])
		progress.Advance(ctx, stage, done.Add(int64(len(blocks[i]))), total)
		return nil
	})
	return string(signature(tape.BytesOf(sums))), err
}
