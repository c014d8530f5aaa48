// Package hft reads hftbacktest's market files: NumPy arrays of events, by level or by order.
package hft

import (
	"context"
	"fmt"
	"slices"

	"fxt/core/fault"
	"fxt/core/feed/internal/levels"
	"fxt/core/feed/internal/rows"
	"fxt/core/feed/internal/source"
	"fxt/core/market"
)

// Reader is a source.Source. Its owner calls Close.
type Reader struct {
	stream
	book      *source.Book
	hasTrades bool
	// Only one of these is used.
	byLevel
	byOrder
}

// NewReader reads one of Group's groups. A lotSize of 0 is inferred.
func NewReader(ctx context.Context, files []File, open Open, lotSize float64) (*Reader, error) {
	r := &Reader{
		stream:    stream{ctx: ctx, open: open, files: files},
		book:      &source.Book{Symbols: []string{files[0].symbol}, Depth: market.MaxDepth},
		hasTrades: slices.ContainsFunc(files, func(f File) bool { return f.has[tradeRow] }),
	}
	ofOrders := slices.IndexFunc(files, File.hasOrders)
	ofLevels := slices.IndexFunc(files, func(f File) bool { return f.hasDepth() && !f.hasOrders() })
	switch {
	case ofOrders >= 0 && ofLevels >= 0:
		return nil, fault.Data.Errorf("%s holds orders and %s levels; load one schema at a time",
			files[ofOrders].Path, files[ofLevels].Path)
	case ofOrders >= 0:
		r.book.ByOrder, r.book.FineSizes, r.resting = true, true, map[uint64]resting{}
		return r, nil
	case ofLevels >= 0:
	case slices.ContainsFunc(files, func(f File) bool { return f.has[quoteRow] }):
		r.book.Depth = 1
	default:
		return nil, fault.Data.Errorf("%s has no depth, quotes or orders in its first %d rows", files[0].Path, headRows)
	}
	r.merger, r.lots = levels.Merger{Fuses: true, Counts: &r.counts}, rows.Lots{Size: lotSize}
	return r, nil
}

// Next implements source.Source.
func (r *Reader) Next(out *source.Record) error {
	if r.book.ByOrder {
		return r.nextOrder(out)
	}
	return r.nextBook(out)
}

// Where implements source.Source.
func (r *Reader) Where() string {
	switch {
	case r.lastOrder.From != "":
		return r.lastOrder.where()
	case r.lastEvent.From != "":
		return fmt.Sprintf("%s, at exch_ts %d", r.lastEvent.From, r.lastEvent.Time)
	}
	return r.files[0].Path
}

// Info implements source.Source.
func (r *Reader) Info() source.Info {
	var paths []string
	for _, f := range r.files {
		paths = append(paths, f.Path)
	}
	info := source.Info{
		Name: FirstTimed(r.files).Path, OtherRecords: r.others, Dropped: map[string]int64{"exchange_copies": r.exchangeOnly},
		Details: map[string]any{"format": "hftbacktest", "schema": "by order", "files": paths},
		Assumed: map[string]string{"symbol": "from the files' names"},
	}
	if info.TradesUnknown = !r.hasTrades; info.TradesUnknown {
		info.Assumed["trades"] = "none, as the files have no TRADE_EVENT"
	}
	if lost := r.exchangeOnly - r.localOnly; lost > 0 && r.opened == len(r.files) && r.table == nil {
		info.Assumed["exchange_rows"] = fmt.Sprintf("left out: %d have no copy with LOCAL_EVENT", lost)
	}
	if r.book.ByOrder {
		return info
	}
	info.Details["schema"], info.Dropped["quotes_without_depth"] = "by level", r.withoutDepth
	if r.counts.Report(&info); r.book.Depth == 1 {
		delete(info.Assumed, "quotes")
	}
	if r.lacksSnapshot {
		info.Assumed["snapshot"] = "none, so the book starts empty and lacks each level until that changes"
	}
	return info
}
