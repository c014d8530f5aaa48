// Kelly sizing. Mirrors core/sim/sizer.go, which states the rules.
#pragma once

#include "link.h"

constexpr int kAverageSpan = 32;
constexpr double kLeastWeight = 0.05;

// Votes says which horizons voted long (the low byte) and short (the high).
FXT_FN u32 voteOf(double intent, int horizon) { return (intent > 0 ? 1u : intent < 0 ? 1u << 8 : 0u) << horizon; }

struct Sizer {
  double scales[kMaxHorizons];
  double weights[kMeanWeight + 1];

  template <class V> FXT_FN void start(const Context<V>& c) {
    for (int h = 0; h < c.job.horizons; ++h) resize(c.row, h, c.cold.records[h] = HorizonRecord{});
    averageWeights(c.job.horizons);
  }

  template <class V> FXT_FN void learnAll(const Context<V>& c, u32 credit, double y) {
    for (; credit != 0; credit &= credit - 1) learn(c.row, lowestBit(credit), c.cold.records[lowestBit(credit)], y);
    averageWeights(c.job.horizons);
  }

  // learn reports whether the horizon's scale or weight has changed. It leaves the mean weight to its caller.
  FXT_FN bool learn(const Row& row, int h, HorizonRecord& record, double y) {
    const double scale = scales[h], weight = weights[h];
    HorizonRecord r = record;
    double steps[] = {(y > 0 ? 1.0 : 0.0) - r.win, greater(y, 0.0) - r.gain, greater(-y, 0.0) - r.loss,
                      y * y - r.square};
    if (++r.trips < kAverageSpan) {
      for (double& step : steps) step /= double(r.trips);
    } else {
      for (double& step : steps) step /= kAverageSpan;  // a constant power of two needs no division
    }
    r = HorizonRecord{r.trips, r.win + steps[0], r.gain + steps[1], r.loss + steps[2], r.square + steps[3]};
    resize(row, h, record = r);
    return scales[h] != scale || weights[h] != weight;
  }

  FXT_FN void resize(const Row& row, int h, HorizonRecord r) {
    double kelly = row.kellyPrior, limit = row.maxLots, weight = kLeastWeight;
    if (r.trips >= row.kellyWarmup) {
      kelly = 0;
      if (r.gain > r.loss) {  // otherwise the scale is 0 and the weight the least, whatever the deviation
        kelly = r.win * (1 - r.loss / r.gain);
        double mean = r.gain - r.loss, variance = r.square - mean * mean;
        if (variance > 0) {
          double sd = sqrt(variance);
          limit = lesser(limit, row.volTarget / (sd * row.rootAnnualisation));
          weight = greater(weight, mean / sd);
        }
      }
    }
    scales[h] = kelly * limit;
    weights[h] = weight;
  }

  FXT_FN void averageWeights(int horizons) { weights[kMeanWeight] = meanOr(weights, horizons, kLeastWeight); }

  static FXT_FN double meanOr(const double* values, int count, double ifEmpty) {
    double sum = 0;
    for (int k = 0; k < count; ++k) sum += values[k];
    return count == 0 ? ifEmpty : sum / count;
  }

  FXT_FN double intent(const Row& row, int h, float alpha, i64 position) const {
    double conviction = 2 * double(alpha) - 1, strength = fabs(conviction);
    bool holds = alpha > 0.5f ? position > 0 : position < 0;
    if (!(strength > (holds ? row.exitThreshold : row.threshold))) return 0;
    return copysign(lesser(row.maxLots, greater(row.minLots, strength * scales[h])), conviction);
  }
};
