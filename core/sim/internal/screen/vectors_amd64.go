package screen

import (
	"golang.org/x/sys/cpu"

	"fxt/internal/tape"
)

var vectors = cpu.X86.HasAVX2

// imbalanceInVectors is engine.WriteImbalance of tradable events, transposed.
//
//go:noescape
func imbalanceInVectors(books *[Lanes]tape.Book, planes *[imbalanceHorizons]tile)

// extremesInVectors compares bits, so a NaN or a -0 comes out as the highest.
//
//go:noescape
func extremesInVectors(plane *tile) (lowest, highest float32)

// marksInVectors returns the events that are tradable, and those whose touch differs from the one before.
//
//go:noescape
func marksInVectors(records *[Lanes]tape.Record, touches *[Lanes + 1]tape.Touch) (tradable, changed uint32)
