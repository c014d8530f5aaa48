// A resting order's place in its queue. Mirrors core/sim/resting.go, which states the rules.
#pragma once

#include "exchange.h"
#include "sheet.h"

// Nothing that a backtest does changes the queue at a price. So an order runs ahead through the block by itself, and
// stops at the first event that may fill it or that the ladder does not list. The event loop then has it meet that one.
struct Resting : Order {
  // ahead is infinite while it is unknown.
  double ahead;
  u32 rung;
  // stirs has the events of the block that are still to be applied.
  u32 stirs;
  // It has run ahead through the events before this one, which may be in a later block.
  i64 ranTo;

  // amend cancels if lots is not positive. It returns true if it leaves a replacement to place.
  FXT_FN bool amend(i32 newPrice, i32 lots) {
    const bool keepsPlace = (newPrice == price) & (lots <= remaining);
    remaining = keepsPlace ? greater(0, lots) : 0;
    return !keepsPlace & (lots > 0);
  }

  FXT_FN u32 tradesIn(const Block& block) const { return side == kBid ? block.traded[kBid] : block.traded[kAsk]; }

  FXT_FN const Sizes& sizesAt(const Scene& scene, int k) const {
    return scene.sheet.ladders[side].sizes[rung % kListedRungs][k];
  }

  // enter finds its price in a block, for some of the events.
  FXT_FN void enter(const Scene& scene, u32 events) {
    const Block& block = scene.block;
    rung = rungOf(side, bestOn(scene.tops, side), price);
    const u32 listed = scene.sheet.ladders[side].stirs[rung % kWarp];
    const u32 any = block.moved | tradesIn(block) | (side == kBid ? block.stirred[kBid] : block.stirred[kAsk]);
    stirs = events & eventsLeft(scene) & (rung < kWarp ? listed : any);
  }

  FXT_FN u32 eventsLeft(const Scene& scene) const {
    return u32(~0ull << lesser<i64>(kBlockEvents, greater<i64>(0, ranTo - scene.origin)));
  }

  // listedBefore returns the unused lots at its price just before the block's event k, or kUnlisted.
  FXT_FN i32 listedBefore(const Scene& scene, int k) const {
    const i32 listed = sizesAt(scene, k).unused;
    return rung < kListedRungs ? listed : kUnlisted;
  }

  // join takes the back of the queue, just before the block's event k.
  FXT_FN void join(const Launch& job, const Row& row, const Scene& scene, int k, Taken& taken) {
    ranTo = 0;
    enter(scene, scene.events & bitsFrom(k));
    const i32 unused = listedBefore(scene, k);
    const bool leads = (row.queueModel == kFront) | !atLeastAsGood(side, bestOn(scene.touchAt(k - 1), side), price);
    ahead = leads ? 0 : unused;
    if (!leads & ((unused == kUnlisted) | (taken.count != 0))) {
      const i64 event = scene.origin + k - 1, shown = shownAt(job, event, side, price);
      taken.catchUp(job, side, event);
      ahead = shown == kUnknown ? infinity() : double(taken.available(job, Level{price, u32(shown)}));
    }
  }

  // follow spares an order that has just joined the work of running ahead, if it is the one that a prospect describes.
  FXT_FN void follow(const Prospect& prospect, const Scene& scene, int k) {
    const bool atTouch = price == bestOn(scene.touchAt(k - 1), side);
    const bool follows = atTouch & (ahead == listedBefore(scene, k)) & (prospect.stop != 0);
    ahead = follows ? prospect.ahead : ahead;
    ranTo = follows ? scene.origin + prospect.stop : 0;
    stirs &= eventsLeft(scene);
  }

  // runAhead applies events up to the next stop. If other orders may share a trade, every trade is a stop.
  template <bool kSharesTrades> FXT_FN void runAhead(const Row& row, const Scene& scene) {
    if (ahead == 0) stirs &= tradesIn(scene.block);
    if (rung >= kListedRungs) return;
    const bool proportional = row.queueModel == kProportional;
    const int exponent = row.queuePower;
    FXT_ROLLED
    for (Sizes next = nextSizes(scene);;) {
      const double traded = next.traded, untraded = next.untraded, shown = next.shown;
      if ((stirs == 0) | (next.shown == kUnlisted) | (traded > (kSharesTrades ? 0 : ahead))) return;
      stirs &= stirs - 1;
      next = nextSizes(scene);
      ahead -= traded;
      followBook(proportional, exponent, untraded, shown);
    }
  }

  FXT_FN Sizes nextSizes(const Scene& scene) const { return sizesAt(scene, lowestBit(stirs | 1u << 31)); }

  FXT_FN void followBook(bool proportional, int exponent, double untraded, double shown) {
    if (proportional & (untraded > shown) & (ahead > 0)) {
      const double front = power(ahead, exponent), back = power(greater(0.0, untraded - ahead), exponent);
      ahead = greater(0.0, ahead - (untraded - shown) * front / (front + back));
    }
    ahead = lesser(ahead, shown);
  }

  static FXT_FN double power(double base, int exponent) {
    return base * (exponent > 1 ? base : 1) * (exponent > 2 ? base : 1);
  }

  // meet applies the block's event k. It returns the lots that it gets of what is left of the event's trade.
  FXT_FN i32 meet(const Launch& job, const Row& row, const Scene& scene, int k, u32 left) {
    const Record record = scene.sheet.records[k];
    const bool reached = tradeReaches(job, record, side, price), atPrice = record.price == price * job.tick;
    const double before = reached & !atPrice ? 0 : ahead;
    stirs &= ~(1u << k);
    ahead = reached ? greater(0.0, before - left) : ahead;
    if (ahead != 0) meetBook(job, row, scene, k, reached ? record.size : 0);
    return reached & (before < left) ? i32(lesser<u32>(remaining, left - u32(ceil(before)))) : 0;
  }

  FXT_FN void meetBook(const Launch& job, const Row& row, const Scene& scene, int k, i64 traded) {
    const Sizes listed = sizesAt(scene, k);
    i64 untraded = listed.untraded, shown = listed.shown;
    if (rung >= kListedRungs || listed.shown == kUnlisted) {
      const i64 event = scene.origin + k, before = lastTradable(job, event - 1);
      untraded = shownAt(job, before, side, price) - usedAt(job, before, price) - traded;
      shown = shownAt(job, event, side, price);
    }
    if (shown != kUnknown) followBook(row.queueModel == kProportional, row.queuePower, double(untraded), double(shown));
  }
};
