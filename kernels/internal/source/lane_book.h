// The lots that a lone taker has taken, with a lane for each level of each side. It follows the rules of Taken.
#pragma once

#include "group.h"

struct LaneBook {
  static constexpr int kSideLanes = kWarp / 2;
  static_assert(kMaxDepth <= kSideLanes);

  // level is this lane's in the book at asOf, when its side was last traded with.
  i64 asOf;
  Level level{};
  u32 lots = 0;

  static FXT_FN int side() { return warpLane() / kSideLanes; }
  static FXT_FN int depth() { return warpLane() % kSideLanes; }
  static FXT_FN Level levelAt(const Launch& job, i64 event) {
    const Level level = levelsAt(job, event, side())[lesser(depth(), kMaxDepth - 1)];
    return Level{level.price, depth() < kMaxDepth ? level.size : 0};
  }

  FXT_FN LaneBook(const Launch& job, const Taken* sides) : asOf(sides[side()].asOf) {
    if (sides[side()].count != 0) level = levelAt(job, asOf);
    if (level.size != 0) lots = u32(sides[side()].at(level.price));
  }

  FXT_FN void save(Taken* sides) const {
    const u32 held = Lanes<kSideLanes>::ballot(lots != 0);
    if (lots != 0) sides[side()].levels[bitCount(held & ((1u << depth()) - 1))] = Level{level.price, lots};
    if (depth() == 0) sides[side()].count = bitCount(held), sides[side()].asOf = asOf;
  }

  // open brings a side up to a tradable event, and returns the lots that are available at this lane's level.
  FXT_FN u32 open(const Launch& job, int opened, i64 event) {
    const bool opens = side() == opened;
    Level now = levelAt(job, event);
    if (!opens) now.size = 0;
    const bool lingers = opens && lots != 0 && !(depth() == 0 && touchFalls(job, opened, asOf, event) >= lots);
    u32 left = 0;
    FXT_ROLLED
    for (u32 lanes = warpBallot(lingers); lanes != 0; lanes &= lanes - 1) {
      const int lane = lowestBit(lanes);
      const Level taken{warpShuffleInt(level.price, lane), u32(warpShuffleInt(lots, lane))};
      const u32 untaken = warpShuffleInt(level.size - lots, lane);
      const bool stays = now.price == taken.price && now.size > untaken;
      if (!warpAny(stays)) continue;
      const u32 rest = Lanes<kWarp>::leftAfterFalls(job, opened, taken, warpShuffle(asOf, lane), event);
      if (stays) left = rest;
    }
    if (opens) asOf = event, level = now, lots = left;
    return u32(greater<i64>(0, now.size - usedAt(job, event, now.price) - left));
  }

  // take returns the price of a lane's level.
  FXT_FN i32 take(int lane, u32 more) {
    if (warpLane() == lane) lots += more;
    return warpShuffleInt(level.price, lane);
  }
};
