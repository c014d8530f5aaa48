// Orders that take from the book. Mirrors core/sim/exchange.go, which states the rules.
#pragma once

#include "link.h"

struct Order {
  i64 id;
  i32 price, remaining;
  int side;
  u32 credit;

  FXT_FN bool reaches(i32 other) const { return atLeastAsGood(side, price, other); }
  FXT_FN bool crosses(Touch touch) const { return reaches(bestOn(touch, 1 - side)); }
};

// anyPrice is a market order's limit.
FXT_FN i32 anyPrice(int side) { return 0x7fffffff ^ -side; }

// creditOf returns the horizons that voted for a side.
FXT_FN u32 creditOf(u32 votes, int side) { return votes >> 8 * side & 0xff; }

FXT_FN Order marketOrder(i64 id, i64 signedLots, u32 votes) {
  const int side = sideOf(signedLots);
  return Order{id, anyPrice(side), i32(magnitude(signedLots)), side, creditOf(votes, side)};
}

// isOpenAt reports whether an order can meet the book of an event.
FXT_FN bool isOpenAt(const Launch& job, const Segment& day, i64 event) {
  return event >= day.dayBegin && isTradable(job, event);
}

template <class V> struct Exchange {
  Ledger ledger;
  Taken taken[2];

  FXT_FN void receiveMarket(const Context<V>& c, Order order, i64 now, i64 event) {
    ++ledger.outcome.orders;
    if (isOpenAt(c.job, c.day, event)) catchUpAndTake(c, order, now, event, false);
  }

  FXT_FN i64 availableTo(const Launch& job, const Order& order, i64 event) {
    Taken& from = taken[1 - order.side];
    from.catchUp(job, 1 - order.side, event);
    const Level* levels = levelsAt(job, event, 1 - order.side);
    i64 lots = 0;
    FXT_ROLLED
    for (int k = 0; k < kMaxDepth && levels[k].size != 0 && order.reaches(levels[k].price); ++k) {
      lots += from.available(job, levels[k]);
    }
    return lots;
  }

  FXT_FN void catchUpAndTake(const Context<V>& c, Order& order, i64 now, i64 event, bool maker) {
    taken[1 - order.side].catchUp(c.job, 1 - order.side, event);
    take(c, order, now, event, maker);
  }

  FXT_FN void take(const Context<V>& c, Order& order, i64 now, i64 event, bool maker) {
    Taken& from = taken[1 - order.side];
    const Level* levels = levelsAt(c.job, event, 1 - order.side);
    FXT_ROLLED
    for (int k = 0; k < kMaxDepth && order.remaining > 0; ++k) {
      Level level = levels[k];
      if (level.size == 0 || !order.reaches(level.price)) return;
      i32 lots = i32(lesser<i64>(order.remaining, from.available(c.job, level)));
      if (lots == 0) continue;
      from.add(level.price, lots);
      fill(c, order, now, lots, maker ? order.price : level.price, maker);
    }
  }

  FXT_FN void fill(const Context<V>& c, Order& order, i64 now, i32 lots, i32 price, bool maker) {
    order.remaining -= lots;
    ledger.book(c.job, c.row, Fill{now, order.id, lots, price, order.side, maker}, order.credit);
  }

  FXT_FN void closePosition(const Context<V>& c, i64 now) {
    if (ledger.position == 0) return;
    const int side = sideOf(-ledger.position);
    const i64 event = lastTradable(c.job, c.day.dayEnd - 1);
    Taken& from = taken[1 - side];
    from.catchUp(c.job, 1 - side, event);
    const Level* levels = levelsAt(c.job, event, 1 - side);
    FXT_ROLLED
    for (int k = 0; ledger.position != 0; ++k) {
      i64 lots = magnitude(ledger.position);
      if (k + 1 < kMaxDepth && levels[k + 1].size != 0) {
        lots = lesser<i64>(lots, event >= c.day.dayBegin ? from.available(c.job, levels[k]) : levels[k].size);
      }
      if (lots > 0) ledger.book(c.job, c.row, Fill{now, 0, lots, levels[k].price, side, false}, 0);
    }
  }
};
