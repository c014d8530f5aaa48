package slab

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// grow returns a mapping, which may be nil, with zeros added to make it size bytes.
func grow(mapping []byte, size int) (grown []byte, err error) {
	if mapping == nil {
		grown, err = mapZeroed(size)
	} else {
		grown, err = unix.Mremap(mapping, size, unix.MREMAP_MAYMOVE)
	}
	if err == nil {
		adviseHugePages(grown)
	}
	return grown, err
}

func adviseHugePages(mapping []byte) { _ = unix.Madvise(mapping, unix.MADV_HUGEPAGE) } // only a hint

func populate(memory []byte) { _ = unix.Madvise(memory, unix.MADV_POPULATE_WRITE) } // older systems lack it

func allocate(file *os.File, from, to int64) error {
	for {
		if err := unix.Fallocate(int(file.Fd()), 0, from, to-from); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// Fetch maps in part of a slab, which must start on a page, at less cost than
// touching it. It fails if the file's pages cannot be read.
func Fetch(part []byte) error {
	if err := unix.Madvise(part, unix.MADV_POPULATE_READ); errors.Is(err, unix.EFAULT) {
		return errors.New("a mapped file cannot be read")
	}
	return nil // older systems lack the call
}
