package sim

import (
	"context"
	"unsafe"

	"fxt/core/market/tape"
	"fxt/core/parallel"
	"fxt/core/sim/engine"
	"fxt/kernels/internal/device"
)

// pieceRows is a share of some rows for one core.
const pieceRows = 1024

// settings are those of a job's rows from first on, with what it takes to sort them.
type settings struct {
	first int
	// A piece has each instrument's rows. The core that builds it allocates it, so that they share the page faults.
	pieces [][][]engine.Row
	params []float64
	keys   []uint64
	kinds  []rowKind
}

// rowKind is all that a row asks of its chunk.
type rowKind struct {
	build       *build
	options     options
	carriesOver bool
}

func (s *settings) row(instrument, k int) *engine.Row {
	return &s.pieces[k/pieceRows][instrument][k%pieceRows]
}

// buildSettings returns those of the rows [begin, end).
func (l *linked) buildSettings(begin, end int) *settings {
	rows, parts := end-begin, l.Parts()
	s := &settings{
		first: begin, pieces: make([][][]engine.Row, (rows+pieceRows-1)/pieceRows), params: make([]float64, rows*l.Params),
		keys: make([]uint64, rows), kinds: make([]rowKind, rows),
	}
	parallel.Spans(rows, pieceRows, func(from, to int) {
		built, params := l.BuildRows(begin+from, begin+to)
		copy(s.params[from*l.Params:], params)
		piece := [][]engine.Row{built}
		for _, part := range parts[1:] {
			own, _ := part.BuildRows(begin+from, begin+to)
			piece = append(piece, own)
		}
		s.pieces[from/pieceRows] = piece
		for k := range built {
			b := l.buildOf(&built[k])
			allowed := *b
			for _, own := range piece {
				l.allow(&allowed, &own[k])
			}
			s.keys[from+k], s.kinds[from+k] = l.sortKey(b, &built[k]), rowKind{b, allowed.options, l.CarriesOver(&built[k])}
		}
	})
	return s
}

// uploadSettings gives the device a chunk's, in its order, and drops them.
func (r *run) uploadSettings(ctx context.Context, c *chunk) {
	s, b, rows := c.settings, &c.buffers, len(c.indexes)
	for instrument := range r.Parts() {
		b.Parts[instrument].Rows = r.engine.Gather(ctx, &c.memory, rows, device.SizeOf[engine.Row](1), func(k int) []byte {
			return tape.BytesOf(unsafe.Slice(s.row(instrument, c.indexes[k]-s.first), 1))
		})
	}
	b.Params = r.engine.Gather(ctx, &c.memory, rows, device.SizeOf[float64](r.Params), func(k int) []byte {
		return tape.BytesOf(s.params[(c.indexes[k]-s.first)*r.Params:][:r.Params])
	})
	b.Rows, c.settings = b.Parts[0].Rows, nil
}
