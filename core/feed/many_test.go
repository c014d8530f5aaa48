package feed_test

import (
	"context"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"fxt/core/fault"
	"fxt/core/feed"
	"fxt/core/progress"
)

// dbnOfMany deals the events of dbnOf to the ids from 1 to books.
func dbnOfMany(books, events int) []byte {
	stream := dbnOf(events)
	for i := range events {
		stream[128+80*i+4] = byte(1 + i%books)
	}
	return stream
}

func TestLoadManyTakesNoInstrument(t *testing.T) {
	_, err := feed.LoadMany(t.Context(), nil, nil, feed.Options{Instrument: "1"})
	require.ErrorContains(t, err, "instruments=")
	require.Equal(t, fault.Setting, fault.KindOf(err))
}

func TestLoadManyLeavesNothingMappedWhereverItIsCancelled(t *testing.T) {
	sources := save(t, dbnOfMany(3, 10_000))
	for _, instruments := range [][]string{nil, {"3", "1", "2"}} {
		for steps, finished := int64(1), false; !finished; steps += 3 {
			o := feed.Options{CacheDir: t.TempDir(), Instrument: "3"}
			cached, err := feed.Load(t.Context(), sources, o)
			require.NoError(t, err)
			cached.Close()

			ctx, cancel := context.WithCancel(t.Context())
			var taken atomic.Int64
			ctx = progress.WithListener(ctx, progress.Listener{Advance: func(string, int64, int64) {
				if taken.Add(1) == steps {
					cancel()
				}
			}})
			o.Instrument = ""
			loaded, err := feed.LoadMany(ctx, sources, instruments, o)
			if finished = err == nil; finished {
				require.Len(t, loaded.Datasets, 3)
				loaded.Close()
			} else {
				require.ErrorIs(t, err, context.Canceled)
			}
			cancel()
			mapped, _ := os.ReadFile("/proc/self/maps") // only Linux can tell
			require.False(t, strings.Contains(string(mapped), o.CacheDir), "after %d steps", steps)
		}
	}
}
