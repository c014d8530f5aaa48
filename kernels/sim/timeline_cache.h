// The next events of rows that go in step, which a warp keeps in shared memory. A step would otherwise wait for one load
// after another, and the rows' own state crowds the events out of the device's cache.
#pragma once

#include "sim/market.h"

constexpr bool kJoint = Strategy::kInstruments > 1;
constexpr bool kInStep = !Strategy::kSearches && !Strategy::kScript && !Strategy::kSteps;

// Ring has an item for each of as many events as a warp has lanes.
template <class Item> struct Ring {
  Item items[kInStep ? kWarp : 1];

  FXT_FN Item& operator[](int event) { return items[u32(event) % kWarp]; }
};

// CachedEvent is one of the backtest's, which may be of any instrument.
struct alignas(16) CachedEvent {
  // common has the values of Follow that all the rows share.
  double common[Strategy::kCommon + Strategy::kCommon % 2 + 2 * !Strategy::kCommon];
  i64 local;
  int changes, instrument;
  int next[kJoint ? Strategy::kInstruments : 1];
};

// Timeline reads the backtest's events. Rows in step must ask only for those that are cached.
struct Timeline {
  const Launch& job;
  Ring<CachedEvent>& cached;

  FXT_FN i64 localAt(int event) const { return kInStep ? cached[event].local : job.local[event]; }
  FXT_FN int changesAt(int event) const { return kInStep ? cached[event].changes : job.changes[event]; }

  // cache is for one lane's event, which may lie outside the launch's.
  FXT_FN void cache(int event) const {
    const int within = greater(0, lesser(event, job.events - 1));
    CachedEvent& e = cached[event];
    e.local = job.local[within], e.changes = job.changes[within];
    if (kJoint) e.instrument = job.instruments[within];
    FXT_UNROLLED
    for (int k = 0; kJoint && k < Strategy::kInstruments; ++k)
      e.next[k] = job.parts[k].next[greater(0, lesser(event, job.events))];
  }
};
