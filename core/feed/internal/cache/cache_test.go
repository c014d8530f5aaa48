package cache

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"fxt/core/internal/slab"
	"fxt/core/market"
)

// Stale and damaged entries, and two processes, are tested in tests/test_load_cache.py.

const (
	storedEntry = "testdata/v3"
	noon        = int64(19_731*24+12) * int64(time.Hour) // of 9 January 2024
)

func fixedStamp() (string, error) { return "stamp", nil }

// sample is a quote, a sale of 2 lots at its bid, and a halted quote of another contract with a late ts_event.
func sample() []market.Event {
	quote := market.Event{TsEvent: noon, TsRecv: noon + 5, Price: market.NoPrice, Action: 'A', Side: 'N'}
	for k := range market.MaxDepth {
		quote.Bids[k].Price, quote.Asks[k].Price = market.NoPrice, market.NoPrice
	}
	quote.Bids[0], quote.Asks[0] = market.Level{Price: 100e9, Size: 7}, market.Level{Price: 101e9, Size: 9}
	sale, late := quote, quote
	sale.Action, sale.Side, sale.Price, sale.Size = 'T', 'A', 100e9, 2
	late.TsEvent, late.Halted = noon-9e9, true
	return []market.Event{quote, sale, late}
}

var instrument = market.Instrument{Symbol: "X", Tick: 5e8, Multiplier: 3, LotSize: 0.1}

func build(folder *slab.Folder) (*market.Dataset, []string, error) {
	hours, _ := market.ParseHours("09:00-17:00 Europe/London")
	builder, _ := market.NewBuilder(market.Layout{Instrument: instrument, Hours: hours, Depth: 2})
	err := builder.KeepIn(folder)
	for i, e := range sample() {
		if builder.SetContract([]string{"XH4", "XH4", "XM4"}[i]); err == nil {
			err = builder.Append(&e)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	data, err := builder.Finish(map[string]any{"events": 3})
	return data, []string{"beware"}, err
}

func get(t *testing.T, entry Entry, stamp func() (string, error)) string {
	got, err := entry.Get(t.Context(), stamp, build)
	require.NoError(t, err)
	defer got.Data.Close()
	require.Equal(t, sample()[2], got.Data.Event(2))
	return got.Status
}

func TestAStoredEntryStaysReadable(t *testing.T) {
	got, err := open(t.Context(), storedEntry, "stamp")
	require.NoError(t, err)
	require.Equal(t, "reused", got.Status)
	defer got.Data.Close()
	for row, e := range sample() {
		require.Equal(t, e, got.Data.Event(row))
	}
	require.Equal(t, instrument, got.Data.Instrument())
	require.Equal(t, "09:00-17:00 Europe/London", got.Data.Hours().String())
	hour := int64(time.Hour)
	require.Equal(t,
		market.Day{Date: 19_731, Symbol: "XM4", Start: 2, Events: 1, Open: noon - 3*hour, Close: noon + 5*hour},
		got.Data.Days()[1])
	require.EqualValues(t, 2, got.Data.Tape().UsedLots(1, 200))
	require.Equal(t, []string{"beware"}, got.Warnings)
}

func TestAnEntryOfVersion1IsBuiltAgain(t *testing.T) {
	entry := Entry{t.TempDir(), "x"}
	require.NoError(t, os.CopyFS(entry.Path(), os.DirFS("testdata/v1")))
	require.Equal(t, "stale", get(t, entry, fixedStamp))
	require.Equal(t, "reused", get(t, entry, fixedStamp))
}

func TestEventsOfASourceThatChangedMeanwhileAreNotKept(t *testing.T) {
	entry, calls := Entry{t.TempDir(), "x"}, 0
	require.Equal(t, "not kept", get(t, entry, func() (string, error) {
		calls++
		return strconv.Itoa(calls), nil
	}))
	require.NoDirExists(t, entry.Path())
}

func TestTheDraftOfAWriterThatDiedIsRemoved(t *testing.T) {
	entry := Entry{t.TempDir(), "x"}
	draft, anothers := entry.hiddenPrefix()+".draft-1", filepath.Join(entry.folder, ".y.draft-1")
	require.NoError(t, os.CopyFS(draft, os.DirFS(storedEntry)))
	require.NoError(t, os.Mkdir(anothers, 0o700))
	require.Equal(t, "written", get(t, entry, fixedStamp))
	require.NoDirExists(t, draft)
	require.DirExists(t, anothers)
}

func TestWaitingForAnotherWriterCanBeCancelled(t *testing.T) {
	entry := Entry{t.TempDir(), "x"}
	unlock, err := entry.lock(t.Context())
	require.NoError(t, err)
	defer unlock()
	ctx, stop := context.WithTimeout(t.Context(), 2*lockPoll)
	defer stop()
	_, err = entry.Get(ctx, fixedStamp, build)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

// FuzzEntry replaces one file of an entry. A manifest may be signed anew, to reach its parser.
func FuzzEntry(f *testing.F) {
	files, err := os.ReadDir(storedEntry)
	require.NoError(f, err)
	originals := make([][]byte, len(files))
	for i, file := range files {
		originals[i], err = os.ReadFile(filepath.Join(storedEntry, file.Name()))
		require.NoError(f, err)
		f.Add(uint8(i), originals[i][:len(originals[i])/2], true)
		if file.Name() == manifestName {
			for old, other := range map[string]string{`"start":2`: `"start":9`, `"depth":2`: `"depth":99`, `"X"`: `"Y"`} {
				f.Add(uint8(i), bytes.Replace(originals[i], []byte(old), []byte(other), 1), true)
			}
		}
	}
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, which uint8, content []byte, signed bool) {
		at := int(which) % len(files)
		if signed = signed && files[at].Name() == manifestName; signed {
			_, body, _ := bytes.Cut(content, []byte("\n"))
			content = fmt.Appendf(nil, "%s\n%s", signature(body), body)
		}
		for i, original := range originals {
			if i == at {
				original = content
			}
			require.NoError(t, os.WriteFile(filepath.Join(folder, files[i].Name()), original, 0o600))
		}
		got, err := open(t.Context(), folder, "stamp")
		require.NoError(t, err)
		if got.Data == nil {
			require.NotEqual(t, originals[at], content)
			return
		}
		defer got.Data.Close()
		require.True(t, signed || bytes.Equal(content, originals[at]))
		for _, day := range got.Data.Days() {
			require.Equal(t, sample()[day.End()-1].TsEvent, got.Data.Event(day.End()-1).TsEvent)
		}
	})
}
