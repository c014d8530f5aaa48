// What a program has worked out ahead of its decisions, and its tests of events. Mirrors core/sim/strategy.go.
#pragma once

#include "sim/market.h"

// Held is what Strategy::hold has worked out, and all that a search needs of a backtest.
struct Held {
  alignas(16) float singles[Strategy::kSingles + 1];
  alignas(16) Policy policy;
  double values[Strategy::kHeld + 1];
  int truths[Strategy::kTruths + 1];

  FXT_FN u32 horizon(int index) const { return Strategy::kRenumbers ? policy.horizons[index] : index; }

  // series gives a market variable the job's own number for its horizon or column.
  FXT_FN int series(const Launch& job, int kind, int index) const {
    return kind == kVarAlpha ? horizon(index) : kind == kVarColumn ? job.columnPlaces[policy.columns + index] : index;
  }

  FXT_FN double at(const Launch& job, int kind, int index, Moment moment) const {
    if (kind == kVarHeldTruth) return truths[index] != 0;
    return kind == kVarHeld ? values[index] : marketValue(job, kind, series(job, kind, index), moment);
  }
};

// SearchFrame is a backtest's program at one event, or over a block of so many. With kAtTimers it stands for the timers
// that follow those events, which see no trade, and any clock up to the next event's.
template <int kEvents, bool kAtTimers> struct SearchFrame {
  const Launch& job;
  const Policy& policy;
  const Held& held;
  i64 open;
  int item;
  bool found;

  FXT_FN void store(int, int, float value) { found = value != 0; }

  FXT_FN float bound(int op, int kind, u32 index) const {
    const u64 stride = job.blocks * u32(sizeof(Bounds));  // in bytes, which makes each address one instruction
    const u8* first =
        reinterpret_cast<const u8*>(job.bounds + u32(item)) + u32(job.firstSeries[kind - kVarBid]) * stride;
    const double* bounds = reinterpret_cast<const double*>(reused(first) + index * stride);
    const u64 both = bitsOfDouble(opaque(*bounds));  // in one load
    return floatOfBits(op == kOpLoadLow ? both : both >> 32);
  }

  // A filter takes NaN for no opinion, as it does a half.
  FXT_FN float loadSingle(int op, int kind, int index) const {
    if (kind == kVarHeldSingle) return held.singles[index];
    if (kAtTimers && kEvents == 1) return float(load(op, kind, index));
    return op == kOpLoad ? alphasAt(job, item)[held.horizon(index)] : bound(op, kind, held.horizon(index));
  }

  FXT_FN double load(int op, int kind, int index) const {
    if (kind == kVarHeldSingle) return held.singles[index];
    if (kAtTimers && (kind == kVarTradePrice || kind == kVarTradeSize)) return 0;
    if (op == kOpLoad || (kEvents == 1 && kind != kVarClock))
      return held.at(job, kind, index, Moment{item, -1, kind == kVarClock ? job.local[item] - open : 0});
    if (kind != kVarClock) return bound(op, kind, held.series(job, kind, index));
    const int event = item * kEvents + (op == kOpLoadHigh) * (kEvents - !kAtTimers);
    return double(job.local[lesser(event, job.events - 1)] - open);
  }
};

template <bool kAtTimers = false> FXT_FN bool actsAt(const Launch& job, i64 open, const Held& held, int event) {
  SearchFrame<1, kAtTimers> frame{job, held.policy, held, open, event};
  if constexpr (kAtTimers) {
    Strategy::mayAct(frame);
  } else {
    Strategy::acts(frame);
  }
  return frame.found;
}

template <bool kAtTimers = false> FXT_FN bool mayActIn(const Launch& job, i64 open, const Held& held, int block) {
  SearchFrame<kBlockEvents, kAtTimers> frame{job, held.policy, held, open, block};
  Strategy::mayAct(frame);
  return frame.found;
}
