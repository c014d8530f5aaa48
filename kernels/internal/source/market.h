// Reading the tape: books, trades, and the lots that are there to take.
#pragma once

#include "abi.h"

FXT_FN i64 directionOf(int side) { return 1 - 2 * side; }
FXT_FN int sideOf(i64 signedLots) { return signedLots < 0 ? kAsk : kBid; }
FXT_FN i64 twiceMid(Touch touch) { return i64(touch.bid) + touch.ask; }
FXT_FN double midOf(Touch touch) { return double(twiceMid(touch)) / 2; }
FXT_FN i32 bestOn(Touch touch, int side) { return side == kBid ? touch.bid : touch.ask; }

// atLeastAsGood reports whether, on a side of the book, one price is as near the market as another or nearer.
// Flipping every bit reverses the order without a branch.
template <class T> FXT_FN bool atLeastAsGood(int side, T price, T other) { return (price ^ -side) >= (other ^ -side); }

// tiled returns where an item's first value lies, if each run of 32 items is stored as [width][32].
template <class T> FXT_FN T tiled(T item, int width) { return (item & -kWarp) * width + (item & (kWarp - 1)); }

FXT_FN i64 blockOf(i64 event) { return u64(event) / kBlockEvents; }
// has reports whether some of a block's events include its event k.
FXT_FN bool has(u32 events, int k) { return events >> k & 1; }
// bitsFrom returns the bits of an event and of those after it in its block.
FXT_FN u32 bitsFrom(i64 event) { return ~0u << (event & (kBlockEvents - 1)); }
// bitsBefore returns the bits of a block's events that come before an end, which is past its first.
FXT_FN u32 bitsBefore(i64 block, i64 end) { return block == blockOf(end) ? ~bitsFrom(end) : ~0u; }

// Alphas are one tradable event's.
struct Alphas {
  const float* first;
  FXT_FN float operator[](int horizon) const { return first[horizon * kWarp]; }
};

FXT_FN Alphas alphasAt(const Launch& job, i64 event) { return Alphas{job.planes + tiled(event, job.horizons)}; }

FXT_FN bool isTradable(const Launch& job, i64 event) { return job.records[event].tradable; }

// lastTradable needs a tradable event at or before the one given.
FXT_FN i64 lastTradable(const Launch& job, i64 event) {
  while (!isTradable(job, event)) --event;
  return event;
}

FXT_FN bool hitsSide(const Record& record, int side) {
  return record.action == 'T' && record.side == (side == kBid ? 'A' : 'B');
}

// tradeReaches reports whether a record is a trade at or through a price of a side.
FXT_FN bool tradeReaches(const Launch& job, const Record& record, int side, i32 price) {
  return hitsSide(record, side) & atLeastAsGood<i64>(side, price * job.tick, record.price);
}

FXT_FN const Level* levelsAt(const Launch& job, i64 event, int side) {
  return job.books + (2 * event + side) * kMaxDepth;
}

FXT_FN i64 shownAt(const Launch& job, i64 event, int side, i32 price) {
  const Level* levels = levelsAt(job, event, side);
  FXT_ROLLED
  for (int k = 0; k < job.depth; ++k) {
    const Level level = levels[k];
    if ((level.size == 0) | atLeastAsGood(side, price, level.price)) return price == level.price ? level.size : 0;
  }
  return kUnknown;
}

// touchFalls counts how often the size at a side's touch fell after one event, up to another or to the touch's next
// move, as far as two blocks show.
FXT_FN u32 touchFalls(const Launch& job, int side, i64 after, i64 last) {
  const Block &first = job.blocks[blockOf(after)], &second = job.blocks[lesser(blockOf(after) + 1, blockOf(last))];
  const int passed = int(after & (kBlockEvents - 1)) + 1;
  const u64 stops = (u64(second.moved) << 32 | first.moved) >> passed | 1ull << lesser<i64>(last - after, 63);
  const u64 falls = (u64(second.fell[side]) << 32 | first.fell[side]) >> passed & ~stops & (stops - 1);
  return bitCount(u32(falls)) + bitCount(u32(falls >> 32));
}

FXT_FN i64 usedAt(const Launch& job, i64 event, i32 price) {
  u32 first = job.usedAt[event];
  if (first == 0) return 0;
  FXT_ROLLED
  for (const Level* used = job.used + first; used->size != 0; ++used) {
    if (used->price == price) return used->size;
  }
  return 0;
}

// Taken is the displayed lots that our orders have taken from one side. Unlike the Go engine it is brought up to
// date only when needed. What is taken never exceeds what is shown, so a side's levels are room enough.
struct Taken {
  i64 asOf;
  i32 count;
  Level levels[kMaxDepth];

  FXT_FN void catchUp(const Launch& job, int side, i64 event) {
    if (asOf == event) return;
    int kept = 0;
    FXT_ROLLED
    for (int k = 0; k < count; ++k) {
      Level level = levels[k];
      level.size = u32(leftAfterFalls(job, side, level, event));
      if (level.size != 0) levels[kept++] = level;
    }
    count = kept;
    asOf = event;
  }

  FXT_FN i64 leftAfterFalls(const Launch& job, int side, Level taken, i64 event) const {
    if (plainlyGone(job, side, taken, event)) return 0;
    i64 left = taken.size, before = shownAt(job, asOf, side, taken.price);
    FXT_ROLLED
    for (i64 e = asOf + 1; e <= event && left > 0; ++e) {
      if (!isTradable(job, e)) continue;
      i64 shown = shownAt(job, e, side, taken.price);
      left -= greater<i64>(0, before - shown);
      before = shown;
    }
    return greater<i64>(0, left);
  }

  // plainlyGone spares most orders the events in between: the touch wore it away, or the net fall is enough.
  FXT_FN bool plainlyGone(const Launch& job, int side, Level taken, i64 event) const {
    if (taken.price == bestOn(job.touches[asOf], side) && touchFalls(job, side, asOf, event) >= taken.size) return true;
    return shownAt(job, asOf, side, taken.price) - shownAt(job, event, side, taken.price) >= taken.size;
  }

  FXT_FN i64 at(i32 price) const {
    i64 lots = 0;
    FXT_ROLLED
    for (int k = 0; k < count; ++k) {
      if (levels[k].price == price) lots = levels[k].size;
    }
    return lots;
  }

  // available needs catchUp first, and a level of that event's book.
  FXT_FN i64 available(const Launch& job, Level level) const {
    return greater<i64>(0, level.size - usedAt(job, asOf, level.price) - at(level.price));
  }

  FXT_FN void add(i32 price, i64 lots) {
    int k = 0;
    FXT_ROLLED
    while (k < count && levels[k].price != price) ++k;
    if (k == count) levels[count++] = Level{price, 0};
    levels[k].size += u32(lots);
  }
};
