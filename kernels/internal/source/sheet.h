// All that resting orders read of a block of events, laid out so that a warp can copy it whole to shared memory.
#pragma once

#include "market.h"

constexpr int kRungs = 4;
// kUnlisted stands for a number that a ladder does not hold, and that must be looked up in the books.
constexpr i32 kUnlisted = -1;

struct alignas(16) Times {
  i64 exchange, local;
};

// Sizes are the lots that a price shows at an event, and what it showed before, less those that trades have used up.
struct alignas(8) Sizes {
  i32 shown, untraded;
};

// Ladder follows one side's best price in the block, and the next few ticks.
struct Ladder {
  Sizes sizes[kRungs][kBlockEvents];
  // unused is what an order that arrives just before an event finds at a price.
  i32 unused[kRungs][kBlockEvents];
  // stirs has the events at which a queue may shorten.
  u32 stirs[kRungs];
  i32 top;

  // These two wrap around alike at the ends of the range.
  FXT_FN u32 rungOf(int side, i32 price) const { return side == kBid ? u32(top) - price : u32(price) - top; }
  static FXT_FN i32 priceOf(int side, i32 top, u32 rung) { return side == kBid ? top - rung : top + rung; }
};

struct Sheet {
  Times times[kBlockEvents];
  Record records[kBlockEvents];
  // The first is of the event before the block.
  Touch touches[1 + kBlockEvents];
  Ladder ladders[2];
  Block block;
  // follows has the events that come right after a tradable one.
  u32 follows;
};

struct alignas(16) Piece {
  u64 words[2];
};

constexpr int kPiecesPerLane = kSheetBytes / (kWarp * sizeof(Piece));

union PaddedSheet {
  Sheet sheet;
  Piece pieces[kPiecesPerLane][kWarp];
};
static_assert(sizeof(PaddedSheet) == kSheetBytes, "change SheetBytes in kernels/internal/abi");

// sheetAt returns the sheet of an event in the launch's segments.
FXT_FN PaddedSheet* sheetAt(const Launch& job, i64 event) {
  return reinterpret_cast<PaddedSheet*>(job.sheets) + (blockOf(event) - blockOf(job.segments[job.firstSegment].begin));
}

// untraded returns the lots that a price showed at an earlier event, less those that trades have used up since.
FXT_FN i64 untraded(const Launch& job, i64 before, const Record& record, int side, i32 price) {
  i64 rest = shownAt(job, before, side, price) - usedAt(job, before, price);
  return hitsSide(record, side) && record.price == price * job.tick ? rest - record.size : rest;
}

// topOf returns the best price of a side among the lanes that have one.
FXT_FN i32 topOf(int side, bool has, i32 price) {
  i32 flipped = has ? price ^ -side : -0x7fffffff;
  for (int reach = 1; reach < kWarp; reach *= 2) flipped = greater(flipped, warpShuffleInt(flipped, warpLane() ^ reach));
  return flipped ^ -side;
}

FXT_FN void writeLadder(const Launch& job, i64 event, bool tradable, bool follows, int side, Ladder& ladder) {
  const i32 top = topOf(side, tradable, bestOn(job.touches[event], side));
  if (warpLane() == 0) ladder.top = top;
  for (int rung = 0; rung < kRungs; ++rung) {
    const i32 price = Ladder::priceOf(side, top, rung);
    const i64 before = follows ? shownAt(job, event - 1, side, price) : kUnknown;
    const i64 shown = tradable ? shownAt(job, event, side, price) : kUnknown;
    const bool listed = before != kUnknown && greater(before, shown) <= 0x7fffffff;
    const i64 rest = listed ? greater<i64>(0, untraded(job, event - 1, job.records[event], side, price)) : 0;
    ladder.sizes[rung][warpLane()] = Sizes{listed ? i32(shown) : kUnlisted, i32(rest)};
    ladder.unused[rung][warpLane()] = listed ? i32(greater<i64>(0, before - usedAt(job, event - 1, price))) : kUnlisted;
    const u32 stirs = warpBallot(shown != kUnknown && (before == kUnknown || shown < before));
    if (warpLane() == 0) ladder.stirs[rung] = stirs;
  }
}

// writeSheets has a thread for each event of the blocks that the launch's segments touch.
FXT_FN void writeSheets(const Launch& job, i64 thread) {
  const i64 origin = (job.segments[job.firstSegment].begin & -kBlockEvents) + thread - warpLane();
  if (origin >= job.segments[job.endSegment - 1].end) return;
  PaddedSheet& padded = *sheetAt(job, origin);
  for (auto& pieces : padded.pieces) pieces[warpLane()] = Piece{};
  warpSync();
  Sheet& sheet = padded.sheet;
  const i64 event = lesser(origin + warpLane(), job.events - 1);
  const bool follows = event > 0 && isTradable(job, event - 1);
  sheet.times[warpLane()] = Times{job.exchange[event], job.local[event]};
  sheet.records[warpLane()] = job.records[event];
  sheet.touches[1 + warpLane()] = job.touches[event];
  const u32 followers = warpBallot(follows);
  if (warpLane() == 0) {
    sheet.touches[0] = job.touches[greater<i64>(0, origin - 1)];
    sheet.block = job.blocks[blockOf(origin)];
    sheet.follows = followers;
  }
  for (int side = 0; side < 2; ++side) writeLadder(job, event, isTradable(job, event), follows, side, sheet.ladders[side]);
}

// Scene is the block that a warp is in.
struct Scene {
  const Sheet& sheet;
  i64 origin;
  Block block;
  // open has the events just before which an order can be placed.
  u32 open;

  FXT_FN const Touch& touchAt(int k) const { return sheet.touches[1 + k]; }
};
