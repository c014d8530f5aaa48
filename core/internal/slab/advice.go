package slab

import (
	"context"
	"os"
	"slices"
	"unsafe"

	"fxt/core/parallel"
)

// PreferHugePages makes large memory from any allocator quicker to touch for the first time, and to free.
func PreferHugePages(memory []byte) {
	const worthwhile = 4 << 20
	if len(memory) >= worthwhile {
		adviseHugePages(fromPage(memory))
	}
}

// Populate has all cores map in memory from any allocator, until ctx ends. Others may be writing to it.
func Populate(ctx context.Context, memories ...[]byte) {
	var pieces [][]byte
	for _, memory := range memories {
		if len(memory) >= smallestMapping {
			// The process can map nothing else during a piece, so they are short.
			pieces = slices.AppendSeq(pieces, slices.Chunk(fromPage(memory), hugePage))
		}
	}
	_ = parallel.Each(ctx, len(pieces), func(k int) error { // the rest is mapped in as it is written
		populate(pieces[k])
		return nil
	})
}

// fromPage leaves out what comes before the start of a page.
func fromPage(memory []byte) []byte {
	return memory[-uintptr(unsafe.Pointer(&memory[0]))%uintptr(os.Getpagesize()):]
}
