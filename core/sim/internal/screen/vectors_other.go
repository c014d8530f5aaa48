//go:build !amd64

package screen

import "fxt/internal/tape"

var vectors = false

func imbalanceInVectors(*[Lanes]tape.Book, *[imbalanceHorizons]tile) { panic("no vector instructions") }

func extremesInVectors(*tile) (lowest, highest float32) { panic("no vector instructions") }

func marksInVectors(*[Lanes]tape.Record, *[Lanes + 1]tape.Touch) (tradable, changed uint32) {
	panic("no vector instructions")
}
