// Orders that join the touch at the same event meet the same queue, whichever backtest sent them. So one thread runs
// such an order ahead for all of them, through the sheets of several blocks.
#pragma once

#include "resting.h"

// Most orders have filled, or been moved, within this many blocks.
constexpr int kProspectBlocks = 8;

FXT_FN Scene storedScene(const Launch& job, i64 origin) {
  const Sheet& sheet = sheetAt(job, origin)->padded.sheet;
  return Scene{sheet, origin, sheet.block, sheet.tops, sheet.follows, ~0u};
}

FXT_FN Prospect prospectOf(const Launch& job, const Row& row, int side, i64 origin, int k) {
  const i64 end = lesser(job.segments[job.endSegment - 1].end, origin + kProspectBlocks * kBlockEvents);
  const Scene first = storedScene(job, origin);
  Resting order{};
  order.side = side, order.price = bestOn(first.touchAt(k - 1), side);
  order.enter(first, bitsFrom(k));
  order.ahead = order.listedBefore(first, k);
  if (order.ahead == kUnlisted) return Prospect{};
  FXT_ROLLED
  for (i64 at = origin;; order.enter(storedScene(job, at += kBlockEvents), ~0u)) {
    order.runAhead<false>(row, storedScene(job, at));
    if (order.stirs == 0 && at + kBlockEvents < end) continue;
    const int stop = order.stirs != 0 ? lowestBit(order.stirs) : kBlockEvents;
    return Prospect{order.ahead, at - origin + stop};
  }
}

// writeProspects follows writeSheets, with the same threads.
FXT_FN void writeProspects(const Launch& job, i64 thread) {
  const i64 origin = firstSheetEvent(job) + thread - warpLane();
  if (origin >= job.segments[job.endSegment - 1].end) return;
  FXT_ROLLED
  for (u32 kinds = job.queueKinds; kinds != 0; kinds &= kinds - 1) {
    Row row{};
    row.queuePower = lowestBit(kinds);
    row.queueModel = row.queuePower == 0 ? kRiskAverse : kProportional;
    FXT_ROLLED
    for (int side = 0; side < 2; ++side) {
      sheetAt(job, origin)->prospects[row.queuePower][side][warpLane()] =
          prospectOf(job, row, side, origin, warpLane());
    }
  }
}
