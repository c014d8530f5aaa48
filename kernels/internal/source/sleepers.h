// The event loop of backtests that rest orders: makers, and scripts. Each has a lane. A warp's lanes go through the
// events in step, so that they share the instructions of the rules, and sleep through what can touch none of them.
#pragma once

#include "sheet.h"

// Alarm wakes a backtest at the first event whose exchange time is after quietUntil, or at which a report is due.
struct Alarm {
  i64 quietUntil, reportDue;

  FXT_FN bool ringsAt(Times times) const { return (times.exchange > quietUntil) | (times.local >= reportDue); }
};

// nextWake returns the first of some events in a row that moves the touch, trades, or sets off any lane's alarm.
// Without one it returns the end.
FXT_FN int nextWake(const Scene& scene, int first, int end, Alarm alarm) {
  const u32 events = bitsFrom(first) & ~0u >> (kBlockEvents - end);
  const u32 market = (scene.block.moved | scene.block.traded[kBid] | scene.block.traded[kAsk]) & events;
  int wake = market != 0 ? lowestBit(market) : end;
  while (wake > first) {
    const u32 sooner = warpBallot(alarm.ringsAt(scene.sheet.times[wake - 1]));
    if (sooner == 0) break;
    const Alarm theirs{warpShuffle(alarm.quietUntil, lowestBit(sooner)), warpShuffle(alarm.reportDue, lowestBit(sooner))};
    wake = lowestBit(warpBallot(theirs.ringsAt(scene.sheet.times[warpLane()])) & events);
  }
  return wake;
}

// Reader keeps the next block's sheet in registers, so that its loads are under way while the warp works.
struct Reader {
  const PaddedSheet* source;
  Piece pieces[kPiecesPerLane];

  FXT_FN void fetch() {
    FXT_UNROLLED
    for (int k = 0; k < kPiecesPerLane; ++k) pieces[k] = source->pieces[k][warpLane()];
    ++source;
  }

  FXT_FN void turnTo(PaddedSheet& shared) const {
    warpSync();
    FXT_UNROLLED
    for (int k = 0; k < kPiecesPerLane; ++k) shared.pieces[k][warpLane()] = pieces[k];
    warpSync();
  }
};

// sleepThrough takes each lane's player, if it runs, through a segment.
template <class Player>
FXT_FN void sleepThrough(const Launch& job, const Segment& day, PaddedSheet& shared, Player& player, bool runs) {
  Reader reader{sheetAt(job, day.begin)};
#ifndef NOPRE
  reader.fetch();
#endif
  for (i64 origin = day.begin & -kBlockEvents; origin < day.end; origin += kBlockEvents) {
#ifdef NOPRE
 reader.fetch(); reader.turnTo(shared);
#else
    reader.turnTo(shared);
    if (origin + kBlockEvents < day.end) reader.fetch();
#endif
    const int begin = int(greater<i64>(0, day.begin - origin)), end = int(lesser<i64>(kBlockEvents, day.end - origin));
    const u32 closed = origin + begin == day.dayBegin ? 1u << begin : 0;
    const Scene scene{shared.sheet, origin, shared.sheet.block, shared.sheet.follows & ~closed};
    if (runs) player.enter(scene, bitsFrom(begin));
    FXT_ROLLED
    for (int k = begin; k < end; ++k) {
      k = nextWake(scene, k, end, runs ? player.alarm() : Alarm{kForever, kForever});
      if (k == end) break;
      if (runs) player.step(scene, k);
    }
    if (runs) player.leave(scene, ~0u >> (kBlockEvents - end));
  }
}
