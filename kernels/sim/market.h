// What all backtests read of a launch's events.
#pragma once

#include "include/tape.h"
#include "sim/sim_abi.h"

constexpr i64 kNever = 0x7fffffffffffffff;

FXT_FN bool isTradable(const Launch& job, int event) { return job.changes[event] & kTradable; }

// firstWith returns the first of the events [from, end) that has one of some changes, or else the end.
FXT_FN int firstWith(const Launch& job, u32 changes, int from, int end) {
  FXT_ROLLED
  for (const u64 eachByte = u64(changes * 0x01010101) * 0x100000001; from < end; from = (from | 7) + 1) {
    const u64 found = (reinterpret_cast<const u64*>(job.changes)[u32(from) / 8] & eachByte) >> 8 * (from & 7);
    if (found != 0) return lesser(end, from + (lowestBit(found) >> 3));
  }
  return end;
}

// lastTradableBefore needs there to be one.
FXT_FN int lastTradableBefore(const Launch& job, int event) {
  FXT_ROLLED
  while (!isTradable(job, --event)) continue;
  return event;
}

FXT_FN const Level* levelsAt(const Launch& job, int event, int side) {
  return job.books + u64(u32(event)) * (2 * kMaxDepth) + u32(side * kMaxDepth);
}

// shownFrom looks from a depth on, and leaves there the depth from which to look for a worse price.
FXT_FN i64 shownFrom(const Launch& job, int event, int side, i32 price, int& depth) {
  const Level* levels = levelsAt(job, event, side);
  Level level = levels[depth];
  FXT_ROLLED
  for (; (level.size != 0) & !atLeastAsGood(side, price, level.price); level = levels[depth]) {
    if (++depth == job.depth) return kUnknown;
  }
  return price == level.price ? level.size : 0;
}

FXT_FN i64 shownAt(const Launch& job, int event, int side, i32 price) {
  int depth = 0;
  return shownFrom(job, event, side, price, depth);
}

FXT_FN i64 usedAt(const Launch& job, int event, i32 price) {
  FXT_ROLLED
  for (const Level* used = job.used + job.usedAt[event]; used->size != 0; ++used) {
    if (used->price == price) return used->size;
  }
  return 0;
}

FXT_FN bool showsNoPrice(const Launch& job, int event) {
  return !isTradable(job, event) && (levelsAt(job, event, kBid)->size == 0) == (levelsAt(job, event, kAsk)->size == 0);
}

FXT_FN int lastPriced(const Launch& job, int begin, int event) {
  FXT_ROLLED
  while (event > begin && showsNoPrice(job, event)) --event;
  return event;
}

// twiceMarkAt looks no further back than begin.
FXT_FN i64 twiceMarkAt(const Launch& job, int begin, int event) {
  const i64 mark = twiceMid(job.touches[event]);
  if (isTradable(job, event)) return mark;
  event = lastPriced(job, begin, event);
  const Level bid = *levelsAt(job, event, kBid), ask = *levelsAt(job, event, kAsk);
  if (bid.size == 0 && ask.size != 0) return lesser(mark, 2 * i64(ask.price));
  return bid.size != 0 && ask.size == 0 ? greater(mark, 2 * i64(bid.price)) : mark;
}

FXT_FN const float* alphasAt(const Launch& job, int event) {
  return reused(job.alphas + u64(u32(event)) * u32(job.horizons));
}

// Moment is when a policy decides: at an event, or after it. An update, unless it is -1, has newer alphas and columns.
struct Moment {
  int event, update;
  i64 sinceOpen;
  bool between;
};

// marketValue reads a market variable, whose horizon or column is the job's.
FXT_FN double marketValue(const Launch& job, int kind, int index, Moment at) {
  if (kind == kVarBid || kind == kVarAsk) return bestOn(job.touches[at.event], kind - kVarBid);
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
  if (kind == kVarTotal) return job.totals[index][at.event];
  if (kind == kVarTradePrice || kind == kVarTradeSize) {
    const Record trade = job.records[at.event];
    if (at.between || trade.action != 'T') return 0;
    return double(kind == kVarTradePrice ? trade.price
                                         : (hitsSide(trade, kAsk) - hitsSide(trade, kBid)) * i64(trade.size));
  }
  const Level level = levelsAt(job, at.event, 0)[index];
  return kind == kVarLevelSize ? double(level.size) : level.size != 0 ? double(level.price) : notANumber();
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
