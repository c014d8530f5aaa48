// A few takers leave the GPU idle, and a lone warp waits for each load in turn. So such a warp reads ahead, with many
// loads at once, for nothing but to have the data in the first-level cache.
#pragma once

#include "search.h"

struct Warming {
  static constexpr int kEvents = 256, kSectorBytes = 32;
  // The compiler would drop the loads if what they read went nowhere.
  using Sink = u8[kWarp];

  // The events before this one have been read, or passed.
  int warmed;

  // near reads around an event of a span.
  FXT_FN void near(const Launch& job, const Span& span, int event, volatile Sink& sink) {
    if (event + kEvents / 4 <= warmed) return;
    const int from = greater(warmed, event - kEvents / 4) & -kWarp;
    warmed = from + kEvents;
    const i64 first = span.origin + from;
    if (first + kEvents > job.events) return;
    u8 bits = read(job.exchange + first) | read(job.local + first) | read(job.touches + first) |
              read(job.records + first) | read(job.usedAt + first);
    bits |= job.blocks[blockOf(first) + warpLane() % (kEvents / kBlockEvents)].moved;
    FXT_UNROLLED
    for (int h = 0; h < kMaxHorizons; ++h) {
      if (h < job.horizons) bits |= read(job.planes + first * job.horizons + h * kEvents);
    }
    sink[warpLane()] = bits;
  }

  // read loads a byte from each sector of kEvents items.
  template <class T> static FXT_FN u8 read(const T* items) {
    u8 bits = 0;
    FXT_UNROLLED
    for (int at = 0; at < kEvents * int(sizeof(T)); at += kWarp * kSectorBytes) {
      bits |= reinterpret_cast<const u8*>(items)[at + warpLane() * kSectorBytes];
    }
    return bits;
  }
};
