//go:build !linux

package slab

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func grow(mapping []byte, size int) ([]byte, error) {
	grown, err := mapZeroed(size)
	if err != nil || mapping == nil {
		return grown, err
	}
	copy(grown, mapping)
	return grown, unix.Munmap(mapping)
}

func adviseHugePages([]byte) {}

func populate([]byte) {}

func allocate(*os.File, int64, int64) error { return errors.ErrUnsupported }

// Fetch does nothing here.
func Fetch([]byte) error { return nil }
