// The event loop of backtests that rest orders: makers, and scripts. Each has a lane. A warp's lanes go through the
// events in step, so that they share the instructions of the rules, and sleep through what can touch none of them.
#pragma once

#include "sheet.h"

// Alarm wakes a backtest at the first of some events of the block, or at an earlier one whose exchange time is after
// quietUntil or at which a report is due.
struct Alarm {
  u32 events;
  i64 quietUntil, reportDue;

  FXT_FN bool ringsBy(Times times) const { return (times.exchange > quietUntil) | (times.local >= reportDue); }

  FXT_FN Alarm ofLane(int lane) const {
    return Alarm{u32(warpShuffleInt(events, lane)), warpShuffle(quietUntil, lane), warpShuffle(reportDue, lane)};
  }
};

// nextWake returns the first of the events [first, end) that moves the touch or sets off any lane's alarm, or else the
// end. While some lane's alarm rings sooner, the warp finds where, with a lane for each event.
FXT_FN int nextWake(const Scene& scene, int first, int end, Alarm alarm) {
  int wake = lesser(end, lowestBit(scene.block.moved & bitsBetween(first, end)));
  for (;;) {
    const u32 before = bitsBetween(first, wake);
    const bool rings = alarm.ringsBy(scene.sheet.times[greater(0, wake - 1)]);
    const u32 sooner = warpBallot(((alarm.events & before) != 0) | (rings & (before != 0)));
    if (sooner == 0) return wake;
    const Alarm theirs = alarm.ofLane(lowestBit(sooner));
    wake = lowestBit((warpBallot(theirs.ringsBy(scene.sheet.times[warpLane()])) | theirs.events) & before);
  }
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
    const Scene scene{shared.sheet, origin, shared.sheet.block, shared.sheet.tops, shared.sheet.follows & ~closed,
                      bitsBetween(begin, end)};
    if (runs) player.enter(scene);
    FXT_ROLLED
    for (int k = begin;; ++k) {
      k = nextWake(scene, k, end, runs ? player.doze(scene) : Alarm{0, kForever, kForever});
      if (k == end) break;
      if (runs) player.step(scene, k);
    }
  }
}
