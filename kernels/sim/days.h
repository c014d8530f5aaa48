// Adds each day to a row's totals, as engine.Outcome.Append does.
#pragma once

#include "sim/prepare.h"

FXT_FN void append(Moments& m, const Moments& later) {
  if (m.count == 0) m.first = later.first;
  const double shift = later.first - m.first, shifts = double(later.count) * shift;
  m.count += later.count;
  m.sum += later.sum + shifts;
  m.squares += later.squares + shift * (later.sum + later.sum + shifts);
}

FXT_FN void append(Outcome& o, const Outcome& later) {
  o.pnl += later.pnl;
  o.fees += later.fees;
  o.grossWin += later.grossWin;
  o.grossLoss += later.grossLoss;
  o.trips += later.trips;
  o.wins += later.wins;
  o.losses += later.losses;
  append(o.tripPnl, later.tripPnl);
  append(o.dayPnl, later.dayPnl);
  o.lossSquares += later.lossSquares;
  o.twiceDrawdown = greater(greater(o.twiceDrawdown, later.twiceDrawdown), o.twiceHigh - o.twiceGain - later.twiceLow);
  o.twiceHigh = greater(o.twiceHigh, o.twiceGain + later.twiceHigh);
  o.twiceLow = lesser(o.twiceLow, o.twiceGain + later.twiceLow);
  o.twiceGain += later.twiceGain;
  o.exposure += later.exposure;
  o.orders += later.orders;
  o.fills += later.fills;
  o.lots += later.lots;
  o.makerLots += later.makerLots;
  if (later.fills > 0) o.fillDigest = mix(o.fillDigest) ^ later.fillDigest;
  const i64 largest =
      greater(greater(greater(o.grossWin, o.grossLoss), magnitude(o.fees)), greater(o.twiceHigh / 2, -o.twiceLow / 2));
  if (o.status != kComplete || later.status != kComplete || largest >= kMaxMoney)
    o = Outcome{greater<i64>(kMoneyOverflow, greater(o.status, later.status))};
}

// appendDays also turns what the days wrote for their periods, the bits of twice their gain so far, into P&L.
FXT_FN void appendDays(const Launch& job) {
  const i64 row = itemOfThread();
  if (row >= job.rowCount) return;
  Outcome total = job.firstDay == 0 ? Outcome{} : job.outcomes[row];
  i64 periodStart = job.firstDay == 0 ? 0 : job.periodStarts[row];
  for (int d = 0; d < job.dayCount; ++d) {
    const Day& day = job.days[job.firstDay + d];
    for (int s = day.firstSegment; s < day.endSegment; ++s) {
      if (job.segments[s].period == kNoSlot) continue;
      double& period = job.periods[row * job.periodCount + job.segments[s].period];
      const i64 gain = total.twiceGain + i64(bitsOfDouble(period));
      period = double(gain - periodStart) / (2.0 * kMoneyScale);
      periodStart = gain;
    }
    append(total, job.dayOutcomes[i64(d) * job.rowCount + row]);
  }
  job.outcomes[row] = total;
  job.periodStarts[row] = periodStart;
}
