// The true account, and the day's sums. Mirrors core/sim/ledger.go.
#pragma once

#include "sim/state.h"

struct Fill {
  i64 time, order, lots;
  i32 price;
  int side;
  bool maker;
};

FXT_FN i64 inverseGain(const Terms& terms, i64 lots, double entry, double exit) {
  return i64(round(double(lots) * terms.faceValue * (exit - entry) / entry));
}

FXT_FN i64 twiceGainAt(const Context& c, const Account& a, i64 twiceMark) {
  const Terms& terms = c.job.terms;
  if (c.inverse() && a.position != 0)
    return a.base + inverseGain(terms, 2 * a.position, a.entry, double(twiceMark) / 2);
  return a.base + a.position * terms.tickValue * twiceMark;
}

FXT_FN void add(Moments& m, double value) {
  if (m.count++ == 0) m.first = value;
  const double distance = value - m.first;
  m.sum += distance;
  m.squares += distance * distance;
}

struct Ledger : Account {
  i64 twiceHigh, twiceLow, twiceDrawdown;
  u32 orders;
  // unmarked is set if the gain may have changed although the touch has not. A bool would leave padding.
  int unmarked;

  FXT_FN void mark(const Context& c, int event) {
    if (!unmarked && showsNoPrice(c.job, event)) return;
    const i64 gain = twiceGainAt(c, *this, twiceMarkAt(c.job, c.begin, event));
    twiceHigh = greater(twiceHigh, gain);
    twiceLow = lesser(twiceLow, gain);
    twiceDrawdown = greater(twiceDrawdown, twiceHigh - gain);
    unmarked = false;
  }

  FXT_FN void book(const Context& c, const Fill& fill, int tag) {
    Outcome& out = c.tables.outcome;
    const Fee rates = fill.maker ? c.row.maker : c.row.taker;
    const double notional =
        c.inverse() ? c.job.terms.faceValue : fabs(double(fill.price)) * double(c.job.terms.tickValue);
    double fee = round(double(fill.lots) * (rates.perLot + quotient(notional * rates.bps, 10000)));
    if (!(fabs(fee) < double(kMaxMoney))) out.status = kMoneyOverflow, fee = 0;
    out.fills++;
    out.lots += fill.lots;
    if (fill.maker) out.makerLots += fill.lots;
    out.fees += i64(fee);
    const auto digest = [](u64 sum, u64 word) { return ((sum << 5 | sum >> 59) ^ word) * 0x100000001b3; };
    out.fillDigest =
        digest(digest(digest(out.fillDigest, fill.time), u64(fill.order) << 2 | fill.side << 1 | fill.maker),
               u64(fill.lots) << 32 | u32(fill.price));

    i64 lotsLeft = fill.lots, feeLeft = i64(fee);
    FXT_ROLLED
    while (lotsLeft > 0) {
      const i64 against = -directionOf(fill.side) * position;
      i64 lots = lotsLeft, share = feeLeft;
      if (against > 0 && against < lots)
        share = i64(round(quotient(fee * double(against), double(lots)))), lots = against;
      trade(c, fill, lots, share, tag);
      lotsLeft -= lots, feeLeft -= share;
    }
    unmarked = true;
  }

  FXT_FN void trade(const Context& c, const Fill& fill, i64 lots, i64 fee, int tag) {
    OpenTrip& trip = c.tables.trip;
    const i64 direction = directionOf(fill.side), held = direction * position;
    const double price = fill.price;
    if (held == 0) {
      since = trip.exposedSince = fill.time, trip.tag = Strategy::kLearns ? tag : 0, entry = price;
    } else if (held > 0 && c.inverse()) {
      entry += (price - entry) * (double(lots) / price) / (double(held) / entry + double(lots) / price);
    } else if (held > 0) {
      entry += quotient((price - entry) * double(lots), double(held + lots));
    }
    const i64 cash = c.inverse()
                         ? inverseGain(c.job.terms, -direction * lesser(lots, greater<i64>(0, -held)), entry, price)
                         : -direction * lots * fill.price;
    position += direction * lots;
    trip.cash += cash;
    trip.fees += fee;
    base += 2 * (cash * c.job.terms.tickValue - fee);
    trip.peakLots = greater(trip.peakLots, held + lots);
    checkRange(c);
    if (position == 0) closeTrip(c, fill.time);
  }

  FXT_FN void checkRange(const Context& c) const {
    const Terms& terms = c.job.terms;
    const OpenTrip& trip = c.tables.trip;
    Outcome& out = c.tables.outcome;
    double cash = double(trip.cash), perTick = double(position);
    if (c.inverse()) cash -= perTick * terms.faceValue, perTick = perTick * terms.faceValue / entry;
    const double swing = greater(fabs(cash + perTick * terms.lowestMid), fabs(cash + perTick * terms.highestMid));
    const double equity = swing * double(terms.tickValue) + fabs(double(out.pnl - trip.fees));
    // kMaxMoney is a power of two, so this reaches it only if one of them does.
    const i64 sums = out.grossWin | out.grossLoss | magnitude(out.fees) | magnitude(trip.fees) | magnitude(trip.cash);
    if (!(equity < double(kMaxMoney)) || sums >= kMaxMoney) out.status = kMoneyOverflow;
  }

  FXT_FN void closeTrip(const Context& c, i64 now) {
    const Terms& terms = c.job.terms;
    OpenTrip& trip = c.tables.trip;
    Outcome& out = c.tables.outcome;
    const i64 pnl = trip.cash * terms.tickValue - trip.fees;
    out.pnl += pnl;
    out.trips++;
    add(out.tripPnl, double(pnl));
    out.exposure += now - trip.exposedSince;
    if (pnl > 0) {
      out.wins++;
      out.grossWin += pnl;
    } else if (pnl < 0) {
      out.losses++;
      out.grossLoss -= pnl;
      out.lossSquares += double(pnl) * double(pnl);
    }
    if (Strategy::kLearns) {
      const double pointValue =
          c.inverse() ? terms.faceValue / entry * kMoneyScale / double(c.job.tick) : terms.pointValue;
      c.tables.closed = ClosedTrip{double(pnl) / pointValue / double(trip.peakLots), trip.tag};
    }
    if (Strategy::kReadsTrips) c.tables.lastPnl = pnl;
    since = now, trip.cash = trip.fees = trip.peakLots = 0;
  }

  FXT_FN void openDay(const Context& c) {
    base -= c.tables.outcome.twiceGain;
    c.tables.outcome = Outcome{}, c.tables.lastPnl = 0;
    c.tables.trip.exposedSince = c.job.exchange[c.begin];
    twiceHigh = twiceLow = twiceDrawdown = 0, orders = 0, unmarked = true;
    if (position == 0) since = kNever;
  }

  FXT_FN void closeDay(const Context& c, int last) {
    Outcome& out = c.tables.outcome;
    mark(c, last);
    if (position != 0) out.exposure += c.job.exchange[last] - c.tables.trip.exposedSince;
    out.twiceHigh = twiceHigh, out.twiceLow = twiceLow, out.twiceDrawdown = twiceDrawdown, out.orders = orders;
    out.twiceGain = twiceGainAt(c, *this, twiceMarkAt(c.job, c.begin, last));
    add(out.dayPnl, double(out.twiceGain) / 2);
  }
};
