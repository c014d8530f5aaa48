// A resting order's place in its queue. Mirrors core/sim/resting.go, which states the rules.
#pragma once

#include "exchange.h"
#include "sheet.h"

// Only trades read the place, so it is brought up to date when one comes, and at the end of each block.
struct Resting : Order {
  // ahead is infinite while it is unknown.
  double ahead;
  u32 rung;
  // stirs has the events of the block that are still to be applied.
  u32 stirs;

  // amend cancels if lots is not positive. It returns true if it leaves a replacement to place.
  FXT_FN bool amend(i32 newPrice, i32 lots) {
    const bool keepsPlace = (newPrice == price) & (lots <= remaining);
    remaining = keepsPlace ? greater(0, lots) : 0;
    return !keepsPlace & (lots > 0);
  }

  // enter finds its price in a block.
  FXT_FN void enter(const Scene& scene, u32 events) {
    const Ladder& ladder = scene.sheet.ladders[side];
    rung = ladder.rungOf(side, price);
    const u32 unlisted = scene.block.moved | (side == kBid ? scene.block.stirred[kBid] : scene.block.stirred[kAsk]);
    stirs = events & (rung < kRungs ? ladder.stirs[rung] : unlisted);
  }

  // join takes the back of the queue, just before the block's event k.
  FXT_FN void join(const Launch& job, const Row& row, const Scene& scene, int k, Taken& taken) {
    enter(scene, bitsFrom(k));
    const i32 unused = rung < kRungs ? scene.sheet.ladders[side].unused[rung][k] : kUnlisted;
    ahead = row.queueModel == kFront ? 0 : unused;
    if ((ahead == 0) | ((unused != kUnlisted) & (taken.count == 0))) return;
    const i64 event = scene.origin + k - 1, shown = shownAt(job, event, side, price);
    taken.catchUp(job, side, event);
    ahead = shown == kUnknown ? infinity() : double(taken.available(job, Level{price, u32(shown)}));
  }

  // follow moves up the queue through some of the block's events.
  FXT_FN void follow(const Launch& job, const Row& row, const Scene& scene, u32 events) {
    u32 due = remaining > 0 ? stirs & events : 0;
    stirs &= ~events;
    FXT_ROLLED
    for (; (due != 0) & (ahead != 0); due &= due - 1) {
      const int k = lowestBit(due);
      const Sizes sizes = rung < kRungs ? scene.sheet.ladders[side].sizes[rung][k] : Sizes{kUnlisted};
      double shown = sizes.shown, rest = sizes.untraded;
      if (sizes.shown == kUnlisted) {
        const i64 event = scene.origin + k;
        shown = double(shownAt(job, event, side, price));
        if (shown == kUnknown) continue;
        if (row.queueModel == kProportional) {
          rest = double(untraded(job, lastTradable(job, event - 1), scene.sheet.records[k], side, price));
        }
      }
      if ((row.queueModel == kProportional) & (rest > shown)) {
        const double front = power(ahead, row.queuePower), back = power(greater(0.0, rest - ahead), row.queuePower);
        ahead = greater(0.0, ahead - (rest - shown) * front / (front + back));
      }
      ahead = lesser(ahead, shown);
    }
  }

  static FXT_FN double power(double base, int exponent) {
    return exponent == 1 ? base : exponent == 2 ? base * base : base * base * base;
  }

  // meetTrade returns the lots that it gets of what is left of the trade on its side at the block's event k.
  FXT_FN i32 meetTrade(const Launch& job, const Row& row, const Scene& scene, int k, u32 left) {
    const i64 own = price * job.tick, traded = scene.sheet.records[k].price;
    if ((remaining == 0) | !atLeastAsGood(side, own, traded)) return 0;
    if (traded != own) ahead = 0;
    follow(job, row, scene, ~bitsFrom(k));
    const double before = ahead;
    ahead = greater(0.0, ahead - left);
    return before < left ? i32(lesser<u32>(remaining, left - u32(ceil(before)))) : 0;
  }
};
