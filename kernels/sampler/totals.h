// The running totals that features read, as feature.NewHistory makes them.
#pragma once

#include "sampler/added.h"
#include "sampler/totals_abi.h"

namespace totals {

struct Unshared {};

FXT_FN Sums addedBy(const History& history, i64 row) {
  const auto topAt = [&](i64 at) {
    const Level* bids = history.books + 2 * at * kMaxDepth;
    return Top{{bids[0], bids[kMaxDepth]}, history.records[at].tradable != 0};
  };
  return addedBy(history.records[row], topAt(row - 1), topAt(row), history.touches[row - 1], history.touches[row]);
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
