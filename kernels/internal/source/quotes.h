// A maker's two orders at the exchange, while a warp is in a block.
#pragma once

#include "resting.h"

struct Quotes {
  // These are in shared memory. A side without remaining lots has no order.
  Resting (&orders)[2];
  // Each order's stirs are kept here instead, in registers.
  u32 bidStirs, askStirs;
  // behind has a bit for each side that has still to run ahead.
  u32 behind;

  FXT_FN Resting on(int side) const {
    Resting quote = orders[side];
    quote.stirs = side == kBid ? bidStirs : askStirs;
    quote.side = side;
    return quote;
  }

  FXT_FN void enter(const Scene& scene) {
    behind = 0;
    FXT_UNROLLED
    for (int side = 0; side < 2; ++side) {
      Resting quote = on(side);
      quote.enter(scene, scene.events);
      orders[side].rung = quote.rung;
      await(quote);
    }
  }

  // await notes the events that a quote has still to apply.
  FXT_FN void await(const Resting& quote) {
    const u32 stirs = quote.remaining > 0 ? quote.stirs : 0;
    setStirs(quote.side, stirs);
    behind |= u32(stirs != 0) << quote.side;
  }

  FXT_FN void setStirs(int side, u32 events) {
    bidStirs = side == kBid ? events : bidStirs;
    askStirs = side == kAsk ? events : askStirs;
  }

  // runAhead returns some events, the first of which is the next that a quote must meet.
  FXT_FN u32 runAhead(const Row& row, const Scene& scene) {
    FXT_ROLLED
    for (; behind != 0; behind &= behind - 1) {
      Resting quote = on(behind & 1 ? kBid : kAsk);
      quote.runAhead<false>(row, scene);
      orders[quote.side].ahead = quote.ahead;
      setStirs(quote.side, quote.stirs);
    }
    return bidStirs | askStirs;
  }

  FXT_FN bool crosses(int side, Touch touch) const { return (on(side).remaining > 0) & on(side).crosses(touch); }
};
