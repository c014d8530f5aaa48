package slab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Folder is where slabs are kept as files. Their pages then belong to the
// system's file cache, and do not count as the process's allocated memory.
type Folder struct {
	Path string
	// Scratch files have no names, so they last only as long as their slabs.
	Scratch bool
}

// Create makes an empty slab keep its items in a new file.
func (s *Slab[T]) Create(folder *Folder, name string) (err error) {
	if folder.Scratch {
		if s.file, err = os.CreateTemp(folder.Path, ".scratch-"); err != nil {
			return err
		}
		return os.Remove(s.file.Name())
	}
	s.file, err = os.OpenFile(filepath.Join(folder.Path, name), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
	return err
}

// Map makes an empty slab show the items of a file, which it cannot change.
func (s *Slab[T]) Map(folder *Folder, name string) error {
	file, err := os.Open(filepath.Join(folder.Path, name))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	if info.Size()%int64(s.itemSize()) != 0 {
		return fmt.Errorf("%s ends within an item", file.Name())
	}
	if s.mapping, err = unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED); err != nil {
		return err
	}
	adviseHugePages(s.mapping)
	s.items = unsafe.Slice((*T)(unsafe.Pointer(&s.mapping[0])), len(s.mapping)/s.itemSize())
	return nil
}

// growFile returns a mapping, which may be nil, made size bytes long with its file.
func growFile(file *os.File, mapping []byte, size int) ([]byte, error) {
	// The disk's room is claimed now: running out while writing to the mapping would be a crash.
	err := allocate(file, int64(len(mapping)), int64(size))
	if errors.Is(err, errors.ErrUnsupported) {
		err = writeZeros(file, len(mapping), size)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	grown, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	if adviseHugePages(grown); mapping != nil {
		_ = unix.Munmap(mapping) // fails only for a range that is not mapped
	}
	return grown, nil
}

func writeZeros(file *os.File, from, to int) error {
	zeros := make([]byte, smallestMapping)
	for at := from; at < to; at += len(zeros) {
		if _, err := file.WriteAt(zeros, int64(at)); err != nil {
			return err
		}
	}
	return nil
}
