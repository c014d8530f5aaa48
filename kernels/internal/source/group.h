// What the lanes of one taker do together. All of a warp's groups make each call, and say whether they ask.
#pragma once

#include "market.h"

// A taker has a group of lanes, at least one for each horizon.
template <int kLanes> struct Lanes {
  static_assert(kLanes >= kMaxHorizons);
  static constexpr bool kAlone = kLanes == kWarp;

  static FXT_FN int lane() { return warpLane() % kLanes; }
  static FXT_FN u32 ballot(bool vote) { return warpBallot(vote) >> (warpLane() - lane()) & ~0u >> (kWarp - kLanes); }
  // inAny needs the same vote from all the lanes of a group.
  static FXT_FN bool inAny(bool vote) { return kAlone ? vote : warpAny(vote); }

  static FXT_FN float sumOfHorizons(float value) {
    for (int reach = 1; reach < kMaxHorizons; reach *= 2) value += warpShuffleFloat(value, warpLane() ^ reach);
    return value;
  }

  static FXT_FN i64 sum(i64 value) {
    for (int reach = 1; reach < kLanes; reach *= 2) value += warpShuffle(value, warpLane() ^ reach);
    return value;
  }

  // lastOf returns the value of the last of some lanes.
  static FXT_FN u32 lastOf(u32 lanes, u32 value, u32 ifNone) {
    const u32 last = warpShuffleInt(value, warpLane() - lane() + highestBit(lanes | 1));
    return lanes != 0 ? last : ifNone;
  }

  // firstAfter returns the first of the events [next, end) whose time is after a limit, or else the end. Its steps
  // grow until they pass the limit, then shrink. A group that does not ask gets next.
  static FXT_FN int firstAfter(bool asks, const i64* times, i64 limit, int next, int end) {
    bool growing = true;
    for (int step = asks ? 1 : 0; inAny(step > 0);) {
      int probe = next + (lane() + 1) * step - 1;
      u32 after = ballot(step == 0 || probe >= end || times[probe] > limit);
      next += (after == 0 ? kLanes : lowestBit(after)) * step;
      growing &= after == 0;
      step = growing ? step * kLanes : step / kLanes;
    }
    return next;
  }

  // catchUp does what Taken::catchUp does, with a lane for each event.
  static FXT_FN void catchUp(bool asks, const Launch& job, Taken& taken, int side, i64 event) {
    const int count = asks ? taken.count : 0;
    int kept = 0;
    FXT_ROLLED
    for (int k = 0; inAny(k < count); ++k) {
      Level level = k < count ? taken.levels[k] : Level{};
      if (k < count && taken.plainlyGone(job, side, level, event)) level.size = 0;
      level.size = leftAfterFalls(job, side, level, taken.asOf, event);
      warpSync();
      if (level.size != 0 && lane() == 0) taken.levels[kept++] = level;
    }
    warpSync();
    if (asks && lane() == 0) taken.count = kept, taken.asOf = event;
  }

  static FXT_FN u32 leftAfterFalls(const Launch& job, int side, Level taken, i64 first, i64 last) {
    i64 left = taken.size;
    u32 before = 0;
    FXT_ROLLED
    for (; inAny(left > 0 && first <= last); first += kLanes) {
      const bool reads = left > 0 && first + lane() <= last;
      const bool tradable = reads && isTradable(job, first + lane());
      const u32 shown = reads ? u32(greater<i64>(0, shownAt(job, first + lane(), side, taken.price))) : 0;
      const u32 counted = ballot(tradable);
      const u32 previous = lastOf(counted & ((1u << lane()) - 1), shown, before);
      const u32 fall = tradable && previous > shown ? previous - shown : 0;
      if constexpr (kAlone) {
        u32 falls = ballot(fall != 0);
        if (bitCount(falls) >= left) return 0;
        for (; falls != 0; falls &= falls - 1) left -= u32(warpShuffleInt(fall, lowestBit(falls)));
      } else {
        left -= sum(i64(fall));
      }
      before = lastOf(counted, shown, before);
    }
    return u32(greater<i64>(0, left));
  }
};
