package sim

import (
	"math"

	"fxt/core/market/tape"
	"fxt/core/sim/engine"
)

// account is what a report tells of the ledger.
type account struct {
	engine.Account
	// since is when the open trip began or the last one ended.
	since int64
	// trips counts the round trips that the day has ended, and lastPnl is the last one's.
	trips, lastPnl int64
}

// harmonicMean is that of held lots at a mean price and more lots at another. It is exact if the prices are equal.
func harmonicMean(mean float64, held int64, price float64, lots int64) float64 {
	return mean + (price-mean)*(float64(lots)/price)/(float64(held)/mean+float64(lots)/price)
}

func toCurrency(twiceMoney int64) float64 { return float64(twiceMoney) / (2 * engine.MoneyScale) }

// closedTrip is a round trip as a policy learns of it.
type closedTrip struct {
	// points is its net P&L in price points per lot of its peak position.
	points float64
	tag    uint8
}

// ledger is the true account, and the day's sums.
type ledger struct {
	account
	terms   *engine.Terms
	tick    int64
	row     *engine.Row
	log     *recorder
	outcome engine.Outcome

	// The open trip. Its cash counts TickValue, and its fees include funding.
	cash, fees, peakLots int64
	tag                  uint8

	closed       closedTrip
	exposedSince int64

	funding *engine.Funding
	// fundedUntil is the last exchange time at which nothing is to be paid. settlements counts the day's.
	fundedUntil, settlements int64
}

func (l *ledger) twiceGain(twiceMark int64) int64 { return l.TwiceGainAt(l.terms, twiceMark) }

// mark values an account at one mark after another.
func (l *ledger) mark(a *engine.Account, twiceMarks ...int64) {
	if a.Position == 0 {
		twiceMarks = twiceMarks[:1]
	}
	out := &l.outcome
	high, low, drawdown := out.TwiceHigh, out.TwiceLow, out.TwiceDrawdown
	if l.terms.FaceValue != 0 {
		for _, twiceMark := range twiceMarks {
			gain := a.TwiceGainAt(l.terms, twiceMark)
			high, low = max(high, gain), min(low, gain)
			drawdown = max(drawdown, high-gain)
		}
	} else {
		base := a.TwiceLinearGainAt(l.terms, 0)
		slope := a.TwiceLinearGainAt(l.terms, 1) - base
		for _, twiceMark := range twiceMarks {
			gain := base + slope*twiceMark
			high, low = max(high, gain), min(low, gain)
			drawdown = max(drawdown, high-gain)
		}
	}
	out.TwiceHigh, out.TwiceLow, out.TwiceDrawdown = high, low, drawdown
}

// possible returns the nearest price that the contract can have.
func (l *ledger) possible(price int64) int32 {
	if l.terms.FaceValue != 0 {
		price = max(price, 1)
	}
	return int32(max(-math.MaxInt32, min(price, math.MaxInt32)))
}

// book enters a fill and sets its Fee and Position. The fee is lots × (per lot + notional × bps / 10000), rounded half
// away from zero. A fill that flips the position is split between two trips, fee and all.
func (l *ledger) book(fill *engine.Fill, tag uint8) {
	if l.fundedUntil < fill.Time {
		l.settle(fill.Time)
	}
	rates := l.row.Taker
	if fill.Maker {
		rates = l.row.Maker
		l.outcome.MakerLots += fill.Lots
	}
	notional := l.terms.FaceValue
	if notional == 0 {
		notional = math.Abs(float64(fill.Price)) * float64(l.terms.TickValue)
	}
	fee := math.Round(float64(fill.Lots) * (rates.PerLot + notional*rates.Bps/10000))
	if !(math.Abs(fee) < engine.MaxMoney) {
		l.outcome.Status, fee = engine.MoneyOverflow, 0
	}
	fill.Fee = int64(fee)
	l.outcome.Fills++
	l.outcome.Lots += fill.Lots
	l.outcome.Fees += fill.Fee
	l.outcome.FillDigest = fill.Digest(l.outcome.FillDigest)

	lots, feeLeft := fill.Lots, fill.Fee
	if against := -tape.Direction(fill.Side) * l.Position; against > 0 && against < lots {
		share := int64(math.Round(fee * float64(against) / float64(lots)))
		l.trade(fill, against, share, tag)
		lots, feeLeft = lots-against, feeLeft-share
	}
	l.trade(fill, lots, feeLeft, tag)
	fill.Position = l.Position
}

// trade enters lots of a fill that all belong to one trip.
func (l *ledger) trade(fill *engine.Fill, lots, fee int64, tag uint8) {
	direction, price, inverse := tape.Direction(fill.Side), float64(fill.Price), l.terms.FaceValue != 0
	held, cash := direction*l.Position, -direction*lots*int64(fill.Price)
	switch {
	case held == 0:
		l.since, l.exposedSince, l.tag, l.Entry = fill.Time, fill.Time, tag, price
		if len(l.funding.Times) > 0 {
			l.awaitFunding(fill.Time)
		}
	case held > 0 && inverse:
		l.Entry = harmonicMean(l.Entry, held, price, lots)
	case held > 0:
		l.Entry += (price - l.Entry) * float64(lots) / float64(held+lots)
	}
	if inverse {
		cash = l.terms.InverseGain(-direction*min(lots, max(0, -held)), l.Entry, price)
	}
	l.Position += direction * lots
	l.cash += cash
	l.fees += fee
	l.Base += 2 * (cash*l.terms.TickValue - fee)
	l.peakLots = max(l.peakLots, held+lots)
	l.checkRange()
	l.log.trade(fill, lots, held)
	if l.Position == 0 {
		l.closeTrip(fill.Time)
	}
}

// checkRange fails the backtest unless the day's sums, and its equity at any mark of the data, stay within
// engine.MaxMoney. Marks then need no check of their own.
func (l *ledger) checkRange() {
	cash, perTick := float64(l.cash), float64(l.Position)
	if l.terms.FaceValue != 0 {
		cash, perTick = cash-float64(perTick*l.terms.FaceValue), perTick*l.terms.FaceValue/l.Entry
	}
	swing := max(math.Abs(cash+float64(perTick*l.terms.LowestMid)), math.Abs(cash+float64(perTick*l.terms.HighestMid)))
	equity := float64(swing*float64(l.terms.TickValue)) + math.Abs(float64(l.outcome.Pnl-l.fees))
	sums := max(l.outcome.GrossWin, l.outcome.GrossLoss, abs(l.outcome.Fees), abs(l.fees), abs(l.cash))
	if !(equity < engine.MaxMoney) || sums >= engine.MaxMoney {
		l.outcome.Status = engine.MoneyOverflow
	}
}

func (l *ledger) closeTrip(now int64) {
	pnl := l.cash*l.terms.TickValue - l.fees
	out := &l.outcome
	out.Pnl += pnl
	out.Trips++
	out.TripPnl.Add(float64(pnl))
	out.Exposure += now - l.exposedSince
	if pnl > 0 {
		out.Wins++
		out.GrossWin += pnl
	} else if pnl < 0 {
		out.Losses++
		out.GrossLoss -= pnl
		out.LossSquares += float64(float64(pnl) * float64(pnl))
	}
	pointValue := l.terms.PointValue
	if l.terms.FaceValue != 0 {
		pointValue = l.terms.FaceValue / l.Entry * engine.MoneyScale / float64(l.tick)
	}
	l.closed = closedTrip{float64(pnl) / pointValue / float64(l.peakLots), l.tag}
	l.log.closeTrip(now, l.peakLots, l.fees, pnl)
	l.trips, l.lastPnl = out.Trips, pnl
	l.since, l.cash, l.fees, l.peakLots, l.fundedUntil = now, 0, 0, 0, never
}

func (l *ledger) openDay(now int64) {
	l.Base -= l.outcome.TwiceGain
	l.outcome, l.exposedSince, l.trips, l.lastPnl, l.settlements = engine.Outcome{}, now, 0, 0, 0
	if l.Position == 0 {
		l.since, l.fundedUntil = never, never
	}
}

func (l *ledger) closeDay(now, twiceMark int64) {
	if l.mark(&l.Account, twiceMark); l.Position != 0 {
		l.outcome.Exposure += now - l.exposedSince
	}
	l.outcome.TwiceGain = l.twiceGain(twiceMark)
	l.outcome.DayPnl.Add(float64(l.outcome.TwiceGain) / 2)
}

func abs(n int64) int64 { return max(n, -n) }
