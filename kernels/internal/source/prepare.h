// What is worked out once for all the backtests of a job, by one thread an item.
#pragma once

#include "prospects.h"

// writeImbalance mirrors engine.Imbalance.
FXT_FN void writeImbalance(const Launch& job, i64 event) {
  if (event >= job.events) return;
  const Level *bidLevels = levelsAt(job, event, kBid), *askLevels = levelsAt(job, event, kAsk);
  float* out = job.alphas + event * job.horizons;
  i64 bids = 0, asks = 0;
  for (int k = 0; k < kMaxDepth; ++k) {
    bids += bidLevels[k].size;
    asks += askLevels[k].size;
    if (kImbalanceLevels >> (k + 1) & 1) {
      *out++ = float(isTradable(job, event) ? double(bids) / double(bids + asks) : notANumber());
    }
  }
}

// Change is how one side of a book differs from the book before.
struct Change {
  bool fell, stirred;
};

FXT_FN Change changeAt(const Launch& job, i64 event, int side) {
  const Level *before = levelsAt(job, event - 1, side), *after = levelsAt(job, event, side);
  Change change{after[0].size < before[0].size, false};
  for (int k = 0; k < kMaxDepth; ++k) {
    change.stirred |= after[k].size < before[k].size || after[k].price != before[k].price ||
                      (before[k].size == 0 && after[k].size != 0);
  }
  return change;
}

// summarise writes an event's bits and its place in the planes. There a NaN alpha is a half, and the first horizon
// of an event that is not tradable is NaN.
FXT_FN void summarise(const Launch& job, i64 event) {
  const bool tradable = event < job.events && isTradable(job, event);
  const bool follows = tradable && event > 0 && isTradable(job, event - 1);
  const bool still = follows && job.touches[event].bid == job.touches[event - 1].bid &&
                     job.touches[event].ask == job.touches[event - 1].ask;
  Block block{warpBallot(tradable), warpBallot(tradable && !still)};
  for (int side = 0; side < 2; ++side) {
    Change change = still ? changeAt(job, event, side) : Change{};
    block.traded[side] = warpBallot(tradable && hitsSide(job.records[event], side));
    block.fell[side] = warpBallot(change.fell);
    block.stirred[side] = warpBallot(change.stirred);
  }
  if (event >= job.events) return;
  if (warpLane() == 0) job.blocks[blockOf(event)] = block;
  float* plane = job.planes + tiled(event, job.horizons);
  for (int h = 0; h < job.horizons; ++h) {
    float alpha = job.alphas[event * job.horizons + h];
    plane[h * kWarp] = h == 0 && !tradable ? float(notANumber()) : alpha == alpha ? alpha : 0.5f;
  }
}

// findExtremes writes each alpha's lowest and highest over a block's tradable events, or NaN if it has none.
FXT_FN void findExtremes(const Launch& job, i64 block) {
  if (block * kBlockEvents >= job.events) return;
  float* extremes = job.extremes + tiled(block, 2 * job.horizons);
  for (int h = 0; h < job.horizons; ++h) {
    const float* plane = job.planes + (block * job.horizons + h) * kWarp;
    float lowest = float(notANumber()), highest = lowest;
    for (u32 bits = job.blocks[block].tradable; bits != 0; bits &= bits - 1) {
      lowest = fminf(lowest, plane[lowestBit(bits)]);
      highest = fmaxf(highest, plane[lowestBit(bits)]);
    }
    extremes[h * kWarp] = lowest;
    extremes[(job.horizons + h) * kWarp] = highest;
  }
}
