package sim

import (
	"context"

	"fxt/core/market/tape"
	"fxt/core/parallel"
	"fxt/core/sim/engine"
	"fxt/kernels/internal/device"
)

// pieceRows is a share of some rows for one core.
const pieceRows = 1024

// settings are what it takes to sort a job's rows from first on. The rows themselves are built again to be uploaded,
// which is quicker than finding them fresh memory.
type settings struct {
	first  int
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

// buildSettings returns those of the rows [begin, end).
func (l *linked) buildSettings(begin, end int) *settings {
	rows, parts := end-begin, l.Parts()
	s := &settings{
		first: begin, params: make([]float64, rows*l.Params), keys: make([]uint64, rows), kinds: make([]rowKind, rows),
	}
	parallel.Spans(rows, pieceRows, func(from, to int) {
		for k := from; k < to; k++ {
			params := s.params[k*l.Params:][:l.Params]
			row := l.BuildRow(begin+k, params)
			b := l.buildOf(&row)
			allowed := *b
			l.allow(&allowed, &row)
			for _, part := range parts[1:] {
				l.allow(&allowed, new(part.BuildRow(begin+k, params)))
			}
			s.keys[k], s.kinds[k] = l.sortKey(b, &row), rowKind{b, allowed.options, l.CarriesOver(&row)}
		}
	})
	return s
}

// uploadSettings gives the device a chunk's, in its order, and drops them.
func (r *run) uploadSettings(ctx context.Context, c *chunk) {
	s, b, rows := c.settings, &c.buffers, len(c.indexes)
	params := func(k int) []float64 { return s.params[(c.indexes[k]-s.first)*r.Params:][:r.Params] }
	for instrument, part := range r.Parts() {
		write := func(k int, to []byte) { copy(to, tape.BytesOf([]engine.Row{part.BuildRow(c.indexes[k], params(k))})) }
		b.Parts[instrument].Rows = r.engine.Gather(ctx, &c.memory, rows, device.SizeOf[engine.Row](1), write)
	}
	b.Params = r.engine.Gather(ctx, &c.memory, rows, device.SizeOf[float64](r.Params), func(k int, to []byte) {
		copy(to, tape.BytesOf(params(k)))
	})
	b.Rows, c.settings = b.Parts[0].Rows, nil
}
