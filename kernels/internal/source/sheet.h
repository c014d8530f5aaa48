// All that resting orders read of a block of events, laid out so that a warp can copy it whole to shared memory.
#pragma once

#include "market.h"

// A ladder lists the sizes at this many prices, and says when each of kWarp prices changes.
constexpr int kListedRungs = 4;
// kUnlisted stands for a number that a ladder does not hold, and that must be looked up in the books.
constexpr i32 kUnlisted = -1;

struct alignas(16) Times {
  i64 exchange, local;
};

// Sizes are the lots at one price and event. None is negative, unless it is unlisted.
struct alignas(16) Sizes {
  // unused is what the price showed before the event, less what trades had used up.
  i32 unused;
  i32 traded;
  // untraded is unused less traded.
  i32 untraded;
  // shown is unlisted at a trade through the price too.
  i32 shown;
};

// Ladder follows one side's best price in the block, and the ticks behind it.
struct Ladder {
  Sizes sizes[kListedRungs][kBlockEvents];
  // stirs has the events at which a trade reaches a price, or its queue may shorten.
  u32 stirs[kWarp];
};

// These two wrap around alike at the ends of the range.
FXT_FN u32 rungOf(int side, i32 top, i32 price) { return side == kBid ? u32(top) - price : u32(price) - top; }
FXT_FN i32 priceOf(int side, i32 top, u32 rung) { return side == kBid ? top - rung : top + rung; }

struct Sheet {
  Times times[kBlockEvents];
  Record records[kBlockEvents];
  // The first is of the event before the block.
  Touch touches[1 + kBlockEvents];
  Ladder ladders[2];
  Block block;
  // The first price of each ladder.
  Touch tops;
  // follows has the events that come right after a tradable one.
  u32 follows;
};

struct alignas(16) Piece {
  u64 words[2];
};

constexpr int kPiecesPerLane = (sizeof(Sheet) - 1) / (kWarp * sizeof(Piece)) + 1;

union PaddedSheet {
  Sheet sheet;
  Piece pieces[kPiecesPerLane][kWarp];
};

// Prospect is what becomes of an order that joins a side's touch just before an event: the lots ahead of it at its
// first stop, which is so many events from the start of the block. If that is 0, nothing is known.
struct alignas(16) Prospect {
  double ahead;
  i64 stop;
};

// queueKindOf is the same for rows whose queues shorten alike. Mirrors abi.QueueKind.
FXT_FN int queueKindOf(const Row& row) { return row.queueModel == kProportional ? row.queuePower : 0; }

// A warp keeps a block's sheet with the prospects of one kind of queue. The device's memory has room for all kinds.
template <int kKinds> struct Page {
  PaddedSheet padded;
  Prospect prospects[kKinds][2][kBlockEvents];
};
static_assert(sizeof(Page<kQueueKinds>) == kSheetBytes, "change SheetBytes in kernels/internal/abi");

FXT_FN i64 firstSheetEvent(const Launch& job) { return job.segments[job.firstSegment].begin & -kBlockEvents; }

// sheetAt returns the page of an event in the launch's segments.
FXT_FN Page<kQueueKinds>* sheetAt(const Launch& job, i64 event) {
  return reinterpret_cast<Page<kQueueKinds>*>(job.sheets) + blockOf(event - firstSheetEvent(job));
}

// topOf returns the best price of a side among the lanes' events.
FXT_FN i32 topOf(const Launch& job, i64 event, int side) {
  i32 flipped = isTradable(job, event) ? bestOn(job.touches[event], side) ^ -side : -0x7fffffff;
  for (int reach = 1; reach < kWarp; reach *= 2)
    flipped = greater(flipped, warpShuffleInt(flipped, warpLane() ^ reach));
  return flipped ^ -side;
}

FXT_FN void writeLadder(const Launch& job, i64 event, bool follows, int side, i32 top, Ladder& ladder) {
  const Record record = job.records[event];
  FXT_ROLLED
  for (int rung = 0; rung < kWarp; ++rung) {
    const i32 price = priceOf(side, top, rung);
    const i64 before = follows ? shownAt(job, event - 1, side, price) : kUnknown;
    const i64 shown = record.tradable ? shownAt(job, event, side, price) : kUnknown;
    const bool reached = record.tradable && tradeReaches(job, record, side, price);
    const u32 stirs = warpBallot(reached || (shown != kUnknown && (before == kUnknown || shown < before)));
    if (warpLane() == 0) ladder.stirs[rung] = stirs;
    if (rung >= kListedRungs) continue;
    Sizes sizes{kUnlisted, 0, 0, kUnlisted};
    if (before != kUnknown && greater<i64>(greater(before, shown), record.size) <= 0x7fffffff) {
      sizes.unused = i32(greater<i64>(0, before - usedAt(job, event - 1, price)));
      sizes.traded = reached ? record.size : 0;
      sizes.untraded = greater(0, sizes.unused - sizes.traded);
      if (!reached || record.price == price * job.tick) sizes.shown = i32(shown);
    }
    ladder.sizes[rung][warpLane()] = sizes;
  }
}

// writeSheets has a thread for each event of the blocks that the launch's segments touch.
FXT_FN void writeSheets(const Launch& job, i64 thread) {
  const i64 origin = firstSheetEvent(job) + thread - warpLane();
  if (origin >= job.segments[job.endSegment - 1].end) return;
  PaddedSheet& padded = sheetAt(job, origin)->padded;
  for (auto& pieces : padded.pieces) pieces[warpLane()] = Piece{};
  warpSync();
  Sheet& sheet = padded.sheet;
  const i64 event = lesser(origin + warpLane(), job.events - 1);
  const bool follows = event > 0 && isTradable(job, event - 1);
  sheet.times[warpLane()] = Times{job.exchange[event], job.local[event]};
  sheet.records[warpLane()] = job.records[event];
  sheet.touches[1 + warpLane()] = job.touches[event];
  const Touch tops{topOf(job, event, kBid), topOf(job, event, kAsk)};
  const u32 followers = warpBallot(follows);
  if (warpLane() == 0) {
    sheet.touches[0] = job.touches[greater<i64>(0, origin - 1)];
    sheet.block = job.blocks[blockOf(origin)];
    sheet.tops = tops;
    sheet.follows = followers;
  }
  for (int side = 0; side < 2; ++side) writeLadder(job, event, follows, side, bestOn(tops, side), sheet.ladders[side]);
}

// Scene is the block that a warp is in.
struct Scene {
  const Sheet& sheet;
  i64 origin;
  Block block;
  Touch tops;
  // open has the events just before which an order can be placed.
  u32 open;
  // events has those of the segment.
  u32 events;

  FXT_FN const Touch& touchAt(int k) const { return sheet.touches[1 + k]; }
};
