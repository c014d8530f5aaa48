package market

import (
	"math"
	"sort"

	"fxt/core/internal/slab"
	"fxt/core/market/tape"
)

// lag is how far an event's own timestamps lie behind the two clocks. Keeping
// differences rather than timestamps saves 8 bytes an event.
type lag struct{ event, recv uint32 }

// farLag marks an event whose timestamps are in store.farStamps instead.
const farLag = math.MaxUint32

type farStamp struct{ row, tsEvent, tsRecv int64 }

// store owns the columns of a dataset: 212 bytes an event, and the short lists
// of used lots. Only data by order has moves.
type store struct {
	exchange, local slab.Slab[int64]
	books           slab.Slab[tape.Book]
	touches         slab.Slab[tape.Touch]
	records         slab.Slab[tape.Record]
	usedAt          slab.Slab[uint32]
	used            slab.Slab[tape.Level]
	orderMovesAt    slab.Slab[uint32]
	orderMoves      slab.Slab[tape.OrderMove]
	lags            slab.Slab[lag]
	farStamps       slab.Slab[farStamp]
	// shift is how far the local clock was moved, which the lags leave out.
	shift int64
}

// stamps are an event's own ts_event and ts_recv.
type stamps struct{ event, recv int64 }

func (s *store) appendTimes(at stamps, exchange, local int64) error {
	behind := lag{uint32(exchange - at.event), uint32(local - at.recv)}
	if exchange-at.event >= farLag || local-at.recv >= farLag {
		behind.event = farLag
		if err := s.farStamps.Append(farStamp{int64(len(s.lags.Items())), at.event, at.recv}); err != nil {
			return err
		}
	}
	if err := s.exchange.Append(exchange); err != nil {
		return err
	}
	if err := s.local.Append(local); err != nil {
		return err
	}
	return s.lags.Append(behind)
}

func (s *store) timestamps(row int) (tsEvent, tsRecv int64) {
	behind := s.lags.Items()[row]
	if behind.event != farLag {
		return s.exchange.Items()[row] - int64(behind.event), s.local.Items()[row] - s.shift - int64(behind.recv)
	}
	far := s.farStamps.Items()
	found := far[sort.Search(len(far), func(i int) bool { return far[i].row >= int64(row) })]
	return found.tsEvent, found.tsRecv
}

func (s *store) tape(depth int, tick int64) tape.Tape {
	return tape.Tape{
		Exchange: s.exchange.Items(), Local: s.local.Items(),
		Books: s.books.Items(), Touches: s.touches.Items(), Records: s.records.Items(),
		UsedAt: s.usedAt.Items(), Used: s.used.Items(), Depth: depth, Tick: tick,
		OrderMovesAt: s.orderMovesAt.Items(), OrderMoves: s.orderMoves.Items(),
	}
}

// rowColumns returns the columns that have an item for each event.
func (s *store) rowColumns(byOrder bool) []slab.Column {
	columns := []slab.Column{&s.exchange, &s.local, &s.books, &s.touches, &s.records, &s.usedAt, &s.lags}
	if byOrder {
		columns = append(columns, &s.orderMovesAt)
	}
	return columns
}

func (s *store) free() {
	for _, column := range s.files() {
		column.Free()
	}
}
