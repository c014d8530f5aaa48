// The next events of rows that go in step, which a warp keeps in shared memory. A step would otherwise wait for one
// load after another, and the rows' own state crowds the events out of the device's cache.
#pragma once

#include "sim/market.h"

constexpr bool kJoint = Strategy::kInstruments > 1;
constexpr bool kInStep = !Strategy::kSearches && !Strategy::kScript && !Strategy::kSteps;

constexpr bool kHasCommon = Strategy::kCommon + Strategy::kCommonWholes > 0;

// Ring has an item for each of as many events as a warp has lanes, if it is used.
template <class Item, bool kUsed = true> struct Ring {
  Item items[kInStep && kUsed ? kWarp : 1];

  FXT_FN Item& operator[](int event) { return items[u32(event) % kWarp]; }
};

// Common has the values of Follow that all the rows share. They are loaded in pairs.
struct alignas(16) Common {
  double values[Strategy::kCommon + !Strategy::kCommon];
  i32 wholes[Strategy::kCommonWholes + !Strategy::kCommonWholes];
};

struct TimelineCache {
  Ring<Common, kHasCommon> common;
  Ring<i64> local;
  Ring<int> changes;
  Ring<int, kJoint> instruments, next[Strategy::kInstruments];
  Ring<i64, kJoint> exchange[Strategy::kInstruments];
};

// Timeline reads the backtest's events, which may be of any instrument. Rows in step must ask only for cached ones.
struct Timeline {
  const Launch& job;
  TimelineCache& cached;

  FXT_FN i64 localAt(int event) const { return kInStep ? cached.local[event] : job.local[event]; }
  FXT_FN int changesAt(int event) const { return kInStep ? cached.changes[event] : job.changes[event]; }

  // cache is for one lane's event, which may lie outside the launch's.
  FXT_FN void cache(int event) const {
    const int within = greater(0, lesser(event, job.events - 1));
    cached.local[event] = job.local[within], cached.changes[event] = job.changes[within];
    if (!kJoint) return;
    const int instrument = cached.instruments[event] = job.instruments[within];
    FXT_UNROLLED
    for (int k = 0; k < Strategy::kInstruments; ++k) {
      const int own = cached.next[k][event] = job.parts[k].next[greater(0, lesser(event, job.events))];
      if (k == instrument && own % kLongestRun == 0) cached.changes[event] |= kMoved;  // as in writeChanges
    }
  }
};
