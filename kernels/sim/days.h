// Adds each day to a row's totals, as engine.Outcome.Append does.
#pragma once

#include "sim/outcome.h"
#include "sim/prepare.h"

FXT_FN void append(Outcome& o, const Outcome& later) {
  append(o.dayPnl, later.dayPnl);
  o.twiceDrawdown = greater(greater(o.twiceDrawdown, later.twiceDrawdown), o.twiceHigh - o.twiceGain - later.twiceLow);
  o.twiceHigh = greater(o.twiceHigh, o.twiceGain + later.twiceHigh);
  o.twiceLow = lesser(o.twiceLow, o.twiceGain + later.twiceLow);
  addTrading(o, later);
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
