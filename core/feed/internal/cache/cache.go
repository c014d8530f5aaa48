// Package cache keeps decoded events on disk, to be mapped into memory.
//
// An entry is a folder with a file for each column of a dataset, and a manifest
// with their checksums. It is written under another name and renamed, and never
// changed afterwards, so a process that has it mapped is safe from one that
// replaces it.
package cache

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"fxt/core/fault"
	"fxt/core/internal/slab"
	"fxt/core/market"
	"fxt/core/progress"
)

// version must rise with any change to the files, or to the events or the
// report that a source gives.
const version = 3

const lockPoll = 20 * time.Millisecond

// Entry is the place of one dataset in a cache.
type Entry struct{ folder, name string }

// NewEntry returns the entry for a key, which must marshal as JSON.
func NewEntry(folder string, key any) (Entry, error) {
	text, err := json.Marshal(key)
	return Entry{folder, fmt.Sprintf("fxt-v%d-%x", version, xxh3.Hash128(text).Bytes())}, err
}

// Path returns the entry's folder.
func (e Entry) Path() string { return filepath.Join(e.folder, e.name) }

// hiddenPrefix starts the names of the entry's lock and drafts.
func (e Entry) hiddenPrefix() string { return filepath.Join(e.folder, "."+e.name) }

// Result is a dataset, which the caller must close, and how it was come by.
type Result struct {
	Data     *market.Dataset
	Warnings []string
	// Status is "reused", "written", "stale" or "damaged" (and so written again), or "not kept".
	Status string
}

// Build makes a dataset whose columns are in a folder, and returns its warnings too.
type Build func(*slab.Folder) (*market.Dataset, []string, error)

// Get returns the entry's dataset, which it builds if it is missing or damaged,
// or was made when stamp gave something else.
func (e Entry) Get(ctx context.Context, stamp func() (string, error), build Build) (Result, error) {
	before, err := stamp()
	if err != nil {
		return Result{}, err
	}
	if found, err := e.Find(ctx, before); err != nil || found.Data != nil {
		return found, err
	}
	return e.Write(ctx, before, stamp, build)
}

// Find returns a result without Data unless the entry is sound, and has this stamp.
func (e Entry) Find(ctx context.Context, stamp string) (Result, error) {
	return open(ctx, e.Path(), stamp)
}

// Write is Get for an entry that Find has not found. before is the stamp from before the sources were read.
func (e Entry) Write(ctx context.Context, before string, stamp func() (string, error), build Build) (Result, error) {
	unlock, err := e.lock(ctx)
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	result, err := open(ctx, e.Path(), before) // the lock's last holder may have written it
	if err != nil || result.Data != nil {
		return result, err
	}

	draft := e.hiddenPrefix() + ".draft-" + rand.Text()
	if err := errors.Join(os.RemoveAll(e.Path()), os.Mkdir(draft, 0o777)); err != nil {
		return Result{}, e.unwritable(err)
	}
	defer os.RemoveAll(draft)
	columns := &slab.Folder{Path: draft}
	if result.Data, result.Warnings, err = build(columns); err != nil {
		return Result{}, err
	}
	if err := seal(ctx, draft, result, before); err != nil {
		result.Data.Close()
		return Result{}, err
	}
	// A source may have changed while it was read. Without locks, another process may have finished first.
	if after, _ := stamp(); after != before || os.Rename(draft, e.Path()) != nil {
		result.Status = "not kept"
	}
	return result, nil
}

// Scratch returns a place in a cache for columns that are not to be kept.
func Scratch(folder string) (*slab.Folder, error) {
	if err := cmp.Or(os.MkdirAll(folder, 0o777), unix.Access(folder, unix.W_OK)); err != nil {
		return nil, Entry{folder: folder}.unwritable(err)
	}
	return &slab.Folder{Path: folder, Scratch: true}, nil
}

func (e Entry) unwritable(err error) error {
	return fault.Setting.Errorf("cache_dir: cannot write in %s: %w", e.folder, err)
}

// lock waits for the entry's other writers, and clears up after any that died.
// On a file system without locks, each writes a draft of its own.
func (e Entry) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(e.folder, 0o777); err != nil {
		return nil, e.unwritable(err)
	}
	file, err := os.OpenFile(e.hiddenPrefix()+".lock", os.O_CREATE|os.O_RDWR, 0o666)
	if errors.Is(err, fs.ErrPermission) { // it may be another user's
		if theirs, failure := os.Open(e.hiddenPrefix() + ".lock"); failure == nil {
			file, err = theirs, nil
		}
	}
	if err != nil {
		return nil, e.unwritable(err)
	}
	unlock = func() {
		_ = unix.Flock(int(file.Fd()), unix.LOCK_UN) // closing would not, if a forked child has the file too
		file.Close()
	}
	for {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			e.removeDrafts()
		}
		if !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, unix.EINTR) {
			return unlock, nil
		}
		progress.Advance(ctx, "waiting for the cache", 0, 0)
		select {
		case <-time.After(lockPoll):
		case <-ctx.Done():
			unlock()
			return nil, context.Cause(ctx)
		}
	}
}

func (e Entry) removeDrafts() {
	siblings, _ := os.ReadDir(e.folder) // what is left behind only takes room
	for _, sibling := range siblings {
		if path := filepath.Join(e.folder, sibling.Name()); strings.HasPrefix(path, e.hiddenPrefix()+".draft-") {
			_ = os.RemoveAll(path)
		}
	}
}
