package model

import (
	"unsafe"

	"fxt/core/model/cfc"
	"fxt/kernels/internal/abi"
	"fxt/kernels/internal/device"
)

// quad is the floats that one instruction loads.
const quad = 4

// vectors is a run of vectors of floats on the device.
type vectors struct {
	abi.Factors
	width int
}

// from drops the first floats of each vector, in whole quads.
func (v vectors) from(float int) abi.Factors {
	v.First += abi.Address(device.SizeOf[float32](float / quad * int(v.Gap)))
	return v.Factors
}

// skip drops the first vectors.
func (v vectors) skip(count int64) vectors {
	v.First += abi.Address(device.SizeOf[float32](int(count) * int(v.Stride)))
	return v
}

// gradientTiles says what each derivative that RunBackward leaves is a sum of.
// ones is the address of a quad of ones.
func gradientTiles(job *abi.Training, ones abi.Address) (tiles []abi.GradientTile) {
	// A matrix's derivative sums the outer products of its outputs' slopes and its inputs.
	products := func(out int, slopes, inputs vectors, terms int64) {
		for row := 0; row < slopes.width; row += abi.TileSide {
			for column := 0; column < inputs.width; column += abi.TileSide {
				tile := abi.GradientTile{
					Left: slopes.from(row), Right: inputs.from(column),
					Terms: terms, Out: int32(out + row*inputs.width + column),
				}
				if slopes.width > 1 {
					tile.OutStride = int32(inputs.width)
				}
				tiles = append(tiles, tile)
			}
		}
	}
	sum := func(out int, values vectors, terms int64) {
		products(out, vectors{abi.Factors{First: ones}, 1}, values, terms)
	}

	windows, events := int64(job.BatchSize), int64(job.BatchSize*job.SeqLen)
	var event abi.EventTerms
	ofEvents := func(field []float32) vectors {
		offset := uintptr(unsafe.Pointer(&field[0])) - uintptr(unsafe.Pointer(&event))
		first := job.Events + abi.Address(int64(offset)*events)
		return vectors{abi.Factors{First: first, Stride: quad, Gap: int32(quad * events)}, len(field)}
	}
	readoutSlopes, auxSlopes := ofEvents(event.ReadoutSlopes[:]), ofEvents(event.AuxSlopes[:])
	const frds = len(abi.WindowTerms{}.FrdSlopes)
	embeds := ofEvents(event.Embed[:])
	frdSlopes := vectors{abi.Factors{First: job.Windows, Stride: int32(frds), Gap: quad}, frds}

	products(cfc.AuxW, auxSlopes, embeds, events)
	sum(cfc.HeadsB, readoutSlopes, events)
	sum(cfc.ProjG, ofEvents(event.GainSlopes[:]), events)
	sum(cfc.ProjN, ofEvents(event.EmbedSlopes[:]), events)
	sum(cfc.AuxB, auxSlopes, events)
	sum(cfc.WeightCount, ofEvents(event.Losses[:]), events)
	products(cfc.AuxW+cfc.AuxFRD*cfc.Embedding, frdSlopes, embeds.skip(events-windows), windows)
	sum(cfc.AuxB+cfc.AuxFRD, frdSlopes, windows)
	return tiles
}
