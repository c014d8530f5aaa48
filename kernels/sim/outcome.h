// Sums of outcomes. Mirrors core/sim/engine/results.go.
#pragma once

#include "sim/market.h"

FXT_FN void add(Moments& m, double value) {
  if (m.count++ == 0) m.first = value;
  const double distance = value - m.first;
  m.sum += distance;
  m.squares += distance * distance;
}

FXT_FN void append(Moments& m, const Moments& later) {
  if (m.count == 0) m.first = later.first;
  const double shift = later.first - m.first, shifts = double(later.count) * shift;
  m.count += later.count;
  m.sum += later.sum + shifts;
  m.squares += later.squares + shift * (later.sum + later.sum + shifts);
}

FXT_FN void addTrading(Outcome& o, const Outcome& other) {
  o.pnl += other.pnl;
  o.fees += other.fees;
  o.funding += other.funding;
  o.grossWin += other.grossWin;
  o.grossLoss += other.grossLoss;
  o.trips += other.trips;
  o.wins += other.wins;
  o.losses += other.losses;
  append(o.tripPnl, other.tripPnl);
  o.lossSquares += other.lossSquares;
  o.twiceGain += other.twiceGain;
  o.exposure += other.exposure;
  o.orders += other.orders;
  o.fills += other.fills;
  o.lots += other.lots;
  o.makerLots += other.makerLots;
  if (other.fills > 0) o.fillDigest = mix(o.fillDigest) ^ other.fillDigest;
  const i64 largest =
      greater(greater(greater(o.grossWin, o.grossLoss), greater(magnitude(o.fees), magnitude(o.funding))),
              greater(o.twiceHigh / 2, -o.twiceLow / 2));
  if (o.status != kComplete || other.status != kComplete || largest >= kMaxMoney)
    o = Outcome{greater<i64>(kMoneyOverflow, greater(o.status, other.status))};
}
