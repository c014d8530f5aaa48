// The event loop of backtests that rest orders: makers, and scripts. Each has a lane. A warp's lanes go through the
// events in step, so that they share the instructions of the rules, and sleep through what can touch none of them.
#pragma once

#include "sheet.h"

// Alarm wakes a backtest at the first of some events of the block, or at an earlier one whose exchange time is after
// quietUntil or whose local time has reached due.
struct Alarm {
  u32 events;
  i64 quietUntil, due;

  FXT_FN bool ringsBy(Times times) const { return (times.exchange > quietUntil) | (times.local >= due); }

  FXT_FN Alarm ofLane(int lane) const {
    return Alarm{u32(warpShuffleInt(events, lane)), warpShuffle(quietUntil, lane), warpShuffle(due, lane)};
  }
};

// nextWake returns the bit of the first of some events in a row that moves the touch or sets off any lane's alarm, or
// else 0. While some lane's alarm rings sooner, the warp finds where, with a lane for each event.
FXT_FN u32 nextWake(const Scene& scene, u32 events, Alarm alarm) {
  for (u32 wakes = scene.block.moved & events;;) {
    const u32 before = events & ~wakes & (wakes - 1);
    const bool rings = alarm.ringsBy(scene.sheet.times[highestBit(before | 1)]);
    const u32 sooner = warpBallot((before & (rings ? ~0u : alarm.events)) != 0);
    if (sooner == 0) return wakes & -wakes;
    const Alarm theirs = alarm.ofLane(lowestBit(sooner));
    wakes = (warpBallot(theirs.ringsBy(scene.sheet.times[warpLane()])) | theirs.events) & before;
  }
}

// Reader keeps the next block's page in registers, so that its loads are under way while the warp works.
template <bool kProspects> struct Reader {
  const Page<kQueueKinds>* source;
  int queueKind;
  Piece pieces[kPiecesPerLane], prospects[2];

  FXT_FN void fetch() {
    FXT_UNROLLED
    for (int k = 0; k < kPiecesPerLane; ++k) pieces[k] = source->padded.pieces[k][warpLane()];
    FXT_UNROLLED
    for (int side = 0; kProspects && side < 2; ++side) {
      prospects[side] = reinterpret_cast<const Piece&>(source->prospects[queueKind][side][warpLane()]);
    }
    ++source;
  }

  FXT_FN void turnTo(Page<1>& shared) const {
    warpSync();
    FXT_UNROLLED
    for (int k = 0; k < kPiecesPerLane; ++k) shared.padded.pieces[k][warpLane()] = pieces[k];
    FXT_UNROLLED
    for (int side = 0; kProspects && side < 2; ++side) {
      reinterpret_cast<Piece&>(shared.prospects[0][side][warpLane()]) = prospects[side];
    }
    warpSync();
  }
};

// sleepThrough takes each lane's player, if it runs, through a segment. A player enters a block, dozes, which gives its
// alarm, and steps through each event at which the warp wakes. With kProspects the page has those of a kind of queue.
template <bool kProspects, class Player>
FXT_FN void sleepThrough(const Launch& job, const Segment& day, Page<1>& shared, Player& player, bool runs,
                         int queueKind = 0) {
  Reader<kProspects> reader{sheetAt(job, day.begin), queueKind};
  reader.fetch();
  u32 events = bitsFrom(day.begin), closed = day.begin == day.dayBegin ? events & -events : 0;
  for (i64 origin = day.begin & -kBlockEvents; origin < day.end; origin += kBlockEvents, events = ~0u, closed = 0) {
    reader.turnTo(shared);
    if (origin + kBlockEvents < day.end) reader.fetch();
    events &= bitsBefore(blockOf(origin), day.end);
    const Sheet& sheet = shared.padded.sheet;
    const Scene scene{sheet, origin, sheet.block, sheet.tops, sheet.follows & ~closed, events};
    if (runs) player.enter(scene);
    FXT_ROLLED
    while (const u32 bit = nextWake(scene, events, runs ? player.doze(scene) : Alarm{0, kForever, kForever})) {
      if (runs) player.step(scene, highestBit(bit));
      events &= -bit << 1;
    }
  }
}
