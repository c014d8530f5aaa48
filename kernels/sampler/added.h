// What an event adds to the running totals, as package feature has it.
#pragma once

#include "sampler/feature.h"

namespace totals {

// share rounds up. No part passes its whole, so the nearest number to a rough quotient is at most one short.
FXT_FN int share(u64 part, u64 all) {
  const u32 nearest = u32(fmaf(float(part) * reciprocal(greater(float(all), 1.f)), kWhole, 0.5f));
  return nearest + (nearest * all < part * kWhole);
}

FXT_FN i64 joined(int side, Level before, Level now) {
  const u32 came = atLeastAsGood(side, now.price, before.price) ? now.size : 0;
  const u32 left = atLeastAsGood(side, before.price, now.price) ? before.size : 0;
  return directionOf(side) * (i64(came) - left);
}

FXT_FN u64 squaredChange(Touch before, Touch now) {
  const u32 change = lesser<i64>(magnitude(twiceMid(now) - twiceMid(before)), kLargestChange);
  return u64(change) * change;
}

// Top is the best level on each side of a book.
struct Top {
  Level levels[2];
  bool tradable;
};

FXT_FN Sums addedBy(const Record& record, const Top& before, const Top& now, Touch touchBefore, Touch touch) {
  i64 flow = 0, shown = 0;
  FXT_UNROLLED
  for (int side = 0; side < 2; ++side) {
    flow += joined(side, before.levels[side], now.levels[side]);
    shown += greater(before.levels[side].size, now.levels[side].size);
  }
  const int buys = hitsSide(record, kAsk) - hitsSide(record, kBid);
  const u32 offered = buys > 0 ? before.levels[kAsk].size : before.levels[kBid].size;
  const int taken = buys * share(record.size, greater(record.size, offered));
  const int orders = (before.tradable & now.tradable) * (flow < 0 ? -1 : 1) * share(magnitude(flow), shown);
  return {squaredChange(touchBefore, touch), short(buys != 0), short(buys), short(taken), short(orders)};
}

}  // namespace totals
