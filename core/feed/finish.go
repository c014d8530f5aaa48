package feed

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"fxt/core/fault"
	"fxt/core/internal/warned"
	"fxt/core/market"
	"fxt/core/progress"
)

// So many trades of a real market include one with an aggressor.
const manyTrades = 100

func (l *loader) finish() (*market.Dataset, error) {
	if l.chooser.foundRoot() {
		return nil, errRoot
	}
	if err := cmp.Or(context.Cause(l.ctx), l.chooser.failure(l.done()), l.failure); err != nil {
		return nil, err
	}
	if l.builder.Len() == 0 && l.report.outsideHours > 0 {
		return nil, fault.Data.Errorf("every contract's events lie outside the hours %q; pass other hours=",
			l.terms.layout.Hours)
	}
	if err := l.settle(); err != nil {
		return nil, err
	}
	ticker, err := l.settleFunding()
	if err != nil {
		return nil, err
	}
	l.report.outsideHours, l.report.added = l.report.outsideHours+l.builder.OutsideHours(), l.builder.Added()
	var incomplete error
	for _, book := range l.rebuilt {
		l.report.unmatchedOrders += book.Unmatched
		l.report.crossedLevels += book.Crossed
		incomplete = cmp.Or(incomplete, book.Incomplete())
	}
	report := l.report.toMap(l.chooser.chosen)
	maps.Copy(report, l.chooser.toMap())
	data, err := l.builder.Finish(report)
	if err != nil {
		return nil, err
	}
	var log warned.Log
	noting := log.Listen(l.ctx)
	days, err := survey(l.ctx, data, report)
	if err == nil {
		err = l.refuse(noting, incomplete, misreading(&l.report, days, data.Tape().Exchange[0]),
			widenedFloats(l.request, data), l.terms.contradiction(l.request, data.Instrument()))
	}
	if err != nil {
		data.Close()
		return nil, err
	}
	l.report.warn(noting, l.terms.layout.ByOrder)
	l.terms.warn(noting, l.request, data.Instrument())
	warnOfFunding(noting, ticker, data)
	report["funding"], report["warnings"] = reportFunding(data), log.Messages()
	return data, nil
}

// refuse returns the first of the faults. Inspecting is how to look into them, so there they only warn.
func (l *loader) refuse(ctx context.Context, faults ...error) error {
	if !l.request.inspect {
		return cmp.Or(faults...)
	}
	for _, err := range faults {
		if err != nil {
			progress.Warnf(ctx, "loading will fail: %v", err)
		}
	}
	return nil
}

// settle decides what only the whole of the data can show, and notes it in the report.
func (l *loader) settle() error {
	assumed := l.report.assumed
	if l.settleLot(); l.report.roundedSizes {
		assumed["sizes"] = "rounded down to whole lots, but for a level's last lot"
	}
	l.settleOrders()
	rounded, err := l.builder.SettleTick()
	if err != nil {
		return err
	}
	if rounded {
		assumed["stray_prices"] = "the few book prices that are off the tick are rounded away from the market"
	}
	maps.Copy(assumed, l.terms.assumed(l.request, l.builder.Tick(), l.lot))

	turned, offBook := l.builder.SettleAggressors()
	if turned > 0 {
		assumed["side"] = fmt.Sprintf("the resting order's in %d trades, as sells print at the ask and buys at the bid; "+
			"they are turned round to be the aggressor's", turned)
	}
	l.report.offBookTrades, l.report.tradesWithoutSide = offBook, l.report.tradesWithoutSide+offBook

	if l.report.clockShift = l.builder.AlignClocks(); l.report.clockShift > 0 {
		assumed["clock"] = fmt.Sprintf("the recorder's is %v slow, the least that has events received after they happen",
			time.Duration(l.report.clockShift))
	}
	sidesLeftOut := l.report.trades >= manyTrades && l.report.trades == l.report.tradesWithoutSide
	l.builder.SetCaveats(market.Caveats{
		NaiveZone:     cmp.Or(l.request.zone, l.caveats.NaiveZone),
		TradesUnknown: (l.caveats.TradesUnknown || sidesLeftOut) && !l.request.withoutTrades,
		NeverShuts:    l.caveats.NeverShuts,
		CloseUnknown:  l.request.hours == nil && l.terms.defaults.CloseUnknown,
	})
	return nil
}
