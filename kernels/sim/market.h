// What all backtests read of a launch's events.
#pragma once

#include "include/tape.h"
#include "sim/sim_abi.h"

constexpr i64 kNever = 0x7fffffffffffffff;

// kNotNear stands for lots that must be read from the book. It may also be a true size, which is then read likewise.
constexpr u32 kNotNear = ~0u;

constexpr int kQueueChanges = 3 * (kTouchFell | kQueueChanged);

// A run of events lasts from one trade or move to the next. Within it, only an order's queue can change.
constexpr int kRunStarts = kMoved | 3 * kTraded;

FXT_FN bool isTradable(const Market& market, int event) { return market.changes[event] & kTradable; }

// firstWith returns the first of the events [from, end) that has one of some changes, or else the end.
FXT_FN int firstWith(const Market& market, u32 changes, int from, int end) {
  FXT_ROLLED
  for (const u64 eachByte = u64(changes * 0x01010101) * 0x100000001; from < end; from = (from | 7) + 1) {
    const u64 found = (reinterpret_cast<const u64*>(market.changes)[u32(from) / 8] & eachByte) >> 8 * (from & 7);
    if (found != 0) return lesser(end, from + (lowestBit(found) >> 3));
  }
  return end;
}

// lastTradableBefore needs there to be one.
FXT_FN int lastTradableBefore(const Market& market, int event) {
  FXT_ROLLED
  while (!isTradable(market, --event)) continue;
  return event;
}

FXT_FN const Level* levelsAt(const Market& market, int event, int side) {
  return market.books + u64(u32(event)) * (2 * kMaxDepth) + u32(side * kMaxDepth);
}

// shownFrom looks from a depth on, and leaves there the depth from which to look for a worse price.
FXT_FN i64 shownFrom(const Market& market, int event, int side, i32 price, int& depth) {
  const Level* levels = levelsAt(market, event, side);
  Level level = levels[depth];
  FXT_ROLLED
  for (; (level.size != 0) & !atLeastAsGood(side, price, level.price); level = levels[depth]) {
    if (++depth == market.depth) return kUnknown;
  }
  return price == level.price ? level.size : 0;
}

FXT_FN i64 shownAt(const Market& market, int event, int side, i32 price) {
  int depth = 0;
  return shownFrom(market, event, side, price, depth);
}

struct Fall {
  int event;
  i64 lots;
};

// nextFall returns the first of the events (from, end) that shows fewer lots at a price than the tradable book before
// it, or else the end and no lots. It reads only the books at which they may have fallen.
FXT_FN Fall nextFall(const Market& market, int side, i32 price, int from, int end) {
  FXT_ROLLED
  for (;;) {
    const bool isBest = price == bestOn(market.touches[from], side);
    from = firstWith(market, kMoved | (isBest ? kTouchFell : kQueueChanged) << side, from + 1, end);
    if (from == end) return Fall{end, 0};
    if (!isTradable(market, from)) continue;
    const i64 before = shownAt(market, lastTradableBefore(market, from), side, price);
    const i64 lots = before - greater<i64>(0, shownAt(market, from, side, price));
    if (lots > 0) return Fall{from, lots};
  }
}

FXT_FN i64 usedAt(const Market& market, int event, i32 price) {
  FXT_ROLLED
  for (const Level* used = market.used + market.usedAt[event]; used->size != 0; ++used) {
    if (used->price == price) return used->size;
  }
  return 0;
}

FXT_FN bool showsNoPrice(const Market& market, int event) {
  return !isTradable(market, event) &&
         (levelsAt(market, event, kBid)->size == 0) == (levelsAt(market, event, kAsk)->size == 0);
}

FXT_FN int lastPriced(const Market& market, int begin, int event) {
  FXT_ROLLED
  while (event > begin && showsNoPrice(market, event)) --event;
  return event;
}

// twiceMarkAt looks no further back than begin.
FXT_FN i64 twiceMarkAt(const Market& market, int begin, int event) {
  const i64 mark = twiceMid(market.touches[event]);
  if (isTradable(market, event)) return mark;
  event = lastPriced(market, begin, event);
  const Level bid = *levelsAt(market, event, kBid), ask = *levelsAt(market, event, kAsk);
  if (bid.size == 0 && ask.size != 0) return lesser(mark, 2 * i64(ask.price));
  return bid.size != 0 && ask.size == 0 ? greater(mark, 2 * i64(bid.price)) : mark;
}

FXT_FN const float* alphasAt(const Launch& job, int event) {
  const u32 stride = job.horizons * u32(sizeof(float));  // in bytes, which makes the address one instruction
  return reused(reinterpret_cast<const float*>(reinterpret_cast<const u8*>(job.alphas) + u64(u32(event)) * stride));
}

// Moment is when a policy decides: at an event, or after it. An update, unless it is -1, has newer alphas and columns.
struct Moment {
  int event, update;
  i64 sinceOpen;
  bool between;
};

// bookValue reads the book or the trades.
FXT_FN double bookValue(const Market& market, int kind, int index, int event, bool between = false) {
  if (kind == kVarBid || kind == kVarAsk) return bestOn(market.touches[event], kind - kVarBid);
  if (kind == kVarTotal) return market.totals[index][event];
  if (kind == kVarTradePrice || kind == kVarTradeSize) {
    const Record trade = market.records[event];
    if (between || trade.action != 'T') return 0;
    return double(kind == kVarTradePrice ? trade.price
                                         : (hitsSide(trade, kAsk) - hitsSide(trade, kBid)) * i64(trade.size));
  }
  const Level level = levelsAt(market, event, 0)[index];
  return kind == kVarLevelSize ? double(level.size) : level.size != 0 ? double(level.price) : notANumber();
}

// marketValue reads any market variable, whose horizon or column is the job's.
FXT_FN double marketValue(const Launch& job, int kind, int index, Moment at) {
  if (kind == kVarClock) return double(at.sinceOpen);
  if (kind == kVarAlpha) {
    const float alpha =
        (at.update < 0 ? alphasAt(job, at.event) : job.updateAlphas + at.update * i64(job.horizons))[u32(index)];
    return alpha == alpha ? alpha : 0.5f;
  }
  if (kind == kVarColumn) {
    return at.update < 0 ? job.columns[i64(index) * job.events + at.event]
                         : job.updateColumns[i64(index) * job.updates + at.update];
  }
  return bookValue(job, kind, index, at.event, at.between);
}

// firstAfter returns the first of the items [from, end) whose time is after a limit, or else the end.
FXT_FN int firstAfter(const i64* times, i64 limit, int from, int end) {
  if (limit >= kNever - 1) return end;
  int reach = 1;
  for (; reach <= end - from && times[from + reach - 1] <= limit; reach = lesser(2 * reach, 1 << 29)) from += reach;
  for (end = from + lesser(reach - 1, end - from); from < end;) {
    const int middle = from + (end - from) / 2;
    if (times[middle] <= limit) {
      from = middle + 1;
    } else {
      end = middle;
    }
  }
  return from;
}
