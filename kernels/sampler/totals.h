// The running totals that features read, as feature.NewHistory makes them.
#pragma once

#include "sampler/feature.h"
#include "sampler/totals_abi.h"

namespace totals {

struct Unshared {};

FXT_FN int share(i64 part, i64 all) { return part == 0 ? 0 : int((part * kWhole + all - 1) / all); }

FXT_FN i64 joined(int side, Level before, Level now) {
  const i64 better = directionOf(side) * (i64(now.price) - before.price);
  return directionOf(side) * ((better >= 0 ? i64(now.size) : 0) - (better <= 0 ? i64(before.size) : 0));
}

FXT_FN Sums addedBy(const History& history, i64 row) {
  const i64 change =
      lesser<i64>(magnitude(twiceMid(history.touches[row]) - twiceMid(history.touches[row - 1])), kLargestChange);
  const Record record = history.records[row];
  const bool bothTradable = record.tradable & history.records[row - 1].tradable;
  Sums added{u64(change * change), 0, 0, 0, 0};
  i64 flow = 0, shown = 0;
  FXT_UNROLLED
  for (int side = 0; side < 2; ++side) {
    const Level* best = history.books + (2 * row + side) * kMaxDepth;
    const Level now = best[0], before = best[-2 * kMaxDepth];
    flow += joined(side, before, now);
    shown += greater(before.size, now.size);
    if (hitsSide(record, side)) {
      added.trades = 1;
      added.buys = short(-directionOf(side));
      added.taken = short(added.buys * share(record.size, greater(record.size, before.size)));
    }
  }
  if (bothTradable) added.orders = short((flow < 0 ? -1 : 1) * share(magnitude(flow), shown));
  return added;
}

FXT_FN Sums fromLane(Sums sums, int lane) {
  const u64 flows = warpShuffle(
      u16(sums.trades) | u64(u16(sums.buys)) << 16 | u64(u16(sums.taken)) << 32 | u64(u16(sums.orders)) << 48, lane);
  return {u64(warpShuffle(sums.squares, lane)), short(flows), short(flows >> 16), short(flows >> 32),
          short(flows >> 48)};
}

// accumulate has a warp write the running totals of item(begin) to item(end - 1), and returns the last. Each lane loads
// kAtOnce items before it waits for any.
template <class Item> FXT_FN Sums accumulate(Sums* out, i64 begin, i64 end, Item item) {
  constexpr int kAtOnce = 4;
  Sums earlier{};
  for (i64 first = begin; first < end; first += kAtOnce * kWarp) {
    Sums totals[kAtOnce];
    FXT_UNROLLED
    for (int k = 0; k < kAtOnce; ++k) {
      const i64 at = first + k * kWarp + warpLane();
      totals[k] = at < end ? item(at) : Sums{};
    }
    FXT_UNROLLED
    for (int k = 0; k < kAtOnce; ++k) {
      Sums& total = totals[k];
      FXT_UNROLLED
      for (int distance = 1; distance < kWarp; distance *= 2) {
        const Sums other = fromLane(total, greater(warpLane() - distance, 0));
        if (warpLane() >= distance) total = total + other;
      }
      total = total + earlier;
      if (const i64 at = first + k * kWarp + warpLane(); at < end) out[at] = total;
      earlier = fromLane(total, kWarp - 1);
    }
  }
  return earlier;
}

}  // namespace totals

FXT_FN void totalEachPart(const Totalling& job, totals::Unshared&) {
  const i64 part = (i64(blockIndex()) * kPartThreads + threadIndex()) / kWarp, begin = job.begin + part * kPartEvents;
  if (begin >= job.end) return;
  const Sums total = totals::accumulate(job.history.sums, begin, lesser(begin + kPartEvents, job.end), [&](i64 row) {
    return row == job.begin ? Sums{} : totals::addedBy(job.history, row);
  });
  if (warpLane() == 0) job.parts[part] = total;
}

FXT_FN void totalParts(const Totalling& job, totals::Unshared&) {
  const i64 parts = (job.end - job.begin + kPartEvents - 1) / kPartEvents;
  totals::accumulate(job.parts, 0, parts, [&](i64 part) { return job.parts[part]; });
}

FXT_FN void addEarlierParts(const Totalling& job) {
  const i64 at = i64(blockIndex()) * kAddingThreads + threadIndex(), row = job.begin + at;
  if (at >= kPartEvents && row < job.end)
    job.history.sums[row] = unpacked(packedSumsAt(job.history, row)) + job.parts[at / kPartEvents - 1];
}
