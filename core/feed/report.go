package feed

import (
	"context"
	"fmt"
	"maps"

	"fxt/core/feed/internal/source"
	"fxt/core/internal/column"
	"fxt/core/market"
	"fxt/core/progress"
)

// report counts what was read, assumed and dropped. Every record that is read
// is either an event or dropped for one reason. Other events mark halts.
type report struct {
	sources []map[string]any
	// dropped holds the reasons that only some sources have.
	dropped         map[string]int64
	assumed         map[string]string
	records, events int64
	stopped         bool

	otherRecords, otherInstruments, outsideHours, repeatedSnapshots int64

	trades, tradesWithoutSide, unreliableRecv int64
	restamped, withoutRecv, outOfOrder        int64
	gaps, firstGap                            int64
	ordersWithoutEvent, unmatchedOrders       int64
	added, offBookTrades, crossedLevels       int64
	clockShift                                int64
	roundedSizes                              bool
	latencies                                 latencies
}

func newReport() report { return report{assumed: map[string]string{}, dropped: map[string]int64{}} }

func (r *report) addSource(info source.Info, bookRecords int64) {
	records := bookRecords + info.OtherRecords
	for reason, count := range info.Dropped {
		r.dropped[reason] += count
		records += count
	}
	entry := map[string]any{"name": info.Name, "records": records}
	maps.Copy(entry, info.Details)
	r.sources = append(r.sources, entry)
	r.otherRecords, r.crossedLevels = r.otherRecords+info.OtherRecords, r.crossedLevels+info.CrossedLevels
	maps.Copy(r.assumed, info.Assumed)
}

// addRecord notes a record of the chosen book, whether or not it becomes an event.
func (r *report) addRecord(record *source.Record, restamped, stepsBack bool) {
	if restamped {
		r.restamped++
	}
	if stepsBack {
		r.outOfOrder++
	}
	if record.Flags&source.FlagGap != 0 {
		if r.gaps++; r.gaps == 1 {
			r.firstGap = record.TsEvent
		}
	}
}

func (r *report) addEvent(record *source.Record, restamped bool) {
	r.events, r.roundedSizes = r.events+1, r.roundedSizes || record.Rounded
	if record.Action == 'T' {
		r.trades++
		if record.Side == 'N' {
			r.tradesWithoutSide++
		}
	}
	switch {
	case record.Flags&source.FlagUnreliableRecv != 0:
		r.unreliableRecv++
	case record.TsRecv == market.NoTime:
		r.withoutRecv++
	case !restamped:
		r.latencies.add(record.TsRecv - record.TsEvent)
	}
}

func (r *report) toMap(book *candidate) map[string]any {
	if r.restamped > 0 {
		r.assumed["ts_event"] = fmt.Sprintf("equal to ts_recv in snapshots and where it is absent (%d of the records)",
			r.restamped)
	}
	if r.withoutRecv > 0 && r.assumed["ts_recv"] == "" {
		r.assumed["ts_recv"] = fmt.Sprintf("equal to ts_event where it is absent (%d of the events)", r.withoutRecv)
	}
	var share, publisher any // null where undefined
	if r.trades > 0 {
		share = float64(r.tradesWithoutSide) / float64(r.trades)
	}
	if book.Publisher != 0 {
		publisher = int(book.Publisher)
	}
	records, dropped := r.records+r.otherRecords, map[string]int64{
		"other_record_types": r.otherRecords, "other_instruments": r.otherInstruments,
		"outside_hours": r.outsideHours, "repeated_snapshots": r.repeatedSnapshots,
	}
	if book.ByOrder {
		dropped["orders_without_event"] = r.ordersWithoutEvent
	}
	for reason, count := range r.dropped {
		dropped[reason] += count
		records += count
	}
	return map[string]any{
		"sources": r.sources, "skipped_files": []map[string]any{},
		"symbol": book.goesBy.symbol, "publisher_id": publisher, "depth": book.Depth,
		"records": records, "events": r.events + r.added, "added_events": r.added, "stopped_at_max_events": r.stopped,
		"assumed": r.assumed, "dropped": dropped,
		"trades": r.trades, "trades_without_side": r.tradesWithoutSide, "share_of_trades_without_side": share,
		"gaps": r.gaps, "unreliable_ts_recv": r.unreliableRecv, "out_of_order": r.outOfOrder,
		"unmatched_orders": r.unmatchedOrders, "crossed_levels_removed": r.crossedLevels, "off_book_trades": r.offBookTrades,
		"feed_latency_us": r.latencies.toMap(), "negative_latencies": r.latencies.negative, "clock_shift_ns": r.clockShift,
	}
}

// warn speaks up about what could mislead someone who never opens the report.
func (r *report) warn(ctx context.Context, byOrder bool) {
	if byOrder && !market.AreStray(r.outOfOrder, r.records) {
		progress.Warnf(ctx, "time steps back at %d records of orders, so the book and its queues may be wrong; keep the "+
			"feed's own order, which a sort by time loses unless it is stable", r.outOfOrder)
	}
	if r.gaps > 0 {
		progress.Warnf(ctx, "%d records are flagged as following a gap in the feed, the first at %s; "+
			"nothing trades while the book may be wrong", r.gaps, column.FormatTime(r.firstGap))
	}
}
