// A cheap test that a linear policy sends nothing, which spares most events the exact sum in doubles. It works in
// floats, with exact gates and a margin for the rest, so it may fail to vouch for an event but never vouches wrongly.
// Mirrors core/sim/internal/screen/lookout.go, which gives the reasoning.
#pragma once

#include "sizer.h"

constexpr float kMargin = 1e-5f, kLeastLots = 1e-7f, kConflictShare = 1e25f;

struct alignas(16) Sight {
  float twiceScale, scale, longShare, shortShare;
};

struct alignas(16) Limits {
  float longGate, shortGate;
  // The policy holds its position while its value is strictly between these.
  float lowest, highest;
  float minLots, maxLots;
  // The least alpha above a half, and the greatest below it, that passes the threshold [0] and the exit threshold [1].
  float longFrom[2], shortFrom[2];

  // bound follows the position. shares is at least 1, and at least the sum of the shares.
  FXT_FN void bound(const Row& row, float shares, i64 position) {
    longGate = position > 0 ? longFrom[1] : longFrom[0];
    shortGate = position < 0 ? shortFrom[1] : shortFrom[0];
    const float reach = float(greater(row.rebalanceBand, 0.5)) - maxLots * shares * kMargin, lots = float(position);
    lowest = double(position) == -row.maxLots ? -float(infinity()) : lots - reach;
    highest = double(position) == row.maxLots ? float(infinity()) : lots + reach;
  }
};

// Share is what a Linear says of one horizon.
struct Share {
  float fixed, pool, pooled;
  bool conflicts;
};

struct Lookout {
  Limits limits;
  Sight sights[kMaxHorizons];

  FXT_FN void start(const Row& row) {
    for (int k = 0; k < 2; ++k) {
      double gate = k == 0 ? row.threshold : row.exitThreshold;
      limits.longFrom[k] = nearestPassing(gate, 2);
      limits.shortFrom[k] = nearestPassing(gate, -1);
    }
    limits.minLots = fmaxf(kLeastLots, float(row.minLots));
    limits.maxLots = float(row.maxLots);
  }

  // nearestPassing halves its way from a half toward an alpha beyond the range, which always passes.
  static FXT_FN float nearestPassing(double gate, float passes) {
    float fails = 0.5f;
    for (float middle; middle = (fails + passes) / 2, middle != fails && middle != passes;) {
      (fabs(2 * double(middle) - 1) > gate ? passes : fails) = middle;
    }
    return passes;
  }

  // aim sets one horizon's sight. pooled is the sum over horizons of the form's pooled count times the weight.
  FXT_FN void aim(int h, const Share& form, const Sizer& sizer, float pooled, i64 position) {
    float share = form.fixed, scale = float(sizer.scales[h]);
    if (form.pool != 0) share += form.pool * (form.pooled * float(sizer.weights[h]) / pooled);
    const bool conflicts = form.conflicts && share > 0;
    sights[h] = Sight{2 * scale, scale, conflicts && position < 0 ? kConflictShare : share,
                      conflicts && position > 0 ? kConflictShare : share};
  }
};

// Watch is a lookout in registers.
template <int kHorizons> struct Watch {
  float longGate, shortGate, lowest, highest, minLots, maxLots;
  Sight sights[kHorizons];

  FXT_FN Watch(const Limits& l, const Sight* all) {
    longGate = l.longGate, shortGate = l.shortGate, lowest = l.lowest, highest = l.highest;
    minLots = l.minLots, maxLots = l.maxLots;
    FXT_UNROLLED
    for (int h = 0; h < kHorizons; ++h) sights[h] = all[h];
  }

  // value is NaN, which is beyond neither limit, where nothing is tradable.
  FXT_FN float value(const float* tile) const {
    float alphas[kHorizons];
    FXT_UNROLLED
    for (int h = 0; h < kHorizons; ++h) alphas[h] = tile[h * kWarp];
    float sum = alphas[0] * 0;
    FXT_UNROLLED
    for (int h = 0; h < kHorizons; ++h) {
      float lots = fminf(maxLots, fmaxf(minLots, fabsf(fmaf(alphas[h], sights[h].twiceScale, -sights[h].scale))));
      if (alphas[h] >= longGate) sum = fmaf(sights[h].longShare, lots, sum);
      if (alphas[h] <= shortGate) sum = fmaf(-sights[h].shortShare, lots, sum);
    }
    return sum;
  }

  FXT_FN bool mayActAt(const float* alphas) const {
    float at = value(alphas);
    return (at <= lowest) | (at >= highest);
  }

  // The value never falls as an alpha rises, so a block's lowest and highest alphas bound all its events.
  FXT_FN bool mayActIn(const float* extremes) const {
    return (value(extremes) <= lowest) | (value(extremes + kHorizons * kWarp) >= highest);
  }
};
